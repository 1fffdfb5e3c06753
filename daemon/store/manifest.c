#include "store/manifest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "base/file.h"

enum {
	MANIFEST_MAX_BYTES = 1 << 30,
	FILE_MAX_BYTES = 256 << 20,
	SHORTEST_ROW_BYTES = 8,
};

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct store_file *)a)->path, ((const struct store_file *)b)->path);
}

const struct store_file *store_entry_find(const struct store_entry *entry, const char *path)
{
	const struct store_file key = {.path = path};

	if (!entry->files.count)
		return NULL;
	return bsearch(&key, entry->files.items, entry->files.count, sizeof(key), compare_paths);
}

int store_entry_read(struct arena *arena, const struct store_entry *entry, const char *path,
		     struct slice *out, struct error *err)
{
	const struct store_file *file = store_entry_find(entry, path);

	if (!file || file->kind != STORE_FILE)
		return error_input(err, "the archive has no file '%s'", path);
	return file_read(arena, path_join(arena, entry->tree, path), FILE_MAX_BYTES, out, err);
}

static void write_text(struct buffer *out, const char *text)
{
	buffer_add(out, text, strlen(text) + 1);
}

void manifest_sort(struct store_entry *entry)
{
	VEC_SORT(&entry->files, compare_paths);
}

int manifest_write(const char *path, struct store_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer text = {.arena = scratch};

	manifest_sort(entry);
	buffer_printf(&text, MANIFEST_HEADING "%zu %" PRId64 "\n", entry->files.count,
		      entry->archive_size);
	VEC_EACH(file, &entry->files) {
		const char *detail = file->kind == STORE_LINK ? file->target : file->sha256;

		buffer_printf(&text, "%c %o %" PRId64 " %" PRId64 " ", file->kind, file->mode,
			      file->size, file->mtime);
		write_text(&text, file->path);
		write_text(&text, detail ? detail : "");
		buffer_puts(&text, "\n");
	}
	return file_write(path, buffer_slice(&text), 0666, err);
}

/* The text is NUL-terminated, so that no step can pass its end. */
struct cursor {
	const char *next, *end;
	bool damaged;
};

static void pass(struct cursor *cursor, const char *stop, char expected)
{
	if (stop < cursor->end && *stop == expected)
		cursor->next = stop + 1;
	else
		cursor->damaged = true;
}

/* strtoll() would take most of the time of reading a list. Unsigned, so that damage only wraps. */
static int64_t read_number(struct cursor *cursor, unsigned base, char separator)
{
	const bool is_negative = *cursor->next == '-';
	const char *digit = cursor->next + is_negative;
	uint64_t number = 0;

	while ((unsigned)(*digit - '0') < base)
		number = number * base + (unsigned)(*digit++ - '0');
	pass(cursor, digit, separator);
	return (int64_t)(is_negative ? -number : number);
}

static const char *read_text(struct cursor *cursor)
{
	const char *text = cursor->next;

	pass(cursor, text + strlen(text), '\0');
	return text;
}

static struct store_file read_row(struct cursor *cursor)
{
	struct store_file file = {.kind = *cursor->next == STORE_LINK ? STORE_LINK : STORE_FILE};
	const char *detail;

	pass(cursor, cursor->next, (char)file.kind);
	pass(cursor, cursor->next, ' ');
	file.mode = (mode_t)read_number(cursor, 8, ' ');
	file.size = read_number(cursor, 10, ' ');
	file.mtime = read_number(cursor, 10, ' ');
	file.path = read_text(cursor);
	detail = read_text(cursor);
	pass(cursor, cursor->next, '\n');
	if (file.kind == STORE_LINK)
		file.target = detail;
	else if (*detail)
		file.sha256 = detail;
	return file;
}

static bool parse(struct arena *arena, struct slice text, struct store_entry *out)
{
	struct cursor cursor = {.damaged = true};
	int64_t count;

	out->files = (struct store_files){0};
	if (text_starts(text.data, MANIFEST_HEADING)) {
		cursor = (struct cursor){text.data + strlen(MANIFEST_HEADING),
					 text.data + text.length, false};
		count = read_number(&cursor, 10, ' ');
		out->archive_size = read_number(&cursor, 10, '\n');
		if ((uint64_t)count > text.length / SHORTEST_ROW_BYTES)
			return false;
		out->files.capacity = (size_t)count;
		out->files.items = NEW_ARRAY(arena, struct store_file, out->files.capacity);
		while (count-- > 0 && !cursor.damaged)
			VEC_PUSH(arena, &out->files, read_row(&cursor));
	}
	return !cursor.damaged && cursor.next == cursor.end;
}

int manifest_read(struct arena *arena, const char *path, struct store_entry *out, struct error *err)
{
	struct slice text;

	if (file_read(arena, path, MANIFEST_MAX_BYTES, &text, err) < 0)
		return -1;
	if (!parse(arena, text, out))
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "'%s' is damaged", path);
	return 0;
}

void manifest_describe(struct store_file *file, const struct stat *status)
{
	file->kind = S_ISLNK(status->st_mode) ? STORE_LINK : STORE_FILE;
	file->mode = status->st_mode & ACCESSPERMS;
	file->size = status->st_size;
	file->mtime = mtime_of(status);
}

bool manifest_matches(const struct store_file *file, const char *path)
{
	return manifest_matches_at(file, AT_FDCWD, path);
}

bool manifest_matches_at(const struct store_file *file, int folder, const char *path)
{
	struct stat status;

	if (file->kind == STORE_LINK) {
		char target[PATH_MAX];
		const ssize_t length = readlinkat(folder, path, target, sizeof(target));

		return length >= 0 &&
		       slice_is((struct slice){target, (size_t)length}, file->target);
	}
	if (fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(status.st_mode))
		return false;
	/*
	 * Opening a shared store to a group changes no file, so only the owner's bits count. Nor
	 * does the bit for writing, which a library loses when an environment links to it.
	 */
	return status.st_size == file->size && mtime_of(&status) == file->mtime &&
	       !((status.st_mode ^ file->mode) & (S_IRUSR | S_IXUSR));
}
