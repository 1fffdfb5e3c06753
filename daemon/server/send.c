/* Responds with content: ranges, validators, sendfile, and bodies that are still arriving. */
#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "formats/web/range.h"
#include "server/client_request.h"

enum {
	BLOCK_BYTES = 64 << 10,
	/* Far less than a client waits for a silent server. */
	SIGNING_WAIT_MS = 1000,
};

/* A response body that is read from a download in progress. */
struct stream {
	struct client_request *request;
	struct cached source;
	int64_t start;
	int64_t length; /* -1 when unknown */
};

static bool asked_range(const struct client_request *request, struct range *out)
{
	return request_is(request, "GET") && !request->ignores_range &&
	       range_parse(request_header(request, "Range"), out);
}

/*
 * Waits until the reader at `offset` may have more, and sets *out to how far it may read. The last
 * byte is held back until the hash has been checked, so that no client takes a bad body for whole.
 */
static int await_releasable(const struct stream *stream, int64_t offset, int64_t *out,
			    struct error *err)
{
	const int64_t last = stream->length < 0 ? INT64_MAX : stream->start + stream->length - 1;
	const int stage = download_await_bytes(stream->source.download,
					       offset < last ? offset + 1 : INT64_MAX, out, err);
	struct cached whole = stream->source;

	request_restart_timeout(stream->request);
	if (stage < 0)
		return -1;
	if (stage == DOWNLOAD_FINISHED)
		return cache_await_whole(&whole, 0, err);
	*out = *out - 1 < last ? *out - 1 : last;
	return 0;
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t room)
{
	const struct stream *stream = context;
	const int64_t offset = stream->start + (int64_t)position;
	struct error err;
	int64_t releasable;
	ssize_t got;

	if (await_releasable(stream, offset, &releasable, &err) < 0) {
		request_note_problem(stream->request, &err);
		return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	if (offset >= releasable)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if ((int64_t)room > releasable - offset)
		room = (size_t)(releasable - offset);
	got = pread(stream->source.content.blob.fd, buffer, room, offset);
	if (got <= 0)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	stream->request->body_bytes = (int64_t)position + got;
	return got;
}

static int hash_span(struct client_request *request, const struct content *content,
		     struct range span, struct error *err)
{
	struct sha256 *hash = sha256_new(request->arena);
	char *hex = arena_alloc(request->arena, SHA256_HEX_SIZE, 1), block[BLOCK_BYTES];

	request->body_sha256 = content->resource.sha256;
	if (span.length == content->blob.size)
		return 0;
	while (span.length) {
		const ssize_t got = fd_read_at(
			content->blob.fd, span.offset,
			span.length < BLOCK_BYTES ? (size_t)span.length : BLOCK_BYTES, block);

		if (got <= 0)
			return error_errno(err, "cannot read a stored file");
		sha256_add(hash, block, (size_t)got);
		span = (struct range){span.offset + got, span.length - got};
	}
	sha256_finish(hash, hex);
	request->body_sha256 = hex;
	return 0;
}

/*
 * A signature covers the body's hash, so a signed answer waits for the body's end. So does one of
 * unknown size for an HTTP/1.0 client, which many a proxy is. Returns 1 once the body can be sent,
 * or 0 after telling the client to ask again.
 */
static int await_sendable(struct client_request *request, struct cached *cached, struct error *err)
{
	const bool lacks_size = cached->content.blob.size < 0 && !request->takes_chunks;
	int is_whole;

	if (!cached->download || !(request->nonce || lacks_size))
		return 1;
	is_whole = cache_await_whole(cached, request->nonce ? SIGNING_WAIT_MS : 0, err);
	if (is_whole != 0)
		return is_whole;
	if (cached->cache_status == CACHE_MISS)
		request->cache_status = CACHE_MISS;
	return respond(request, MHD_HTTP_ACCEPTED, "text/plain", "It is still arriving.\n");
}

static int set_body(struct client_request *request, const struct cached *cached, struct range span,
		    struct error *err)
{
	const struct stream stream = {request, *cached, span.offset, span.length};
	int fd;

	if (request->nonce && hash_span(request, &cached->content, span, err) < 0)
		return -1;
	if (cached->download) {
		request->response = MHD_create_response_from_callback(
			span.length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)span.length, BLOCK_BYTES,
			read_stream, arena_memdup(request->arena, &stream, sizeof(stream)), NULL);
	} else if ((fd = fcntl(cached->content.blob.fd, F_DUPFD_CLOEXEC, 0)) >= 0) {
		request->body_bytes = span.length;
		request->response = MHD_create_response_from_fd_at_offset64(
			(uint64_t)span.length, fd, (uint64_t)span.offset);
	}
	return request->response ? 0 : error_errno(err, "cannot send a file");
}

static void add_content_range(const struct client_request *request, struct range span, int64_t size)
{
	response_add_header(
		request, "Content-Range",
		span.length ? arena_printf(request->arena, "bytes %" PRId64 "-%" PRId64 "/%" PRId64,
					   span.offset, span.offset + span.length - 1, size)
			    : arena_printf(request->arena, "bytes */%" PRId64, size));
}

