#include "store/unpack.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "store/zip_stream.h"

enum {
	WRITING_BYTES = 8 << 20
};

static const struct format {
	const char *suffix;
	int (*read)(struct unpacking *unpacking, struct error *err);
} formats[] = {
	{".whl", unpack_zip},     {".zip", unpack_zip},           {".conda", unpack_conda},
	{".deb", unpack_deb},     {".tar", unpack_tar},           {".tar.gz", unpack_tar},
	{".tgz", unpack_tar},     {".tar.xz", unpack_tar},        {".txz", unpack_tar},
	{".tar.zst", unpack_tar}, {".tar.bz2", unpack_tar_bzip2}, {".tbz", unpack_tar_bzip2},
};

static const struct format *find_format(const char *name, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *lower = text_lower(scratch, name);

	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (text_ends(lower, formats[i].suffix))
			return &formats[i];
	error_input(err, "'%s' is not named as a wheel, a conda package or an archive", name);
	return NULL;
}

int unpack_check_name(const char *name, struct error *err)
{
	return find_format(name, err) ? 0 : -1;
}

bool unpack_is_zip(const char *name)
{
	const struct format *format = find_format(name, IGNORE_ERROR);

	return format && format->read == unpack_zip;
}

int unpack_clean_path(struct arena *arena, const char *name, const char **out, struct error *err)
{
	struct slice rest = slice_of(name), part;
	char *path, *end;

	if (rest.length >= PATH_MAX)
		return error_input(err, "the name of the member '%.60s...' is too long", name);
	if (!path_stays_inside(name))
		return error_input(err, "the member '%s' would lie outside the archive's folder",
				   name);
	*out = path = end = NEW_ARRAY(arena, char, rest.length + 1);
	while (slice_next(&rest, '/', &part)) {
		if (!part.length || slice_is(part, "."))
			continue;
		if (end > path)
			*end++ = '/';
		end = mempcpy(end, part.data, part.length);
	}
	return 0;
}

int unpack_spend(struct unpack_budget *left, struct unpack_budget cost, struct error *err)
{
	if (cost.members > left->members)
		return error_input(err, "it has more than %d members", UNPACK_MAX_MEMBERS);
	if (cost.name_bytes > left->name_bytes)
		return error_input(err, "the names of its members take more than %d MiB",
				   UNPACK_MAX_NAME_BYTES >> 20);
	if (cost.bytes < 0 || cost.bytes > left->bytes)
		return error_input(err, "it expands to more than %d GiB plus %d times its size",
				   UNPACK_ALLOWANCE_BYTES >> 30, UNPACK_MAX_RATIO);
	left->members -= cost.members;
	left->name_bytes -= cost.name_bytes;
	left->bytes -= cost.bytes;
	return 0;
}

static int count_member(struct unpacking *unpacking, const char *name, int64_t size,
			struct error *err)
{
	return unpack_spend(&unpacking->left,
			    (struct unpack_budget){1, (int64_t)strlen(name), size}, err);
}

static int make_folder(struct unpacking *unpacking, const char *path, struct error *err)
{
	if (!*path || text_equal(path, ".") || map_get(&unpacking->folders, path))
		return 0;
	if (map_get(&unpacking->members, path))
		return error_input(err, "it has members below '%s', which is not a folder", path);
	if (count_member(unpacking, path, 0, err) < 0 ||
	    make_folder(unpacking, path_parent(unpacking->arena, path), err) < 0)
		return -1;
	path = arena_strdup(unpacking->arena, path);
	map_put(unpacking->arena, &unpacking->folders, path, path);
	/*
	 * On a filesystem that ignores case, another spelling may have made it. What exists cannot
	 * be a symbolic link, since those are made last.
	 */
	if (mkdirat(unpacking->tree, path, 0777) < 0 && errno != EEXIST)
		return error_errno(err, "cannot create the folder '%s'", path);
	return 0;
}

int unpack_add_folder(struct unpacking *unpacking, const char *name, struct error *err)
{
	const char *path;

	if (count_member(unpacking, name, 0, err) < 0 ||
	    unpack_clean_path(unpacking->arena, name, &path, err) < 0)
		return -1;
	return make_folder(unpacking, path, err);
}

