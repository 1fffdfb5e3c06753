/* Reads a member of a zip archive on a server, without downloading the archive. */
#include <fnmatch.h>

#include "formats/binary/zip.h"
#include "formats/web/url.h"
#include "net/http.h"

enum {
	/* Covers the longest end record, and in most wheels the directory and the metadata too. */
	TAIL_BYTES = 72 * 1024,
	/* For a member's local header, whose length the directory does not give. */
	HEADER_ALLOWANCE = 1024,
	DEFAULT_LIMIT = 64 << 20,
};

struct window {
	int64_t offset;
	struct slice bytes;
};

struct remote_file {
	struct arena *arena;
	struct http *http;
	struct http_request request;
	struct windows VEC(struct window) windows;
	int64_t size;
	size_t least_fetch;
};

static int fetch(struct remote_file *file, int64_t offset, size_t length, struct error *err)
{
	struct http_range range;

	if (http_get_range(file->arena, file->http, &file->request, offset, length, &range, err) <
	    0)
		return -1;
	if (offset >= 0 && range.file_size != file->size)
		return error_input(err, "the file changed while it was read");
	file->size = range.file_size;
	file->request.url = range.url;
	if (offset < 0)
		offset = file->size - (int64_t)range.bytes.length;
	VEC_PUSH(file->arena, &file->windows, (struct window){offset, range.bytes});
	return 0;
}

static bool copy_if_held(const struct remote_file *file, int64_t offset, size_t length,
			 void *buffer)
{
	VEC_EACH(window, &file->windows) {
		const int64_t skipped = offset - window->offset;

		if (skipped >= 0 && (size_t)skipped + length <= window->bytes.length) {
			memcpy(buffer, window->bytes.data + skipped, length);
			return true;
		}
	}
	return false;
}

static int read_at(void *context, int64_t offset, size_t length, void *buffer, struct error *err)
{
	struct remote_file *file = context;

	if (copy_if_held(file, offset, length, buffer))
		return 0;
	if (fetch(file, offset, length > file->least_fetch ? length : file->least_fetch, err) < 0)
		return -1;
	if (!copy_if_held(file, offset, length, buffer))
		return error_input(err, "the server sent less than was asked for");
	return 0;
}

static int read_member(struct arena *arena, struct remote_file *file, const char *pattern,
		       struct remote_member *out, struct error *err)
{
	const size_t limit = file->request.limit ? file->request.limit : DEFAULT_LIMIT;
	struct zip_source source = {read_at, file, 0};
	struct zip_entries entries;

	if (fetch(file, -1, TAIL_BYTES, err) < 0)
		return -1;
	source.size = file->size;
	if (zip_list(file->arena, &source, &entries, err) < 0)
		return -1;
	VEC_EACH(entry, &entries) {
		if (fnmatch(pattern, entry->name, FNM_PATHNAME) != 0)
			continue;
		/* So that the header and the data come in one request. */
		file->least_fetch =
			HEADER_ALLOWANCE + strlen(entry->name) + (size_t)entry->compressed_size;
		out->name = arena_strdup(arena, entry->name);
		return zip_read(arena, &source, entry, limit, &out->content, err);
	}
	return 0;
}

int remote_zip_read(struct arena *arena, struct http *http, const struct http_request *request,
		    const char *pattern, struct remote_member *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct remote_file file = {.arena = scratch, .http = http, .request = *request};

	*out = (struct remote_member){0};
	if (read_member(arena, &file, pattern, out, err) == 0)
		return 0;
	if (err->status != STATUS_USAGE)
		return -1;
	error_context(err, "cannot read '%s'", url_file_name(scratch, request->url));
	return error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
}
