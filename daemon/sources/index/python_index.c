#include "sources/index/python_index.h"

#include "base/file.h"

/*
 * The dates on PyTorch's pages say when a file was last copied, which may be years after its
 * release. So a release takes its date on the other indexes, or none. A nightly has only its own.
 */
static void add_redated(struct arena *arena, const struct offers *offers,
			const struct offers *others, struct offers *out)
{
	struct map dates = {0};

	for (size_t i = 0; offers->count && i < others->count; i++) {
		const char *version = version_public(arena, &others->items[i].version);
		const char *date = others->items[i].listed->upload_time;
		const char *earliest = map_get(&dates, version);

		if (date && (!earliest || strcmp(date, earliest) < 0))
			map_put(arena, &dates, version, date);
	}
	for (size_t i = 0; i < offers->count; i++) {
		struct offer offer = offers->items[i];
		struct index_file *file = arena_memdup(arena, offer.listed, sizeof(*file));
		const char *date = map_get(&dates, version_public(arena, &offer.version));

		if (date || offer.version.dev < 0)
			file->upload_time = date;
		offer.listed = file;
		VEC_PUSH(arena, out, offer);
	}
}

static int general_offers(struct catalog *catalog, const char *project, const char *machine,
			  struct offers *out, struct error *err)
{
	struct chosen_offers chosen;

	if (index_choose(catalog, project, machine, &chosen, err) < 0)
		return -1;
	if (!out->count)
		*out = chosen.offers;
	else
		VEC_EACH(offer, &chosen.offers)
			VEC_PUSH(catalog->arena, out, *offer);
	add_redated(catalog->arena, &chosen.from_pytorch, &chosen.offers, out);
	return 0;
}

int python_index_offers(struct catalog *catalog, const char *project, struct offers *out,
			struct error *err)
{
	return general_offers(catalog, project, catalog->machine, out, err);
}

int python_index_is_private(struct catalog *catalog, const char *project, struct error *err)
{
	struct chosen_offers chosen;

	if (!catalog->settings->extra_indexes.count)
		return 0;
	return index_choose(catalog, project, catalog->machine, &chosen, err) < 0
		       ? -1
		       : chosen.is_private;
}

static int read_torch_page(struct catalog *catalog, const char *variant, const char *project,
			   const char *machine, struct offers *out, struct error *err)
{
	const struct address *root = &catalog->settings->torch_index;
	struct project_page page = {*root, SOURCE_PYTORCH,
				    path_join(catalog->arena, variant, project), machine, true};

	if (!root->url)
		return 0;
	page.index.url = address_url(catalog->arena, root, variant);
	return listing_offers(catalog, listing_of_project(catalog, page), project, out, err);
}

int torch_index_offers(struct catalog *catalog, const char *variant, const char *project,
		       struct offers *out, struct error *err)
{
	struct chosen_offers general;
	struct offers own = {0};

	if (index_choose(catalog, project, catalog->machine, &general, err) < 0 ||
	    (!general.is_private &&
	     read_torch_page(catalog, variant, project, catalog->machine, &own, err) < 0))
		return -1;
	add_redated(catalog->arena, &own, &general.offers, out);
	return 0;
}

/*
 * With a hash, any source's copy will do. Without one, a file that came from a source which is no
 * longer named must not be replaced by the main index's file of that name.
 */
static bool may_stand_for(struct arena *arena, const struct offer *offer, const char *variant,
			  const struct artifact *artifact)
{
	const char *its_variant;

	if (!text_equal(offer->listed->filename, path_name(artifact->path)))
		return false;
	its_variant = offer_variant(arena, offer);
	if (variant && its_variant && !text_equal(variant, its_variant))
		return false;
	return artifact->sha256 || its_variant || text_equal(artifact->source, SOURCE_INDEX) ||
	       !text_equal(offer->artifact.source, SOURCE_INDEX);
}

static void take_listed_url(struct arena *arena, const struct offers *offers, const char *variant,
			    struct artifact *artifact)
{
	VEC_EACH(offer, offers) {
		const char *sha256 = offer->artifact.sha256;

		if (may_stand_for(arena, offer, variant, artifact) &&
		    (!artifact->url || (sha256 && text_equal(sha256, artifact->sha256))))
			artifact->url = offer->artifact.url;
	}
}

/* The path is [VARIANT/]PROJECT/FILE. */
int python_index_locate(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *folder = path_parent(arena, artifact->path), *project = path_name(folder);
	const char *variant = strchr(folder, '/') ? path_parent(arena, folder) : NULL;
	const struct index_file file = {.filename = path_name(artifact->path)};
	const char *machine = catalog->machine;
	struct offers own = {0}, general = {0};
	struct offer offer;

	if (offer_from_file(arena, &file, project, &offer) && offer_is_foreign(&offer, machine))
		machine = NULL;
	if (variant && text_equal(artifact->source, SOURCE_PYTORCH)) {
		const int is_private = python_index_is_private(catalog, project, err);

		if (is_private < 0 || (!is_private && read_torch_page(catalog, variant, project,
								      machine, &own, err) < 0))
			return -1;
		take_listed_url(arena, &own, variant, artifact);
	}
	if (artifact->url)
		return 0;
	if (general_offers(catalog, project, machine, &general, err) < 0)
		return -1;
	take_listed_url(arena, &general, variant, artifact);
	return 0;
}
