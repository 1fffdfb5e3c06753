#include "sources/index_choice.h"

#include "base/file.h"
#include "config/index_address.h"
#include "formats/web/url.h"
#include "net/session.h"

enum role {
	ROLE_PRIVATE,
	ROLE_MIRROR,  /* has the public index's projects, and perhaps a lab's own among them */
	ROLE_PUBLIC,  /* the public index itself, or a mirror that the user vouches for */
	ROLE_PYTORCH, /* these two have their maker's projects, and stale copies of others */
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

struct choosing {
	struct catalog *catalog;
	const char *project, *machine;
	bool is_assigned, is_assigned_to_public;
	struct VEC(struct supplier) suppliers; /* the private ones in the order of their claims */
};

static struct index_listing *listing_of(const struct choosing *choosing,
					const struct supplier *supplier, const char *project)
{
	if (supplier->role == ROLE_LINKS)
		return listing_of_links(choosing->catalog, supplier->address);
	return listing_of_project(choosing->catalog,
				  (struct project_page){*supplier->address, supplier->source,
							project, choosing->machine,
							supplier->role == ROLE_PYTORCH});
}

/* Returns 1 if the index has files of a well-known project. */
static int has_project(const struct choosing *choosing, const struct supplier *supplier,
		       const char *project, struct error *err)
{
	struct catalog *catalog = choosing->catalog;
	const char *key =
		arena_printf(catalog->arena, "%s has %s", supplier->address->url, project);
	struct offers *offers = map_get(&catalog->listings, key);

	if (!offers) {
		offers = NEW(catalog->arena, struct offers);
		if (listing_offers(catalog, listing_of(choosing, supplier, project), project,
				   offers, err) < 0)
			return -1;
		map_put(catalog->arena, &catalog->listings, key, offers);
	}
	return offers->count > 0;
}

/* Every mirror of the public index has pip, which a lab has no reason to publish. */
static int find_role(const struct choosing *choosing, struct supplier *supplier, struct error *err)
{
	const struct settings *settings = choosing->catalog->settings;
	const char *url = supplier->address->url;
	const char *folder = url_to_path(choosing->catalog->arena, url);
	const bool is_public = index_is_public(settings, url);
	int is_pytorchs = index_is_pytorchs(settings, url), has_pip = index_is_default(url);

	/* A share that is not mounted would otherwise seem to have none of its packages. */
	if (folder && !path_is_folder(folder)) {
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "there is no folder '%s'", folder);
		return catalog_skip(choosing->catalog, supplier->address,
				    source_title(supplier->source), err);
	}
	if (!is_pytorchs && !has_pip && (!is_public || index_is_declared_public(settings, url)))
		has_pip = has_project(choosing, supplier, "pip", err);
	if (!is_pytorchs && !has_pip && index_is_named_like_pytorchs(url))
		is_pytorchs = has_project(choosing, supplier, "torch", err);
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
static bool may_serve(const struct choosing *choosing, const struct address *address)
{
	bool is_named = false;

	if (!choosing->is_assigned && !address->is_projects)
		return true;
	VEC_EACH(use, &choosing->catalog->settings->index_uses) {
		const bool covers = use->package ? text_equal(use->package, choosing->project)
						 : !choosing->is_assigned;

		if ((covers || !is_named) && index_is_same(use->url, address->url)) {
			if (covers)
				return true;
			is_named = true;
		}
	}
	return !choosing->is_assigned && !is_named;
}

/* An index that only hints name is skipped, as a built-in one is, if it cannot be reached. */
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

static int add_extra_indexes(struct choosing *choosing, struct error *err)
{
	VEC_EACH(index, &choosing->catalog->settings->extra_indexes) {
		struct supplier extra = {.source = SOURCE_EXTRA_INDEX};

		if (!may_serve(choosing, index))
			continue;
		extra.address = skippable_if_hinted(choosing->catalog, index);
		if (find_role(choosing, &extra, err) < 0)
			return -1;
		VEC_PUSH(choosing->catalog->arena, &choosing->suppliers, extra);
	}
	return 0;
}

/*
 * The main index stands for the public one, unless an extra index can do that or it needs a login.
 * Then it is judged as they are.
 */
static int add_main_index(struct choosing *choosing, struct error *err)
{
	struct catalog *catalog = choosing->catalog;
	const struct address *index = &catalog->settings->index;
	struct supplier first = {.address = index, .source = SOURCE_INDEX};
	const size_t extras = choosing->suppliers.count;
	bool needs_login, is_in_doubt;

	if (!index->url || !may_serve(choosing, index))
		return 0;
	is_in_doubt = needs_login = extras && session_identifies_user(catalog->http, index->url);
	VEC_EACH(extra, &choosing->suppliers)
		is_in_doubt |= extra->role == ROLE_MIRROR || extra->role == ROLE_PUBLIC ||
			       index_is_declared_public(catalog->settings, extra->address->url);
	if (!is_in_doubt)
		first.role = index_is_pytorchs(catalog->settings, index->url) ? ROLE_PYTORCH
									      : ROLE_MIRROR;
	else if (find_role(choosing, &first, err) < 0)
		return -1;
	VEC_PUSH(catalog->arena, &choosing->suppliers, first);
	/* Of private indexes the extra ones lead, as in uv, but one with a login is surely a lab's.
	 */
	if (needs_login || first.role != ROLE_PRIVATE) {
		memmove(choosing->suppliers.items + 1, choosing->suppliers.items,
			extras * sizeof(first));
		choosing->suppliers.items[0] = first;
	}
	return 0;
}

static int find_suppliers(struct choosing *choosing, struct error *err)
{
	const struct settings *settings = choosing->catalog->settings;

	VEC_EACH(use, &settings->index_uses) {
		const bool is_for_it = !use->is_hint && text_equal(use->package, choosing->project);

		choosing->is_assigned |= is_for_it && use->url;
		choosing->is_assigned_to_public |= is_for_it && !use->url;
	}
	if (add_extra_indexes(choosing, err) < 0 || add_main_index(choosing, err) < 0)
		return -1;
	VEC_EACH(page, &settings->find_links)
		if (may_serve(choosing, page) ||
		    (!page->is_projects && text_starts(page->url, "file:")))
			VEC_PUSH(choosing->catalog->arena, &choosing->suppliers,
				 (struct supplier){.address = page,
						   .source = SOURCE_FIND_LINKS,
						   .role = ROLE_LINKS});
	return 0;
}

static void add_listings(const struct choosing *choosing, bool private, struct index_listings *out)
{
	VEC_EACH(supplier, &choosing->suppliers)
		if ((supplier->role == ROLE_PRIVATE) == private)
			VEC_PUSH(choosing->catalog->arena, out,
				 listing_of(choosing, supplier, choosing->project));
}

static int read_offers(const struct choosing *choosing, struct supplier *supplier,
		       struct error *err)
{
	return listing_offers(choosing->catalog, listing_of(choosing, supplier, choosing->project),
			      choosing->project, &supplier->offers, err);
}

/* *out is the first private index that has the name, or NULL. */
static int ask_private(struct choosing *choosing, const struct supplier **out, struct error *err)
{
	*out = NULL;
	if (choosing->is_assigned_to_public && !choosing->is_assigned)
		return 0;
	VEC_EACH(supplier, &choosing->suppliers) {
		if (supplier->role != ROLE_PRIVATE || *out)
			continue;
		if (read_offers(choosing, supplier, err) < 0)
			return -1;
		*out = supplier->offers.count ? supplier : NULL;
	}
	return 0;
}

/* Copies of one project have a file in common, however stale one of them is. */
static bool are_namesakes(const struct supplier *one, const struct supplier *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct map files = {0};

	VEC_EACH(offer, &one->offers)
		map_put(scratch, &files, offer->listed->filename, offer->listed);
	VEC_EACH(offer, &other->offers) {
		const struct index_file *file = map_get(&files, offer->listed->filename);

		if (file && (!file->sha256 || !offer->listed->sha256 ||
			     text_equal(file->sha256, offer->listed->sha256)))
			return false;
	}
	return one->offers.count && other->offers.count;
}

/* Sets *out to a mirror whose project differs from the one of that name on an index of this role.
 */
static const struct supplier *find_namesake(const struct choosing *choosing, enum role role,
					    const struct supplier **out)
{
	VEC_EACH(mirror, &choosing->suppliers) {
		VEC_EACH(other, &choosing->suppliers) {
			if (mirror != other && mirror->role == ROLE_MIRROR && other->role == role &&
			    are_namesakes(mirror, other)) {
				*out = mirror;
				return other;
			}
		}
	}
	return NULL;
}

/* *out is a mirror that has a project of its own under the name, or NULL. */
static int ask_the_rest(struct choosing *choosing, const struct supplier **out, struct error *err)
{
	struct arena *arena = choosing->catalog->arena;
	struct index_listings listings = {0};
	const struct supplier *rival;

	add_listings(choosing, false, &listings);
	if (listings_read(choosing->catalog, &listings, err) < 0)
		return -1;
	VEC_EACH(supplier, &choosing->suppliers)
		if (supplier->role != ROLE_PRIVATE && supplier->role != ROLE_LINKS &&
		    read_offers(choosing, supplier, err) < 0)
			return -1;
	if (find_namesake(choosing, ROLE_PUBLIC, out))
		return 0;
	rival = find_namesake(choosing, ROLE_MIRROR, out);
	if (!rival)
		return 0;
	error_set(
		err, STATUS_SOURCE, CAUSE_INDEX_AMBIGUOUS,
		"'%s' and '%s' have different projects called %s, and either may be the public one",
		url_without_credentials(arena, (*out)->address->url),
		url_without_credentials(arena, rival->address->url), choosing->project);
	return error_advice(err, "Name the one that only mirrors the public index: "
				 "envd config set public-index URL");
}

/* A folder of this machine holds what its user put there, such as the next build of the package. */
static bool joins(const struct supplier *supplier, const struct supplier *owner)
{
	return !owner || supplier == owner ||
	       (supplier->role == ROLE_LINKS && text_starts(supplier->address->url, "file:"));
}

int index_choose(struct catalog *catalog, const char *project, const char *machine,
		 struct chosen_offers *out, struct error *err)
{
	struct choosing choosing = {.catalog = catalog, .project = project, .machine = machine};
	const struct supplier *owner;

