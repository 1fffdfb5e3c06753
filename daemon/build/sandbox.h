/*
 * Keeps other people's code from the network, from other processes, and from every file outside its
 * view. That is done by bubblewrap where it works, and else by Landlock. Safe on any thread.
 */
#pragma once

#include "base/process.h"
#include "build/sandbox_view.h"

/*
 * Makes a process, which has its arguments, its environment and its folder, run confined. What it
 * needs for that lives in the view's arena. Where no sandbox works it fails with "no-sandbox".
 */
int sandbox_enclose(const struct sandbox_view *view, struct process *process, struct error *err);

/* Records in a build's output folder that its wheel was made confined, and reads that back. */
int sandbox_record(const char *folder, struct error *err);
bool sandbox_made(const char *folder);
