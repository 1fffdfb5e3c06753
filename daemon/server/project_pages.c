#include "server/project_pages.h"

#include "base/map.h"
#include "config/index_address.h"
#include "formats/python/name.h"
#include "formats/text/scan.h"

struct candidate {
	const struct index_source *index;
	enum index_role role;
};

struct candidates VEC(struct candidate);

static int has_project(const struct lab *lab, const struct index_source *index, const char *name,
		       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct wanted wanted = index_wanted_page(scratch, index->url, name, false);
	struct obtained page;

	if (index->needs_probe)
		return index_probe(lab, index->url, name, false, err);
	return obtain_whole(scratch, lab, &wanted, &page, err) < 0
		       ? -1
		       : page.content.resource.sha256 != NULL;
}

/* Returns the role. Every mirror of the public index has pip, which a lab would not publish. */
static int find_role(const struct lab *lab, const struct index_source *index, struct error *err)
{
	int has;

	if (index_is_default(index->url) || index_is_declared_public(&lab->settings, index->url))
		return INDEX_PUBLIC;
	if (index_is_public(&lab->settings, index->url))
		return INDEX_OF_MAKER;
	has = has_project(lab, index, "pip", err);
	if (has != 0)
		return has < 0 ? -1 : INDEX_MIRROR;
	has = index_is_named_like_pytorchs(index->url) ? has_project(lab, index, "torch", err) : 0;
	if (has != 0)
		return has < 0 ? -1 : INDEX_OF_MAKER;
	return INDEX_PRIVATE;
}

/*
 * The main index stands for the public one, unless an extra index can do that or it needs a login.
 * Of private indexes the extra ones lead, but one with a login is surely a lab's.
 */
static int list_candidates(const struct project_pages *pages, const struct index_sources *indexes,
			   struct candidates *out, struct error *err)
{
	const struct index_source *first = indexes->count ? &indexes->items[0] : NULL;
	struct candidates extras = {0};
	int role = INDEX_MIRROR;
	bool is_in_doubt = false, leads;

	VEC_EACH(index, indexes) {
		const int extra = index->is_extra ? find_role(pages->lab, index, err) : 0;

		if (extra < 0)
			return -1;
		if (index->is_extra)
			VEC_PUSH(pages->arena, &extras, (struct candidate){index, extra});
		is_in_doubt |= extra == INDEX_MIRROR || extra == INDEX_PUBLIC;
	}
	if (!first || first->is_extra) {
		*out = extras;
		return 0;
	}
	if (extras.count && (is_in_doubt || first->has_login))
		role = find_role(pages->lab, first, err);
	if (role < 0)
		return -1;
	leads = first->has_login || role != INDEX_PRIVATE;
	if (leads)
		VEC_PUSH(pages->arena, out, (struct candidate){first, role});
	VEC_EACH(extra, &extras)
		VEC_PUSH(pages->arena, out, *extra);
	if (!leads)
		VEC_PUSH(pages->arena, out, (struct candidate){first, role});
	return 0;
}

enum holding {
	LACKS,
	SHOWS,
	HIDES, /* it has the project for the keeper alone */
};

static int read_page(struct project_pages *pages, const struct candidate *candidate,
		     struct error *err)
{
	struct wanted wanted = index_wanted_page(pages->arena, candidate->index->url, pages->name,
						 pages->revalidate);
	struct obtained page;

	if (pages->takes_any_age)
		wanted.checked_since = 0;
	if (obtain_whole(pages->arena, pages->lab, &wanted, &page, err) < 0)
		return -1;
	if (page.provenance > pages->provenance)
		pages->provenance = page.provenance;
	if (!page.content.resource.sha256)
		return LACKS;
	VEC_PUSH(pages->arena, &pages->found,
		 (struct project_page_copy){page.content, candidate->role});
	return SHOWS;
}

/* Returns an enum holding, or -1. */
static int ask(struct project_pages *pages, const struct candidate *candidate, struct error *err)
{
	const struct index_source *index = candidate->index;
	int holding;

	if (!index->needs_probe)
		return read_page(pages, candidate, err);
	holding = index_probe(pages->lab, index->url, pages->name, pages->revalidate, err);
	if (holding <= 0)
		return holding < 0 ? -1 : LACKS;
	holding = index->is_served ? read_page(pages, candidate, err) : LACKS;
	return holding == LACKS || (holding < 0 && err->cause == CAUSE_SOURCE_DENIED) ? HIDES
										      : holding;
}

