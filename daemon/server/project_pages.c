#include "server/project_pages.h"

#include "base/map.h"
#include "config/index_address.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "net/transfer.h"

struct candidate {
	const struct index_source *index;
	enum index_role role;
};

struct candidates VEC(struct candidate);

static struct wanted wanted_page(struct arena *arena, const struct index_source *index,
				 const char *name, bool revalidate)
{
	return wanted_url(arena, arena_printf(arena, "%s/%s/", index->url, name), NULL,
			  INDEX_PAGE_TYPES, revalidate);
}

/* A probe asks with the operator's login, and keeps nothing of the page but its status. */
static int has_project(const struct server *server, const struct index_source *index,
		       const char *name, bool revalidate, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct wanted wanted = wanted_page(scratch, index, name, revalidate);
	struct cached page;

	wanted.is_probe = index->needs_probe;
	if (wanted.is_probe)
		wanted.key = arena_printf(scratch, "probe %s", wanted.url);
	if (cache_get(scratch, server, &wanted, DOWNLOAD_FINISHED, &page, err) < 0)
		return -1;
	return page.content.resource.sha256 || page.content.resource.status == HTTP_OK;
}

/* Returns the role. Every mirror of the public index has pip, which a lab would not publish. */
static int find_role(const struct server *server, const struct index_source *index,
		     struct error *err)
{
	int has;

	if (index_is_default(index->url) || index_is_declared_public(&server->settings, index->url))
		return INDEX_PUBLIC;
	if (index_is_public(&server->settings, index->url))
		return INDEX_VENDOR;
	has = has_project(server, index, "pip", false, err);
	if (has != 0)
		return has < 0 ? -1 : INDEX_MIRROR;
	has = index_is_named_like_pytorchs(index->url)
		      ? has_project(server, index, "torch", false, err)
		      : 0;
	if (has != 0)
		return has < 0 ? -1 : INDEX_VENDOR;
	return INDEX_PRIVATE;
}

/*
 * The main index is taken for a mirror of the public one, unless an extra index is such a mirror or
 * it needs a login; then it is examined as they are. Among private indexes the extra ones come
 * first, except that a main index with a login is surely the lab's own.
 */
static int list_candidates(const struct project_pages *pages, const struct index_sources *indexes,
			   struct candidates *out, struct error *err)
{
	const struct index_source *first = indexes->count ? &indexes->items[0] : NULL;
	struct candidates extras = {0};
	int role = INDEX_MIRROR;
	bool is_in_doubt = false, leads;

	VEC_EACH(index, indexes) {
		const int extra = index->is_extra ? find_role(pages->server, index, err) : 0;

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
		role = find_role(pages->server, first, err);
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

enum presence {
	LACKS,
	SHOWS,
	HIDES, /* it has the project, but shows it only to the operator's login */
};

static int read_page(struct project_pages *pages, const struct candidate *candidate,
		     struct error *err)
{
	struct wanted wanted =
		wanted_page(pages->arena, candidate->index, pages->name, pages->revalidate);
	struct cached page;

	if (pages->takes_any_age)
		wanted.checked_since = 0;
	if (cache_get(pages->arena, pages->server, &wanted, DOWNLOAD_FINISHED, &page, err) < 0)
		return -1;
	if (page.cache_status > pages->cache_status)
		pages->cache_status = page.cache_status;
	if (!page.content.resource.sha256)
		return LACKS;
	VEC_PUSH(pages->arena, &pages->found,
		 (struct project_page_copy){page.content, candidate->role});
	return SHOWS;
}

/* Returns an enum presence, or -1. */
static int ask(struct project_pages *pages, const struct candidate *candidate, struct error *err)
{
	const struct index_source *index = candidate->index;
	int presence;

	if (!index->needs_probe)
		return read_page(pages, candidate, err);
	presence = has_project(pages->server, index, pages->name, pages->revalidate, err);
	if (presence <= 0)
		return presence < 0 ? -1 : LACKS;
	presence = index->is_served ? read_page(pages, candidate, err) : LACKS;
	return presence == LACKS || (presence < 0 && err->cause == CAUSE_SOURCE_DENIED) ? HIDES
											: presence;
}

int project_pages_find(struct project_pages *pages, const struct index_sources *indexes,
		       struct error *err)
{
	struct candidates candidates = {0};
	int presence = LACKS;

	if (list_candidates(pages, indexes, &candidates, err) < 0)
		return -1;
	VEC_EACH(candidate, &candidates) {
		const size_t shown = pages->found.count;

		/* The first index to show the project wins, unless a later one hides it. */
		if (candidate->role != INDEX_PRIVATE || (shown && !candidate->index->needs_probe))
			continue;
		presence = ask(pages, candidate, err);
		if (presence < 0 || presence == HIDES)
			break;
		if (shown)
			pages->found.count = shown;
	}
	if (presence >= 0 && presence != HIDES && pages->found.count)
		return 0;
	for (size_t i = 0; i < candidates.count && presence >= 0 && presence != HIDES; i++)
		if (candidates.items[i].role != INDEX_PRIVATE)
			presence = ask(pages, &candidates.items[i], err);
	/* What an index hides may be the lab's own, so no namesake is offered in its place. */
	if (presence == HIDES)
		pages->found.count = 0;
	return presence < 0 ? -1 : 0;
}

/*
 * Returns the files of a mirror whose project differs from its namesake on an index of this role.
 */
static const struct index_files *find_namesake(const struct project_pages *pages,
					       const struct index_files *lists,
					       enum index_role role)
{
	for (size_t i = 0; i < pages->found.count; i++)
		for (size_t j = 0; j < pages->found.count; j++)
			if (i != j && pages->found.items[i].role == INDEX_MIRROR &&
			    pages->found.items[j].role == role &&
			    index_files_are_namesakes(&lists[i], &lists[j]))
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

			if (map_add_key(arena, &names, file->filename) &&
			    text_starts(file->url, "http"))
				VEC_PUSH(arena, out, *file);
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

void project_pages_look_for(const struct server *server, const char *file_name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct project_pages pages = {
		.arena = scratch, .server = server, .name = project_of(scratch, file_name)};

	if (pages.name)
		project_pages_find(&pages, server->indexes, IGNORE_ERROR);
}
