/*
 * The list of an entry's files, on disk. An environment lists each package's files the same way.
 *
 *	envd-manifest COUNT ARCHIVE_SIZE \n
 *	KIND OCTAL_MODE SIZE MTIME PATH \0 TARGET_OR_HASH \0 \n		COUNT times
 */
#pragma once

#include <sys/stat.h>

#include "store/entry.h"

#define MANIFEST_HEADING "envd-manifest "

void manifest_sort(struct store_entry *entry);
/* Sorts the files, and writes into a tree that nobody else sees yet. */
int manifest_write(const char *path, struct store_entry *entry, struct error *err);
/* Fills in `files` and `archive_size`. */
int manifest_read(struct arena *arena, const char *path, struct store_entry *out,
		  struct error *err);

/* The same in memory, in the files' own order. The text must be NUL-terminated, and is pointed
 * into. */
void manifest_spell(struct buffer *out, const struct store_entry *entry);
bool manifest_parse(struct arena *arena, struct slice text, struct store_entry *out);

/* Takes the kind, mode, size and mtime from the status. */
void manifest_describe(struct store_file *file, const struct stat *status);
/* Whether what is at `path` is still as described. */
bool manifest_matches(const struct store_file *file, const char *path);
bool manifest_matches_at(const struct store_file *file, int folder, const char *path);
