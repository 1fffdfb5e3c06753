#include "sources/index/python_index.h"

#include "base/file.h"
#include "config/index_address.h"
#include "formats/web/url.h"
#include "net/session.h"

enum role {
	ROLE_PRIVATE,
	ROLE_MIRROR,  /* has the public index's projects, and perhaps a lab's own among them */
	ROLE_PUBLIC,  /* the public index itself, or a mirror that the user vouches for */
	ROLE_PYTORCH, /* this and the next have their maker's projects, and stale copies of others
		       */
	ROLE_VENDOR,
	ROLE_LINKS,
};

/* An index or a find-links page that may serve the project. */
struct supplier {
	const struct address *address;
	const char *source;
	enum role role;
	struct offers offers;
};

struct project_query {
	struct catalog *catalog;
	const char *project, *machine;
	bool is_assigned, is_assigned_to_public;
	struct VEC(struct supplier) suppliers; /* of the private ones, the first wins */
};

static struct index_listing *listing_of(const struct project_query *query,
					const struct supplier *supplier, const char *project)
{
	if (supplier->role == ROLE_LINKS)
		return listing_of_links(query->catalog, supplier->address);
	return listing_of_project(query->catalog,
				  (struct project_page){*supplier->address, supplier->source,
							project, query->machine,
							supplier->role == ROLE_PYTORCH});
}

/* Returns 1 if the index has files of a well-known project. */
static int has_project(const struct project_query *query, const struct supplier *supplier,
		       const char *project, struct error *err)
{
	struct catalog *catalog = query->catalog;
	const char *key =
		arena_printf(catalog->arena, "%s has %s", supplier->address->url, project);
	struct offers *offers = map_get(&catalog->listings, key);

	if (!offers) {
		offers = NEW(catalog->arena, struct offers);
		if (listing_offers(catalog, listing_of(query, supplier, project), project, offers,
				   err) < 0)
			return -1;
		map_put(catalog->arena, &catalog->listings, key, offers);
	}
	return offers->count > 0;
}

/* A mirror is told from a private index by having pip, which a lab has no reason to publish. */
static int find_role(const struct project_query *query, struct supplier *supplier,
		     struct error *err)
{
	const struct settings *settings = query->catalog->settings;
	const char *url = supplier->address->url;
	const char *folder = url_to_path(query->catalog->arena, url);
	const bool is_public = index_is_public(settings, url);
	int is_pytorchs = index_is_pytorchs(settings, url), has_pip = index_is_default(url);

	/* A share that is not mounted would otherwise seem to have none of its packages. */
	if (folder && !path_is_folder(folder)) {
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "there is no folder '%s'", folder);
		return catalog_skip(query->catalog, supplier->address,
				    source_title(supplier->source), err);
	}
	if (!is_pytorchs && !has_pip && (!is_public || index_is_declared_public(settings, url)))
		has_pip = has_project(query, supplier, "pip", err);
	if (!is_pytorchs && !has_pip && index_is_named_like_pytorchs(url))
		is_pytorchs = has_project(query, supplier, "torch", err);
	if (is_pytorchs < 0 || has_pip < 0)
		return -1;
	if (is_pytorchs)
		supplier->role = ROLE_PYTORCH;
	else if (is_public)
		supplier->role = has_pip ? ROLE_PUBLIC : ROLE_VENDOR;
	else
		supplier->role = has_pip ? ROLE_MIRROR : ROLE_PRIVATE;
	return 0;
}

/*
 * A package that the project takes from one index must not be replaced by a namesake on another,
 * and an index that is named only for some packages must not replace any others.
 */
static bool may_serve(const struct project_query *query, const struct address *address)
{
	bool is_named = false;

	if (!query->is_assigned && !address->is_projects)
		return true;
	VEC_EACH(use, &query->catalog->settings->index_uses) {
		const bool covers = use->package ? text_equal(use->package, query->project)
						 : !query->is_assigned;

		if ((covers || !is_named) && index_is_same(use->url, address->url)) {
			if (covers)
				return true;
			is_named = true;
		}
	}
	return !query->is_assigned && !is_named;
}

/*
 * An index that is known only from a hint is skipped if it cannot be reached, as a built-in one is.
 */
