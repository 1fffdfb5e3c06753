/*
 * One page that lists files: a project's page on an index, or a find-links page. The catalog keeps
 * each, so it is read once in a job.
 */
#pragma once

#include "sources/index/offer.h"

enum {
	PARALLEL_REQUESTS = 8
};

struct index_listing;
struct index_listings VEC(struct index_listing *);

struct project_page {
	struct address index;
	const char *source;
	const char *folder;  /* before a file's name in its artifact's path: [VARIANT/]PROJECT */
	const char *machine; /* whose wheels are wanted; NULL for all */
	bool forbidden_is_absent; /* the index is known to answer 403 for what it lacks */
};

/* These read nothing yet. */
NEVER_NULL struct index_listing *listing_of_project(struct catalog *catalog,
						    struct project_page page);
NEVER_NULL struct index_listing *listing_of_links(struct catalog *catalog,
						  const struct address *page);

/* Reads them side by side. It fails only on a cancel: a page's failure is kept with the page. */
int listings_read(struct catalog *catalog, const struct index_listings *listings,
		  struct error *err);
/*
 * Fills an empty list with the project's files, reading the page if need be. The list may be added
 * to, but its items are shared and must not be changed.
 */
int listing_offers(struct catalog *catalog, struct index_listing *listing, const char *project,
		   struct offers *out, struct error *err);

/* Appends the files of one page of links. Any thread may call it, with its own arena. */
int index_page_read(struct arena *arena, const struct catalog *catalog,
		    const struct http_request *request, struct index_files *out, bool *absent,
		    struct error *err);