static void describe(const struct client_request *request, const struct resource *resource)
{
	response_add_header(request, "Content-Type",
			    resource->content_type ? resource->content_type
						   : "application/octet-stream");
	response_add_header(request, "Accept-Ranges", "bytes");
	response_add_header(request, "Envd-Url", request->named_url ? resource->url : NULL);
}

static bool has_body(const struct content *content)
{
	return content->resource.status == MHD_HTTP_OK ||
	       content->resource.status == MHD_HTTP_PARTIAL_CONTENT;
}

int send_cached(struct client_request *request, struct cached *cached, struct error *err)
{
	const int sendable = await_sendable(request, cached, err);
	const struct resource *resource = &cached->content.resource;
	const int64_t size = cached->content.blob.size;
	const char *hash = resource->sha256 ? resource->sha256 : cached->expected_sha256;
	const char *etag = hash ? arena_printf(request->arena, "\"%s\"", hash) : NULL;
	const char *known = request_header(request, "If-None-Match");
	const char *if_range = request_header(request, "If-Range");
	struct range span = {0, size}, asked;

	if (sendable <= 0)
		return sendable;
	request->cache_status = cached->cache_status;
	if (!has_body(&cached->content))
		return respond(request, (unsigned)resource->status, "text/plain",
			       "Upstream does not give this.\n");
	request->status = MHD_HTTP_OK;
	if (etag && known && (strstr(known, etag) || text_equal(known, "*"))) {
		request->status = MHD_HTTP_NOT_MODIFIED;
	} else if (size >= 0 && asked_range(request, &asked) &&
		   (!if_range || text_equal(if_range, etag))) {
		span = range_within(asked, size);
		request->status =
			span.length ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_RANGE_NOT_SATISFIABLE;
	}
	if (set_body(request, cached, span, err) < 0)
		return -1;
	if (request->status != MHD_HTTP_OK && request->status != MHD_HTTP_NOT_MODIFIED)
		add_content_range(request, span, size);
	describe(request, resource);
	response_add_header(request, "ETag", etag);
	return 0;
}

static int get(struct client_request *request, const struct wanted *wanted, struct cached *out,
	       struct error *err)
{
	return cache_get(request->arena, request->server, wanted, DOWNLOAD_ARRIVING, out, err);
}

int send_blob(struct client_request *request, const char *sha256, struct error *err)
{
	const struct wanted wanted = wanted_blob(request->arena, sha256);
	struct cached cached;

	if (get(request, &wanted, &cached, err) < 0)
		return -1;
	if (cached.content.resource.status != MHD_HTTP_OK)
		return 0;
	return send_cached(request, &cached, err) < 0 ? -1 : 1;
}

int send_wanted(struct client_request *request, const struct wanted *wanted, struct error *err)
{
	struct cached cached;

	if (get(request, wanted, &cached, err) < 0)
		return -1;
	return send_cached(request, &cached, err);
}

/* For HEAD, the part only tells the file's size. */
static int send_part(struct client_request *request, struct cached *part, struct error *err)
{
	const int sendable = await_sendable(request, part, err);
	const struct resource *resource = &part->content.resource;
	const int64_t size = part->content.blob.size;
	const bool is_head = request_is(request, "HEAD");

	if (sendable <= 0)
		return sendable;
	request->cache_status = part->cache_status;
	request->status = is_head ? MHD_HTTP_OK : MHD_HTTP_PARTIAL_CONTENT;
	if (set_body(request, part, (struct range){0, is_head ? resource->file_size : size}, err) <
	    0)
		return -1;
	if (!is_head)
		add_content_range(request, (struct range){resource->offset, size},
				  resource->file_size);
	describe(request, resource);
	return 0;
}

int send_wanted_or_part(struct client_request *request, const struct wanted *wanted,
			struct error *err)
{
	struct range asked = {0, 1};
	struct cached cached;
	struct wanted part;
	int copy;

	if (wanted->is_page || request_header(request, "If-Range") ||
	    !(request_is(request, "HEAD") || (asked_range(request, &asked) && asked.length)))
		return send_wanted(request, wanted, err);
	copy = cache_find_copy(request->arena, request->server, wanted, &cached.content, err);
	if (copy < 0)
		return -1;
	if (copy != COPY_NONE && has_body(&cached.content))
		return send_wanted(request, wanted, err);
	part = wanted_part(request->arena, wanted, asked.offset, asked.length);
	if (get(request, &part, &cached, err) < 0)
		return wanted->sha256 && request->server->bucket ? send_wanted(request, wanted, err)
								 : -1;
	if (has_body(&cached.content))
		return send_part(request, &cached, err);
	if (cached.content.resource.status != MHD_HTTP_RANGE_NOT_SATISFIABLE)
		return send_cached(request, &cached, err);
	/* Upstream gives only whole files, and the client must not wait in silence for the end. */
	if (get(request, wanted, &cached, err) < 0)
		return -1;
	request->ignores_range = cached.download;
	return send_cached(request, &cached, err);
}
