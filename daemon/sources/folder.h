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

struct folder_entries VEC(struct folder_entry);

struct folder {
	const char *root;
	struct folder_entries entries; /* a folder comes before its content */
	/* With FOLDER_BUILD_INPUTS: every file that a build script might use. */
	struct folder_entries usable;
};

enum folder_part {
	FOLDER_SOURCE,
	/* What is compiled, the build scripts, and what those use: a change means a new build. */
	FOLDER_BUILD_INPUTS,
	FOLDER_MODULES, /* shared libraries and Python files, whether git ignores them or not */
};

bool folder_is_environment(struct arena *arena, const char *folder);
bool folder_is_package(struct arena *arena, const char *folder);

int folder_scan(struct arena *arena, const char *root, enum folder_part part, struct folder *out,
		struct error *err);
/*
 * Adds to `out` the files that the build scripts in or below the folder `below` import or name, and
 * that it lacks. `inputs` is a scan of FOLDER_BUILD_INPUTS. It is in script_inputs.c.
 */
void folder_add_script_inputs(struct arena *arena, const struct folder *inputs, const char *below,
			      struct folder_entries *out);
/* Appends the names of the files and links of its source. */
int folder_list_source(struct arena *arena, const char *root, struct strings *out,
		       struct error *err);
/* Reads only the files that have changed since last time, which HOME/cache/folders remembers. */
int folder_hash(struct arena *arena, const char *home, const struct folder *folder,
		const char **out, struct error *err);
/* Copies the scanned entries into `to`. Big files become links to the originals. */
int folder_copy(const struct folder *folder, const char *to, struct error *err);
