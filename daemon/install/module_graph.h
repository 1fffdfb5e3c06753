/*
 * The Python modules of a set's packages, and which of them import which. It reads the store's
 * sources and runs none. A module is named as its path is, with no ending: "torch/nn".
 */
#pragma once

#include "base/map.h"
#include "env/env.h"

struct module {
	const struct env_package *package;
	const struct store_file *source; /* in the package's entry */
	const char *folder;              /* of the prefix: site-packages, or the standard library */
	const char *path;                /* below that folder */
	bool is_reached;
};

struct modules VEC(struct module *);

/* It lives in its arena, and belongs to one thread. */
struct module_graph {
	struct arena *arena;
	struct modules all;
	struct map by_path;
	struct modules reached; /* in the order in which they were */
};

/* Packages that have no entry are passed over. */
struct module_graph module_graph_of(struct arena *arena, const struct env_packages *packages,
				    const char *python_version);
/* Reaches the module that has the package's name, or else all its outermost modules. */
void module_graph_reach_package(struct module_graph *graph, const struct env_package *package);
/* Reaches these modules, which have spaces between them, and the packages that they are in. */
void module_graph_reach(struct module_graph *graph, const char *names);

/*
 * What importing the module may import, in the form that module_graph_reach() takes. Safe on any
 * thread, given its own arena.
 */
NEVER_NULL const char *module_read_imports(struct arena *arena, const struct module *module);
