/* Where a prefix's .pyc files lie, and writing one. */
#include <fcntl.h>

#include "base/file.h"
#include "env/fileset.h"

const char *env_bytecode_path(struct arena *arena, const char *source, const char *python_version)
{
	const char *name = path_name(source);

	return arena_printf(arena, "%.*s__pycache__/%.*s.cpython-%s.pyc", (int)(name - source),
			    source, (int)(strlen(name) - strlen(".py")), name,
			    text_replace(arena, python_version, ".", ""));
}

static int open_cache_folder(const char *path)
{
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	const int folder = open(path, flags);

	if (folder >= 0)
		return folder;
	mkdir(path, 0777);
	return open(path, flags);
}

void bytecode_place(const char *path, struct slice bytecode, bool replaces)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE const int folder = open_cache_folder(path_parent(scratch, path));
	const char *name = path_name(path);
	bool is_written;
	int fd;

	if (replaces)
		unlinkat(folder, name, 0);
	fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	if (fd < 0)
		return;
	/* Python fails on a file that has its header and lacks its end. */
	is_written = fd_write_all(fd, bytecode.data, bytecode.length) == 0;
	if (close(fd) < 0 || !is_written)
		unlinkat(folder, name, 0);
}
