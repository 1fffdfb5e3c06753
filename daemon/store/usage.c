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

/*
 * The byte is chosen by the path below the home, since machines may mount the home at different
 * places. Its offset has 28 bits, which every file server accepts.
 */
static struct flock byte_of(const char *home, const char *path, short type)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *hash = sha256_of(scratch, slice_of(path + strlen(home)));

	return (struct flock){.l_type = type,
			      .l_whence = SEEK_SET,
			      .l_start = strtol(arena_strndup(scratch, hash, 7), NULL, 16),
			      .l_len = 1};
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
		close_with_arena(holds, *fd);
		map_put(holds, &descriptors, arena_strdup(holds, home), fd);
	}
	pthread_mutex_unlock(&mutex);
	return *fd;
}

void usage_hold(const char *home, const char *path)
{
	struct flock byte = byte_of(home, path, F_RDLCK);

	/*
	 * An evictor holds its lock for one rename, so the wait is short. Linux before 3.15 has no
	 * locks on open files, only on processes.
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
	/* It is renamed within its own folder, which may be on another disk than the home. */
	const char *aside = arena_printf(scratch, "%s.%s.tmp", path, random_hex(scratch));
	const int moved = move_if_unheld(home, path, aside, err);

	if (moved > 0 && tree_remove(aside) < 0)
		return error_errno(err, "cannot remove '%s'", aside);
	return moved;
}
