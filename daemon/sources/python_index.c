#include "sources/python_index.h"

#include "base/file.h"
#include "base/parallel.h"
#include "formats/name.h"
#include "formats/url.h"
#include "net/page_cache.h"
#include "sources/offer_pack.h"

enum {
	LONGEST_NAME = 255
};

/* One page. It has an arena of its own, since pages are read on several threads. */
struct listing {
	struct arena *arena;
	struct address address;
	const char *source, *url;
	const char *folder;  /* before a file's name in its artifact's path; NULL for find-links */
	const char *machine; /* whose wheels are wanted; NULL for all */
	bool read, absent;
	struct slice pack;     /* of a project's page */
	struct map by_project; /* of find-links: the files whose names start with it */
	struct error *failure;
};

struct listings VEC(struct listing *);

struct batch {
	const struct catalog *catalog;
	struct listings listings;
};

static void add_listing(struct catalog *catalog, struct listing wanted, struct listings *out)
{
	const char *key = arena_printf(catalog->arena, "%s %d", wanted.url, !wanted.machine);
	struct listing *listing = map_get(&catalog->listings, key);

	if (!listing) {
		listing = arena_memdup(catalog->arena, &wanted, sizeof(wanted));
		listing->arena = arena_new();
		arena_adopt(catalog->arena, listing->arena);
		map_put(catalog->arena, &catalog->listings, key, listing);
	}
	VEC_PUSH(catalog->arena, out, listing);
}

static void add_project_page(struct catalog *catalog, const struct address *index,
			     const char *source, const char *folder, const char *machine,
			     struct listings *out)
{
	if (index->url)
		add_listing(catalog,
			    (struct listing){.address = *index,
					     .source = source,
					     .url = arena_printf(catalog->arena, "%s/%s/",
								 index->url, path_name(folder)),
					     .folder = folder,
					     .machine = machine},
			    out);
}

/*
 * A package that the project takes from one index must not be replaced by a namesake on another,
 * and an index that is named only for some packages must not replace any others.
 */
static bool may_serve(const struct settings *settings, const char *url, const char *project)
{
	bool is_tied = false, is_named = false, is_general = false;

	VEC_EACH(use, &settings->index_uses) {
		const bool is_this = text_equal(use->url, url);

		if (is_this && text_equal(use->package, project))
			return true;
		is_tied |= text_equal(use->package, project);
		is_named |= is_this;
		is_general |= is_this && !use->package;
	}
	return !is_tied && (is_general || !is_named || text_equal(url, settings->index.url));
}

static void add_general_pages(struct catalog *catalog, const char *project, const char *machine,
			      struct listings *out)
{
	const struct settings *settings = catalog->settings;

	if (may_serve(settings, settings->index.url, project))
		add_project_page(catalog, &settings->index, SOURCE_INDEX, project, machine, out);
	VEC_EACH(index, &settings->extra_indexes)
		if (may_serve(settings, index->url, project))
			add_project_page(catalog, index, SOURCE_EXTRA_INDEX, project, machine, out);
	VEC_EACH(page, &settings->find_links)
		add_listing(catalog,
			    (struct listing){.address = *page,
					     .source = SOURCE_FIND_LINKS,
					     .url = page->url},
			    out);
}

static void add_torch_page(struct catalog *catalog, const char *variant, const char *project,
			   const char *machine, struct listings *out)
{
	struct address index = catalog->settings->torch_index;

	if (index.url)
		index.url = address_url(catalog->arena, &index, variant);
	add_project_page(catalog, &index, SOURCE_PYTORCH,
			 path_join(catalog->arena, variant, project), machine, out);
}

/* It may be the lab's cache that garbled a page. */
static bool is_worth_retrying(const struct catalog *catalog, const struct http_request *request,
			      const struct error *err)
{
	return text_equal(err->code, "bad-index") && page_cache_doubt(catalog->http, request, err);
}

static int read_page_once(struct arena *arena, const struct catalog *catalog,
			  const struct http_request *request, struct index_files *out, bool *absent,
			  struct error *err)
{
	struct http_page page = {0};

