#include "sources/index/offer.h"

#include "base/file.h"
#include "config/index_address.h"

bool offer_from_file(struct arena *arena, const struct index_file *file, const char *project,
		     struct offer *out)
{
	struct wheel_name name;

	*out = (struct offer){
		.artifact = {.sha256 = file->sha256, .size = file->size, .url = file->url},
		.listed = file};
	if (!text_ends(file->filename, ".whl"))
		return sdist_name_parse(arena, file->filename, project, &out->version);
	if (wheel_name_parse(arena, file->filename, &name, IGNORE_ERROR) < 0 ||
	    !text_equal(name.name, project))
		return false;
	out->wheel = arena_memdup(arena, &(struct wheel_kind){name.build, name.tags},
				  sizeof(*out->wheel));
	out->version = name.version;
	return true;
}

bool offer_is_foreign(const struct offer *offer, const char *machine)
{
	int major, minor;

	return offer->wheel && !wheel_platform_fits(&offer->wheel->tags, machine, &major, &minor);
}

const char *offer_variant(struct arena *arena, const struct offer *offer)
{
	const char *folder;

	if (offer->version.local || !offer->wheel)
		return offer->version.local;
	folder = path_parent(arena, path_parent(arena, offer->artifact.path));
	if (!is_torch_variant(folder) && offer->artifact.url)
		folder = path_name(path_parent(arena, offer->artifact.url));
	return is_torch_variant(folder) ? folder : NULL;
}

static int newest_first(const void *left, const void *right)
{
	const struct offer *a = left, *b = right;
	int order = version_compare(&b->version, &a->version);

	order = order ? order : !a->wheel - !b->wheel;
	order = order ? order : strcmp(b->listed->filename, a->listed->filename);
	/* For the same file in several sources, this order puts "pytorch" and "pypi" first. */
	return order || !a->artifact.source ? order
					    : strcmp(b->artifact.source, a->artifact.source);
}

void offers_sort(struct offers *offers)
{
	/* The offers of a single index are sorted already, which is the usual case. */
	for (size_t i = 1; i < offers->count; i++) {
		if (newest_first(&offers->items[i - 1], &offers->items[i]) > 0) {
			VEC_SORT(offers, newest_first);
			return;
		}
	}
}

bool source_is_pooled(const char *source)
{
	return text_equal(source, SOURCE_INDEX) || text_equal(source, SOURCE_EXTRA_INDEX) ||
	       text_equal(source, SOURCE_FIND_LINKS);
}

bool artifact_is_of_project(struct arena *arena, const char *project,
			    const struct artifact *artifact)
{
	return source_is_pooled(artifact->source) && artifact->path &&
	       text_equal(path_parent(arena, artifact->path), project);
}

bool offer_is_compiled(const struct offer *offer)
{
	return offer->wheel && !text_ends(offer->listed->filename, "-any.whl");
}
