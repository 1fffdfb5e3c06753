/*
 * Tables described as data, so that one writer and one reader serve them all. A column has the same
 * name in JSON, in SQL and in its struct. Private to db/.
 */
#pragma once

#include "db/layers.h"
#include "db/matrix.h"
#include "db/sql.h"

/* A lock can describe only this GPU package, so `gpu_packages` takes a row for no other. */
#define FRAMEWORK_NAME "torch"

enum {
	LONGEST_DOTTED_NAME = 200
};

/* A form that a text can be required to have. They are defined in forms.c. */
struct form {
	bool (*fits)(struct arena *arena, const char *text);
	const char *expected; /* completes "it needs ..." */
};

extern const struct form form_alias, form_bridge_name, form_capability, form_commit,
	form_conda_spec, form_cuda_of_wheel, form_date, form_deb_path, form_dotted, form_gpu_target,
	form_soname, form_variant, form_module, form_used_name, form_minor, form_name,
	form_normal_name, form_path, form_pattern, form_pci_id, form_pin, form_python, form_range,
	form_release, form_requirement, form_sha256, form_site, form_url, form_version, form_words;

enum column_type {
	COLUMN_TEXT,
	COLUMN_INTEGER,
	COLUMN_FLAG,
	COLUMN_CHOICE, /* an enum, stored by name */
	COLUMN_CAPABILITY,
	COLUMN_CAPABILITIES,
	COLUMN_STRINGS,
	COLUMN_FILES,    /* struct toolchain_files, stored as JSON */
	COLUMN_DOCUMENT, /* a cJSON tree, stored as its text */
	COLUMN_UNREAD,   /* text that the struct has no field for */
	/* Only inside a value that is stored as JSON. */
	COLUMN_SIZE,
	COLUMN_OBJECTS,
	COLUMN_VARIABLES,
};

enum presence {
	OPTIONAL, /* when absent, its field is zero */
	REQUIRED,
};

struct column {
	const char *name; /* NULL ends a list of columns */
	enum column_type type;
	enum presence presence;
	size_t offset;
	const char *const *choices;   /* ended by NULL; an enum indexes them */
	const struct form *form;      /* of its text, or of each; NULL for any */
	const struct column *members; /* of each object in its list */
};

enum {
	MOST_KEY_COLUMNS = 5
};

struct table {
	const char *name; /* NULL ends a list of tables */
	const struct column *columns;
	size_t row_size; /* 0 if it is not in matrix.db, and its one user calls layers_rows() */
	size_t offset;   /* of its vector in struct matrix */
	const char *key[MOST_KEY_COLUMNS]; /* a row overrides those that agree with it in these */
	size_t sorted_by;                  /* rows ascend by so many of the key's columns */
	bool repeats;                      /* rows of one layer may share a key */
	const struct column *members;      /* where a written row differs from a stored one */
};

extern const struct table matrix_tables[];

/* NULL when there is none. */
const struct table *table_named(const char *name);

/* The same text for the rows that override each other. */
NEVER_NULL const char *table_key(struct arena *arena, const struct table *table, const cJSON *row);
/* Lays an array of checked rows, which may be NULL, over *rows. */
void table_overlay(struct arena *arena, const struct table *table, const cJSON *upper,
		   enum layer layer, struct layered_rows *rows);

/* Makes the SQL table anew, with these rows, which have been checked. */
int table_write(sqlite3 *database, const struct table *table, const struct layered_rows *rows,
		struct error *err);
/* `vector` is a VEC of the table's struct. */
int table_read(struct arena *arena, sqlite3 *database, const struct table *table, void *vector,
	       struct error *err);
