/*
 * The directory of a zip archive, zip64 included, and small members of it. Bytes come through a
 * callback, so the archive may be a local file or sit on a server. A damaged archive is
 * CAUSE_BAD_INPUT. Safe on several threads where the callback is.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

struct zip_source {
	/* Fills the buffer with exactly `length` bytes. It is never asked for any beyond `size`. */
	int (*read_at)(void *context, int64_t offset, size_t length, void *buffer,
		       struct error *err);
	void *context;
	int64_t size;
};

enum {
	/* The records that locate the directory lie within this many bytes of the archive's end. */
	ZIP_TAIL_BYTES = 20 + 22 + 0xffff
};

enum zip_method {
	ZIP_STORED = 0,
	ZIP_DEFLATED = 8,
};

struct zip_entry {
	const char *name; /* as written, so not yet safe as a path; a folder's ends in a slash */
	int method;       /* an enum zip_method, or one that the caller must refuse */
	int64_t compressed_size, size;
	uint32_t crc;  /* crc32_gzip_refl(0, ...) of the contents */
	uint32_t mode; /* as in st_mode, type bits included; 0 where the archive gives none */
	int64_t header_offset;
};

struct zip_entries VEC(struct zip_entry);

/* Opens a local archive, which arena_free() closes. */
int zip_open(struct arena *arena, const char *path, struct zip_source *out, struct error *err);

/* The entries, in the directory's order. An encrypted one is an error. */
int zip_list(struct arena *arena, const struct zip_source *source, struct zip_entries *out,
	     struct error *err);
/*
 * For reading an archive from its front. Returns how many bytes the member's own header takes, as
 * far as `bytes` tell, and fills *out if they are all there. Returns 0 if this is no such header,
 * or one without sizes. Only the directory says what the archive holds.
 */
size_t zip_local_header(struct arena *arena, struct slice bytes, struct zip_entry *out);
/* Where the entry's compressed bytes start; all of them are known to lie inside the archive. */
int zip_data_offset(const struct zip_source *source, const struct zip_entry *entry, int64_t *out,
		    struct error *err);
/* A whole member of at most `limit` bytes, checked against its CRC and NUL-terminated. */
int zip_read(struct arena *arena, const struct zip_source *source, const struct zip_entry *entry,
	     size_t limit, struct slice *out, struct error *err);