	if (page_cache_get(arena, catalog->http, request, catalog->max_age, &page, err) < 0)
		return -1;
	*absent = page.absent;
	return page.absent ? 0 : index_page_parse(arena, page.body, page.url, out, err);
}

int index_page_read(struct arena *arena, const struct catalog *catalog,
		    const struct http_request *request, struct index_files *out, bool *absent,
		    struct error *err)
{
	if (read_page_once(arena, catalog, request, out, absent, err) == 0)
		return 0;
	if (!is_worth_retrying(catalog, request, err))
		return -1;
	return read_page_once(arena, catalog, request, out, absent, err);
}

static struct http_request request_for(const struct listing *listing)
{
	return (struct http_request){
		.url = listing->url,
		.accept = INDEX_PAGE_TYPES,
		.quick = listing->address.built_in,
		/* PyTorch's index is often given as an extra one. */
		.forbidden_is_absent = !url_credentials(listing->arena, listing->url),
	};
}

static int pack_page(const void *context, struct arena *arena, const struct http_page *page,
		     struct slice *out, struct error *err)
{
	const struct listing *listing = context;
	struct index_files files = {0};

	if (index_page_parse(arena, page->body, page->url, &files, err) < 0)
		return -1;
	*out = offers_pack(arena, &files, listing->folder, listing->machine);
	return 0;
}

static struct page_digest digest_for(const struct listing *listing)
{
	return (struct page_digest){arena_printf(listing->arena, OFFER_PACK_FORM " %s %s",
						 listing->folder,
						 listing->machine ? listing->machine : "all"),
				    pack_page, listing};
}

static bool recall_project_page(const struct catalog *catalog, struct listing *listing)
{
	const struct http_request request = request_for(listing);
	const struct page_digest digest = digest_for(listing);
	struct http_page page;

	if (!page_cache_recall_digest(catalog->arena, catalog->http, &request, catalog->max_age,
				      &digest, &page))
		return false;
	listing->pack = page.body;
	return true;
}

static int read_project_page(const struct catalog *catalog, struct listing *listing,
			     struct error *err)
{
	const struct http_request request = request_for(listing);
	const struct page_digest digest = digest_for(listing);
	struct http_page page;

	for (int tries = 1; page_cache_get_digest(listing->arena, catalog->http, &request,
						  catalog->max_age, &digest, &page, err) < 0;
	     tries++)
		if (tries > 1 || !is_worth_retrying(catalog, &request, err))
			return -1;
	listing->pack = page.body;
	return 0;
}

/* Any dash may end the project's name, since old sdists have them in it. */
static void file_under_projects(struct listing *listing, const struct index_file *file)
{
	struct arena *arena = listing->arena;

	for (size_t end = 0; file->filename[end] && end <= LONGEST_NAME; end++) {
		struct index_files *files;
		const char *project;

		if (file->filename[end] != '-')
			continue;
		project = name_normalise(arena, arena_strndup(arena, file->filename, end));
		files = map_get(&listing->by_project, project);
		if (!files) {
			files = NEW(arena, struct index_files);
			map_put(arena, &listing->by_project, project, files);
		}
		VEC_PUSH(arena, files, *file);
	}
}

static int read_links(const struct catalog *catalog, struct listing *listing, struct error *err)
{
	const struct http_request request = request_for(listing);
	struct index_files files = {0};

	if (index_page_read(listing->arena, catalog, &request, &files, &listing->absent, err) < 0)
		return -1;
	VEC_EACH(file, &files)
		file_under_projects(listing, file);
	return 0;
}

static int read_listing(void *context, size_t index, struct error *err)
{
	const struct batch *batch = context;
	struct listing *listing = batch->listings.items[index];

	if ((listing->folder ? read_project_page : read_links)(batch->catalog, listing, err) < 0)
		listing->failure = arena_memdup(listing->arena, err, sizeof(*err));
	return 0;
}

/* What is at hand takes less time than starting a thread would. */
static int read_listings(struct catalog *catalog, const struct listings *listings,
			 struct error *err)
{
	struct batch batch = {.catalog = catalog};

