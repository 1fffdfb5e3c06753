#include "server/send.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "formats/web/range.h"
#include "server/pull.h"

enum {
	BLOCK_BYTES = 64 << 10,
	/* Far less than a client waits for a silent server. */
	SIGNING_WAIT_MS = 1000,
};

/* A body that follows a flight. */
struct stream {
	struct call *call;
	struct flight *flight;
	const char *sha256;
	int fd;
	int64_t start;
	int64_t length; /* -1 when unknown */
};

bool call_wants_revalidation(const struct call *call)
{
	const char *header = call_header(call, "Cache-Control");

	return header && strcasestr(header, "no-cache");
}

static bool asked_range(const struct call *call, struct range *out)
{
	return call_is(call, "GET") && range_parse(call_header(call, "Range"), out);
}

/*
 * How much of the flight's file the reader at `offset` may have, once that is more than it has. An
 * answer's last byte is held back until the hash is known: no client takes a cut body for whole.
 */
static int await_releasable(const struct stream *stream, int64_t offset, int64_t *out,
			    struct error *err)
{
	const int64_t last = stream->length < 0 ? INT64_MAX : stream->start + stream->length - 1;
	const int stage = flight_await_bytes(stream->flight, offset < last ? offset + 1 : INT64_MAX,
					     out, err);
	struct content content;

	call_excuse_wait(stream->call);
	if (stage < 0)
		return -1;
	if (stage != FLIGHT_LANDED) {
		*out = *out - 1 < last ? *out - 1 : last;
		return 0;
	}
	if (flight_await(stream->flight, FLIGHT_LANDED, 0, &content, err) < 0)
		return -1;
	return content_check(&content, stream->sha256, err);
}

static ssize_t read_stream(void *context, uint64_t position, char *buffer, size_t room)
{
	const struct stream *stream = context;
	const int64_t offset = stream->start + (int64_t)position;
	struct error err;
	int64_t releasable;
	ssize_t got;

	if (await_releasable(stream, offset, &releasable, &err) < 0) {
		call_note_problem(stream->call, &err);
		return MHD_CONTENT_READER_END_WITH_ERROR;
	}
	if (offset >= releasable)
		return MHD_CONTENT_READER_END_OF_STREAM;
	if ((int64_t)room > releasable - offset)
		room = (size_t)(releasable - offset);
	got = pread(stream->fd, buffer, room, offset);
	if (got <= 0)
		return MHD_CONTENT_READER_END_WITH_ERROR;
	stream->call->body_bytes = (int64_t)position + got;
	return got;
}

static int hash_span(struct call *call, const struct content *content, struct range span,
		     struct error *err)
{
	struct sha256 *hash = sha256_new(call->arena);
	char *hex = arena_alloc(call->arena, SHA256_HEX_SIZE, 1), block[BLOCK_BYTES];

	call->body_sha256 = content->resource.sha256;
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
	call->body_sha256 = hex;
	return 0;
}

/*
 * A signature covers the body's hash, so it has to wait for the end. Returns 1 once *obtained is
 * fit to send, or 0 having answered that the client should ask again.
 */
static int await_signable(struct call *call, struct obtained *obtained, struct error *err)
{
	struct flight *flight = obtained->flight;
	int stage;

	if (!call->nonce || !flight)
		return 1;
	stage = flight_await(flight, FLIGHT_LANDED, flight_age(flight) + SIGNING_WAIT_MS,
			     &obtained->content, err);
	obtained->flight = NULL;
	if (stage < 0 || stage == FLIGHT_LANDED)
		return stage < 0 ? -1 : 1;
	if (obtained->provenance == PROVENANCE_MISS)
		call->provenance = PROVENANCE_MISS;
	return call_answer(call, MHD_HTTP_ACCEPTED, "text/plain", "It is still arriving.\n");
}

static int set_body(struct call *call, const struct obtained *obtained, const char *sha256,
		    struct range span, struct error *err)
{
	struct stream stream = {call,        obtained->flight, sha256, obtained->content.blob.fd,
				span.offset, span.length};

	if (call->nonce && hash_span(call, &obtained->content, span, err) < 0)
		return -1;
	if (stream.flight) {
		call->response = MHD_create_response_from_callback(
			span.length < 0 ? MHD_SIZE_UNKNOWN : (uint64_t)span.length, BLOCK_BYTES,
			read_stream, arena_memdup(call->arena, &stream, sizeof(stream)), NULL);
	} else if ((stream.fd = fcntl(stream.fd, F_DUPFD_CLOEXEC, 0)) >= 0) {
		call->body_bytes = span.length;
		call->response = MHD_create_response_from_fd_at_offset64(
			(uint64_t)span.length, stream.fd, (uint64_t)span.offset);
	}
	return call->response ? 0 : error_errno(err, "cannot send a file");
}

static void add_content_range(const struct call *call, struct range span, int64_t size)
{
	call_add_header(call, "Content-Range",
			span.length ? arena_printf(call->arena,
						   "bytes %" PRId64 "-%" PRId64 "/%" PRId64,
						   span.offset, span.offset + span.length - 1, size)
				    : arena_printf(call->arena, "bytes */%" PRId64, size));
}

