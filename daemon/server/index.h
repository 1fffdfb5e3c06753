/* What upstream's Python index pages list. Any thread may call. Results live in the arena. */
#pragma once

#include "formats/python/index_page.h"
#include "server/obtain.h"

struct index_source {
	const char *url; /* without credentials */
	bool is_extra, is_served, has_login;
	bool needs_probe; /* it may have names that this server cannot show */
};

struct index_sources VEC(struct index_source);

/* The index and the extra indexes, in that order. */
NEVER_NULL const struct index_sources *index_general(struct arena *arena, const struct lab *lab);

/* Returns whether the index has the project for the keeper, and keeps nothing else of its page. */
int index_probe(const struct lab *lab, const char *index, const char *project, bool revalidate,
		struct error *err);
struct wanted index_wanted_page(struct arena *arena, const char *index, const char *project,
				bool revalidate);
/* Appends the files of a page that has landed. A refusal has none. */
int index_read(struct arena *arena, const struct content *page, struct index_files *out,
	       struct error *err);

/* Lets clients fetch what a source's page links to elsewhere. What is no such page is let be. */
int index_note_links(const struct lab *lab, const char *url, const struct content *page,
		     struct error *err);

/* A project's page, with links by file name alone. */
NEVER_NULL const char *index_page_html(struct arena *arena, const char *project,
				       const struct index_files *files);
NEVER_NULL const char *index_page_json(struct arena *arena, const char *project,
				       const struct index_files *files);
/* The list of projects. */
NEVER_NULL const char *index_root_html(struct arena *arena, const struct strings *projects);
NEVER_NULL const char *index_root_json(struct arena *arena, const struct strings *projects);
