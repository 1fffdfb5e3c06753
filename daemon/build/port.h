/*
 * Makes old source fit the torch that it is built against, by the rows of the matrix's torch_api
 * and the recipe's patches.
 */
#pragma once

#include "build/wheel_build.h"

/*
 * Edits `project`, which is a copy of the source, and reports all that envd applies to it,
 * including headers and flags. An editable's project is only read.
 */
int port_source(struct arena *arena, const struct build_spec *spec, const char *project,
		struct error *err);

/* What the compilers' wrappers do for any source. */
struct port_flags {
	bool needs_headers;     /* shims/include goes before torch's own folders */
	struct strings defines; /* NAME=VALUE */
	int standard;           /* the oldest C++ that torch accepts, as in 17; 0 for any */
};

/* `torch_version` is NULL for a build without torch, which then needs no matrix. */
struct port_flags port_flags(struct arena *arena, const struct matrix *matrix,
			     const char *torch_version);

/* For the build key: a SHA-256 over the rows that can alter a build against this torch. */
NEVER_NULL const char *port_rows_digest(struct arena *arena, const struct matrix *matrix,
					const char *torch_version);

/* port_edit.c */

/* Applies those of the recipe's patches that are for the build's version of torch. */
int port_patch(struct arena *arena, const struct build_spec *spec, const char *project,
	       struct error *err);
/* Replaces every use of the API in the code of `files`, which are named from the project. */
int port_rewrite(const struct build_spec *spec, const char *project, const struct strings *files,
		 const struct torch_api *api, struct error *err);
