/*
 * Makes the files of arriving filesets. A write through a hard link to the store would reach every
 * other environment, so only compiled libraries are linked, and they are made read-only.
 */
#include <ar.h>
#include <elf.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/thread.h"
#include "env/fileset.h"
#include "store/manifest.h"

#define WRITABLE (S_IWUSR | S_IWGRP | S_IWOTH)

enum {
	BATCH_ITEMS = 64,
	SMALL_FILE_BYTES = 128 * 1024,
	/* In an ELF file of either width, two bytes for its type follow the identification. */
	LIBRARY_START_BYTES = EI_NIDENT + 2,
};

struct batch {
	struct fileset *fileset;
	size_t first, end;
};

struct placing {
	const char *folder, *prefix;
	const struct strings *folders;
	bool can_reflink;
	size_t threads;
	struct VEC(struct batch) batches;
};

/* What one thread needs for a batch. Paths relative to open folders are quicker to look up. */
struct worker {
	const struct placing *placing;
	struct arena *scratch;
	const char *tree_path;
	int tree, folder;
};

static bool starts_as_library(const char *start, ssize_t length)
{
	if (length < LIBRARY_START_BYTES)
		return false;
	if (memcmp(start, ELFMAG, SELFMAG) == 0)
		return start[EI_NIDENT + (start[EI_DATA] == ELFDATA2MSB)] == ET_DYN;
	return memcmp(start, ARMAG, SARMAG) == 0;
}

static bool is_library(int fd)
{
	char start[LIBRARY_START_BYTES];

	return starts_as_library(start, fd_read_at(fd, 0, sizeof(start), start));
}

/*
 * Whether the open file is an ELF shared object or an ar archive, which it then makes read-only.
 * False for a library that has to stay writable, since it is another user's.
 */
static bool protect_library(int fd)
{
	struct stat status;

	return is_library(fd) && fstat(fd, &status) == 0 &&
	       (!(status.st_mode & WRITABLE) ||
		fchmod(fd, status.st_mode & ACCESSPERMS & ~WRITABLE) == 0);
}

bool is_wrongly_shared(const char *path)
{
	struct stat status;

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink == 1)
		return false;
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);

	return !protect_library(fd);
}

int env_take_stored(const char *stored, const char *place, struct error *err)
{
	AUTO_CLOSE const int fd = open(stored, O_RDONLY | O_CLOEXEC);

	if (protect_library(fd) && link(stored, place) == 0)
		return 0;
	return file_copy(stored, place, access(stored, X_OK) == 0 ? 0777 : 0666, err);
}

/*
 * A copy keeps its date, so that a .pyc file that came with it stays valid. A wheel's files, which
 * are those with a hash, have no dates to keep.
 */
static int keep_date(const struct worker *worker, const struct item *item)
{
	const int64_t mtime = item->source->mtime;
	const struct timespec times[2] = {{.tv_nsec = UTIME_OMIT},
					  {mtime / 1000000000, labs(mtime % 1000000000)}};

	return item->source->sha256 ? 0 : utimensat(worker->folder, item->path, times, 0);
}

/*
 * Most of an install's time goes here, so it makes half the system calls of file_copy(). After a
 * failure nothing is left, and file_copy() can say why.
 */
