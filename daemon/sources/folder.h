/*
 * A project in a folder of the user's, where it may lie among data, logs and environments. Its
 * source is what remains without those, without caches and build output, and without what git
 * ignores (except a package's generated modules). Paths are absolute, and results live in the
 * arena.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/text.h"

struct folder_entry {
	const char *name; /* from the root */
	struct stat status;
};

struct folder {
	const char *root;
	struct VEC(struct folder_entry) entries; /* a folder comes before its content */
};

enum folder_part {
	FOLDER_SOURCE,
	FOLDER_BUILD_INPUTS, /* the files whose change makes an editable build again */
	FOLDER_MODULES, /* shared libraries and Python files, whether git ignores them or not */
};

bool folder_is_environment(struct arena *arena, const char *folder);
bool folder_is_package(struct arena *arena, const char *folder);

int folder_scan(struct arena *arena, const char *root, enum folder_part part, struct folder *out,
		struct error *err);
/* Appends the names of the files and links of its source. */
int folder_list_source(struct arena *arena, const char *root, struct strings *out,
		       struct error *err);
/* Reads only the files that have changed since last time, which HOME/cache/folders remembers. */
int folder_hash(struct arena *arena, const char *home, const struct folder *folder,
		const char **out, struct error *err);
/* Copies the scanned entries into `to`. Big files become links to the originals. */
int folder_copy(const struct folder *folder, const char *to, struct error *err);
