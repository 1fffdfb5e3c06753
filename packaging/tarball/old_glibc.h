/*
 * What envd uses of Linux that the headers of glibc 2.17 and Linux 3.10 lack. The tarball's build
 * includes this before every file. An old kernel still refuses these, so each caller has a
 * fallback.
 */
#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define F_OFD_SETLKW 38
#define FICLONE _IOW(0x94, 9, int)
#define RENAME_NOREPLACE 1
#define RENAME_EXCHANGE 2

/* These numbers are x86_64's. */
#define SYS_renameat2 316
#define SYS_copy_file_range 326
#define SYS_close_range 436

static inline int renameat2(int from_folder, const char *from, int to_folder, const char *to,
			    unsigned flags)
{
	return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

static inline ssize_t copy_file_range(int from, off_t *from_offset, int to, off_t *to_offset,
				      size_t length, unsigned flags)
{
	return syscall(SYS_copy_file_range, from, from_offset, to, to_offset, length, flags);
}
