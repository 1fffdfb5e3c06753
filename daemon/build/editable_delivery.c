/* Brings what an editable's build has made from its copy to the user's folder. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "build/editable.h"
#include "formats/binary/elf.h"

const char *editable_copy_real(const struct editable_copy *copy, const char *text)
{
	return text_replace(copy->arena, text, copy->top, copy->real_top);
}

/* The copy's path needed no escapes in a string of Python, but the real one may. */
static const char *python_spelling(struct arena *arena, const char *path)
{
	struct buffer spelled = {.arena = arena};

	for (; *path; path++)
		if (strchr("\\'\"\n\r", *path))
			buffer_printf(&spelled, "\\x%02x", (unsigned)*path);
		else
			buffer_add(&spelled, path, 1);
	return buffer_text(&spelled);
}

/*
 * A binary must keep its offsets, so the real path is padded with leading slashes to the same
 * length.
 */
static void redirect_binary(const struct editable_copy *copy, char *bytes, size_t size)
{
	const size_t length = strlen(copy->top), padding = length - strlen(copy->real_top);

	for (char *found = bytes;
	     (found = memmem(found, size - (size_t)(found - bytes), copy->top, length));
	     found += length) {
		memset(found, '/', padding);
		memcpy(found + padding, copy->real_top, length - padding);
	}
}

static int redirect_text(const struct editable_copy *copy, const char *path, struct slice text,
			 mode_t mode, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *real =
		text_ends(path, ".py") ? python_spelling(scratch, copy->real_top) : copy->real_top;

	return file_publish_unsynced(
		path, slice_of(text_replace(scratch, slice_dup(scratch, text), copy->top, real)),
		mode, err);
}

/*
 * Rewrites ELF and text files. Others, such as archives, have checksums and are left as they are.
 */
static int redirect_file(const struct editable_copy *copy, const char *path, struct error *err)
{
	struct stat status;
	char *bytes;
	size_t size;
	int result = 0;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return 0;
	chmod(path, status.st_mode | S_IRUSR | S_IWUSR);
	AUTO_CLOSE int file = open(path, O_RDWR | O_CLOEXEC);

	size = (size_t)status.st_size;
	bytes = file < 0 ? MAP_FAILED
			 : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (bytes == MAP_FAILED)
		return error_errno(err, "cannot change '%s'", path);
	if (elf_is_file(path))
		redirect_binary(copy, bytes, size);
	else if (!memchr(bytes, '\0', size) && memmem(bytes, size, copy->top, strlen(copy->top)))
		result = redirect_text(copy, path, (struct slice){bytes, size},
				       status.st_mode & ACCESSPERMS, err);
	munmap(bytes, size);
	return result;
}

int editable_copy_redirect(const struct editable_copy *copy, const char *tree, struct error *err)
{
	struct strings names;

	if (tree_list(copy->arena, tree, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (redirect_file(copy, path_join(copy->arena, tree, *name), err) < 0)
			return -1;
	return 0;
}

/* What the user has edited or deleted since the copy was made stays as they left it. */
static bool is_to_deliver(const struct stat *copied, const struct stat *now, const char *real)
{
	struct stat users;

	if (!copied)
		return !path_is_folder(real);
	if (copied->st_ino == now->st_ino && ctime_of(copied) == ctime_of(now))
		return false;
	return lstat(real, &users) == 0 && !S_ISDIR(users.st_mode) &&
	       (S_ISLNK(copied->st_mode) || (users.st_size == copied->st_size &&
					     users.st_mtim.tv_sec == copied->st_mtim.tv_sec));
}

/* The file is replaced by a rename, since a running program may have the old one mapped. */
static int deliver_file(const struct editable_copy *copy, const char *path,
			const struct stat *status, const char *real, struct error *err)
{
	struct arena *arena = copy->arena;
	const char *folder = path_parent(arena, real), *target = path_absolute(arena, path);
	const char *aside = arena_printf(arena, "%s/.%s.envd", folder, random_hex(arena));
	int result;

	/* The next build would be shown whatever a link that leaves the folder leads to. */
	if (!path_is_within(target, copy->source) || access(path, F_OK) < 0)
		return 0;
	if (folder_make(folder, err) < 0 || redirect_file(copy, path, err) < 0)
		return -1;
	if (S_ISREG(status->st_mode))
		result = file_copy(path, aside, status->st_mode & ACCESSPERMS, err);
	else if ((result = symlink(editable_copy_real(copy, target), aside)) < 0)
		error_errno(err, "cannot create '%s'", real);
	if (result == 0 && rename(aside, real) < 0)
		result = error_errno(err, "cannot write '%s'", real);
	unlink(aside);
	return result;
}

/*
 * Nothing is written through a link of the user's, which the build may have replaced in the copy.
 */
static int deliver_folder(const struct editable_copy *copy, const char *folder, const char *real,
			  struct error *err)
{
	struct arena *arena = copy->arena;
	struct strings names;
	struct stat status;

	if (lstat(real, &status) == 0 && !S_ISDIR(status.st_mode))
		return 0;
	if (folder_list(arena, folder, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *path = path_join(arena, folder, *name),
			   *to = path_join(arena, real, *name);
		int result = 0;

		if (editable_copy_skips(arena, to) || lstat(path, &status) < 0)
			continue;
		if (S_ISDIR(status.st_mode))
			result = deliver_folder(copy, path, to, err);
		else if ((S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) &&
			 is_to_deliver(map_get(&copy->copied, path), &status, to))
			result = deliver_file(copy, path, &status, to, err);
		if (result < 0)
			return -1;
	}
	return 0;
}

int editable_copy_deliver(const struct editable_copy *copy, struct error *err)
{
	/* The build may have put a link in the copy's place. */
	if (!text_equal(path_absolute(copy->arena, copy->source), copy->source))
		return error_set(err, STATUS_BUILD, CAUSE_BUILD_FAILED,
				 "the build of '%s' has moved its own source", copy->real_source);
	return deliver_folder(copy, copy->source, copy->real_source, err);
}
