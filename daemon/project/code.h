/*
 * What a project's Python files and notebooks import and use, and how surely its main code gets to
 * each use. Nothing is run. Results live in the arena. The work is done in code/, whose steps
 * code/modules.h lists.
 */
#pragma once

#include "project/declaration.h"
#include "project/documents.h"
#include "project/tree.h"

/* How surely a run gets to something, in ascending order. Of several ways, the highest counts. */
enum reach {
	REACH_OTHER,    /* only from tests, docs, examples or side scripts */
	REACH_OPTIONAL, /* guarded by try or a condition, or in a function of an imported module */
	/*
	 * A real run probably gets there: inside an entry point's functions, or unguarded in
	 * another module of a package that the main code uses, which configuration may load by
	 * name.
	 */
	REACH_LIKELY,
	REACH_MAIN, /* an entry point cannot start without it */
};

/* An imported module, or a name that the code takes from one. */
struct code_use {
	const char *name; /* dotted, with aliases resolved: "numpy.float", "scipy.misc" */
	/* Only for an absent module: where it would lie, with no ending, as "lib/dcn/_ext". */
	const char *path;
	/* "FILE:LINE" of the first use that has the highest reach, outside a function if any is. */
	const char *origin;
	enum reach reach;
	bool is_standard;  /* of the standard library, in some version of Python */
	bool in_function;  /* every use of that reach is in a function's body, so may never run */
	bool is_unguarded; /* some use, of any reach, is under no test that would allow for its lack
			    */
};

/*
 * The ways of using a library that the matrix has rows on, other than its dotted names. A scan
 * notes only these, since a project has very many methods, strings and calls.
 */
struct watched_forms {
	struct map exact;    /* ".getsize", "'--local_rank", "torch.fft()", "class a.B/self" */
	struct map keywords; /* from a function to the struct strings that a call may leave out */
};

/* Starts a form that is always noted: "requires timm ==0.3.2", where the code ends without that. */
#define CODE_REQUIRES "requires "
/* Another: "environment Hopper-v2", for the id of a Gym environment that the code would make. */
#define CODE_ENVIRONMENT "environment "

/* `use` has any of the forms of a used name. Those that need no watching are passed over. */
void watched_forms_add(struct arena *arena, struct watched_forms *forms, const char *use);

struct code_hints {
	struct documented_runs documented; /* what the README runs, in its order */
	struct console_scripts scripts;    /* the package's */
	struct strings first_programs;     /* what the README runs before any of `documented` */
	bool is_package;                   /* its top-level packages get installed */
	struct watched_forms forms;
};

struct code_uses VEC(struct code_use);

struct project_code {
	struct strings entry_points; /* files, the one to try first leading */
	/* Where the first of those is run from, and the folder that then leads sys.path. */
	const char *first_run_folder, *first_root;
	const char *first_script; /* the console script that starts it, or NULL */
	/*
	 * Each is sorted by name, with every name once. "from a import b" is "a" and the name
	 * "a.b". A call of a third party's name with N arguments, all positional, adds "NAME()/N".
	 */
	struct code_uses imports, names;
	/*
	 * Imports that lead into the project, where no such module is. A compiled module counts as
	 * absent even once it is built, so that building changes no answer.
	 */
	struct code_uses absent;
	/* Calls of torch.utils.cpp_extension.load and load_inline; `name` is the file. */
	struct code_uses loaders;
	/* The same for torch.utils.ffi.create_extension. */
	struct code_uses ffi_scripts;
	/* The watched forms that occur. */
	struct code_uses forms;
	/* Folders that the main code has on sys.path; "" is the root. */
	struct strings import_roots;
	/* Other folders whose modules the main code imports: installed, or put on PYTHONPATH. */
	struct strings assumed_roots;
	/* Where main code is Python 2 that Python 3 cannot parse, as "FILE:LINE"; else NULL. */
	const char *python_2_origin;
	/* The oldest Python whose syntax the main code fits, such as "3.8", and why; or NULL. */
	const char *oldest_python, *oldest_python_origin;
	/* Where main code has "async" as a name, which Python 3.7 and later refuse; else NULL. */
	const char *async_name_origin;
	size_t files_read;
};

/* A file that cannot be read or parsed gives what it can, so only a cancel fails. */
int project_code_read(struct arena *arena, const struct project_tree *tree,
		      const struct code_hints *hints, struct project_code *out, struct error *err);

/* code/installed.c: the same for a package that is installed, and is no part of the project. */

struct installed_code {
	const char *root;     /* the folder that `files` start at */
	struct strings files; /* its Python files, sorted */
	struct watched_forms forms;
	/* Whether a file's text is worth parsing. */
	bool (*is_of_interest)(const void *context, struct slice text);
	const void *context;
};

/* The unguarded imports, names and forms of the files that are of interest, in the files' order. */
struct code_uses installed_code_uses(struct arena *arena, const struct installed_code *code);
/* Whether merely importing the package's top-level modules gets to that use. */
bool installed_code_starts_with(const struct installed_code *code, const struct code_use *use);

/* The file of an origin, without its line. */
static inline const char *origin_file(struct arena *arena, const char *origin)
{
	const char *colon = strrchr(origin, ':');

	return colon ? arena_strndup(arena, origin, (size_t)(colon - origin)) : origin;
}

/* Whether a dotted name is the module, or lies below it. */
static inline bool module_is_within(const char *name, const char *module)
{
	return text_starts(name, module) && (!name[strlen(module)] || name[strlen(module)] == '.');
}

/* "a" for "a.b.c". */
static inline const char *module_top(struct arena *arena, const char *dotted)
{
	return arena_strndup(arena, dotted, strcspn(dotted, "."));
}
