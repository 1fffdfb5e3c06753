/*
 * Unpacks a zip archive's large members while it downloads; private to the store. Each goes to a
 * numbered file, and all other bytes to the remainder: the archive, with holes in their places.
 *
 * That rests on the members' own headers and on bytes whose hash is not known yet, so it is only a
 * guess. The archive is still unpacked by its directory, once its hash has proved right. A numbered
 * file is taken only for an entry that describes it exactly, and reading from a hole fails as bad
 * input. So a stream gives the tree that the whole archive would, or none.
 */
#pragma once

#include "store/unpack.h"

enum {
	ZIP_STREAM_LEAST_MEMBER_BYTES = 4 << 20 /* compressed */
};

struct zip_stream;

struct inflated {
	const char *path;
	struct zip_entry entry;
	int64_t offset; /* of its compressed bytes */
	bool is_whole;  /* with the entry's size and CRC */
};

/* Its files are in a folder named `stem` plus random letters, which arena_free() removes. */
NEVER_NULL struct zip_stream *zip_stream_new(struct arena *arena, const char *stem,
					     struct meter *meter);
/* It needs the archive's size before its first byte. */
void zip_stream_expect(struct zip_stream *stream, int64_t size);
/* For the `tap` of a struct download. It gives up if the download resumes or starts over. */
int zip_stream_write(struct zip_stream *stream, int64_t offset, struct slice bytes,
		     struct error *err);
/* After the last byte. Returns 1 if it holds the archive, 0 if it has given up, or -1. */
int zip_stream_finish(struct zip_stream *stream, struct error *err);
/* Stops its threads, removes its files, and ignores further bytes. */
void zip_stream_give_up(struct zip_stream *stream);

/* The rest need a stream that holds the archive. Any thread may call all but the last. */
struct zip_source zip_stream_remainder(struct zip_stream *stream);
/* What its numbered files take, once they are whole; 0 for NULL. */
int64_t zip_stream_bytes(const struct zip_stream *stream);
/*
 * The numbered file of the entry whose bytes are at `offset`, or NULL. The caller may move it away
 * after zip_stream_wait().
 */
const struct inflated *zip_stream_take(struct zip_stream *stream, const struct zip_entry *entry,
				       int64_t offset);
int zip_stream_wait(struct zip_stream *stream, struct error *err);