static void describe(const struct call *call, const struct resource *resource)
{
	call_add_header(call, "Content-Type",
			resource->content_type ? resource->content_type
					       : "application/octet-stream");
	call_add_header(call, "Accept-Ranges", "bytes");
	call_add_header(call, "Envd-Url", call->named_url ? resource->url : NULL);
}

static bool has_body(const struct content *content)
{
	return content->resource.status == MHD_HTTP_OK ||
	       content->resource.status == MHD_HTTP_PARTIAL_CONTENT;
}

static int send_as_it_is(struct call *call, const struct obtained *obtained, const char *sha256,
			 bool takes_ranges, struct error *err)
{
	const struct resource *resource = &obtained->content.resource;
	const int64_t size = obtained->content.blob.size;
	const char *hash = resource->sha256 ? resource->sha256 : sha256;
	const char *etag = hash ? arena_printf(call->arena, "\"%s\"", hash) : NULL;
	const char *known = call_header(call, "If-None-Match");
	const char *if_range = call_header(call, "If-Range");
	struct range span = {0, size}, asked;

	call->provenance = obtained->provenance;
	if (!has_body(&obtained->content))
		return call_answer(call, (unsigned)resource->status, "text/plain",
				   "Upstream does not give this.\n");
	call->status = MHD_HTTP_OK;
	if (etag && known && (strstr(known, etag) || text_equal(known, "*"))) {
		call->status = MHD_HTTP_NOT_MODIFIED;
	} else if (takes_ranges && size >= 0 && asked_range(call, &asked) &&
		   (!if_range || text_equal(if_range, etag))) {
		span = range_within(asked, size);
		call->status =
			span.length ? MHD_HTTP_PARTIAL_CONTENT : MHD_HTTP_RANGE_NOT_SATISFIABLE;
	}
	if (set_body(call, obtained, sha256, span, err) < 0)
		return -1;
	if (call->status != MHD_HTTP_OK && call->status != MHD_HTTP_NOT_MODIFIED)
		add_content_range(call, span, size);
	describe(call, resource);
	call_add_header(call, "ETag", etag);
	return 0;
}

/* A body of unknown size is awaited for an HTTP/1.0 client, which many a proxy is. */
static int send_whole(struct call *call, const struct obtained *obtained, const char *sha256,
		      bool takes_ranges, struct error *err)
{
	struct obtained ready = *obtained;
	const int signable = await_signable(call, &ready, err);

	if (signable <= 0)
		return signable;
	if (ready.flight && ready.content.blob.size < 0 && !call->takes_chunks) {
		if (flight_await(ready.flight, FLIGHT_LANDED, 0, &ready.content, err) < 0 ||
		    content_check(&ready.content, sha256, err) < 0)
			return -1;
		ready.flight = NULL;
	}
	return send_as_it_is(call, &ready, sha256, takes_ranges, err);
}

int send_obtained(struct call *call, const struct obtained *obtained, const char *sha256,
		  struct error *err)
{
	return send_whole(call, obtained, sha256, true, err);
}

int send_wanted(struct call *call, const struct wanted *wanted, struct error *err)
{
	struct obtained obtained;

	if (obtain(call->arena, call->lab, wanted, &obtained, err) < 0)
		return -1;
	return send_obtained(call, &obtained, wanted->sha256, err);
}

/* For HEAD, the part only tells the file's size. */
static int send_part(struct call *call, struct obtained *part, struct error *err)
{
	const int signable = await_signable(call, part, err);
	const struct resource *resource = &part->content.resource;
	const int64_t size = part->content.blob.size;
	const bool is_head = call_is(call, "HEAD");

	if (signable <= 0)
		return signable;
	call->provenance = part->provenance;
	call->status = is_head ? MHD_HTTP_OK : MHD_HTTP_PARTIAL_CONTENT;
	if (set_body(call, part, NULL, (struct range){0, is_head ? resource->file_size : size},
		     err) < 0)
		return -1;
	if (!is_head)
		add_content_range(call, (struct range){resource->offset, size},
				  resource->file_size);
	describe(call, resource);
	return 0;
}

int send_wanted_or_part(struct call *call, const struct wanted *wanted, struct error *err)
{
	struct range asked = {0, 1};
	struct obtained obtained;
	struct wanted part;
	int copy;

	if (wanted->is_page || call_header(call, "If-Range") ||
	    !(call_is(call, "HEAD") || (asked_range(call, &asked) && asked.length)))
		return send_wanted(call, wanted, err);
	copy = pull_find_copy(call->arena, call->lab, wanted, &obtained.content, err);
	if (copy < 0)
		return -1;
	if (copy != COPY_NONE && has_body(&obtained.content))
		return send_wanted(call, wanted, err);
	part = wanted_part(call->arena, wanted, asked.offset, asked.length);
	if (obtain(call->arena, call->lab, &part, &obtained, err) < 0)
		return wanted->sha256 && call->lab->bucket ? send_wanted(call, wanted, err) : -1;
	if (has_body(&obtained.content))
		return send_part(call, &obtained, err);
	if (obtained.content.resource.status != MHD_HTTP_RANGE_NOT_SATISFIABLE)
		return send_obtained(call, &obtained, NULL, err);
	/* Upstream gives only whole files, and the client must not wait in silence for the end. */
	if (obtain(call->arena, call->lab, wanted, &obtained, err) < 0)
		return -1;
	return send_whole(call, &obtained, wanted->sha256, !obtained.flight, err);
}
