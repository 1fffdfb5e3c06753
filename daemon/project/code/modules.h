/*
 * Private to code/. project_code_read() takes these steps:
 *
 *   code_modules_read()  scans each file on its own, and lists the project's modules
 *   code_find_starts()   chooses the entry points
 *   code_reach()         follows imports from them, asking code_resolve() where each leads
 */
#pragma once

#include "project/code/file.h"

struct code_files VEC(struct code_file *);

/* Everything that an import of one path, written with no ending, could mean. */
struct code_module {
	const char *path;
	struct code_file *source; /* PATH.py */
	struct code_file *init;   /* PATH/__init__.py */
	struct code_file *cython; /* PATH.pyx */
	bool is_compiled;         /* PATH.so, with or without a tag */
	bool is_folder;
	bool has_python; /* a folder with Python files, apart from setup.py, in or below it */
	bool is_empty_submodule; /* .gitmodules lists it, and it is not checked out */
	bool was_looked_up;      /* on the disk, since the tree does not list it */
};

struct code_modules {
	struct string_pool pool;
	const struct project_tree *tree;
	const struct watched_forms *forms;
	struct code_files files; /* those of the tree in its order, then any that imports led to */
	struct map files_by_path, by_path;
	struct map by_name;    /* from a last component to its struct module_list */
	struct map submodules; /* the empty ones, by the name that their package would have */
};

struct module_list VEC(struct code_module *);

/* The state of sys.path in one program. */
struct code_search {
	const char *run_folder;
	struct strings roots;
	struct strings usual_roots; /* tried next, as a user may have put them on PYTHONPATH */
	bool has_unknown_root;
};

/* Where an import leads. */
struct resolution {
	bool is_own;                  /* it leads into the project, and not to a third party */
	struct code_files files;      /* what the import runs, in order */
	const struct code_file *last; /* the module that is named, if it has a file */
	const char *absent_name, *absent_path; /* NULL if nothing is absent */
	const char *root;    /* the folder in which it was found; NULL for a relative import */
	const char *package; /* the folder of its outermost package; NULL if it has none */
};

/* Reads every Python file and notebook of the tree. Only a cancel fails. */
int code_modules_read(struct arena *arena, const struct project_tree *tree,
		      const struct watched_forms *forms, struct code_modules *out,
		      struct error *err);
/* Where nothing lies at the path, the result has only its `path` set. */
NEVER_NULL const struct code_module *code_module_at(struct code_modules *modules, const char *path);

/* The result lives in `scratch`. */
struct resolution code_resolve(struct arena *scratch, struct code_modules *modules,
			       const struct code_search *search, const struct code_file *importer,
			       const struct code_step *import);

/* entry_points.c */

struct code_start {
	struct code_file *file;
	const char *run_folder;
	enum reach reach;   /* REACH_MAIN for an entry point, and REACH_LIKELY for a side tool */
	bool is_imported;   /* as a console script's module or a package is, rather than run */
	const char *script; /* the name of that console script, or NULL */
};

struct code_starts VEC(struct code_start);

/* The one that a user should try first comes first. */
struct code_starts code_find_starts(struct code_modules *modules, const struct code_hints *hints);
/*
 * Whether a file below `folder` is no part of the code there, being a test, an example, a script or
 * part of a subproject.
 */
bool code_is_peripheral(struct arena *scratch, const struct project_tree *tree, const char *folder,
			const char *path);

/* read.c */

/* Each name once, with the strongest use that has been found of it. */
struct use_set {
	struct map by_name;
	struct VEC(struct code_use *) all;
};

/* What the walk collects for the fields of struct project_code with the same names. */
struct code_findings {
	struct arena *arena; /* that of the result */
	struct use_set imports, names, absent, loaders, ffi_scripts, forms;
	struct map assigned_names; /* what the code itself puts into other modules */
	struct strings import_roots, assumed_roots;
	const char *first_run_folder, *first_root;
};

/* Gives the use its origin, and copies the strings that it keeps. */
void findings_add(struct code_findings *findings, struct use_set *set, struct code_use use,
		  const struct code_file *file, uint32_t line);

/* reach.c */

/* Sets the reach of every file, and adds what each uses. Only a cancel fails. */
int code_reach(struct code_modules *modules, const struct code_starts *starts,
	       struct code_findings *findings, struct error *err);

/* standard_modules.c */

/* Whether a dotted name lies in the standard library of any version of Python. */
bool module_is_standard(const char *module);
/* Whether only older versions have it, as with "cPickle" and "imp". */
bool module_was_removed(const char *module);
