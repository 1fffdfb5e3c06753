/*
 * The matrix's bridges. A bridge restores, inside an environment, something that newer versions of
 * a package have removed. Only a command that installs or plans reads the table, so it is not part
 * of struct matrix. Results live in the arena.
 */
#pragma once

#include "db/matrix.h"

enum {
	/* Of the hash in a use such as "ffi 1514406e75d16829"; project/ffi.c says what is hashed.
	 */
	FFI_DIGEST_DIGITS = 16
};

/* Each side is "module" or "module:name". */
struct bridge_alias {
	const char *old_name, *new_name;
};

struct bridge {
	const char *name;
	const char *package;  /* normalised, or "python" */
	const char *versions; /* range: where it is needed; NULL for all */
	const char *date;     /* when the first version without the names came out; or NULL */
	const char *summary;  /* what it restores, as a noun phrase */
	/* What calls for it, in the forms of a used name. Each alias has its entry here too. */
	struct strings uses;
	struct VEC(struct bridge_alias) aliases;
	struct strings modules;  /* its code acts on each of these, once that is imported */
	struct slice text;       /* that code */
	struct strings requires; /* PEP 508 */
};

struct bridges VEC(struct bridge);

struct bridges bridges_read(struct arena *arena, const struct matrix *matrix);
/* NULL where there is no such row. */
const struct bridge *bridges_find(const struct bridges *bridges, const char *name);
/* Whether a name that code uses is one of the bridge's, or lies below one. */
bool bridge_serves(const struct bridge *bridge, const char *use);

/* "torch_six.py" for "torch-six". */
NEVER_NULL const char *bridge_file_name(struct arena *arena, const char *name);
/* The code of a row: its own "text", else the shipped file. Its data is NULL if there is neither.
 */
struct slice bridge_row_text(struct arena *arena, const cJSON *row);
