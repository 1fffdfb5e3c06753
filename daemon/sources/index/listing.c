#include "sources/index/listing.h"

#include "base/file.h"
#include "base/thread.h"
#include "formats/python/requirement.h"
#include "formats/web/url.h"
#include "net/page_cache.h"

#define PYTORCH_ROOT "/whl/"
#define UNUSED_NAME "envd-no-such-project"

enum {
	LONGEST_NAME = 255
};

/* It has an arena of its own, since pages are read on several threads. */
struct index_listing {
	struct arena *arena;
	struct project_page page; /* of find-links, with no folder */
	const char *url;
	bool read, absent;
	struct slice serialised; /* of a project's page */
	struct offers offers;    /* the same, once somebody has asked; all callers share them */
	struct map by_project;   /* of find-links: the files whose names start with it */
	struct error *failure;
};

struct batch {
	const struct catalog *catalog;
	struct index_listings listings;
};

static struct index_listing *listing_at(struct catalog *catalog, struct project_page page,
					const char *url)
{
	const char *key = arena_printf(catalog->arena, "%s %s %d %d", url, page.source,
				       !page.machine, page.forbidden_is_absent);
	struct index_listing *listing = map_get(&catalog->listings, key);

	if (!listing) {
		listing = NEW(catalog->arena, struct index_listing);
		page.folder = arena_strdup(catalog->arena, page.folder);
		*listing = (struct index_listing){.arena = arena_new(), .page = page, .url = url};
		arena_adopt(catalog->arena, listing->arena);
		map_put(catalog->arena, &catalog->listings, key, listing);
	}
	return listing;
}

struct index_listing *listing_of_project(struct catalog *catalog, struct project_page page)
{
	page.forbidden_is_absent |= strings_contain(&catalog->object_stores, page.index.url);
	return listing_at(
		catalog, page,
		arena_printf(catalog->arena, "%s/%s/", page.index.url, path_name(page.folder)));
}

struct index_listing *listing_of_links(struct catalog *catalog, const struct address *page)
{
	return listing_at(catalog,
			  (struct project_page){.index = *page, .source = SOURCE_FIND_LINKS},
			  page->url);
}

int index_page_read(struct arena *arena, const struct catalog *catalog,
		    const struct http_request *request, struct index_files *out, bool *absent,
		    struct error *err)
{
	struct http_page page = {0};

	for (int tries = 1;
	     page_cache_get(arena, catalog->http, request, catalog->max_age, &page, err) < 0 ||
	     (!page.absent && index_page_parse(arena, page.body, page.url, out, err) < 0);
	     tries++)
		if (tries > 1 || !page_cache_doubt(catalog->http, request, err))
			return -1;
	*absent = page.absent;
	return 0;
}

static struct http_request request_for(const struct index_listing *listing)
{
	return (struct http_request){
		.url = listing->url,
		.accept = INDEX_PAGE_TYPES,
		.forbidden_is_absent = listing->page.forbidden_is_absent &&
				       !url_credentials(listing->arena, listing->url),
		.trusts_relayed_denial = true,
	};
}

/* A server that wants a login may answer by sending the client to a form. */
static bool is_redirected_elsewhere(struct arena *arena, const struct index_listing *listing,
				    const struct http_page *page)
{
	const char *path = arena_strndup(arena, page->url, strcspn(page->url, "?#"));

	return text_starts(path, "http") &&
	       !strstr(name_normalise(arena, path), path_name(listing->page.folder));
}

static int serialise_page(const void *context, struct arena *arena, const struct http_page *page,
			  struct slice *out, struct error *err)
{
	const struct index_listing *listing = context;
	struct index_files files = {0};

	if (index_page_parse(arena, page->body, page->url, &files, err) < 0)
		return -1;
	if (is_redirected_elsewhere(arena, listing, page)) {
		struct offer offer;
		bool lists_any = false;

		VEC_EACH(file, &files)
			lists_any |= offer_from_file(arena, file, path_name(listing->page.folder),
						     &offer);
		if (!lists_any) {
			error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
				  "'%s' leads to another page, which lists no files",
				  url_without_credentials(arena, listing->url));
			return error_advice(err, "If the index wants a login, give it in the "
						 "address or in ~/.netrc.");
		}
	}
	*out = offers_serialise(arena, &files, listing->page.folder, listing->page.machine);
	return 0;
}

