/* Source code by any route: an archive, a git commit or a folder of the user's. */
#pragma once

#include "sources/catalog.h"

/* Whether a requirement's text is a path or a URL rather than a name. */
bool location_is_direct(const char *text);

/*
 * Pins what a path or URL names now: a folder or a local file by its hash, a git ref by its commit.
 * *subdirectory is NULL unless the location has "#subdirectory=".
 */
int artifact_from_location(struct catalog *catalog, const char *location, bool editable,
			   struct artifact *out, const char **subdirectory, struct error *err);
/* The same, but a folder is not hashed: enough for source_list(). */
int artifact_of_location(struct catalog *catalog, const char *location, struct artifact *out,
			 const char **subdirectory, struct error *err);
/* Gives a folder's artifact the hash that it has now, and notes its git history in the catalog. */
int artifact_pin_folder(struct catalog *catalog, struct artifact *artifact, struct error *err);

/*
 * Where a source can be read, and its files from there. A folder of the user's is read where it is.
 * `subdirectory` may be NULL.
 */
int source_list(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		const char **folder, struct strings *files, struct error *err);

/* What a build starts from. It lasts as long as the catalog. */
struct source_tree {
	const char *top;
	const char *subdirectory; /* of the project; NULL for the top */
	const char *git_folder;   /* to become the .git of a copy of the top; may be NULL */
};

/*
 * An editable is given as the folder itself, and anything else for reading only. Another folder of
 * the user's is given as a copy of its source, and fails if that has changed since it was pinned.
 */
int source_tree_open(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		     struct source_tree *out, struct error *err);
