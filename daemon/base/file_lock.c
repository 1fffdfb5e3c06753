/* file_lock(), as it has to be for NFS and for old kernels. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/error.h"
#include "base/file.h"

/* Linux before 3.15 lacks the first kind. Both belong to the open file, and not to the process. */
static int try_lock(int fd)
{
	struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};

	if (fcntl(fd, F_OFD_SETLK, &whole) == 0)
		return 0;
	return errno == EINVAL ? flock(fd, LOCK_EX | LOCK_NB) : -1;
}

/* It opens the name, since NFS may answer a stat() from its cache. */
static bool is_still_at(int fd, const char *path)
{
	AUTO_CLOSE const int again = open(path, O_RDONLY | O_CLOEXEC);
	struct stat held, named;

	if (again < 0)
		return errno != ENOENT && errno != ESTALE;
	return fstat(fd, &held) == 0 && fstat(again, &named) == 0 && held.st_ino == named.st_ino;
}

static int refuse(const char *path, struct error *err)
{
	error_errno(err, "cannot lock '%s'", path);
	if (errno != ENOLCK && errno != ENOSYS && errno != EOPNOTSUPP)
		return -1;
	error_reclassify(err, STATUS_LOCAL, CAUSE_NO_LOCKS);
	return error_advice(err, "Use a folder on another filesystem, or have this one mounted "
				 "with locks (NFS: a running lock service; Lustre: -o flock).");
}

/* Returns 1 with the lock, or 0 if its holder has removed or renamed the file meanwhile. */
static int await_lock(int fd, const char *path, bool wait, struct error *err)
{
	const struct timespec pause = {.tv_nsec = 20L * 1000 * 1000};

	/* Polled, so that a waiting job can be cancelled. */
	while (try_lock(fd) < 0) {
		if (errno == ESTALE)
			return 0;
		if (errno != EAGAIN && errno != EACCES)
			return refuse(path, err);
		if (!wait)
			return error_set(err, STATUS_LOCAL, CAUSE_BUSY,
					 "another command holds '%s'", path);
		if (cancel_check(err) < 0)
			return -1;
		nanosleep(&pause, NULL);
	}
	return is_still_at(fd, path);
}

int file_lock(const char *path, bool wait, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	int held = 0;

	while (held == 0 && folder_make(path_parent(scratch, path), err) == 0) {
		/* NFS gives an exclusive lock only to a writer. */
		const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);

		if (fd < 0)
			return error_errno(err, "cannot open the lock '%s'", path);
		held = await_lock(fd, path, wait, err);
		if (held > 0)
			return fd;
		close(fd);
		if (held == 0)
			held = cancel_check(err);
	}
	return -1;
}
