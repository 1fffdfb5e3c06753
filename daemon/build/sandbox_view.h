/* Which files a confined program sees. Private to build/. Everything lives in the view's arena. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Paths are absolute and exist. One that leads through a link is there by its real path too. */
struct sandbox_view {
	struct arena *arena;
	const char *home;     /* the user's, which is never shown whole; may be NULL */
	const char *writable; /* the one folder that it may change */
	/* A folder in that one, for $TMPDIR; may be NULL. */
	const char *temporary;
	struct strings readable; /* with all below them */
	struct strings hidden;   /* folders below those, which may hold readable ones again */
	struct strings devices;
};

/* The system's programs and libraries, and none of its credentials. */
struct sandbox_view view_of_system(struct arena *arena, const char *writable);

/* Does nothing for NULL, and for what is absent, holds the home or is git's own. */
void view_show(struct sandbox_view *view, const char *path);
/* The folders of a list such as $LD_LIBRARY_PATH, which may be NULL. */
void view_show_list(struct sandbox_view *view, const char *list);
/* What a program needs of the place where it is installed. The program may be NULL. */
void view_show_installation(struct sandbox_view *view, const char *program);
/*
 * Paths that a project or a package has named, and which may so be anything. Repositories' .git
 * folders in them are hidden. So is all that the home keeps under a name with a dot, such as .ssh,
 * unless `origin`, which named them, lies there too.
 */
void view_show_named(struct sandbox_view *view, const struct strings *paths, const char *origin);
/* What the links in a tree lead to, as view_show_named() does. */
int view_show_link_targets(struct sandbox_view *view, const char *tree, const char *origin,
			   struct error *err);
/* The objects that a .git of envd's making borrows from the real repository. */
void view_show_borrowed_objects(struct sandbox_view *view, const char *git_folder);
/* NVIDIA's devices, and what its driver's libraries read. */
void view_show_gpus(struct sandbox_view *view);
