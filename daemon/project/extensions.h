/* What a project has that must be compiled before it starts. Nothing is run. */
#pragma once

#include "project/tree.h"

enum extension_kind {
	EXTENSION_SETUP,  /* a setup.py with ext_modules */
	EXTENSION_CMAKE,  /* a CMakeLists.txt with Python modules, which no setup.py runs */
	EXTENSION_CYTHON, /* .pyx files that no setup.py builds */
};

struct project_extension {
	enum extension_kind kind;
	const char *folder;     /* from the root; "" is the root itself */
	const char *origin;     /* "FILE:LINE" */
	const char *name;       /* the distribution's, as written; NULL if it gives none */
	struct strings modules; /* dotted, as far as reading can tell */
	/* Variables that its setup.py looks at before it builds any module, such as "MY_EXT". */
	struct strings switches;
};

struct project_extensions VEC(struct project_extension);

/* Sorted by folder. Results live in the arena. */
struct project_extensions project_extensions_find(struct arena *arena,
						  const struct project_tree *tree);
