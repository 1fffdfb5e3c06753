/*
 * Which indexes' pages the server offers for a project. It follows the client's rule
 * (sources/index/python_index.h): a name that a private index has comes from there alone.
 */
#pragma once

#include "server/index.h"

enum index_role {
	INDEX_PRIVATE,
	INDEX_MIRROR, /* has the public index's projects, and perhaps a lab's own among them */
	INDEX_PUBLIC,
	INDEX_VENDOR, /* PyTorch's or NVIDIA's, with stale copies of others' projects */
};

struct project_page_copy {
	struct content content;
	enum index_role role;
};

/* The caller sets the first five. What is found lives in the arena. */
struct project_pages {
	struct arena *arena;
	const struct server *server;
	const char *name;
	bool revalidate, takes_any_age;
	struct VEC(struct project_page_copy) found;
	enum cache_status cache_status;
};

int project_pages_find(struct project_pages *pages, const struct index_sources *indexes,
		       struct error *err);
/* Of two files with one name, the earlier index's stands. */
int project_pages_list(struct arena *arena, const struct project_pages *pages,
		       struct index_files *out, struct error *err);
/* Fetches the pages that would list a file of this name, so that their links are noted. */
void project_pages_look_for(const struct server *server, const char *file_name);