	*out = (struct chosen_offers){0};
	if (find_suppliers(&choosing, err) < 0 || ask_private(&choosing, &owner, err) < 0 ||
	    (!owner && ask_the_rest(&choosing, &owner, err) < 0))
		return -1;
	out->is_private = owner;
	VEC_EACH(supplier, &choosing.suppliers) {
		struct offers *list =
			supplier->role == ROLE_PYTORCH ? &out->from_pytorch : &out->offers;

		if (!joins(supplier, owner))
			continue;
		if (supplier->role == ROLE_LINKS && read_offers(&choosing, supplier, err) < 0)
			return -1;
		if (!list->count)
			*list = supplier->offers;
		else
			VEC_EACH(offer, &supplier->offers)
				VEC_PUSH(catalog->arena, list, *offer);
	}
	return 0;
}

int index_choice_prepare(struct catalog *catalog, const struct strings *projects, struct error *err)
{
	struct VEC(struct choosing) all = {0};
	struct index_listings private = {0}, rest = {0};

	VEC_EACH(project, projects) {
		struct choosing choosing = {
			.catalog = catalog, .project = *project, .machine = catalog->machine};

		if (find_suppliers(&choosing, err) < 0)
			return -1;
		add_listings(&choosing, true, &private);
		VEC_PUSH(catalog->arena, &all, choosing);
	}
	if (listings_read(catalog, &private, err) < 0)
		return -1;
	VEC_EACH(choosing, &all) {
		const struct supplier *owner;

		if (ask_private(choosing, &owner, err) < 0)
			return -1;
		if (!owner)
			add_listings(choosing, false, &rest);
	}
	return listings_read(catalog, &rest, err);
}
