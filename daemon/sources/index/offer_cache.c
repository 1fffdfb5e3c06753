/*
 * A project's offers, in a form that is cached between commands and costs next to nothing to read:
 * a count, and then each offer's fields. A field is "=TEXT", or nothing for NULL, and a NUL byte.
 */
#include "sources/index/offer.h"

#include <inttypes.h>

#include "base/file.h"
#include "formats/text/units.h"

/* What an offer points to. */
struct details {
	struct index_file listed;
	struct wheel_kind wheel;
};

static bool is_earlier(const struct offer *a, const struct offer *b)
{
	const int64_t first = timestamp_parse(a->listed->upload_time);
	const int64_t second = timestamp_parse(b->listed->upload_time);

	return first && (!second || first < second);
}

static struct offers worth_keeping(struct arena *arena, const struct index_files *files,
				   const char *project, const char *machine)
{
	struct offers kept = {NEW_ARRAY(arena, struct offer, files->count), 0, files->count};
	struct map foreign = {0}; /* by version */

	VEC_EACH(file, files) {
		struct offer *offer = &kept.items[kept.count], *rival;

		if (!offer_from_file(arena, file, project, offer))
			continue;
		if (!machine || !offer_is_foreign(offer, machine)) {
			kept.count++;
		} else if (!(rival = map_get(&foreign, offer->version.text))) {
			map_put(arena, &foreign, offer->version.text, offer);
			kept.count++;
		} else if (is_earlier(offer, rival)) {
			*rival = *offer;
		}
	}
	offers_sort(&kept);
	return kept;
}

static void put(struct buffer *serialised, const char *text)
{
	if (text) {
		buffer_add(serialised, "=", 1);
		buffer_puts(serialised, text);
	}
	buffer_add(serialised, "", 1);
}

static void put_offer(struct buffer *serialised, const struct offer *offer, const char *folder)
{
	const struct index_file *file = offer->listed;

	put(serialised, offer->version.text);
	put(serialised, path_join(serialised->arena, folder, file->filename));
	put(serialised, file->url);
	put(serialised, file->sha256);
	put(serialised, file->requires_python);
	put(serialised, file->yanked);
	put(serialised, file->has_metadata ? "" : NULL);
	put(serialised, file->metadata_sha256);
	put(serialised, arena_printf(serialised->arena, "%" PRId64, file->size));
	put(serialised, file->upload_time);
	put(serialised, offer->wheel ? offer->wheel->build : NULL);
	if (offer->wheel) {
		put(serialised, offer->wheel->tags.python);
		put(serialised, offer->wheel->tags.abi);
		put(serialised, offer->wheel->tags.platform);
	}
}

struct slice offers_serialise(struct arena *arena, const struct index_files *files,
			      const char *folder, const char *machine)
{
	const struct offers offers = worth_keeping(arena, files, path_name(folder), machine);
	struct buffer serialised = {.arena = arena};

	put(&serialised, arena_printf(arena, "%zu", offers.count));
	VEC_EACH(offer, &offers)
		put_offer(&serialised, offer, folder);
	return buffer_slice(&serialised);
}

static const char *take(struct slice *rest)
{
	const char *field = rest->data;
	const size_t size = *field ? strlen(field) + 1 : 1;

	if (size > rest->length)
		return NULL;
	*rest = (struct slice){field + size, rest->length - size};
	return *field ? field + 1 : NULL;
}

static const char *take_text(struct slice *rest)
{
	const char *text = take(rest);

	return text ? text : "";
}

static void take_offer(struct slice *rest, struct details *details, struct offer *out)
{
	struct index_file *file = &details->listed;
	struct wheel_kind *wheel = &details->wheel;

	out->listed = file;
	out->artifact.path = take_text(rest);
	file->filename = path_name(out->artifact.path);
	out->artifact.url = file->url = take_text(rest);
	out->artifact.sha256 = file->sha256 = take(rest);
	file->requires_python = take(rest);
	file->yanked = take(rest);
	file->has_metadata = take(rest);
	file->metadata_sha256 = take(rest);
	out->artifact.size = file->size = strtoll(take_text(rest), NULL, 10);
	file->upload_time = take(rest);
	wheel->build = take(rest);
	if (wheel->build) {
		out->wheel = wheel;
		wheel->tags.python = take_text(rest);
		wheel->tags.abi = take_text(rest);
		wheel->tags.platform = take_text(rest);
	}
}

void offers_deserialise(struct arena *arena, struct slice serialised, const char *source,
			struct offers *out)
{
	const size_t count = serialised.length ? strtoul(take_text(&serialised), NULL, 10) : 0;

	struct version version = {0};
	struct details *details;

	if (!count || count > serialised.length)
		return;
	details = NEW_ARRAY(arena, struct details, count);
	*out = (struct offers){NEW_ARRAY(arena, struct offer, count), 0, count};
	for (size_t i = 0; i < count; i++) {
		struct offer *offer = &out->items[out->count];
		const char *text = take_text(&serialised);

		if (!text_equal(text, version.text) &&
		    version_parse(arena, text, &version, IGNORE_ERROR) < 0)
			return;
		offer->version = version;
		offer->artifact.source = source;
		take_offer(&serialised, &details[i], offer);
		out->count++;
	}
}
