/*
 * Waits until what a change wrote is on the disk, so that a power cut cannot take it. Each file is
 * synced by itself: syncfs() would also wait for all that other people are writing to that disk.
 */
#pragma once

#include "base/error.h"

/* A file, or a folder's list of names. Where that cannot be asked for, it is no failure. */
int durable_sync(const char *path, struct error *err);
/* Every file and folder of a tree, but for hard links to the same path in `former`, if given. */
int durable_sync_tree(const char *root, const char *former, struct error *err);
