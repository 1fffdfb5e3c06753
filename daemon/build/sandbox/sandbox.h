/*
 * Keeps other people's code from the network, from other processes, and from every file outside its
 * view. That is done by bubblewrap where it works, and else by Landlock. Safe on any thread.
 */
#pragma once

#include "base/process.h"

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

/*
 * Makes a process, which has its arguments, its environment and its folder, run confined. What it
 * needs for that lives in the view's arena. Where no sandbox works it fails with "no-sandbox".
 */
int sandbox_enclose(const struct sandbox_view *view, struct process *process, struct error *err);

/* Records in a build's output folder that its wheel was made confined, and reads that back. */
int sandbox_record(const char *folder, struct error *err);
bool sandbox_made(const char *folder);

/* view.c: choosing what is in a view. Everything lives in the view's arena. */

/* The system's programs and libraries, and none of its credentials. */
struct sandbox_view view_of_system(struct arena *arena, const char *writable);

/* Does nothing for NULL, and for what is absent, holds the home or is git's own. */
void view_show(struct sandbox_view *view, const char *path);
/* The folders of a list such as $LD_LIBRARY_PATH, which may be NULL. */
void view_show_list(struct sandbox_view *view, const char *list);
/* What a program needs of the place where it is installed. The program may be NULL. */
void view_show_installation(struct sandbox_view *view, const char *program);
/*
 * Shows paths that a project or a package has named, and that are therefore not trusted. The .git
 * folders in them stay hidden. So does everything in the home whose name starts with a dot, such as
 * .ssh, unless `origin`, the file or folder that named the paths, lies there too.
 */
void view_show_named(struct sandbox_view *view, const struct strings *paths, const char *origin);
/* What the links in a tree lead to, as view_show_named() does. */
int view_show_link_targets(struct sandbox_view *view, const char *tree, const char *origin,
			   struct error *err);
/* The objects that a .git of envd's making borrows from the real repository. */
void view_show_borrowed_objects(struct sandbox_view *view, const char *git_folder);
/* NVIDIA's devices, and what its driver's libraries read. */
void view_show_gpus(struct sandbox_view *view);