	VEC_EACH(each, listings) {
		struct listing *listing = *each;

		if (!listing->read && !(listing->folder && recall_project_page(catalog, listing)))
			VEC_PUSH(catalog->arena, &batch.listings, listing);
		listing->read = true;
	}
	return parallel_for(batch.listings.count, PARALLEL_REQUESTS, read_listing, &batch, err);
}

static void add_linked_offers(struct arena *arena, const struct listing *listing,
			      const char *project, struct offers *out)
{
	const struct index_files *files = map_get(&listing->by_project, project);

	for (size_t i = 0; files && i < files->count; i++) {
		const struct index_file *file = &files->items[i];
		struct offer offer;

		if (!offer_from_file(arena, file, project, &offer))
			continue;
		offer.artifact = (struct artifact){
			.source = listing->source,
			.path = path_join(arena, project, file->filename),
			.sha256 = file->sha256,
			.size = file->size,
			.url = file->url,
		};
		VEC_PUSH(arena, out, offer);
	}
}

static int collect_offers(struct catalog *catalog, const struct listings *listings,
			  const char *project, struct offers *out, struct error *err)
{
	if (read_listings(catalog, listings, err) < 0)
		return -1;
	VEC_EACH(each, listings) {
		const struct listing *listing = *each;

		if (listing->failure) {
			*err = *listing->failure;
			if (catalog_skip(catalog, &listing->address, source_title(listing->source),
					 err) < 0)
				return -1;
			continue;
		}
		if (listing->absent && !listing->address.built_in) {
			error_set(err, STATUS_SOURCE, "not-found", "there is nothing at '%s'",
				  url_without_credentials(catalog->arena, listing->url));
			return error_advice(err, "Check the address given to --find-links.");
		}
		catalog_note_answer(catalog, &listing->address);
		if (listing->folder)
			offers_unpack(catalog->arena, listing->pack, listing->source, out);
		else
			add_linked_offers(catalog->arena, listing, project, out);
	}
	return 0;
}

int python_index_offers(struct catalog *catalog, const char *project, struct offers *out,
			struct error *err)
{
	struct listings listings = {0};

	add_general_pages(catalog, project, catalog->machine, &listings);
	return collect_offers(catalog, &listings, project, out, err);
}

int torch_index_offers(struct catalog *catalog, const char *variant, const char *project,
		       struct offers *out, struct error *err)
{
	struct listings listings = {0};

	add_torch_page(catalog, variant, project, catalog->machine, &listings);
	return collect_offers(catalog, &listings, project, out, err);
}

static int take_listed_url(struct catalog *catalog, const struct listings *listings,
			   const char *project, struct artifact *artifact, struct error *err)
{
	struct offers offers = {0};

	if (collect_offers(catalog, listings, project, &offers, err) < 0)
		return -1;
	VEC_EACH(offer, &offers) {
		const char *sha256 = offer->artifact.sha256;

		if (text_equal(offer->listed->filename, path_name(artifact->path)) &&
		    (!artifact->url || (sha256 && text_equal(sha256, artifact->sha256))))
			artifact->url = offer->artifact.url;
	}
	return 0;
}

/* The path is [VARIANT/]PROJECT/FILE. */
int python_index_locate(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *folder = path_parent(arena, artifact->path), *project = path_name(folder);
	const struct index_file file = {.filename = path_name(artifact->path)};
	const char *machine = catalog->machine;
	struct listings own = {0}, general = {0};
	struct offer offer;

	if (offer_from_file(arena, &file, project, &offer) && offer_is_foreign(&offer, machine))
		machine = NULL;
	if (text_equal(artifact->source, SOURCE_PYTORCH))
		add_torch_page(catalog, path_parent(arena, folder), project, machine, &own);
	if (take_listed_url(catalog, &own, project, artifact, err) < 0)
		return -1;
	add_general_pages(catalog, project, machine, &general);
	return artifact->url ? 0 : take_listed_url(catalog, &general, project, artifact, err);
}

void python_index_prefetch(struct catalog *catalog, const struct strings *projects)
{
	struct listings listings = {0};
	struct error cancelled;

	VEC_EACH(project, projects)
		add_general_pages(catalog, *project, catalog->machine, &listings);
	read_listings(catalog, &listings, &cancelled);
}
