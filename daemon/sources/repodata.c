#include "sources/conda_channel.h"

#include <sys/stat.h>
#include <yajl/yajl_parse.h>

#include "base/error.h"
#include "db/channel_index.h"
#include "store/libarchive.h"

#define TOTAL_LIMIT (INT64_C(4) << 30)

enum {
	PIECE_LIMIT = 1 << 20, /* on a record, and on the text between two strings */
	NESTING_LIMIT = 64,
	EXPANSION_ALLOWANCE = 16 << 20,
	EXPANSION_FACTOR = 200,
};

/*
 * {"packages": {"FILE": {"depends": [...]}}}. Revision 3 has its records one level deeper:
 * {"v3": {"EXTENSION": {"STEM": {"depends": [...]}}}}.
 */
enum depth {
	IN_DOCUMENT = 1,
	IN_SECTION,
	IN_RECORD,
	IN_REVISED_RECORD,
};

/*
 * The parser is only asked where records begin and end, and for their names. Their text is stored
 * as it came, and parsed when a solve names the package.
 */
struct scan {
	yajl_handle parser;
	struct channel_writer *writer;
	struct error *err;
	const char *chunk;
	size_t copied; /* of the chunk, into the record */
	int64_t total, limit;
	size_t since_string;
	int depth, lists;      /* open objects, and open arrays */
	int record_depth;      /* in this section; 0 if it has no records */
	const char *extension; /* that a key lacks; NULL below one that envd cannot install */
	bool in_info, in_record, at_name, at_base_url, failed;
	struct buffer file, name, record;
};

static void replace(struct buffer *buffer, const unsigned char *text, size_t length)
{
	buffer->length = 0;
	buffer_add(buffer, text, length);
}

static void copy_up_to(struct scan *scan, size_t end)
{
	if (scan->in_record)
		buffer_add(&scan->record, scan->chunk + scan->copied, end - scan->copied);
	scan->copied = end;
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct scan *scan = context;
	const struct slice key = {(const char *)text, length};

	scan->since_string = 0;
	if (scan->depth == IN_DOCUMENT) {
		const bool is_plain = slice_is(key, "packages") || slice_is(key, "packages.conda");

		scan->record_depth = slice_is(key, "v3") ? IN_REVISED_RECORD
				     : is_plain          ? IN_RECORD
							 : 0;
		scan->extension = is_plain ? "" : NULL;
		scan->in_info = slice_is(key, "info");
	} else if (scan->depth == scan->record_depth - 1) {
		replace(&scan->file, text, length);
	} else if (scan->depth == IN_SECTION && scan->record_depth) {
		scan->extension = slice_is(key, "conda")     ? ".conda"
				  : slice_is(key, "tar.bz2") ? ".tar.bz2"
							     : NULL;
	}
	scan->at_name = scan->depth == scan->record_depth && slice_is(key, "name");
	scan->at_base_url = scan->in_info && scan->depth == IN_SECTION && slice_is(key, "base_url");
	return 1;
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	struct scan *scan = context;

	scan->since_string = 0;
	if (scan->at_name)
		replace(&scan->name, text, length);
	if (scan->at_base_url)
		scan->failed = channel_writer_add(scan->writer, REPODATA_BASE_URL,
						  (struct slice){(const char *)text, length},
						  scan->err) < 0;
	scan->at_name = scan->at_base_url = false;
	return !scan->failed;
}

static bool is_too_deep(const struct scan *scan)
{
	return scan->depth + scan->lists > NESTING_LIMIT;
}

static int on_list_start(void *context)
{
	struct scan *scan = context;

	scan->lists++;
	return !is_too_deep(scan);
}

static int on_list_end(void *context)
{
	((struct scan *)context)->lists--;
	return 1;
}

static int on_object_start(void *context)
{
	struct scan *scan = context;

	if (++scan->depth == scan->record_depth && scan->extension) {
		copy_up_to(scan, yajl_get_bytes_consumed(scan->parser));
		scan->in_record = true;
		scan->name.length = scan->record.length = 0;
		buffer_add(&scan->record, scan->file.data, scan->file.length);
		buffer_printf(&scan->record, "%s\n{", scan->extension);
	}
	return !is_too_deep(scan);
}

