/*
 * Unpacking one archive into a new tree; private to the store.
 *
 * Nothing can be written outside the tree. Paths cannot climb, a hard link must name an earlier
 * regular file, and symbolic links are made last, when every file and folder is in place.
 * Devices, pipes, owners and set-id bits are dropped.
 */
#pragma once

#include <sys/stat.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/text.h"
#include "formats/binary/zip.h"
#include "store/manifest.h"
#include "store/meter.h"

/* An archive may expand to the allowance plus so many times its own size. */
enum {
	UNPACK_MAX_MEMBERS = 1000000,
	UNPACK_MAX_NAME_BYTES = 128 << 20, /* of all paths and targets together */
	UNPACK_ALLOWANCE_BYTES = 1 << 30,
	UNPACK_MAX_RATIO = 100,
};

struct archive_file {
	const char *path;
	const char *name; /* says the format */
	bool cut;         /* only its beginning is there, on purpose */
	struct meter *meter;
	const struct stat *hashed; /* its status when hashed; NULL for the store's own download */
	struct zip_stream *stream; /* in place of the path */
	struct buffer *stated;     /* with a stream: gets the text of the entry's `stated` */
};

/* Fails unless the name is that of a format which unpack() reads. */
int unpack_check_name(const char *name, struct error *err);
bool unpack_is_zip(const char *name);
/* Makes and fills out->tree, and sets `files` and `archive_size`. */
int unpack(struct arena *arena, const struct archive_file *archive, struct store_entry *out,
	   struct error *err);

/*
 * What the readers of the formats share. Only unpack_create() and the two after it are thread-safe.
 */
struct unpacking {
	struct arena *arena;
	const struct archive_file *archive;
	const char *folder;
	int tree; /* the same, open */
	int64_t archive_size;
	struct unpack_budget {
		int64_t members, name_bytes, bytes;
	} left;
	struct map members, folders;
	struct VEC(struct store_file *) files; /* one whose path is NULL has been dropped */
};

/* Takes from the budget, and fails if that does not cover it. The calls below do so themselves. */
int unpack_spend(struct unpack_budget *left, struct unpack_budget cost, struct error *err);
/* The path without "." parts or doubled slashes; "" for the root. */
int unpack_clean_path(struct arena *arena, const char *name, const char **out, struct error *err);
int unpack_add_folder(struct unpacking *unpacking, const char *name, struct error *err);
/* Checks a file or link, makes its folder, and drops any earlier member of that name. */
int unpack_add_member(struct unpacking *unpacking, const char *name, int64_t size,
		      struct store_file **out, struct error *err);
void unpack_drop_member(struct unpacking *unpacking, struct store_file *file);
/* Returns a descriptor for writing. */
int unpack_create(const struct unpacking *unpacking, const struct store_file *file, bool executable,
		  struct error *err);
/*
 * Call it when a write of `length` bytes has brought a file to `size`. A prefix links to the
 * store's libraries and waits until they are on the disk, so the disk should work while they are
 * unpacked.
 */
void unpack_start_writing(int fd, int64_t size, size_t length);
/* Notes the file's status and closes it. */
int unpack_close(struct store_file *file, int fd, struct error *err);

int unpack_zip(struct unpacking *unpacking, struct error *err);
int unpack_tar(struct unpacking *unpacking, struct error *err);
int unpack_tar_bzip2(struct unpacking *unpacking, struct error *err);
int unpack_conda(struct unpacking *unpacking, struct error *err);
int unpack_deb(struct unpacking *unpacking, struct error *err);

/*
 * zip_member.c: one member of a zip archive, inflated, checked and hashed in one pass; private to
 * the store.
 */

enum {
	ZIP_MEMBER_CHUNK_BYTES = 256 * 1024
};

struct zip_member {
	const struct zip_source *source; /* is read in order, a chunk at most at a time */
	const struct zip_entry *entry;
	int64_t offset;      /* of its compressed bytes */
	struct meter *meter; /* counts those */
};

/* `sha256` has room for a hash, or is NULL. */
int zip_member_write(const struct zip_member *member, int fd, char *sha256, struct error *err);

/*
 * bzip2.c: decodes a bzip2 file on every core; private to the store. Its blocks are independent,
 * and each starts with a 48-bit mark at any bit offset. Data can mimic that mark, so a failure here
 * does not prove the file damaged. One thread calls, and the arena owns everything.
 */

struct bzip2;

/* NULL when the file cannot be read this way. */
struct bzip2 *bzip2_open(struct arena *arena, const char *path, struct meter *meter);
/* The next bytes, valid until the next call and empty at the end. False on failure. */
bool bzip2_next(struct bzip2 *file, struct slice *out);
