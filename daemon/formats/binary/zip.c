/* Offsets and rules are those of PKWARE's APPNOTE, section 4.3. */
#include "formats/binary/zip.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/binary/bytes.h"

enum {
	LOCAL_HEADER_SIZE = 30,
	ENTRY_SIZE = 46,
	END_SIZE = 22,
	LOCATOR_SIZE = 20,
	END64_SIZE = 56,
	DIRECTORY_LIMIT = 256 << 20,
	ZIP64_FIELD = 1,
	FLAG_ENCRYPTED = 1,
	FLAG_SIZES_FOLLOW = 8,
};

struct local_file {
	const char *path;
	int fd;
};

struct directory {
	uint64_t offset, size;
};

static bool is_record(const char *bytes, const char *signature)
{
	return memcmp(bytes, signature, 4) == 0;
}

static bool lies_inside(const struct zip_source *source, uint64_t offset, uint64_t length)
{
	return offset <= (uint64_t)source->size && length <= (uint64_t)source->size - offset;
}

static int read_inside(const struct zip_source *source, uint64_t offset, size_t length,
		       void *buffer, struct error *err)
{
	if (!lies_inside(source, offset, length))
		return error_input(err, "the zip archive points beyond its own end");
	return length ? source->read_at(source->context, (int64_t)offset, length, buffer, err) : 0;
}

static int read_local(void *context, int64_t offset, size_t length, void *buffer, struct error *err)
{
	const struct local_file *file = context;
	const ssize_t got = fd_read_at(file->fd, offset, length, buffer);

	if (got < 0)
		return error_errno(err, "cannot read '%s'", file->path);
	return (size_t)got < length ? error_input(err, "'%s' shrank while it was read", file->path)
				    : 0;
}

int zip_open(struct arena *arena, const char *path, struct zip_source *out, struct error *err)
{
	struct local_file *file = NEW(arena, struct local_file);
	struct stat status;

	*file = (struct local_file){arena_strdup(arena, path), open(path, O_RDONLY | O_CLOEXEC)};
	if (file->fd < 0)
		return error_errno(err, "cannot open '%s'", path);
	close_with_arena(arena, file->fd);
	if (fstat(file->fd, &status) < 0)
		return error_errno(err, "cannot read '%s'", path);
	*out = (struct zip_source){read_local, file, status.st_size};
	return 0;
}

/* A comment may imitate the record, so one whose own comment ends with the archive is preferred. */
static const char *find_end_record(const char *tail, size_t length)
{
	const char *last = NULL;

	for (size_t from_end = END_SIZE; from_end <= length; from_end++) {
		const char *record = tail + length - from_end;

		if (!is_record(record, "PK\5\6"))
			continue;
		if (END_SIZE + little_endian(record + 20, 2) == from_end)
			return record;
		last = last ? last : record;
	}
	return last;
}

static int find_directory(const struct zip_source *source, struct directory *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const size_t length = (size_t)MIN(source->size, ZIP_TAIL_BYTES);
	char *tail = arena_alloc(scratch, length, 1), end64[END64_SIZE];
	const char *end;

	if (read_inside(source, (uint64_t)source->size - length, length, tail, err) < 0)
		return -1;
	end = find_end_record(tail, length);
	if (!end)
		return error_input(err, "not a zip archive, or one that is cut short");
	*out = (struct directory){little_endian(end + 16, 4), little_endian(end + 12, 4)};
	if (end - tail < LOCATOR_SIZE || !is_record(end - LOCATOR_SIZE, "PK\6\7"))
		return 0;
	if (read_inside(source, little_endian(end - LOCATOR_SIZE + 8, 8), END64_SIZE, end64, err) <
	    0)
		return -1;
	if (!is_record(end64, "PK\6\6"))
		return error_input(err, "the zip archive's zip64 record is damaged");
	*out = (struct directory){little_endian(end64 + 48, 8), little_endian(end64 + 40, 8)};
	return 0;
}

static struct slice find_extra_field(struct slice extra, uint64_t id)
{
	for (size_t at = 0; at + 4 <= extra.length;) {
		const size_t length = little_endian(extra.data + at + 2, 2);

		if (little_endian(extra.data + at, 2) == id && at + 4 + length <= extra.length)
			return (struct slice){extra.data + at + 4, length};
		at += 4 + length;
	}
	return (struct slice){0};
}

/* A 32-bit number that is all ones stands for the next 64 bits of the zip64 field. */
static int64_t widen(const char *narrow, struct slice *zip64)
{
	uint64_t value = little_endian(narrow, 4);

	if (value == UINT32_MAX && zip64->length >= 8)
		value = little_endian(slice_take(zip64, 8).data, 8);
	return value > INT64_MAX ? -1 : (int64_t)value;
}

static int parse_entry(struct arena *arena, struct slice *rest, struct zip_entry *out,
		       struct error *err)
{
	const char *record = rest->data;
	struct slice name, extra, zip64;
	size_t length;

	if (rest->length < ENTRY_SIZE || !is_record(record, "PK\1\2"))
		return error_input(err, "the zip archive's directory is damaged");
	name = (struct slice){record + ENTRY_SIZE, little_endian(record + 28, 2)};
	extra.length = little_endian(record + 30, 2);
	length = ENTRY_SIZE + name.length + extra.length + little_endian(record + 32, 2);
	if (length > rest->length || memchr(name.data, '\0', name.length))
		return error_input(err, "the zip archive's directory is damaged");
	*rest = (struct slice){record + length, rest->length - length};
	extra.data = name.data + name.length;
	zip64 = find_extra_field(extra, ZIP64_FIELD);

