/* The modules of a project, and where an import leads among them. */
#pragma once

#include "project/code_file.h"

struct code_files VEC(struct code_file *);

/* Whatever lies at a path once its ending is taken off. */
struct code_module {
	const char *path;
	struct code_file *source; /* PATH.py */
	struct code_file *init;   /* PATH/__init__.py */
	struct code_file *cython; /* PATH.pyx */
	bool is_compiled;         /* PATH.so, with or without a tag */
	bool is_folder;
	bool has_python;         /* a folder with some, other than a setup.py, in or below it */
	bool is_empty_submodule; /* .gitmodules lists it, and it is not checked out */
	bool was_sought;         /* on the disk, where the tree does not list it */
};

struct code_modules {
	struct string_pool pool;
	const struct project_tree *tree;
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

struct resolution {
	bool is_own;
	struct code_files files;               /* what the import runs, in order */
	const struct code_file *last;          /* the module that is named, if it has a file */
	const char *absent_name, *absent_path; /* NULL if nothing is absent */
	const char *root;    /* the folder in which it was found; NULL for a relative import */
	const char *package; /* the folder of its outermost package; NULL if it has none */
};

/* Reads every Python file and notebook of the tree. Only a cancel fails. */
int code_modules_read(struct arena *arena, const struct project_tree *tree,
		      struct code_modules *out, struct error *err);
/* Has nothing set where nothing lies at the path. */
NEVER_NULL const struct code_module *code_module_at(struct code_modules *modules, const char *path);

/* The result lives in `scratch`. */
struct resolution code_resolve(struct arena *scratch, struct code_modules *modules,
			       const struct code_search *search, const struct code_file *importer,
			       const struct code_step *import);
