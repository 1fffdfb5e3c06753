/* Fetches into memory: pages, ranges and probes. */
#include "net/transfer.h"

enum {
	DEFAULT_LIMIT = 256 << 20
};

struct collector {
	struct buffer body;
	size_t limit;
	int64_t offset; /* that a range asked for */
	bool range_ignored;
};

static int begin_page(void *context, const struct response *response, struct error *err)
{
	struct collector *collector = context;
	struct buffer *body = &collector->body;

	(void)err;
	*body = (struct buffer){.arena = body->arena};
	if (response->file_size > 0 && (uint64_t)response->file_size <= collector->limit) {
		body->capacity = (size_t)response->file_size + 1;
		body->data = arena_alloc(body->arena, body->capacity, 1);
	}
	return 0;
}

static int collect(void *context, struct slice bytes, struct error *err)
{
	struct collector *collector = context;

	if (bytes.length > collector->limit - collector->body.length)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the answer is larger than the limit of %zu bytes",
				 collector->limit);
	buffer_add(&collector->body, bytes.data, bytes.length);
	return 0;
}

static bool is_absent(const struct http_request *request, const struct response *response)
{
	return response->status == HTTP_NOT_FOUND || response->status == HTTP_GONE ||
	       (response->status == HTTP_FORBIDDEN && request->forbidden_is_absent);
}

static const char *media_type(struct arena *arena, const char *header)
{
	return header ? text_lower(arena, arena_strndup(arena, header, strcspn(header, "; \t")))
		      : "";
}

int http_get(struct arena *arena, struct http *http, const struct http_request *request,
	     struct http_page *out, struct error *err)
{
	struct collector collector = {.body.arena = arena,
				      .limit = request->limit ? request->limit : DEFAULT_LIMIT};
	struct transfer transfer = {
		.url = request->url,
		.cacheable = true,
		.fresh = request->fresh,
		.forbidden_is_absent =
			request->forbidden_is_absent || request->trusts_relayed_denial,
		.compressible = true,
		.begin = begin_page,
		.receive = collect,
		.context = &collector,
	};
	struct response response;

	if (request->accept)
		VEC_PUSH(arena, &transfer.headers,
			 arena_printf(arena, "Accept: %s", request->accept));
	if (request->etag)
		VEC_PUSH(arena, &transfer.headers,
			 arena_printf(arena, "If-None-Match: %s", request->etag));
	if (transfer_run(arena, http, &transfer, &response, err) < 0)
		return -1;
	*out = (struct http_page){
		.absent = is_absent(request, &response),
		.unchanged = request->etag && response.status == HTTP_NOT_MODIFIED,
		.body = response.status == HTTP_OK ? buffer_slice(&collector.body) : slice_of(""),
		.url = arena_strdup(arena, response.url),
		.content_type = media_type(arena, response.content_type),
		.etag = response.etag,
	};
	if (response.status == HTTP_OK || out->absent || out->unchanged)
		return 0;
	return transfer_refused(&transfer, &response, err);
}

static int begin_range(void *context, const struct response *response, struct error *err)
{
	struct collector *collector = context;
	const bool all_is_wanted = collector->offset <= 0 && response->file_size >= 0 &&
				   (uint64_t)response->file_size <= collector->limit;

	collector->body = (struct buffer){.arena = collector->body.arena};
	collector->range_ignored =
		response->status == HTTP_OK ? !all_is_wanted : response->file_size < 0;
	if (collector->range_ignored)
		return TRANSFER_ENOUGH;
	if (collector->offset >= 0 && response->offset != collector->offset)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the server sent another part of the file than was asked for");
	return 0;
}

struct range_query {
	struct transfer transfer;
	struct collector collector;
	struct response response;
};

static int ask_for_range(struct arena *arena, struct http *http, const struct http_request *request,
			 int64_t offset, size_t length, struct range_query *query,
			 struct error *err)
{
	query->collector =
		(struct collector){.body.arena = arena, .limit = length, .offset = offset};
	query->transfer = (struct transfer){
		.url = request->url,
		.cacheable = true,
		.forbidden_is_absent = request->forbidden_is_absent,
		.offset = offset,
		.length = (int64_t)length,
		.begin = begin_range,
		.receive = collect,
		.context = &query->collector,
	};
	return transfer_run(arena, http, &query->transfer, &query->response, err);
}

int http_exists(struct http *http, const struct http_request *request, bool *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct range_query query;

	/* Not HEAD, which addresses that are signed for GET refuse. */
	if (ask_for_range(scratch, http, request, 0, 1, &query, err) < 0)
		return -1;
	/* An empty file has no first byte. */
	*out = response_has_body(&query.response) || query.response.status == HTTP_BAD_RANGE;
	if (*out || is_absent(request, &query.response))
		return 0;
	return transfer_refused(&query.transfer, &query.response, err);
}

static bool was_declined(const struct range_query *query)
{
	return query->collector.range_ignored || response_declines_range(&query->response);
}

/* Some servers take ranges, but not those counted from the end. */
static int ask_for_tail_by_size(struct arena *arena, struct http *http,
				const struct http_request *request, size_t length,
				struct range_query *query, struct error *err)
{
	int64_t start;

	if (query->response.status != HTTP_OK) {
		if (ask_for_range(arena, http, request, 0, 1, query, err) < 0)
			return -1;
		if (query->response.status != HTTP_PARTIAL)
			return 0;
	}
	if (query->response.file_size < 0)
		return 0;
	start = query->response.file_size - (int64_t)length;
	return ask_for_range(arena, http, request, start > 0 ? start : 0, length, query, err);
}

int http_get_range(struct arena *arena, struct http *http, const struct http_request *request,
		   int64_t offset, size_t length, struct http_range *out, struct error *err)
{
	struct range_query query;

	if (ask_for_range(arena, http, request, offset, length, &query, err) < 0)
		return -1;
	if (offset < 0 && was_declined(&query) &&
	    ask_for_tail_by_size(arena, http, request, length, &query, err) < 0)
		return -1;
	if (was_declined(&query))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the server ignores ranges");
	if (!response_has_body(&query.response))
		return transfer_refused(&query.transfer, &query.response, err);
	out->bytes = buffer_slice(&query.collector.body);
	out->file_size = query.response.file_size;
	/* The lab's cache knows a file only by the address that its source gave. */
	out->url = query.response.is_signed || query.transfer.was_relayed
			   ? request->url
			   : arena_strdup(arena, query.response.url);
	return 0;
}