static struct page_digest digest_for(const struct index_listing *listing)
{
	return (struct page_digest){
		arena_printf(listing->arena, OFFERS_FORMAT " %s %s", listing->page.folder,
			     listing->page.machine ? listing->page.machine : "all"),
		serialise_page, listing};
}

/* An earlier job may have found that the index answers 403 for what it lacks. */
static bool recall_project_page(const struct catalog *catalog, struct index_listing *listing)
{
	struct http_request request = request_for(listing);
	const struct page_digest digest = digest_for(listing);
	struct http_page page;

	while (!page_cache_recall_digest(catalog->arena, catalog->http, &request, catalog->max_age,
					 &digest, &page)) {
		if (request.forbidden_is_absent || url_credentials(listing->arena, listing->url))
			return false;
		request.forbidden_is_absent = true;
	}
	listing->serialised = page.body;
	return true;
}

static int read_project_page(const struct catalog *catalog, struct index_listing *listing,
			     struct error *err)
{
	const struct http_request request = request_for(listing);
	const struct page_digest digest = digest_for(listing);
	struct http_page page;

	for (int tries = 1; page_cache_get_digest(listing->arena, catalog->http, &request,
						  catalog->max_age, &digest, &page, err) < 0;
	     tries++)
		if (tries > 1 || !page_cache_doubt(catalog->http, &request, err))
			return -1;
	listing->serialised = page.body;
	return 0;
}

/*
 * Old sdists have dashes in the project's name, so a file is listed under what precedes each dash.
 */
static void index_by_project(struct index_listing *listing, const struct index_file *file)
{
	struct arena *arena = listing->arena;

	for (size_t end = 0; file->filename[end] && end <= LONGEST_NAME; end++) {
		struct index_files *files;
		const char *project;

		if (file->filename[end] != '-')
			continue;
		project = name_normalise(arena, arena_strndup(arena, file->filename, end));
		files = map_entry(arena, &listing->by_project, project, sizeof(*files));
		VEC_PUSH(arena, files, *file);
	}
}

static int read_links(const struct catalog *catalog, struct index_listing *listing,
		      struct error *err)
{
	const struct http_request request = request_for(listing);
	struct index_files files = {0};

	if (index_page_read(listing->arena, catalog, &request, &files, &listing->absent, err) < 0)
		return -1;
	VEC_EACH(file, &files)
		index_by_project(listing, file);
	return 0;
}

static int read_listing(void *context, size_t index, struct error *err)
{
	const struct batch *batch = context;
	struct index_listing *listing = batch->listings.items[index];

	if ((listing->page.folder ? read_project_page : read_links)(batch->catalog, listing, err) <
	    0)
		listing->failure = arena_memdup(listing->arena, err, sizeof(*err));
	return 0;
}

/* Cached pages are read on this thread, which takes less time than starting another would. */
int listings_read(struct catalog *catalog, const struct index_listings *listings, struct error *err)
{
	struct batch batch = {.catalog = catalog};

	VEC_EACH(each, listings) {
		struct index_listing *listing = *each;

		if (!listing->read &&
		    !(listing->page.folder && recall_project_page(catalog, listing)))
			VEC_PUSH(catalog->arena, &batch.listings, listing);
		listing->read = true;
	}
	return parallel_for(batch.listings.count, PARALLEL_REQUESTS, read_listing, &batch, err);
}

static void add_linked_offers(struct arena *arena, const struct index_listing *listing,
			      const char *project, struct offers *out)
{
	const struct index_files *files = map_get(&listing->by_project, project);

	for (size_t i = 0; files && i < files->count; i++) {
		const struct index_file *file = &files->items[i];
		const char *variant;
		struct offer offer;

		if (!offer_from_file(arena, file, project, &offer))
			continue;
		offer.artifact.source = listing->page.source;
		offer.artifact.path = path_join(arena, project, file->filename);
		/* PyTorch's flat page has old builds of one name in several folders. */
		variant = offer.version.local ? NULL : offer_variant(arena, &offer);
		if (variant && text_starts(project, "torch"))
			offer.artifact.path = path_join(arena, variant, offer.artifact.path);
		VEC_PUSH(arena, out, offer);
	}
}

