/*
 * A project's extensions for torch.utils.ffi, which torch 1.0 removed. None can be built, but a
 * bridge may stand in for a copy of a well-known one. Results live in the arena.
 */
#pragma once

#include "db/bridges.h"
#include "project/code.h"

struct ffi_extension {
	const char *origin; /* "FILE:LINE" of the call that builds it */
	const char *folder; /* of that file */
	const char *module; /* the path of the module that it would make, with no ending */
	/* The use by which a bridge knows it, which is "ffi " and a hash; NULL if none does.
	 */
	const char *known_by;
	const struct bridge *bridge;
};

struct ffi_extensions VEC(struct ffi_extension);

struct ffi_extensions ffi_extensions_find(struct arena *arena, const struct bridges *bridges,
					  const struct project_code *code);
/* The extension that would make an absent module, or a package around it; else NULL. */
const struct ffi_extension *ffi_extension_of(const struct ffi_extensions *extensions,
					     const char *path);
