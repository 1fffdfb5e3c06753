/*
 * One archive as the store keeps it: an unpacked tree, and a manifest of what is in it. An entry
 * lives in the arena that it was loaded into and never changes, so any thread may read it. Nobody
 * writes into the tree.
 *
 * A prefix lists each package's files in a manifest too. The format is:
 *
 *	envd-manifest COUNT ARCHIVE_SIZE \n
 *	KIND OCTAL_MODE SIZE MTIME PATH \0 TARGET_OR_HASH \0 \n		COUNT times
 */
#pragma once

#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/text.h"

enum store_file_kind {
	STORE_FILE = 'f',
	STORE_LINK = 'l', /* symbolic; its target may lie anywhere, or nowhere */
};

struct store_file {
	const char *path; /* relative to the tree; no link lies on the way to it */
	enum store_file_kind kind;
	mode_t mode;
	int64_t size, mtime; /* nanoseconds */
	const char *target;  /* links only */
	const char *sha256;  /* files of wheels only */
};

struct store_files VEC(struct store_file);

struct store_entry {
	const char *sha256;   /* of the archive */
	int64_t archive_size; /* in bytes */
	/* The archive's members; for a .conda or a .deb, those of the tar files inside it. */
	const char *tree;
	struct store_files files; /* sorted by path; folders are not listed */
};

/* NULL when the entry has no such file or link. */
const struct store_file *store_entry_find(const struct store_entry *entry, const char *path);
/* Reads a regular file of the entry, of up to 256 MiB. The slice is NUL-terminated. */
int store_entry_read(struct arena *arena, const struct store_entry *entry, const char *path,
		     struct slice *out, struct error *err);

#define MANIFEST_HEADING "envd-manifest "

void manifest_sort(struct store_entry *entry);
/* Sorts the files, and writes into a tree that nobody else sees yet. */
int manifest_write(const char *path, struct store_entry *entry, struct error *err);
/* Fills in `files` and `archive_size`. */
int manifest_read(struct arena *arena, const char *path, struct store_entry *out,
		  struct error *err);

/* Takes the kind, mode, size and mtime from the status. */
void manifest_describe(struct store_file *file, const struct stat *status);
/* Whether what is at `path` is still as described. */
bool manifest_matches(const struct store_file *file, const char *path);
bool manifest_matches_at(const struct store_file *file, int folder, const char *path);