static const struct address *skippable_if_hinted(struct catalog *catalog,
						 const struct address *index)
{
	struct address *skippable;
	bool is_hinted = false;

	if (!index->is_projects)
		return index;
	VEC_EACH(use, &catalog->settings->index_uses) {
		if ((use->is_hint && is_hinted) || !index_is_same(use->url, index->url))
			continue;
		if (!use->is_hint)
			return index;
		is_hinted = true;
	}
	skippable = arena_memdup(catalog->arena, index, sizeof(*index));
	skippable->built_in = is_hinted;
	return skippable;
}

static int add_extra_indexes(struct project_query *query, struct error *err)
{
	VEC_EACH(index, &query->catalog->settings->extra_indexes) {
		struct supplier extra = {.source = SOURCE_EXTRA_INDEX};

		if (!may_serve(query, index))
			continue;
		extra.address = skippable_if_hinted(query->catalog, index);
		if (find_role(query, &extra, err) < 0)
			return -1;
		VEC_PUSH(query->catalog->arena, &query->suppliers, extra);
	}
	return 0;
}

/*
 * The main index is taken for a mirror of the public one. If an extra index could be that mirror,
 * or the main one needs a login, its role is found as an extra index's is.
 */
static int add_main_index(struct project_query *query, struct error *err)
{
	struct catalog *catalog = query->catalog;
	const struct address *index = &catalog->settings->index;
	struct supplier first = {.address = index, .source = SOURCE_INDEX};
	const size_t extras = query->suppliers.count;
	bool needs_login, is_in_doubt;

	if (!index->url || !may_serve(query, index))
		return 0;
	is_in_doubt = needs_login = extras && session_identifies_user(catalog->http, index->url);
	VEC_EACH(extra, &query->suppliers)
		is_in_doubt |= extra->role == ROLE_MIRROR || extra->role == ROLE_PUBLIC ||
			       index_is_declared_public(catalog->settings, extra->address->url);
	if (!is_in_doubt)
		first.role = index_is_pytorchs(catalog->settings, index->url) ? ROLE_PYTORCH
									      : ROLE_MIRROR;
	else if (find_role(query, &first, err) < 0)
		return -1;
	VEC_PUSH(catalog->arena, &query->suppliers, first);
	/*
	 * Among private indexes the extra ones come first, as in uv. But a main index that needs a
	 * login is surely the lab's own, and goes before them.
	 */
	if (needs_login || first.role != ROLE_PRIVATE) {
		memmove(query->suppliers.items + 1, query->suppliers.items, extras * sizeof(first));
		query->suppliers.items[0] = first;
	}
	return 0;
}

static int find_suppliers(struct project_query *query, struct error *err)
{
	const struct settings *settings = query->catalog->settings;

	VEC_EACH(use, &settings->index_uses) {
		const bool is_for_it = !use->is_hint && text_equal(use->package, query->project);

		query->is_assigned |= is_for_it && use->url;
		query->is_assigned_to_public |= is_for_it && !use->url;
	}
	if (add_extra_indexes(query, err) < 0 || add_main_index(query, err) < 0)
		return -1;
	VEC_EACH(page, &settings->find_links)
		if (may_serve(query, page) ||
		    (!page->is_projects && text_starts(page->url, "file:")))
			VEC_PUSH(query->catalog->arena, &query->suppliers,
				 (struct supplier){.address = page,
						   .source = SOURCE_FIND_LINKS,
						   .role = ROLE_LINKS});
	return 0;
}

static void add_listings(const struct project_query *query, bool private,
			 struct index_listings *out)
{
	VEC_EACH(supplier, &query->suppliers)
		if ((supplier->role == ROLE_PRIVATE) == private)
			VEC_PUSH(query->catalog->arena, out,
				 listing_of(query, supplier, query->project));
}

static int read_offers(const struct project_query *query, struct supplier *supplier,
		       struct error *err)
{
	return listing_offers(query->catalog, listing_of(query, supplier, query->project),
			      query->project, &supplier->offers, err);
}

/* out is the first private index that has the name, or NULL. */
static int ask_private(struct project_query *query, const struct supplier **out, struct error *err)
{
	*out = NULL;
	if (query->is_assigned_to_public && !query->is_assigned)
		return 0;
	VEC_EACH(supplier, &query->suppliers) {
		if (supplier->role != ROLE_PRIVATE || *out)
			continue;
		if (read_offers(query, supplier, err) < 0)
			return -1;
		*out = supplier->offers.count ? supplier : NULL;
	}
	return 0;
}