	out->name = slice_dup(arena, name);
	out->method = (int)little_endian(record + 10, 2);
	out->crc = (uint32_t)little_endian(record + 16, 4);
	out->mode = (uint32_t)little_endian(record + 40, 2);
	out->size = widen(record + 24, &zip64);
	out->compressed_size = widen(record + 20, &zip64);
	out->header_offset = widen(record + 42, &zip64);
	if (little_endian(record + 8, 2) & FLAG_ENCRYPTED)
		return error_input(err, "the zip member '%s' is encrypted", out->name);
	if (out->size < 0 || out->compressed_size < 0 || out->header_offset < 0 ||
	    (out->method == ZIP_STORED && out->size != out->compressed_size))
		return error_input(err, "the zip member '%s' has impossible sizes", out->name);
	return 0;
}

int zip_list(struct arena *arena, const struct zip_source *source, struct zip_entries *out,
	     struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct directory directory;
	char *records;

	*out = (struct zip_entries){0};
	if (find_directory(source, &directory, err) < 0)
		return -1;
	if (directory.size > DIRECTORY_LIMIT)
		return error_input(err, "the zip archive's directory is larger than %d MiB",
				   DIRECTORY_LIMIT >> 20);
	records = arena_alloc(scratch, directory.size, 1);
	if (read_inside(source, directory.offset, directory.size, records, err) < 0)
		return -1;
	for (struct slice rest = {records, directory.size}; rest.length;) {
		struct zip_entry entry;

		if (parse_entry(arena, &rest, &entry, err) < 0)
			return -1;
		VEC_PUSH(arena, out, entry);
	}
	return 0;
}

static size_t local_header_length(const char *header)
{
	return LOCAL_HEADER_SIZE + little_endian(header + 26, 2) + little_endian(header + 28, 2);
}

size_t zip_local_header(struct arena *arena, struct slice bytes, struct zip_entry *out)
{
	const char *header = bytes.data;
	struct slice name, zip64;
	size_t length;

	if (bytes.length < LOCAL_HEADER_SIZE)
		return LOCAL_HEADER_SIZE;
	if (!is_record(header, "PK\3\4") ||
	    little_endian(header + 6, 2) & (FLAG_ENCRYPTED | FLAG_SIZES_FOLLOW))
		return 0;
	length = local_header_length(header);
	if (bytes.length < length)
		return length;
	name = (struct slice){header + LOCAL_HEADER_SIZE, little_endian(header + 26, 2)};
	zip64 = find_extra_field(
		(struct slice){name.data + name.length, little_endian(header + 28, 2)},
		ZIP64_FIELD);
	*out = (struct zip_entry){.name = slice_dup(arena, name),
				  .method = (int)little_endian(header + 8, 2),
				  .crc = (uint32_t)little_endian(header + 14, 4)};
	out->size = widen(header + 22, &zip64);
	out->compressed_size = widen(header + 18, &zip64);
	return out->size < 0 || out->compressed_size < 0 ? 0 : length;
}

int zip_data_offset(const struct zip_source *source, const struct zip_entry *entry, int64_t *out,
		    struct error *err)
{
	char header[LOCAL_HEADER_SIZE];
	uint64_t offset = (uint64_t)entry->header_offset;

	if (read_inside(source, offset, sizeof(header), header, err) < 0)
		return -1;
	offset += local_header_length(header);
	if (!is_record(header, "PK\3\4") ||
	    !lies_inside(source, offset, (uint64_t)entry->compressed_size))
		return error_input(err, "the zip member '%s' is damaged", entry->name);
	*out = (int64_t)offset;
	return 0;
}

static bool inflate_exactly(struct arena *scratch, char *packed, const struct zip_entry *entry,
			    char *content)
{
	struct inflate_state *state = NEW(scratch, struct inflate_state);

	isal_inflate_init(state);
	state->next_in = (uint8_t *)packed;
	state->avail_in = (uint32_t)entry->compressed_size;
	state->next_out = (uint8_t *)content;
	state->avail_out = (uint32_t)entry->size;
	return isal_inflate(state) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
	       state->avail_out == 0;
}

int zip_read(struct arena *arena, const struct zip_source *source, const struct zip_entry *entry,
	     size_t limit, struct slice *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const size_t size = (size_t)entry->size, packed_size = (size_t)entry->compressed_size;
	const bool stored = entry->method == ZIP_STORED;
	char *content, *packed;
	int64_t offset;

	if (!stored && entry->method != ZIP_DEFLATED)
		return error_input(err,
				   "the zip member '%s' uses the unknown compression method %d",
				   entry->name, entry->method);
	limit = limit < INT32_MAX ? limit : INT32_MAX;
	/* Deflate makes what it cannot compress slightly larger. */
	if (size > limit || packed_size > limit + limit / 8 + 64)
		return error_input(err, "the zip member '%s' is larger than the limit of %zu bytes",
				   entry->name, limit);
	if (zip_data_offset(source, entry, &offset, err) < 0)
		return -1;
	content = arena_alloc(arena, size + 1, 1);
	packed = stored ? content : arena_alloc(scratch, packed_size, 1);
	if (read_inside(source, (uint64_t)offset, packed_size, packed, err) < 0)
		return -1;
	if ((!stored && !inflate_exactly(scratch, packed, entry, content)) ||
	    crc32_gzip_refl(0, (const unsigned char *)content, size) != entry->crc)
		return error_input(err, "the zip member '%s' is damaged", entry->name);
	*out = (struct slice){content, size};
	return 0;
}
