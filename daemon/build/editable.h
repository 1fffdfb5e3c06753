/*
 * A confined editable is built in a copy of the user's folder, since no rule of Landlock's lets a
 * program write in a folder and keeps it out of that folder's .git. What the build has written is
 * then delivered to the real folder, with the copy's path replaced wherever it was recorded.
 */
#pragma once

#include "base/map.h"
#include "sources/folder.h"

struct editable_copy {
	struct arena *arena; /* holds all of this */
	/* The git working tree that the folder is in, or else the folder; and its copy. */
	const char *real_top, *top;
	const char *real_source, *source;
	struct strings git_folders; /* each has the commit and the tags, and no configuration */
	struct map copied;          /* from a path in the copy to its struct stat */
};

/*
 * Makes it inside `parent`. Data, big files and the rest of the working tree become links. Left out
 * are environments, and hidden files that git ignores, such as .env.
 */
int editable_copy_make(struct arena *arena, const char *source, const char *parent,
		       struct editable_copy *out, struct error *err);

/* editable_delivery.c */

/* Writes what is new or changed to the real folder. It deletes nothing, and enters no .git. */
int editable_copy_deliver(const struct editable_copy *copy, struct error *err);
/* Makes the files of a tree, such as an unpacked wheel, name the real folder. */
int editable_copy_redirect(const struct editable_copy *copy, const char *tree, struct error *err);
/* The same for a text or a path. */
NEVER_NULL const char *editable_copy_real(const struct editable_copy *copy, const char *text);

/* Whether a path of the user's is neither copied for the build nor written afterwards. */
bool editable_copy_skips(struct arena *arena, const char *real);

/* editable_modules.c */

/* The paths of the modules that have been written since `before`, a scan of FOLDER_MODULES. */
int editable_modules_find(struct arena *arena, const struct folder *before, struct strings *out,
			  struct error *err);
int editable_modules_record(const struct strings *modules, const char *wheel_folder,
			    struct error *err);
/* False once one of them has been deleted, or a compiled one replaced by another build's. */
bool editable_modules_are_intact(const char *wheel_folder);
