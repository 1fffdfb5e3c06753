#include "store/contents.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "store/stated.h"

enum {
	LINE_BYTES = 9,
	CHECKSUMS_MAX_BYTES = 16 << 20,
};

struct reading {
	const struct store_entry *entry;
	char *checksums; /* NULL where the entry has none */
	const struct store_file *_Atomic changed;
};

static const char *checksums_path(struct arena *arena, const struct store_entry *entry)
{
	return path_beside(arena, entry->tree, "checksums");
}

/* NULL for a file that cannot be read. */
static const char *checksum_line(struct arena *arena, const struct store_entry *entry,
				 const struct store_file *file, struct error *err)
{
	uint32_t crc = 0;

	if (file->kind == STORE_FILE &&
	    crc_of_file(path_join(arena, entry->tree, file->path), &crc, err) < 0)
		return NULL;
	return arena_printf(arena, "%08" PRIx32 "\n", crc);
}

static int note_checksum(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct reading *reading = context;
	const char *line =
		checksum_line(scratch, reading->entry, &reading->entry->files.items[index], err);

	if (!line)
		return -1;
	memcpy(reading->checksums + index * LINE_BYTES, line, LINE_BYTES);
	return 0;
}

int contents_write_checksums(const struct store_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const size_t count = entry->files.count;
	struct reading reading = {.entry = entry};

	if (entry->files.items[0].sha256)
		return 0;
	reading.checksums = arena_alloc(scratch, count, LINE_BYTES);
	if (parallel_for(count, cpu_count(), note_checksum, &reading, err) < 0)
		return -1;
	return file_write(checksums_path(scratch, entry),
			  (struct slice){reading.checksums, count * LINE_BYTES}, 0666, err);
}

static bool is_as_unpacked(const struct reading *reading, size_t index)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_entry *entry = reading->entry;
	const struct store_file *file = &entry->files.items[index];
	char sha256[SHA256_HEX_SIZE];
	const char *line;

	if (file->sha256)
		return sha256_of_file(path_join(scratch, entry->tree, file->path), sha256,
				      IGNORE_ERROR) == 0 &&
		       (text_equal(sha256, file->sha256) ||
			stated_is_unchanged(path_parent(scratch, entry->tree), file));
	if (!reading->checksums)
		return true;
	line = checksum_line(scratch, entry, file, IGNORE_ERROR);
	return line && memcmp(line, reading->checksums + index * LINE_BYTES, LINE_BYTES) == 0;
}

static int check_file(void *context, size_t index, struct error *err)
{
	struct reading *reading = context;

	(void)err;
	if (!reading->changed && !is_as_unpacked(reading, index))
		reading->changed = &reading->entry->files.items[index];
	return 0;
}

int contents_find_change(const struct store_entry *entry, const struct store_file **out,
			 struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = checksums_path(scratch, entry);
	struct reading reading = {.entry = entry};
	struct slice checksums;

	/* Without its checksums, no file of the entry can be believed. */
	*out = entry->files.items;
	if (path_exists(path)) {
		if (file_read(scratch, path, CHECKSUMS_MAX_BYTES, &checksums, IGNORE_ERROR) < 0 ||
		    checksums.length != entry->files.count * LINE_BYTES)
			return 0;
		reading.checksums = (char *)checksums.data;
	}
	if (parallel_for(entry->files.count, cpu_count(), check_file, &reading, err) < 0)
		return -1;
	*out = reading.changed;
	return 0;
}
