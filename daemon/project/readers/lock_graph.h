/*
 * Private to the readers of uv's and Poetry's locks, which hold every extra, group and platform at
 * once: the packages of a lock, and which of them the project reaches.
 */
#pragma once

#include "project/readers/reader.h"

struct lock_edge {
	const char *name;           /* normalised */
	struct specifiers versions; /* these tell packages of one name apart */
	const char *index;          /* as does this; NULL for any */
	struct strings extras;      /* normalised: those asked of the package that it leads to */
	const char *under_extra;    /* normalised: the extra that has it; NULL for none */
	uint64_t targets;
};

struct lock_edges VEC(struct lock_edge);

struct lock_package {
	const char *name, *version; /* the version may be NULL where there is a location */
	const char *location;       /* a URL, or NULL for a package of an index */
	const char *index;          /* that index; NULL for the default */
	struct strings hashes;
	struct lock_edges edges;
	size_t line;
	uint64_t allowed; /* the targets that it can be for */
	bool editable;
	bool is_virtual; /* only its dependencies are installed */

	/* The walk fills these in. */
	uint64_t reached, asked;
	struct strings asked_extras;
	struct map extras_reached; /* to their targets */
};

struct lock_graph {
	struct manifest_reader *reader;
	struct VEC(struct lock_package *) packages;
	struct map by_name;
	const char *default_index; /* which is likely to be a mirror; may be NULL */
};

/* Fails unless the table has a valid name. */
int lock_graph_add(struct lock_graph *graph, const cJSON *table, struct lock_package **out);
/* Adds a pin for what the edges lead to, and a constraint for what those packages reach. */
int lock_graph_add_needs(struct lock_graph *graph, const struct lock_edges *roots);
