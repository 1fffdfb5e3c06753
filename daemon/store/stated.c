#include "store/stated.h"

#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "formats/record.h"

enum {
	NOTES_MAX_BYTES = 16 << 20
};

/* Parsing all of it would take longer, where it lists 100,000 files. */
const char *stated_hash(struct arena *arena, struct slice record, const struct store_file *file)
{
	for (struct slice line; slice_next(&record, '\n', &line);) {
		struct record rows = {0};

		if (text_starts(line.data, file->path) &&
		    record_parse(arena, line, &rows, &(struct error){0}) == 0 && rows.count &&
		    text_equal(rows.items[0].path, file->path) && rows.items[0].size == file->size)
			return record_sha256(arena, rows.items[0].hash);
	}
	return NULL;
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