int project_pages_find(struct project_pages *pages, const struct index_sources *indexes,
		       struct error *err)
{
	struct candidates candidates = {0};
	int holding = LACKS;

	if (list_candidates(pages, indexes, &candidates, err) < 0)
		return -1;
	VEC_EACH(candidate, &candidates) {
		const size_t shown = pages->found.count;

		/* An index that shows a name to strangers has less claim to it than one that hides
		 * it. */
		if (candidate->role != INDEX_PRIVATE || (shown && !candidate->index->needs_probe))
			continue;
		holding = ask(pages, candidate, err);
		if (holding < 0 || holding == HIDES)
			break;
		if (shown)
			pages->found.count = shown;
	}
	if (holding >= 0 && holding != HIDES && pages->found.count)
		return 0;
	for (size_t i = 0; i < candidates.count && holding >= 0 && holding != HIDES; i++)
		if (candidates.items[i].role != INDEX_PRIVATE)
			holding = ask(pages, &candidates.items[i], err);
	/* What an index hides may be the lab's own, so no namesake is offered in its place. */
	if (holding == HIDES)
		pages->found.count = 0;
	return holding < 0 ? -1 : 0;
}

/* Copies of one project have a file in common, however stale one of them is. */
static bool are_namesakes(const struct index_files *one, const struct index_files *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct map names = {0};

	VEC_EACH(file, one)
		map_put(scratch, &names, file->filename, file);
	VEC_EACH(file, other) {
		const struct index_file *same = map_get(&names, file->filename);

		if (same &&
		    (!same->sha256 || !file->sha256 || text_equal(same->sha256, file->sha256)))
			return false;
	}
	return one->count && other->count;
}

/* The files of a mirror whose project is not the one of that name on an index of this role. */
static const struct index_files *find_namesake(const struct project_pages *pages,
					       const struct index_files *lists,
					       enum index_role role)
{
	for (size_t i = 0; i < pages->found.count; i++)
		for (size_t j = 0; j < pages->found.count; j++)
			if (i != j && pages->found.items[i].role == INDEX_MIRROR &&
			    pages->found.items[j].role == role &&
			    are_namesakes(&lists[i], &lists[j]))
				return &lists[i];
	return NULL;
}

int project_pages_list(struct arena *arena, const struct project_pages *pages,
		       struct index_files *out, struct error *err)
{
	struct VEC(struct index_files) lists = {0};
	const struct index_files *own;
	struct map names = {0};

	VEC_EACH(page, &pages->found) {
		struct index_files files = {0};

		if (index_read(arena, &page->content, &files, err) < 0)
			return -1;
		VEC_PUSH(arena, &lists, files);
	}
	if (!lists.items)
		return 0;
	own = find_namesake(pages, lists.items, INDEX_PUBLIC);
	if (!own && find_namesake(pages, lists.items, INDEX_MIRROR))
		return error_set(
			err, STATUS_SOURCE, CAUSE_INDEX_AMBIGUOUS,
			"two indexes have different projects called %s; name the one that only "
			"mirrors the public index in the setting public-index",
			pages->name);
	VEC_EACH(list, &lists) {
		for (size_t i = 0; i < list->count && (!own || own == list); i++) {
			struct index_file *file = &list->items[i];

			if (!map_get(&names, file->filename) && text_starts(file->url, "http"))
				VEC_PUSH(arena, out, *file);
			map_put(arena, &names, file->filename, file);
		}
	}
	return 0;
}

/* What stands before the version of a wheel or an sdist; NULL for any other name. */
static const char *project_of(struct arena *arena, const char *file_name)
{
	const char *dash = strchr(file_name, '-'), *name;

	while (dash && !is_digit(dash[1]))
		dash = strchr(dash + 1, '-');
	if (!dash || !(strstr(dash, ".whl") || strstr(dash, ".tar.gz") || strstr(dash, ".zip")))
		return NULL;
	name = arena_strndup(arena, file_name, (size_t)(dash - file_name));
	return name_is_valid(name) ? name_normalise(arena, name) : NULL;
}

void project_pages_look_for(const struct lab *lab, const char *file_name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct project_pages pages = {
		.arena = scratch, .lab = lab, .name = project_of(scratch, file_name)};
	struct error reported;

	if (pages.name)
		project_pages_find(&pages, lab->indexes, &reported);
}