void unpack_drop_member(struct unpacking *unpacking, struct store_file *file)
{
	unlinkat(unpacking->tree, file->path, 0);
	map_put(unpacking->arena, &unpacking->members, file->path, NULL);
	file->path = NULL;
}

int unpack_add_member(struct unpacking *unpacking, const char *name, int64_t size,
		      struct store_file **out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = unpacking->arena;
	struct store_file *file = NEW(arena, struct store_file), *earlier;

	if (count_member(unpacking, name, size, err) < 0 ||
	    unpack_clean_path(arena, name, &file->path, err) < 0)
		return -1;
	if (!*file->path || map_get(&unpacking->folders, file->path))
		return error_input(err, "the member '%s' is a folder and also a file", name);
	if (make_folder(unpacking, path_parent(scratch, file->path), err) < 0)
		return -1;
	earlier = map_get(&unpacking->members, file->path);
	if (earlier)
		unpack_drop_member(unpacking, earlier);
	file->kind = STORE_FILE;
	map_put(arena, &unpacking->members, file->path, file);
	VEC_PUSH(arena, &unpacking->files, file);
	*out = file;
	return 0;
}

int unpack_create(const struct unpacking *unpacking, const struct store_file *file, bool executable,
		  struct error *err)
{
	const int fd = openat(unpacking->tree, file->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			      executable ? 0777 : 0666);

	return fd < 0 ? error_errno(err, "cannot create '%s'", file->path) : fd;
}

void unpack_start_writing(int fd, int64_t size, size_t length)
{
	const int64_t end = size - size % WRITING_BYTES;

	if (end > size - (int64_t)length)
		sync_file_range(fd, 0, end, SYNC_FILE_RANGE_WRITE);
}

int unpack_close(struct store_file *file, int fd, struct error *err)
{
	struct stat status;
	const int examined = fstat(fd, &status);

	if (close(fd) < 0 || examined < 0)
		return error_errno(err, "cannot write '%s'", file->path);
	manifest_describe(file, &status);
	return 0;
}

static int finish(struct unpacking *unpacking, struct store_files *out, struct error *err)
{
	VEC_EACH(each, &unpacking->files) {
		const struct store_file *file = *each;

		if (!file->path)
			continue;
		if (file->kind == STORE_LINK &&
		    symlinkat(file->target, unpacking->tree, file->path) < 0)
			return error_errno(err, "cannot create the link '%s'", file->path);
		VEC_PUSH(unpacking->arena, out, *file);
	}
	return out->count ? 0 : error_input(err, "it holds no files");
}

static int read_file(struct unpacking *unpacking, struct error *err)
{
	const struct format *format = find_format(unpacking->archive->name, err);
	const char *path = unpacking->archive->path;
	struct stat status;

	if (!format)
		return -1;
	if (unpacking->archive->stream)
		status.st_size = zip_stream_remainder(unpacking->archive->stream).size;
	else if (stat(path, &status) < 0)
		return error_errno(err, "cannot open '%s'", path);
	if (status.st_size < 0 || status.st_size > INT64_MAX / 2 / UNPACK_MAX_RATIO)
		return error_input(err, "its size is impossible");
	unpacking->archive_size = status.st_size;
	unpacking->left =
		(struct unpack_budget){UNPACK_MAX_MEMBERS, UNPACK_MAX_NAME_BYTES,
				       UNPACK_ALLOWANCE_BYTES + UNPACK_MAX_RATIO * status.st_size};
	return format->read(unpacking, err);
}

int unpack(struct arena *arena, const struct archive_file *archive, struct store_entry *out,
	   struct error *err)
{
	if (folder_make(out->tree, err) < 0)
		return -1;
	AUTO_CLOSE const int tree = open(out->tree, O_PATH | O_CLOEXEC);
	struct unpacking unpacking = {
		.arena = arena, .archive = archive, .folder = out->tree, .tree = tree};

	if (tree < 0)
		return error_errno(err, "cannot open '%s'", out->tree);
	if (read_file(&unpacking, err) < 0 || finish(&unpacking, &out->files, err) < 0)
		return error_context(err, "cannot unpack '%s'", archive->name);
	out->archive_size = unpacking.archive_size;
	return 0;
}