static bool copy_small(const struct worker *worker, const struct item *item, struct slice bytes,
		       mode_t mode, struct store_file *out)
{
	const int to =
		openat(worker->folder, item->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	struct stat status;
	bool written;

	if (to < 0)
		return false;
	written = fd_write_all(to, bytes.data, bytes.length) == 0 && keep_date(worker, item) == 0 &&
		  fstat(to, &status) == 0;
	if (close(to) < 0 || !written) {
		unlinkat(worker->folder, item->path, 0);
		return false;
	}
	manifest_describe(out, &status);
	return true;
}

static bool link_library(const struct worker *worker, const struct item *item, int from,
			 struct store_file *out)
{
	const struct store_file *source = item->source;

	if (item->private_copy || (item->executable && !(source->mode & S_IXUSR)) ||
	    !protect_library(from) ||
	    linkat(worker->tree, source->path, worker->folder, item->path, 0) < 0)
		return false;
	*out = (struct store_file){.path = item->path,
				   .kind = STORE_FILE,
				   .mode = source->mode & ~WRITABLE,
				   .size = source->size,
				   .mtime = source->mtime};
	return true;
}

static bool link_or_copy_small(const struct worker *worker, const struct item *item, mode_t mode,
			       struct store_file *out)
{
	AUTO_CLOSE const int from = openat(worker->tree, item->source->path, O_RDONLY | O_CLOEXEC);
	const bool is_small = item->source->size < SMALL_FILE_BYTES;
	char bytes[SMALL_FILE_BYTES];
	const ssize_t length = read(from, bytes, is_small ? sizeof(bytes) : LIBRARY_START_BYTES);

	if (starts_as_library(bytes, length) && link_library(worker, item, from, out))
		return true;
	return is_small && length == item->source->size &&
	       copy_small(worker, item, (struct slice){bytes, (size_t)length}, mode, out);
}

static int write_item(const struct worker *worker, const struct item *item, const char *to,
		      mode_t mode, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice filled;
	const char *from;

	if (item->kind == ITEM_TEXT)
		return file_write(to, item->content, mode, err);
	if (item->kind == ITEM_LINK)
		return symlink(item->content.data, to) < 0
			       ? error_errno(err, "cannot create the link '%s'", to)
			       : 0;
	from = path_join(scratch, worker->tree_path, item->source->path);
	if (item->placeholder)
		return placeholder_fill(scratch, from, item, worker->placing->prefix, &filled,
					err) < 0
			       ? -1
			       : file_write(to, filled, mode, err);
	if (file_copy(from, to, mode, err) < 0)
		return -1;
	return keep_date(worker, item) < 0 ? error_errno(err, "cannot write '%s'", to) : 0;
}

static int place_item(const struct worker *worker, const struct item *item, struct store_file *out,
		      struct error *err)
{
	const bool is_stored = item->kind == ITEM_STORED;
	const mode_t mode =
		item->executable || (is_stored && item->source->mode & S_IXUSR) ? 0777 : 0666;
	struct stat status;
	const char *to;

	out->path = item->path;
	out->target = item->kind == ITEM_LINK ? item->content.data : NULL;
	if (is_stored && !item->placeholder && !worker->placing->can_reflink &&
	    link_or_copy_small(worker, item, mode, out))
		return 0;
	to = path_join(worker->scratch, worker->placing->folder, item->path);
	if (write_item(worker, item, to, mode, err) < 0)
		return -1;
	if (lstat(to, &status) < 0)
		return error_errno(err, "cannot examine '%s'", to);
	manifest_describe(out, &status);
	return 0;
}

static int place_batch(void *context, size_t index, struct error *err)
{
	const struct placing *placing = context;
	const struct batch *batch =
		&placing->batches
			 .items[parallel_spread(index, placing->batches.count, placing->threads)];
	const struct fileset *fileset = batch->fileset;
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *tree_path = fileset->entry ? fileset->entry->tree : "";
	AUTO_CLOSE const int tree = open(tree_path, O_PATH | O_CLOEXEC);
	AUTO_CLOSE const int folder = open(placing->folder, O_PATH | O_CLOEXEC);
	const struct worker worker = {placing, scratch, tree_path, tree, folder};

	if (folder < 0)
		return error_errno(err, "cannot open '%s'", placing->folder);
	for (size_t i = batch->first; i < batch->end; i++)
		if (place_item(&worker, &fileset->items.items[i], &fileset->files.items[i], err) <
		    0)
			return error_context(err, "cannot install %s %s", fileset->name,
					     fileset->version);
	return 0;
}

static int make_folders(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct placing *placing = context;
	const struct strings *folders = placing->folders;

	for (size_t i = index * BATCH_ITEMS; i < folders->count && i / BATCH_ITEMS == index; i++)
		if (folder_make(path_join(scratch, placing->folder, folders->items[i]), err) < 0)
			return -1;
	return 0;
}

static int try_reflink(struct arena *arena, const char *source, struct placing *placing,
		       struct error *err)
{
	const char *probe = path_join(arena, placing->folder, random_hex(arena));
	AUTO_CLOSE const int from = open(source, O_RDONLY | O_CLOEXEC);
	const int to = open(probe, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (to < 0)
		return 0;
	placing->can_reflink = ioctl(to, FICLONE, from) == 0;
	close(to);
	return unlink(probe) < 0 ? error_errno(err, "cannot remove '%s'", probe) : 0;
}

static int probe_reflinks(struct arena *arena, const struct filesets *filesets,
			  struct placing *placing, struct error *err)
{
	VEC_EACH(fileset, filesets)
		VEC_EACH(item, &(*fileset)->items)
			if (item->kind == ITEM_STORED && item->source->size)
				return try_reflink(arena,
						   path_join(arena, (*fileset)->entry->tree,
							     item->source->path),
						   placing, err);
	return 0;
}

/*
 * site-packages must exist even when empty, unless a package has a file or link on the way to it.
 */
static int make_site_packages(const struct target *target, const struct path_owners *owners,
			      const char *folder, struct error *err)
{
	const char *path = target->site_packages;

	for (; path && !text_equal(path, "."); path = path_parent(target->arena, path))
		if (map_get(&owners->files, path))
			return 0;
	return path ? folder_make(path_join(target->arena, folder, target->site_packages), err) : 0;
}

static void add_batches(struct arena *arena, struct placing *placing, struct fileset *fileset)
{
	const size_t count = fileset->items.count;

	if (count)
		fileset->files = (struct store_files){NEW_ARRAY(arena, struct store_file, count),
						      count, count};
	for (size_t first = 0; first < count; first += BATCH_ITEMS)
		VEC_PUSH(arena, &placing->batches,
			 (struct batch){fileset, first,
					count - first < BATCH_ITEMS ? count : first + BATCH_ITEMS});
}

int filesets_place(const struct target *target, const struct filesets *filesets,
		   const struct path_owners *owners, const char *folder, struct error *err)
{
	struct arena *arena = target->arena;
	struct placing placing = {.folder = folder,
				  .prefix = target->prefix,
				  .folders = &owners->folder_order,
				  .threads = cpu_count()};

	if (parallel_for(placing.folders->count / BATCH_ITEMS + 1, cpu_count(), make_folders,
			 &placing, err) < 0 ||
	    probe_reflinks(arena, filesets, &placing, err) < 0)
		return -1;
	VEC_EACH(fileset, filesets)
		add_batches(arena, &placing, *fileset);
	/* Threads that made neighbouring files would wait for their folder's lock. */
	if (parallel_for(placing.batches.count, placing.threads, place_batch, &placing, err) < 0)
		return -1;
	return make_site_packages(target, owners, folder, err);
}

int env_populate(const char *folder, const char *prefix, const struct env_spec *spec,
		 const struct reporter *reporter, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct target target =
		target_of(arena, path_absolute(arena, prefix ? prefix : folder), spec, reporter);
	struct filesets filesets;
	struct path_owners owners;

	if (filesets_gather(&target, spec, venv_plan(&target, spec), &(struct map){0}, &filesets,
			    err) < 0 ||
	    filesets_assign_paths(&target, &filesets, &owners, err) < 0)
		return -1;
	return filesets_place(&target, &filesets, &owners, folder, err);
}
