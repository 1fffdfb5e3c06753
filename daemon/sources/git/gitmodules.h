/* A repository's .gitmodules, and where the submodules that it names are. Any thread may call. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct gitmodule {
	const char *name;
	const char *path, *url; /* as written; NULL where the file gives none */
	bool is_skipped;        /* "update = none" */
};

struct gitmodules VEC(struct gitmodule);

/* In the file's order. A folder without the file has none. Results live in the arena. */
int gitmodules_read(struct arena *arena, const char *folder, struct gitmodules *out,
		    struct error *err);
/* The URL that `address` means in the repository at the URL `parent`. */
int gitmodules_locate(struct arena *arena, const char *parent, const char *address,
		      const char **out, struct error *err);
