#include "server/reserve.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/file.h"

enum {
	RESERVE_BYTES = 512 << 10,
	/* Whatever filled the disk takes what a write leaves over, so it goes in parts. */
	PART_BYTES = 32 << 10,
};

static int open_reserve(const struct lab *lab, int flags)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return open(path_join(scratch, lab->root, "server.db-reserve"),
		    O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
}

void reserve_fill(const struct lab *lab)
{
	AUTO_CLOSE const int fd = open_reserve(lab, O_CREAT);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size < RESERVE_BYTES &&
	    disk_free(lab->root) >= RESERVE_BYTES - status.st_size + RESERVE_BYTES / 2)
		posix_fallocate(fd, 0, RESERVE_BYTES);
}

bool reserve_release(const struct lab *lab)
{
	AUTO_CLOSE const int fd = open_reserve(lab, 0);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 &&
	       ftruncate(fd, status.st_size > PART_BYTES ? status.st_size - PART_BYTES : 0) == 0;
}
