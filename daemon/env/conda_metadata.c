/*
 * Corrects the Python metadata in a conda package. It often gives a version such as
 * 1.11.0a0+git1234, and says that it came from the builder's folder. pip would then find
 * requirements unmet, and freeze a path.
 */
#include <strings.h>

#include "base/file.h"
#include "base/hash.h"
#include "env/fileset.h"
#include "formats/python/record.h"
#include "formats/python/version.h"

struct correction {
	const struct target *target;
	struct fileset *fileset;
	const char *old_name, *new_name; /* of the metadata folder */
	struct slice metadata;
};

/* NULL too when there are several, since the package's version is then not theirs. */
static const char *only_metadata_folder(const struct target *target, const struct fileset *fileset)
{
	struct strings found = {0};

	VEC_EACH(item, &fileset->items) {
		const char *name = target_metadata_folder(target, item->path);

		if (name)
			strings_add_once(target->arena, &found, name);
	}
	return found.count == 1 ? found.items[0] : NULL;
}

/* NAME-VERSION.dist-info, or NAME[-VERSION[-pyX.Y]].egg-info. */
static const char *renamed(struct arena *arena, const char *name, const char *version)
{
	const char *stem = arena_strndup(arena, name, (size_t)(strrchr(name, '.') - name));
	const char *dash = strchr(stem, '-');

	if (!dash)
		return name;
	return arena_printf(arena, "%.*s-%s%s", (int)(dash - stem), stem, version,
			    name + (strchrnul(dash + 1, '-') - stem));
}

static struct slice with_version(struct arena *arena, struct slice text, const char *version)
{
	struct buffer out = {.arena = arena};
	struct slice line;

	while (slice_next(&text, '\n', &line)) {
		if (strncasecmp(line.data, "Version:", strlen("Version:")) == 0) {
			buffer_printf(&out, "Version: %s\n", version);
			break;
		}
		buffer_add(&out, line.data, line.length);
		buffer_puts(&out, "\n");
	}
	buffer_add(&out, text.data, text.length);
	return buffer_slice(&out);
}

/*
 * What follows the old folder's name in a path from site-packages; NULL for one that is elsewhere.
 */
static const char *within_folder(const struct correction *correction, const char *path)
{
	return path_is_within(path, correction->old_name) ? path + strlen(correction->old_name)
							  : NULL;
}

static int correct_record(const struct correction *correction, struct item *item, struct error *err)
{
	struct arena *arena = correction->target->arena;
	struct buffer out = {.arena = arena};
	struct record rows = {0};
	struct slice text;

	if (store_entry_read(arena, correction->fileset->entry, item->source->path, &text, err) <
		    0 ||
	    record_parse(arena, text, &rows, err) < 0)
		return error_context(err, "in '%s'", item->source->path);
	VEC_EACH(row, &rows) {
		const char *tail = within_folder(correction, row->path);

		if (tail)
			row->path = arena_printf(arena, "%s%s", correction->new_name, tail);
		if (text_equal(tail, "/METADATA")) {
			row->hash = record_hash(arena, sha256_of(arena, correction->metadata));
			row->size = (int64_t)correction->metadata.length;
		}
		if (!text_equal(tail, "/direct_url.json"))
			record_write_row(&out, row);
	}
	item->kind = ITEM_TEXT;
	item->content = buffer_slice(&out);
	return 0;
}

static int correct_version(struct correction *correction, struct item *item, struct error *err)
{
	struct arena *arena = correction->target->arena;
	struct slice text;

	if (store_entry_read(arena, correction->fileset->entry, item->source->path, &text, err) < 0)
		return -1;
	item->kind = ITEM_TEXT;
	item->content = correction->metadata =
		with_version(arena, text, correction->fileset->version);
	return 0;
}

int conda_correct_metadata(const struct target *target, struct fileset *fileset, struct error *err)
{
	struct correction correction = {
		target, fileset, only_metadata_folder(target, fileset), NULL, {"", 0}};
	struct item *record = NULL, *kept = fileset->items.items;
	struct version version;

	if (!correction.old_name ||
	    version_parse(target->arena, fileset->version, &version, IGNORE_ERROR) < 0)
		return 0;
	correction.new_name = renamed(target->arena, correction.old_name, fileset->version);
	VEC_EACH(item, &fileset->items) {
		const char *tail = NULL;

		if (target_metadata_folder(target, item->path))
			tail = within_folder(&correction,
					     item->path + strlen(target->site_packages) + 1);
		if (text_equal(tail, "/direct_url.json"))
			continue;
		if (tail)
			item->path = arena_printf(target->arena, "%s/%s%s", target->site_packages,
						  correction.new_name, tail);
		if (tail && item->kind == ITEM_STORED &&
		    (!*tail || text_equal(tail, "/METADATA") || text_equal(tail, "/PKG-INFO")) &&
		    correct_version(&correction, item, err) < 0)
			return -1;
		if (text_equal(tail, "/RECORD"))
			record = kept;
		*kept++ = *item;
	}
	fileset->items.count = (size_t)(kept - fileset->items.items);
	return record ? correct_record(&correction, record, err) : 0;
}
