#include "store/usage.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct arena *holds;    /* closes the descriptors; NULL while there are none */
static struct map descriptors; /* by home */

static int open_locks(const char *home)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = path_join(scratch, home, "in-use");
	int fd;

	folder_make(home, IGNORE_ERROR);
	fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
	return fd < 0 ? open(path, O_RDONLY | O_CLOEXEC) : fd;
}

/* Machines may mount the home at different paths. 28 bits suit every file server's offsets. */
static struct flock byte_of(const char *home, const char *path, short type)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *hash = sha256_of(scratch, slice_of(path + strlen(home)));

	return (struct flock){.l_type = type,
			      .l_whence = SEEK_SET,
			      .l_start = strtol(arena_strndup(scratch, hash, 7), NULL, 16),
			      .l_len = 1};
}

static void close_locks(void *fd)
{
	close_cleanup(fd);
}

static int own_descriptor(const char *home)
{
	int *fd;

	pthread_mutex_lock(&mutex);
	fd = map_get(&descriptors, home);
	if (!fd) {
		holds = holds ? holds : arena_new();
		fd = NEW(holds, int);
		*fd = open_locks(home);
		arena_defer(holds, close_locks, fd);
		map_put(holds, &descriptors, arena_strdup(holds, home), fd);
	}
	pthread_mutex_unlock(&mutex);
	return *fd;
}

void usage_hold(const char *home, const char *path)
{
	struct flock byte = byte_of(home, path, F_RDLCK);

	/* The wait is for one rename at most. Before Linux 3.15 there are only a process's locks.
	 */
	if (TEMP_FAILURE_RETRY(fcntl(own_descriptor(home), F_OFD_SETLKW, &byte)) < 0 &&
	    errno == EINVAL)
		TEMP_FAILURE_RETRY(fcntl(own_descriptor(home), F_SETLKW, &byte));
	if (path_is_folder(path))
		utimensat(AT_FDCWD, path, NULL, 0);
}

void usage_release(void *unused)
{
	(void)unused;
	pthread_mutex_lock(&mutex);
	if (holds)
		arena_free(holds);
	holds = NULL;
	descriptors = (struct map){0};
	pthread_mutex_unlock(&mutex);
}

static int move_if_unheld(const char *home, const char *path, const char *to, struct error *err)
{
	AUTO_CLOSE int fd = open_locks(home);
	struct flock byte = byte_of(home, path, F_WRLCK);

	if (fcntl(fd, F_OFD_SETLK, &byte) < 0)
		return errno == EAGAIN || errno == EACCES
			       ? 0
			       : error_errno(err, "cannot lock '%s/in-use'", home);
	if (rename(path, to) < 0 && errno != ENOENT)
		return error_errno(err, "cannot remove '%s'", path);
	return 1;
}

int usage_evict(const char *home, const char *path, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	/* It is beside its place, since a folder of the home may be on a disk of its own. */
	const char *bin = arena_printf(scratch, "%s.%s.tmp", path, random_hex(scratch));
	const int moved = move_if_unheld(home, path, bin, err);

	if (moved > 0 && tree_remove(bin) < 0)
		return error_errno(err, "cannot remove '%s'", bin);
	return moved;
}
