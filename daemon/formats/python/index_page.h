/*
 * The files that a Python index lists for a project (PEP 503 and 691), or that a find-links page
 * holds. Results live as long as the arena.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* The Accept header with which to ask for one. */
#define INDEX_PAGE_TYPES                                                                           \
	"application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html;q=0.2, "         \
	"text/html;q=0.1"

struct index_file {
	const char *filename;        /* decoded; never empty, with no '/' or control character */
	const char *url;             /* absolute, without its fragment */
	const char *sha256;          /* lower-case hex, or NULL */
	const char *requires_python; /* NULL when absent */
	const char *yanked;          /* NULL unless yanked; then the reason, which may be "" */
	bool has_metadata;           /* served at URL.metadata (PEP 658) */
	const char *metadata_sha256; /* lower-case hex, or NULL */
	int64_t size;                /* 0 when unknown */
	const char *upload_time;     /* RFC 3339 (PEP 700), or NULL */
};

struct index_files VEC(struct index_file);

/*
 * Appends the page's files to *out. `page_url` is where the page was found, after redirects. JSON
 * is told from HTML by its first character, since mirrors mislabel both. A page that cannot be read
 * is STATUS_SOURCE, CAUSE_BAD_INDEX; a single entry that makes no sense is dropped.
 */
int index_page_parse(struct arena *arena, struct slice page, const char *page_url,
		     struct index_files *out, struct error *err);

/*
 * Whether two indexes list different projects under one name. Copies of the same project have a
 * file in common, however stale one of them is.
 */
bool index_files_are_namesakes(const struct index_files *one, const struct index_files *other);
