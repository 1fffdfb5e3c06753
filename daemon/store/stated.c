#include "store/stated.h"

#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "formats/record.h"

enum {
	NOTES_MAX_BYTES = 16 << 20
};

static void take_row(struct arena *arena, struct slice line, const struct map *files,
		     struct map *hashes)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *file;
	struct record rows;

	if (record_parse(scratch, line, &rows, &(struct error){0}) < 0 || !rows.count)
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

bool stated_is_unchanged(const char *folder, const struct store_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE const int fd =
		open(arena_printf(scratch, "%s/tree/%s", folder, file->path), O_RDONLY | O_CLOEXEC);
	struct buffer note = {.arena = scratch};
	struct slice notes;
	uint8_t chunk[65536];
	uint32_t crc = 0;
	ssize_t got;

	if (file_read(scratch, path_join(scratch, folder, "stated"), NOTES_MAX_BYTES, &notes,
		      &(struct error){0}) < 0)
		return false;
	while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		crc = crc32_gzip_refl(crc, chunk, (uint64_t)got);
	stated_note(&note, file, crc);
	return got == 0 && strstr(notes.data, buffer_text(&note));
}
