#include "store/stated.h"

#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "formats/python/record.h"

enum {
	NOTES_MAX_BYTES = 16 << 20
};

static void take_row(struct arena *arena, struct slice line, const struct map *files,
		     struct map *hashes)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *file;
	struct record rows;

	if (record_parse(scratch, line, &rows, IGNORE_ERROR) < 0 || !rows.count)
		return;
	file = map_get(files, rows.items[0].path);
	if (file && file->size == rows.items[0].size && !map_get(hashes, file->path))
		map_put(arena, hashes, file->path,
			arena_strdup(arena, record_sha256(scratch, rows.items[0].hash)));
}

struct map stated_hashes(struct arena *arena, struct slice record, const struct map *files,
			 int64_t least_size)
{
	struct map hashes = {0};

	/* Parsing every row would take longer, where there are 100,000. */
	for (struct slice line; slice_next(&record, '\n', &line);) {
		const char *comma = memrchr(line.data, ',', line.length);

		if (comma && strtoll(comma + 1, NULL, 10) >= least_size)
			take_row(arena, line, files, &hashes);
	}
	return hashes;
}

void stated_note(struct buffer *notes, const struct store_file *file, uint32_t crc)
{
	buffer_printf(notes, "%s %08" PRIx32 "\n", file->sha256, crc);
}

int crc_of_file(const char *path, uint32_t *out, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t chunk[65536];
	ssize_t got = -1;

	*out = 0;
	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		*out = crc32_gzip_refl(*out, chunk, (uint64_t)got);
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

bool stated_is_unchanged(const char *folder, const struct store_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer note = {.arena = scratch};
	struct slice notes;
	uint32_t crc;

	if (file_read(scratch, path_join(scratch, folder, "stated"), NOTES_MAX_BYTES, &notes,
		      IGNORE_ERROR) < 0 ||
	    crc_of_file(arena_printf(scratch, "%s/tree/%s", folder, file->path), &crc,
			IGNORE_ERROR) < 0)
		return false;
	stated_note(&note, file, crc);
	return strstr(notes.data, buffer_text(&note));
}
