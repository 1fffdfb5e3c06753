/*
 * Paths (path.c), whole files (file.c), folders (folder.c) and locks (file_lock.c). Safe on any
 * thread, given that thread's own arena.
 */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

static inline void close_cleanup(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define AUTO_CLOSE __attribute__((cleanup(close_cleanup)))

/* These happen when the arena is freed. The path has to last until then. */
void close_with_arena(struct arena *arena, int fd);
void remove_with_arena(struct arena *arena, char *path);

NEVER_NULL char *path_join(struct arena *arena, const char *folder, const char *name);
NEVER_NULL const char *path_name(const char *path);
NEVER_NULL const char *path_parent(struct arena *arena, const char *path);
/* The same within a tree whose root is written as "", as it is for path_join(). */
NEVER_NULL const char *path_folder(struct arena *arena, const char *path);
/* Removes "." parts, and each ".." together with the part before it, by the spelling alone. */
NEVER_NULL const char *path_tidy(struct arena *arena, const char *path);
/* A path that is written in `file`: a relative one starts from that file's folder. */
NEVER_NULL const char *path_beside(struct arena *arena, const char *file, const char *path);
/* Absolute, with links resolved as far as the path exists. */
NEVER_NULL const char *path_absolute(struct arena *arena, const char *path);
/* True for a relative path that is not empty and has no ".." part. */
bool path_stays_inside(const char *path);
/* Whether the path is the folder or lies below it, by their spelling alone. */
bool path_is_within(const char *path, const char *folder);
/* By a shell's extended pattern, such as "*.@(c|h)". */
bool path_matches(const char *pattern, const char *path);
/* A dangling link exists. */
bool path_exists(const char *path);
bool path_is_folder(const char *path);
/* In nanoseconds since 1970. No program can set a ctime, so it changes with any write. */
int64_t mtime_of(const struct stat *status);
int64_t ctime_of(const struct stat *status);

/* Reads at most `limit` bytes, or fails. The slice is NUL-terminated. On failure errno is set. */
int file_read(struct arena *arena, const char *path, size_t limit, struct slice *out,
	      struct error *err);
/* The same, where a file that cannot be read or is too large is as good as empty. */
struct slice file_read_or_empty(struct arena *arena, const char *path, size_t limit);
/* Returns 0, or -1 with errno set. */
int fd_write_all(int fd, const void *data, size_t size);
int fd_write_at(int fd, int64_t offset, struct slice bytes);
/* Returns how many bytes it read, which is fewer only at the file's end; or -1 with errno set. */
ssize_t fd_read_at(int fd, int64_t offset, size_t length, void *buffer);
/* Creates or replaces a file in a tree that nobody else sees yet, with its missing folders. */
int file_write(const char *path, struct slice content, mode_t mode, struct error *err);
/* The way to replace a file that others may be reading: write aside, sync, rename. */
int file_publish(const char *path, struct slice content, struct error *err);
/* The same without the sync, for a file whose reader would notice what a power cut leaves. */
int file_publish_unsynced(const char *path, struct slice content, mode_t mode, struct error *err);
/* Waits until a file, or a folder's list of names, is on the disk. */
int file_sync(const char *path, struct error *err);
/* Copies by reflink where the filesystem can. `to` must not exist. */
int file_copy(const char *from, const char *to, mode_t mode, struct error *err);

/* mkdir -p. */
int folder_make(const char *path, struct error *err);
/* Makes a folder whose name is `stem` plus random letters, which arena_free() removes. */
int folder_make_temporary(struct arena *arena, const char *stem, const char **out,
			  struct error *err);
/* The names in a folder, sorted. A missing folder is empty. */
int folder_list(struct arena *arena, const char *path, struct strings *out, struct error *err);
/* The same, where a folder that cannot be read is as good as empty. */
struct strings folder_names(struct arena *arena, const char *path);
/*
 * The paths below a folder that match a pattern, in the same order and with the same tolerance.
 * Each part between the pattern's slashes goes to path_matches().
 */
struct strings folder_find(struct arena *arena, const char *folder, const char *pattern);
/* False for a link to a folder. */
bool folder_entry_is_folder(DIR *parent, const struct dirent *entry);
/* Every file and link below `root`, relative to it and sorted. Links are not followed. */
int tree_list(struct arena *arena, const char *root, struct strings *out, struct error *err);
/* Appends those and every folder, with "" for the root. Nothing is sorted. */
int tree_list_all(struct arena *arena, const char *root, struct strings *out, struct error *err);
/* rm -rf. Returns 0, or -1 with errno set; a missing path is no failure. */
int tree_remove(const char *path);

/*
 * Waits for an exclusive lock on `path`, which it creates, and returns the descriptor that holds
 * it. Locks exclude threads as well as processes, work over NFS, and die with their holder.
 * With `wait` false, a lock that is taken fails with CAUSE_BUSY.
 */
int file_lock(const char *path, bool wait, struct error *err);

/* disk.c: the filesystem that a path is on, or would be on once it is made. Safe on any thread. */

/* The bytes that this user may still write, quotas aside; INT64_MAX if that is not known. */
int64_t disk_free(const char *path);
/* Whether a file at the one path could be linked to the other. */
bool disk_is_same(const char *a, const char *b);
/* False only for the kinds that no other machine can mount at the same time. */
bool disk_may_be_shared(const char *path);
/* Whether syncfs() there is known to wait for every file, and to report a write that has failed. */
bool disk_syncs_reliably(const char *path);

#define DISK_MOUNTS "/proc/self/mounts"

/*
 * Whether it is mounted so that locks do not reach other machines. A lock that can be taken there
 * does not show that its holder has died. `mounts` is DISK_MOUNTS, or a file like it.
 */
bool disk_has_local_locks(const char *mounts, const char *path);
