/*
 * What envd uses of Linux that the headers of glibc 2.17 and Linux 3.10 lack. The tarball's build
 * includes this before every file. An old kernel still refuses these, so each caller has a
 * fallback.
 */
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#define FICLONE _IOW(0x94, 9, int)
#define RENAME_EXCHANGE 2
#define XFS_SUPER_MAGIC 0x58465342

/* These numbers are x86_64's. */
#define SYS_renameat2 316
#define SYS_close_range 436

static inline int renameat2(int from_folder, const char *from, int to_folder, const char *to,
			    unsigned flags)
{
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}