/* Returns 1 if the page is there, 0 if it is not, and -1 with the reason. */
static int page_is_there(struct catalog *catalog, const struct address *index, const char *below,
			 struct error *err)
{
	const struct http_request request = {
		.url = arena_printf(catalog->arena, "%s/%s", index->url, below),
		.accept = INDEX_PAGE_TYPES,
		.trusts_relayed_denial = true};
	struct http_page page;

	if (page_cache_get(catalog->arena, catalog->http, &request, catalog->max_age, &page, err) <
	    0)
		return -1;
	return !page.absent;
}

/*
 * An object store answers 403 for a page that it lacks. From any other server, 403 means that this
 * client is blocked or may not see the project. Only an object store both denies a name that nobody
 * has and shows some other page. A mirror's list of projects is huge, so pip's page is tried first.
 */
static bool is_object_store(struct catalog *catalog, const struct address *index)
{
	struct error why;

	if (strings_contain(&catalog->object_stores, index->url))
		return true;
	if (url_credentials(catalog->arena, index->url) ||
	    page_is_there(catalog, index, UNUSED_NAME "/", &why) >= 0 ||
	    why.cause != CAUSE_SOURCE_DENIED ||
	    (page_is_there(catalog, index, "pip/", &why) <= 0 &&
	     page_is_there(catalog, index, "", &why) <= 0))
		return false;
	VEC_PUSH(catalog->arena, &catalog->object_stores, index->url);
	return true;
}

/*
 * PyTorch's pages link to files on a second host, which has been down while the pages' own host
 * served the same paths. So that host becomes a fallback.
 */
static void add_fallbacks(struct catalog *catalog, const struct index_listing *listing,
			  const struct offers *offers)
{
	struct arena *arena = catalog->arena;
	const char *root = strstr(listing->url, PYTORCH_ROOT), *linked = NULL;

	if (!root || !text_starts(listing->url, "http"))
		return;
	root = arena_printf(arena, "%.*s" PYTORCH_ROOT, (int)(root - listing->url), listing->url);
	VEC_EACH(offer, offers) {
		const char *url = offer->artifact.url;

		if (linked && text_starts(url, linked))
			continue;
		linked = arena_printf(arena, "%s" PYTORCH_ROOT, url_origin(arena, url));
		if (text_starts(url, linked))
			http_add_fallback(catalog->http, linked, root);
	}
}

int listing_offers(struct catalog *catalog, struct index_listing *listing, const char *project,
		   struct offers *out, struct error *err)
{
	const struct project_page *page = &listing->page;

	if (listings_read(catalog, &(struct index_listings){&listing, 1, 1}, err) < 0)
		return -1;
	if (listing->failure && listing->failure->cause == CAUSE_SOURCE_DENIED && page->folder &&
	    !page->forbidden_is_absent && is_object_store(catalog, &page->index))
		return listing_offers(catalog, listing_of_project(catalog, *page), project, out,
				      err);
	if (listing->failure) {
		*err = *listing->failure;
		return catalog_skip(catalog, &page->index, source_title(page->source), err);
	}
	if (listing->absent && !page->index.built_in) {
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "there is nothing at '%s'",
			  url_without_credentials(catalog->arena, listing->url));
		return error_advice(err, "Check the address given to %s.", page->index.origin);
	}
	map_add_key(catalog->arena, &catalog->answered, page->index.url);
	if (page->folder && !listing->offers.items) {
		offers_deserialise(catalog->arena, listing->serialised, page->source,
				   &listing->offers);
		listing->offers.capacity = listing->offers.count;
	}
	if (listing->offers.count)
		*out = listing->offers;
	else if (!page->folder)
		add_linked_offers(catalog->arena, listing, project, out);
	add_fallbacks(catalog, listing, out);
	return 0;
}
