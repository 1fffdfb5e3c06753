#include "env/sharing.h"

#include <ar.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "env/env.h"

#define WRITABLE (S_IWUSR | S_IWGRP | S_IWOTH)

static bool is_library(int fd)
{
	/* In an ELF file of either width, two bytes for its type follow the identification. */
	unsigned char start[EI_NIDENT + 2];

	if (fd_read_at(fd, 0, sizeof(start), start) != sizeof(start))
		return false;
	if (memcmp(start, ELFMAG, SELFMAG) == 0)
		return start[EI_NIDENT + (start[EI_DATA] == ELFDATA2MSB)] == ET_DYN;
	return memcmp(start, ARMAG, SARMAG) == 0;
}

bool sharing_protect_library(int fd)
{
	struct stat status;

	return is_library(fd) && fstat(fd, &status) == 0 &&
	       (!(status.st_mode & WRITABLE) ||
		fchmod(fd, status.st_mode & ACCESSPERMS & ~WRITABLE) == 0);
}

bool sharing_needs_copy(const char *path)
{
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink == 1)
		return false;
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return !sharing_protect_library(fd);
}

int env_take_stored(const char *stored, const char *place, struct error *err)
{
	AUTO_CLOSE const int fd = open(stored, O_RDONLY | O_CLOEXEC);

	if (sharing_protect_library(fd) && link(stored, place) == 0)
		return 0;
	return file_copy(stored, place, access(stored, X_OK) == 0 ? 0777 : 0666, err);
}
