#include "store/repack_index.h"

#include "base/hash.h"
#include "store/manifest.h"
#include "store/repack.h"

static bool read_frames(struct arena *arena, struct slice *rest, struct repack_index *out)
{
	struct slice line, sha256;
	int64_t offset = 0;

	while (slice_next(rest, '\n', &line) && slice_next(&line, ' ', &sha256)) {
		const size_t length = line.length ? strtoul(line.data, NULL, 10) : 0;

		if (!length || length > REPACK_MAX_FRAME_BYTES ||
		    sha256.length != SHA256_HEX_SIZE - 1)
			return false;
		VEC_PUSH(arena, &out->frames,
			 (struct repack_frame){.sha256 = slice_dup(arena, sha256),
					       .offset = offset,
					       .length = length});
		offset += (int64_t)length;
	}
	return true;
}

static bool share_out_files(struct repack_index *index)
{
	const int64_t room = (int64_t)index->frames.count * REPACK_PIECE_BYTES;
	size_t started = 0;

	for (size_t i = 0; i < index->listed.files.count; i++) {
		const struct store_file *file = &index->listed.files.items[i];

		if (!file->sha256 || !sha256_is_valid(file->sha256) || file->size < 0 ||
		    file->size > room - index->total)
			return false;
		for (int64_t start;
		     (start = (int64_t)started * REPACK_PIECE_BYTES) < index->total + file->size;) {
			index->frames.items[started].first_file = i;
			index->frames.items[started++].skipped = start - index->total;
		}
		index->total += file->size;
	}
	return started == index->frames.count;
}

bool repack_index_parse(struct arena *arena, struct slice text, struct repack_index *out)
{
	*out = (struct repack_index){0};
	if (!text_starts(text.data, REPACK_HEADING))
		return false;
	slice_take(&text, strlen(REPACK_HEADING));
	return read_frames(arena, &text, out) && text.length &&
	       manifest_parse(arena, text, &out->listed) && share_out_files(out);
}
