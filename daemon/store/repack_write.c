/* The server's side of a repack. */
#include <fcntl.h>
#include <fnmatch.h>
#include <zstd.h>

#include "base/cancel.h"
#include "base/file.h"
#include "formats/record.h"
#include "store/manifest.h"
#include "store/repack.h"
#include "store/unpack.h"

enum {
	/* On torch's libraries, level 1 is 30% larger, and level 6 takes three times as long. */
	LEVEL = 3,
	/* Fewer matches from further back make it smaller, and quicker to decode. */
	SHORTEST_MATCH = 6,
	WINDOW_BITS = 22,
};

struct packing {
	struct repack_sink sink;
	ZSTD_CCtx *zstd;
	char *piece, *frame;
	size_t filled;
	int64_t written;
	struct buffer index;
};

static int check_record(const struct store_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct record rows = {0};
	struct slice text;

	VEC_EACH(file, &entry->files)
		if (fnmatch("*.dist-info/RECORD", file->path, FNM_PATHNAME) == 0 &&
		    (store_entry_read(scratch, entry, file->path, &text, err) < 0 ||
		     record_parse(scratch, text, &rows, err) < 0))
			return -1;
	VEC_EACH(row, &rows) {
		const struct store_file *file = store_entry_find(entry, row->path);

		if (text_starts(row->hash, "sha256=") &&
		    !(file && text_equal(row->hash, record_hash(scratch, file->sha256))))
			return error_input(err, "'%s' is not what its RECORD says", row->path);
	}
	return rows.count ? 0 : error_input(err, "it has no RECORD");
}

static int end_frame(struct packing *packing, struct error *err)
{
	const struct slice frame = {packing->frame,
				    ZSTD_compress2(packing->zstd, packing->frame,
						   REPACK_MAX_FRAME_BYTES, packing->piece,
						   packing->filled)};

	if (ZSTD_isError(frame.length))
		return error_set(err, STATUS_LOCAL, "local-fault", "cannot compress: %s",
				 ZSTD_getErrorName(frame.length));
	buffer_printf(&packing->index, "%s %zu\n", sha256_of(packing->index.arena, frame),
		      frame.length);
	packing->filled = 0;
	packing->written += (int64_t)frame.length;
	return cancel_check(err) < 0 ? -1 : packing->sink.write(packing->sink.context, frame, err);
}

static int add_contents(struct packing *packing, const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = -1;

	while (fd >= 0 &&
	       (got = TEMP_FAILURE_RETRY(read(fd, packing->piece + packing->filled,
					      REPACK_PIECE_BYTES - packing->filled))) > 0) {
		packing->filled += (size_t)got;
		if (packing->filled == REPACK_PIECE_BYTES && end_frame(packing, err) < 0)
			return -1;
	}
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

static void free_zstd(void *zstd)
{
	ZSTD_freeCCtx(zstd);
}

int repack_write(struct arena *arena, const char *wheel, const char *folder,
		 struct repack_sink sink, struct repack_record *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct store_entry entry = {.tree = folder};
	struct packing packing = {.sink = sink,
				  .zstd = ZSTD_createCCtx(),
				  .piece = arena_alloc(scratch, REPACK_PIECE_BYTES, 1),
				  .frame = arena_alloc(scratch, REPACK_MAX_FRAME_BYTES, 1),
				  .index.arena = scratch};

	if (!packing.zstd)
		abort();
	arena_defer(scratch, free_zstd, packing.zstd);
	ZSTD_CCtx_setParameter(packing.zstd, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(packing.zstd, ZSTD_c_minMatch, SHORTEST_MATCH);
	ZSTD_CCtx_setParameter(packing.zstd, ZSTD_c_windowLog, WINDOW_BITS);
	if (unpack(scratch, &(struct archive_file){.path = wheel, .name = "the.whl"}, &entry, err) <
		    0 ||
	    check_record(&entry, err) < 0)
		return -1;
	buffer_puts(&packing.index, REPACK_HEADING);
	VEC_EACH(file, &entry.files) {
		file->mtime = 0;
		if (add_contents(&packing, path_join(scratch, folder, file->path), err) < 0)
			return -1;
	}
	if (packing.filled && end_frame(&packing, err) < 0)
		return -1;
	buffer_puts(&packing.index, "\n");
	manifest_spell(&packing.index, &entry);
	if (packing.index.length > REPACK_MAX_INDEX_BYTES)
		return error_input(err, "it has too many files");
	*out = (struct repack_record){.index = sha256_of(arena, buffer_slice(&packing.index)),
				      .index_offset = packing.written,
				      .index_size = (int64_t)packing.index.length};
	return sink.write(sink.context, buffer_slice(&packing.index), err);
}
