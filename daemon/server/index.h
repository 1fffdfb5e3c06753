/* What upstream's Python index pages list. Any thread may call. Results live in the arena. */
#pragma once

#include "formats/python/index_page.h"
#include "server/content_cache.h"

struct index_source {
	const char *url; /* without credentials */
	bool is_extra, is_served, has_login;
	bool needs_probe; /* it may have projects that this server cannot show */
};

struct index_sources VEC(struct index_source);

/* The index and the extra indexes, in that order. */
NEVER_NULL const struct index_sources *index_sources_list(struct arena *arena,
							  const struct server *server);

/* Appends the files of a page that has arrived whole. A refusal has none. */
int index_read(struct arena *arena, const struct content *page, struct index_files *out,
	       struct error *err);

/*
 * If this is an index page of a source, allows clients to fetch the files that it lists elsewhere.
 */
int index_note_links(const struct server *server, const char *url, const struct content *page,
		     struct error *err);

/* A project's page, with links by file name alone. */
NEVER_NULL const char *index_page_html(struct arena *arena, const char *project,
				       const struct index_files *files);
NEVER_NULL const char *index_page_json(struct arena *arena, const char *project,
				       const struct index_files *files);
/* The list of projects. */
NEVER_NULL const char *index_root_html(struct arena *arena, const struct strings *projects);
NEVER_NULL const char *index_root_json(struct arena *arena, const struct strings *projects);
