/*
 * The matrix's three layers: the shipped rows, an update over them, and the lab's rows over both.
 * The shipped rows are compiled into the binary, the upper two layers are JSON files in the home,
 * and matrix.db is only a cache of the three. Results live in the arena. Jobs that change a layer
 * at the same time take turns.
 *
 * An update is valid only with the shipped rows that envd had when it took the update. Under an
 * envd that ships other rows it lapses, so that it cannot hide what that envd knows better.
 */
#pragma once

#include "base/json.h"

enum layer {
	LAYER_SHIPPED,
	LAYER_UPDATE,
	LAYER_LAB,
	LAYER_COUNT,
};

/* Zeroed, it stands for the shipped rows alone. */
struct layers {
	const cJSON *update, *lab;  /* an array of rows under each table's name; or NULL */
	const char *update_address; /* NULL before the first update */
	bool update_lapsed;
};

struct layered_row {
	const cJSON *json;
	enum layer layer;
};

struct layered_rows VEC(struct layered_row);

NEVER_NULL const char *layer_name(enum layer layer);
struct strings layers_table_names(struct arena *arena);
/* For a name that is none of those: always fails, and lists them. */
int layers_refuse_table(struct arena *arena, const char *name, struct error *err);

int layers_read(struct arena *arena, const char *home, struct layers *out, struct error *err);
NEVER_NULL const char *layers_revision(struct arena *arena, const struct layers *layers);
/* The rows in force of a table that exists, in the order of struct matrix. */
struct layered_rows layers_rows(struct arena *arena, const struct layers *layers,
				const char *table);

struct layer_change {
	size_t added, overridden, unchanged; /* rows of the document, against those in force */
	struct strings absent_files; /* recipes' modules that their sources will have to supply */
};

/*
 * Both take a document as it was saved, and change nothing unless all of it is good. An import may
 * also be a single recipe, and takes recipes' files from the folder that it lay in.
 */
int layers_import(struct arena *arena, const char *home, struct slice document, const char *folder,
		  struct layer_change *out, struct error *err);
/* Replaces the last update. */
int layers_update(struct arena *arena, const char *home, struct slice document, const char *address,
		  struct layer_change *out, struct error *err);
/* Works on a damaged file too. *kept is where the file now lies, or NULL if there was none. */
int layers_drop(struct arena *arena, const char *home, enum layer layer, const char **kept,
		struct error *err);
