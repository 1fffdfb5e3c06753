#include "base/file.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "base/hash.h"

enum {
	PAGE_BYTES = 4096
};

static int refuse_size(const char *path, size_t limit, struct error *err)
{
	error_input(err, "'%s' is larger than the limit of %zu bytes", path, limit);
	errno = EFBIG;
	return -1;
}

int file_read(struct arena *arena, const char *path, size_t limit, struct slice *out,
	      struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t length = 0, room;
	struct stat status;
	char *data;
	ssize_t got;

	if (fd < 0 || fstat(fd, &status) < 0)
		return error_errno(err, "cannot open '%s'", path);
	/* Pipes, /proc and /sys do not tell their sizes, and any file may grow. */
	room = S_ISREG(status.st_mode) && status.st_size ? (size_t)status.st_size : PAGE_BYTES;
	if (room > limit && room > PAGE_BYTES)
		return refuse_size(path, limit, err);
	room++;
	data = arena_alloc(arena, room, 1);
	while ((got = TEMP_FAILURE_RETRY(read(fd, data + length, room - length))) > 0) {
		length += (size_t)got;
		if (length > limit)
			return refuse_size(path, limit, err);
		if (length == room)
			data = memcpy(arena_alloc(arena, room *= 2, 1), data, length);
	}
	if (got < 0)
		return error_errno(err, "cannot read '%s'", path);
	data[length] = '\0';
	*out = (struct slice){data, length};
	return 0;
}

struct slice file_read_or_empty(struct arena *arena, const char *path, size_t limit)
{
	struct slice text;

	return file_read(arena, path, limit, &text, IGNORE_ERROR) < 0 ? slice_of("") : text;
}

int fd_write_all(int fd, const void *data, size_t size)
{
	for (const char *next = data; size;) {
		const ssize_t written = TEMP_FAILURE_RETRY(write(fd, next, size));

		if (written < 0)
			return -1;
		next += written;
		size -= (size_t)written;
	}
	return 0;
}

static int create(const char *path, mode_t mode, struct error *err)
{
	const int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = open(path, flags, mode);

	if (fd < 0 && errno == ENOENT) {
		AUTO_ARENA struct arena *scratch = arena_new();

		if (folder_make(path_parent(scratch, path), err) < 0)
			return -1;
		fd = open(path, flags, mode);
	}
	return fd < 0 ? error_errno(err, "cannot create '%s'", path) : fd;
}

/* NFS reports a full disk only on close. */
static int finish(int fd, bool written, const char *path, struct error *err)
{
	if (!written)
		error_errno(err, "cannot write '%s'", path);
	if (close(fd) < 0 && written)
		return error_errno(err, "cannot write '%s'", path);
	return written ? 0 : -1;
}

int fd_write_at(int fd, int64_t offset, struct slice bytes)
{
	for (size_t done = 0; done < bytes.length;) {
		const ssize_t put = TEMP_FAILURE_RETRY(
			pwrite(fd, bytes.data + done, bytes.length - done, offset + (off_t)done));

		if (put < 0)
			return -1;
		done += (size_t)put;
	}
	return 0;
}

ssize_t fd_read_at(int fd, int64_t offset, size_t length, void *buffer)
{
	size_t done = 0;

	for (ssize_t got = 1; got && done < length; done += (size_t)got) {
		got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buffer + done, length - done, offset + (off_t)done));
		if (got < 0)
			return -1;
	}
	return (ssize_t)done;
}

int file_write(const char *path, struct slice content, mode_t mode, struct error *err)
{
	int fd;

	/* Never write through an old name: it may be a hard link into the store. */
	unlink(path);
	fd = create(path, mode, err);
	if (fd < 0)
		return -1;
	return finish(fd, fd_write_all(fd, content.data, content.length) == 0, path, err);
}

static int publish(const char *path, struct slice content, mode_t mode, bool syncs,
		   struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *aside = arena_printf(scratch, "%s.%s.tmp", path, random_hex(scratch));
	const int fd = create(aside, mode, err);
	int result;

	if (fd < 0)
		return error_errno(err, "cannot write '%s'", path);
	result = finish(fd,
			fd_write_all(fd, content.data, content.length) == 0 &&
				(!syncs || fsync(fd) == 0),
			path, err);
	if (result == 0 && rename(aside, path) < 0)
		result = error_errno(err, "cannot replace '%s'", path);
	if (result < 0)
		unlink(aside);
	return result;
}

int file_publish(const char *path, struct slice content, struct error *err)
{
	return publish(path, content, 0666, true, err);
}

int file_publish_unsynced(const char *path, struct slice content, mode_t mode, struct error *err)
{
	return publish(path, content, mode, false, err);
}

int file_copy(const char *from, const char *to, mode_t mode, struct error *err)
{
	AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
	ssize_t copied = 0;
	int target;

	if (source < 0)
		return error_errno(err, "cannot open '%s'", from);
	target = create(to, mode, err);
	if (target < 0)
		return -1;
	if (ioctl(target, FICLONE, source) < 0)
		do
			copied = TEMP_FAILURE_RETRY(sendfile(target, source, NULL, 1 << 30));
		while (copied > 0);
	return finish(target, copied == 0, to, err);
}

int file_sync(const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 || fsync(fd) < 0 ? error_errno(err, "cannot write '%s'", path) : 0;
}

static void close_descriptor(void *fd)
{
	close(*(int *)fd);
}

void close_with_arena(struct arena *arena, int fd)
{
	arena_defer(arena, close_descriptor, arena_memdup(arena, &fd, sizeof(fd)));
}

static void remove_file(void *path)
{
	unlink(path);
}

void remove_with_arena(struct arena *arena, char *path)
{
	arena_defer(arena, remove_file, path);
}