static int on_object_end(void *context)
{
	struct scan *scan = context;

	if (scan->depth-- != scan->record_depth || !scan->in_record)
		return 1;
	copy_up_to(scan, yajl_get_bytes_consumed(scan->parser));
	scan->in_record = false;
	scan->failed =
		scan->name.length && channel_writer_add(scan->writer, scan->name.data,
							buffer_slice(&scan->record), scan->err) < 0;
	return !scan->failed;
}

static void free_parser(void *parser)
{
	yajl_free(parser);
}

#define refuse(err, ...) error_set(err, STATUS_SOURCE, CAUSE_BAD_INDEX, "its repodata " __VA_ARGS__)

static int scan_chunk(struct scan *scan, struct slice chunk, struct error *err)
{
	yajl_status status;

	scan->chunk = chunk.data;
	scan->copied = 0;
	scan->total += (int64_t)chunk.length;
	scan->since_string += chunk.length;
	status = yajl_parse(scan->parser, (const unsigned char *)chunk.data, chunk.length);
	copy_up_to(scan, chunk.length);
	scan->chunk = NULL;
	if (scan->failed)
		return -1;
	if (is_too_deep(scan))
		return refuse(err, "is nested deeper than the limit of %d", NESTING_LIMIT);
	if (status != yajl_status_ok)
		return refuse(err, "is malformed");
	if (scan->record.length > PIECE_LIMIT || scan->since_string > PIECE_LIMIT)
		return refuse(err, "has a record or a value larger than the limit of %d MiB",
			      PIECE_LIMIT >> 20);
	if (scan->total > scan->limit)
		return refuse(err, "expands beyond the limit of %d MiB for a file of its size",
			      (int)(scan->limit >> 20));
	return cancel_check(err);
}

static int scan_stream(struct scan *scan, struct archive *reader, struct error *err)
{
	struct archive_entry *entry;
	char chunk[65536];
	la_ssize_t got = -1;

	if (archive_read_next_header(reader, &entry) == ARCHIVE_OK)
		while ((got = archive_read_data(reader, chunk, sizeof(chunk))) > 0)
			if (scan_chunk(scan, (struct slice){chunk, (size_t)got}, err) < 0)
				return -1;
	if (got != 0 || yajl_complete_parse(scan->parser) != yajl_status_ok)
		return refuse(err, "is malformed");
	return 0;
}

static int64_t limit_for(const char *download)
{
	struct stat status;

	if (stat(download, &status) < 0 ||
	    status.st_size > (TOTAL_LIMIT - EXPANSION_ALLOWANCE) / EXPANSION_FACTOR)
		return TOTAL_LIMIT;
	return EXPANSION_ALLOWANCE + EXPANSION_FACTOR * status.st_size;
}

int repodata_index(const char *download, const char *index_path, struct error *err)
{
	static const yajl_callbacks callbacks = {.yajl_string = on_string,
						 .yajl_start_map = on_object_start,
						 .yajl_map_key = on_key,
						 .yajl_end_map = on_object_end,
						 .yajl_start_array = on_list_start,
						 .yajl_end_array = on_list_end};
	AUTO_ARENA struct arena *arena = arena_new();
	struct scan scan = {.err = err,
			    .limit = limit_for(download),
			    .file = {.arena = arena},
			    .name = {.arena = arena},
			    .record = {.arena = arena}};
	struct archive *reader = libarchive_adopt(arena, archive_read_new());

	scan.parser = yajl_alloc(&callbacks, NULL, &scan);
	arena_defer(arena, free_parser, scan.parser);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	if (archive_read_open_filename(reader, download, 65536) != ARCHIVE_OK)
		return refuse(err, "is unreadable");
	if (channel_writer_begin(arena, index_path, &scan.writer, err) < 0 ||
	    scan_stream(&scan, reader, err) < 0)
		return -1;
	return channel_writer_commit(scan.writer, err);
}
