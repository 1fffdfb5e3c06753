/* The filesystem that a path is on, or would be on once it is made. Safe on any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The bytes that this user may still write, quotas aside; INT64_MAX if that is not known. */
int64_t disk_free(const char *path);
/* Whether a file at the one path could be linked to the other. */
bool disk_is_same(const char *a, const char *b);
/* False only for the kinds that no other machine can mount at the same time. */
bool disk_may_be_shared(const char *path);

#define DISK_MOUNTS "/proc/self/mounts"

/*
 * Whether it is mounted so that locks do not reach other machines. A lock that can be taken there
 * does not show that its holder has died. `mounts` is DISK_MOUNTS, or a file like it.
 */
bool disk_has_local_locks(const char *mounts, const char *path);
