/* Asks upstream for a file, a part of one or a page, and records its answer. */
#include <time.h>

#include "server/index.h"
#include "server/metrics.h"
#include "server/policy.h"
#include "server/public.h"
#include "server/pulling.h"

static int64_t announced_size(const struct pulling *pulling, const struct response *response)
{
	const int64_t asked = pulling->wanted->length,
		      rest = response->file_size - response->offset;

	if (pulling->transfer.compressible || response->file_size < 0)
		return -1;
	return asked && asked < rest ? asked : rest;
}

static int begin_upstream(void *context, const struct response *response, struct error *err)
{
	struct pulling *pulling = context;
	const struct wanted *wanted = pulling->wanted;

	pulling->range_declined =
		wanted->length && (response->status != HTTP_PARTIAL || response->file_size < 0);
	if (pulling->range_declined)
		return pulling->announced ? pulling_fail(err, "the server stopped taking ranges")
					  : TRANSFER_ENOUGH;
	pulling->content->downloaded = true;
	metrics_add(pulling->lab->metrics, COUNT_UPSTREAM_DOWNLOADS, 1);
	if (!pulling->announced) {
		const bool strong_etag = response->etag && !text_starts(response->etag, "W/");

		if (wanted->offset >= 0 && response->offset != wanted->offset)
			return pulling_fail(err, "the server sent another part than was asked for");
		pulling->transfer.if_range = strong_etag ? response->etag : response->last_modified;
		pulling->content->resource = pulling_resource(pulling, response);
		pulling_announce(pulling, announced_size(pulling, response));
	}
	pulling->position = response->offset - pulling->content->resource.offset;
	if (pulling->position < 0 || pulling->position > pulling->intake.blob.size)
		return pulling_fail(err, "the server sent another part than was asked for");
	return 0;
}

static int receive_upstream(void *context, struct slice bytes, struct error *err)
{
	struct pulling *pulling = context;
	struct transfer *transfer = &pulling->transfer;
	const struct wanted *wanted = pulling->wanted;

	metrics_add(pulling->lab->metrics, COUNT_UPSTREAM_BYTES, (int64_t)bytes.length);
	if (pulling_append(pulling, bytes, err) < 0)
		return -1;
	/* With neither a hash nor a validator, two versions of a file could be joined unnoticed. */
	if (!transfer->compressible && !wanted->length && (wanted->sha256 || transfer->if_range))
		transfer->offset = pulling->intake.blob.size;
	return 0;
}

static void add_header(struct pulling *pulling, const char *name, const char *value)
{
	if (value)
		VEC_PUSH(pulling->arena, &pulling->transfer.headers,
			 arena_printf(pulling->arena, "%s: %s", name, value));
}

/* Compressing these again gains nothing, and loses their size and the chance to resume. */
static bool is_packed(const char *url)
{
	return text_ends(url, ".zst") || text_ends(url, ".bz2") || text_ends(url, ".gz") ||
	       text_ends(url, ".xz");
}

static bool declines_range(int status)
{
	return status == 400 || status == 405 || status == HTTP_BAD_RANGE || status == 501;
}

/* False for an answer that says nothing about the resource. */
static bool settle_without_body(struct pulling *pulling, const struct response *response,
				const struct content *stale)
{
	struct content *content = pulling->content;
	int status = response->status;

	if (stale && status == HTTP_NOT_MODIFIED) {
		*content = *stale;
		content->resource.checked = time(NULL);
		return true;
	}
	if (pulling->wanted->length && (pulling->range_declined || declines_range(status)))
		status = HTTP_BAD_RANGE;
	else if (status == HTTP_FORBIDDEN || status == HTTP_NOT_FOUND || status == HTTP_GONE)
		content->downloaded = true;
	else
		return false;
	content->resource = pulling_resource(pulling, &(struct response){.status = status});
	return true;
}

int pull_upstream(struct pulling *pulling, struct http *http, const struct content *stale,
		  struct error *err)
{
	const struct wanted *wanted = pulling->wanted;
	struct content *content = pulling->content;
	struct response response;

	pulling->transfer = (struct transfer){
		.url = wanted->url,
		.compressible = wanted->is_page && !is_packed(wanted->url),
		.offset = wanted->offset,
		.length = wanted->length,
		.begin = begin_upstream,
		.receive = receive_upstream,
		.context = pulling,
	};
	add_header(pulling, "Accept", wanted->accept);
	if (stale && stale->resource.etag)
		add_header(pulling, "If-None-Match", stale->resource.etag);
	else if (stale)
		add_header(pulling, "If-Modified-Since", stale->resource.last_modified);
	if (transfer_run(pulling->arena, http, &pulling->transfer, &response, err) < 0)
		return -1;

	if (response_has_body(&response) && !pulling->range_declined) {
		if (pulling_keep(pulling, wanted->url, err) < 0 ||
		    (wanted->is_page &&
		     index_note_links(pulling->lab, wanted->url, content, err) < 0))
			return -1;
	} else if (pulling->announced || !settle_without_body(pulling, &response, stale)) {
		return transfer_refused(&pulling->transfer, &response, err);
	} else if (content->resource.sha256 &&
		   public_note_fetched(pulling->lab, content->resource.sha256, err) < 0) {
		return -1;
	}
	/* A file that upstream has dropped or replaced stays: a lock may ask for it by hash. */
	return wanted->is_page ? shelf_note_page(pulling->lab, &content->resource, err)
			       : lab_resource_put(pulling->lab->db, &content->resource, err);
}
