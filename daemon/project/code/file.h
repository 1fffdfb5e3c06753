/* What one Python file or notebook does with modules, seen apart from the rest of its project. */
#pragma once

#include <stdint.h>

#include "project/code.h"

/* Where in its file an import or a name stands. */
struct code_place {
	uint32_t line;
	bool is_guarded; /* it may be skipped, or its failure is caught */
	bool in_function;
	bool in_main_block; /* under `if __name__ == "__main__"` */
};

/* A module, or a member of one, that the file takes from an import or calls. */
struct code_name {
	const char *dotted;
	struct code_place place;
	enum {
		NAME_READ,
		NAME_CALLED,
		NAME_ASSIGNED
	} use;
	int arguments; /* of a call that has only positional ones; else -1 */
};

/* An import, or a change of sys.path. */
struct code_step {
	enum {
		STEP_IMPORT,
		STEP_PATH_FIRST,
		STEP_PATH_LAST,
		STEP_PATH_UNKNOWN
	} kind;
	struct code_place place;
	const char *module; /* dotted, with the leading dots of a relative import */
	const char *member; /* after "from MODULE import"; NULL for a plain import */
	const char *folder; /* see code_path_folder() */
	struct VEC(struct code_name) names;
};

/*
 * Whether the file does without a name where it is lacking. After "from fractions import gcd" in a
 * handler, a later call of gcd() is as guarded as that import.
 */
static inline bool code_name_is_guarded(const struct code_step *import,
					const struct code_name *name)
{
	return name->place.is_guarded || (import->member && import->place.is_guarded);
}

struct code_file {
	const char *path;
	/* Those of the module's own body in order, and then those of its functions. */
	struct VEC(struct code_step) steps;
	struct VEC(struct code_name) forms; /* the watched ones; `dotted` is the form */
	struct strings globals;             /* the names that it binds, sorted */
	struct strings exported;            /* __all__ */
	bool has_hidden_globals;            /* through __getattr__, globals() or the like */
	bool is_script;                     /* it does some work when it is run */
	bool was_read;
	uint32_t python_2_line, async_name_line, minor, minor_line; /* as in struct python_module */

	/* What code_reach() has found. */
	bool is_reached, is_imported_under_guard;
	enum reach reach;
	const struct code_search *search; /* the sys.path with which it was last reached */
};

/* All files share one copy of each string, to save memory. Start with only `arena` set. */
struct string_pool {
	struct arena *arena;
	struct map strings;
};

/* Reads the file at file->path. One that cannot be read is left without steps. */
void code_file_read(struct string_pool *pool, const struct watched_forms *forms,
		    struct code_file *file);
bool code_file_binds(const struct code_file *file, const char *name);

/* A step's folder from the root, for a program that is run in `run_folder`; NULL if outside. */
const char *code_path_folder(struct arena *arena, const char *folder, const char *run_folder);

/* notebook.c */

struct notebook {
	/* The code cells one after another, with "pass" for each of IPython's own commands. */
	const char *code;
	struct VEC(uint32_t) lines; /* for each line of the code, its line in the notebook's file */
};

/* Outputs are stepped over and never copied. Malformed JSON gives the cells before the fault. */
struct notebook notebook_parse(struct arena *arena, const char *json);