static bool are_namesakes(const struct supplier *one, const struct supplier *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct index_files ones = {0}, others = {0};

	VEC_EACH(offer, &one->offers)
		VEC_PUSH(scratch, &ones, *offer->listed);
	VEC_EACH(offer, &other->offers)
		VEC_PUSH(scratch, &others, *offer->listed);
	return index_files_are_namesakes(&ones, &others);
}

/*
 * Looks for a mirror and an index of this role that have different projects under the name. Returns
 * that index and sets *out to the mirror, or returns NULL.
 */
static const struct supplier *find_namesake(const struct project_query *query, enum role role,
					    const struct supplier **out)
{
	VEC_EACH(mirror, &query->suppliers) {
		VEC_EACH(other, &query->suppliers) {
			if (mirror != other && mirror->role == ROLE_MIRROR && other->role == role &&
			    are_namesakes(mirror, other)) {
				*out = mirror;
				return other;
			}
		}
	}
	return NULL;
}

/* out is a mirror that has a project of its own under the name, or NULL. */
static int ask_the_rest(struct project_query *query, const struct supplier **out, struct error *err)
{
	struct arena *arena = query->catalog->arena;
	struct index_listings listings = {0};
	const struct supplier *rival;

	add_listings(query, false, &listings);
	if (listings_read(query->catalog, &listings, err) < 0)
		return -1;
	VEC_EACH(supplier, &query->suppliers)
		if (supplier->role != ROLE_PRIVATE && supplier->role != ROLE_LINKS &&
		    read_offers(query, supplier, err) < 0)
			return -1;
	if (find_namesake(query, ROLE_PUBLIC, out))
		return 0;
	rival = find_namesake(query, ROLE_MIRROR, out);
	if (!rival)
		return 0;
	error_set(
		err, STATUS_SOURCE, CAUSE_INDEX_AMBIGUOUS,
		"'%s' and '%s' have different projects called %s, and either may be the public one",
		url_without_credentials(arena, (*out)->address->url),
		url_without_credentials(arena, rival->address->url), query->project);
	return error_advice(err, "Name the one that only mirrors the public index: "
				 "envd config set public-index URL");
}

/*
 * If a private index owns the name, only local find-links folders add to its files. They hold what
 * the user put there, such as the package's next build.
 */
static bool contributes(const struct supplier *supplier, const struct supplier *owner)
{
	return !owner || supplier == owner ||
	       (supplier->role == ROLE_LINKS && text_starts(supplier->address->url, "file:"));
}

int index_choose(struct catalog *catalog, const char *project, const char *machine,
		 struct chosen_offers *out, struct error *err)
{
	struct project_query query = {.catalog = catalog, .project = project, .machine = machine};
	const struct supplier *owner;

	*out = (struct chosen_offers){0};
	if (find_suppliers(&query, err) < 0 || ask_private(&query, &owner, err) < 0 ||
	    (!owner && ask_the_rest(&query, &owner, err) < 0))
		return -1;
	out->is_private = owner;
	VEC_EACH(supplier, &query.suppliers) {
		struct offers *list =
			supplier->role == ROLE_PYTORCH ? &out->from_pytorch : &out->offers;

		if (!contributes(supplier, owner))
			continue;
		if (supplier->role == ROLE_LINKS && read_offers(&query, supplier, err) < 0)
			return -1;
		if (!list->count)
			*list = supplier->offers;
		else
			VEC_EACH(offer, &supplier->offers)
				VEC_PUSH(catalog->arena, list, *offer);
	}
	return 0;
}

void python_index_prefetch(struct catalog *catalog, const struct strings *projects)
{
	struct VEC(struct project_query) all = {0};
	struct index_listings private = {0}, rest = {0};

	VEC_EACH(project, projects) {
		struct project_query query = {
			.catalog = catalog, .project = *project, .machine = catalog->machine};

		if (find_suppliers(&query, IGNORE_ERROR) < 0)
			return;
		add_listings(&query, true, &private);
		VEC_PUSH(catalog->arena, &all, query);
	}
	if (listings_read(catalog, &private, IGNORE_ERROR) < 0)
		return;
	VEC_EACH(query, &all) {
		const struct supplier *owner;

		if (ask_private(query, &owner, IGNORE_ERROR) < 0)
			return;
		if (!owner)
			add_listings(query, false, &rest);
	}
	listings_read(catalog, &rest, IGNORE_ERROR);
}
