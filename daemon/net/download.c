/* Fetches into a file, hashing on the way and resuming where it can. */
#include <fcntl.h>

#include "base/error.h"
#include "base/file.h"
#include "formats/web/url.h"
#include "net/cache_client.h"
#include "net/session.h"

enum {
	PROGRESS_INTERVAL_MS = 100,
	CHUNK_BYTES = 256 * 1024,
	/* A download that will take less, going by its first bytes, is not worth resuming. */
	BRIEF_MS = 20 * 1000,
	SAMPLE_BYTES = 8 << 20,
};

/* Far above any package; it stops a server that never ends. */
static const int64_t size_limit = (int64_t)64 << 30;

struct part {
	const struct download *download;
	struct http *http;
	struct transfer transfer;
	const char *path;
	int fd;
	struct sha256 *hash;
	int64_t length;
	char *chunk; /* libcurl gives 16 KiB at a time, and small writes cost twice as much */
	size_t unwritten;
	int64_t total;   /* as the server states it, or -1 */
	bool spliced;    /* its bytes come from more than one answer */
	bool skips_file; /* only the tap gets further bytes */
	int64_t started_ms, reported_ms;
};

static void show_progress(struct part *part)
{
	const int64_t total = part->total >= 0 ? part->total : part->download->size;

	if (!part->download->label || part->length == total ||
	    clock_ms() - part->reported_ms < PROGRESS_INTERVAL_MS)
		return;
	part->reported_ms = clock_ms();
	report_progress(part->http->reporter, part->download->label, PROGRESS_BYTES, part->length,
			total > part->length ? total : 0);
}

static void set_length(struct part *part, int64_t length)
{
	const struct download *download = part->download;
	/* With neither a hash nor a validator, two versions of a file could be joined unnoticed. */
	const bool resumable = download->sha256 || part->transfer.if_range;

	if (download->on_bytes && length != part->length)
		download->on_bytes(download->context, length - part->length);
	part->length = length;
	part->transfer.offset = resumable ? length : 0;
	if (download->prefix_bytes)
		part->transfer.length = download->prefix_bytes - part->transfer.offset;
	show_progress(part);
}

static int tap(const struct part *part, struct slice bytes, struct error *err)
{
	const struct download *download = part->download;

	return download->tap ? download->tap(download->context,
					     part->length - (int64_t)bytes.length, bytes, err)
			     : 0;
}

static bool is_brief(const struct part *part)
{
	return part->length >= SAMPLE_BYTES && part->total > 0 &&
	       (double)(clock_ms() - part->started_ms) * (double)part->total <
		       BRIEF_MS * (double)part->length;
}

static int flush(struct part *part, struct error *err)
{
	const struct slice bytes = {part->chunk, part->unwritten};
	const int tapped = bytes.length ? tap(part, bytes, err) : 0;

	part->unwritten = 0;
	if (tapped < 0)
		return -1;
	part->skips_file |= tapped && is_brief(part);
	if (!part->skips_file && fd_write_all(part->fd, bytes.data, bytes.length) < 0)
		return error_errno(err, "cannot write '%s'", part->path);
	return 0;
}

static int append(struct part *part, struct slice bytes, struct error *err)
{
	while (bytes.length) {
		const struct slice piece = slice_take(&bytes, CHUNK_BYTES - part->unwritten);

		memcpy(part->chunk + part->unwritten, piece.data, piece.length);
		part->unwritten += piece.length;
		set_length(part, part->length + (int64_t)piece.length);
		if (part->unwritten == CHUNK_BYTES && flush(part, err) < 0)
			return -1;
	}
	return 0;
}

static int start_over(struct part *part, struct error *err)
{
	char unused[SHA256_HEX_SIZE];

	part->unwritten = 0;
	if (part->length && (ftruncate(part->fd, 0) < 0 || lseek(part->fd, 0, SEEK_SET) < 0))
		return error_errno(err, "cannot write '%s'", part->path);
	sha256_finish(part->hash, unused);
	part->spliced = part->skips_file = false;
	part->started_ms = clock_ms();
	set_length(part, 0);
	return tap(part, (struct slice){0}, err) < 0 ? -1 : 0;
}

static int begin(void *context, const struct response *response, struct error *err)
{
	struct part *part = context;
	const int64_t prefix = part->download->prefix_bytes;
	const bool strong_etag = response->etag && !text_starts(response->etag, "W/");

	if (response->offset && response->offset != part->length)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the server sent another part of the file than was asked for");
	part->total = prefix && prefix < response->file_size ? prefix : response->file_size;
	if (part->download->on_size && part->total > 0 && part->total <= size_limit)
		part->download->on_size(part->download->context, part->total);
	part->transfer.if_range = strong_etag ? response->etag : response->last_modified;
	part->spliced = response->offset > 0;
	return part->spliced ? 0 : start_over(part, err);
}

static int receive(void *context, struct slice bytes, struct error *err)
{
	struct part *part = context;
	const int64_t prefix = part->download->prefix_bytes;
	const bool enough = prefix && (int64_t)bytes.length >= prefix - part->length;

	if (enough)
		bytes.length = (size_t)(prefix - part->length);
	if (part->length > size_limit)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "it is larger than %d GiB", (int)(size_limit >> 30));
	sha256_add(part->hash, bytes.data, bytes.length);
	if (append(part, bytes, err) < 0)
		return -1;
	return enough ? TRANSFER_ENOUGH : 0;
}

static int hash_earlier_bytes(struct part *part, struct error *err)
{
	const struct download *download = part->download;
	const off_t size = lseek(part->fd, 0, SEEK_END);
	ssize_t got;

	if (size < 0 || lseek(part->fd, 0, SEEK_SET) < 0)
		return error_errno(err, "cannot read '%s'", part->path);
	if (size == 0)
		return 0;
	if (!download->sha256 || (download->prefix_bytes && size >= download->prefix_bytes))
		return ftruncate(part->fd, 0) < 0
			       ? error_errno(err, "cannot write '%s'", part->path)
			       : 0;
	while ((got = TEMP_FAILURE_RETRY(read(part->fd, part->chunk, CHUNK_BYTES))) > 0) {
		sha256_add(part->hash, part->chunk, (size_t)got);
		set_length(part, part->length + got);
		if (cancel_check(err) < 0)
			return -1;
	}
	return got < 0 ? error_errno(err, "cannot read '%s'", part->path) : 0;
}

static int fetch_rest(struct arena *arena, struct part *part, char sha256[SHA256_HEX_SIZE],
		      struct error *err)
{
	struct response response;
	int64_t before;

	/* A server may send less of a range than was asked for. */
	do {
		before = part->length;
		if (transfer_run(arena, part->http, &part->transfer, &response, err) < 0) {
			/* The next command can resume from what has arrived. */
			flush(part, IGNORE_ERROR);
			return -1;
		}
		if (flush(part, err) < 0)
			return -1;
	} while (response.status == HTTP_PARTIAL && part->length > before &&
		 part->length < part->total);

	/*
	 * The server has nothing after our bytes: they are the whole file, or the hash will differ.
	 */
	if (response.status == HTTP_BAD_RANGE && part->length && part->download->sha256)
		part->spliced = true;
	else if (!response_has_body(&response))
		return transfer_refused(&part->transfer, &response, err);
	else if (part->length < part->total && !part->download->sha256)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "only a part of '%s' arrived",
				 url_file_name(arena, part->download->url));
	sha256_finish(part->hash, sha256);
	return 0;
}

static int reject(struct arena *arena, struct part *part, const char *actual, struct error *err)
{
	const struct download *download = part->download;

	set_length(part, 0);
	error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
		  "'%s' does not have the expected hash\nexpected sha256 %s\nreceived sha256 "
		  "%s\nfrom %s",
		  url_file_name(arena, download->url), download->sha256, actual,
		  url_without_fragment(arena, url_without_credentials(arena, download->url)));
	return error_advice(err,
			    "The file was damaged or replaced at its source. Try another mirror; "
			    "if you trust the new file, resolve again to record its hash.");
}

static int fetch_anew(struct arena *arena, struct part *part, char sha256[SHA256_HEX_SIZE],
		      struct error *err)
{
	return start_over(part, err) < 0 ? -1 : fetch_rest(arena, part, sha256, err);
}

static int fill(struct arena *arena, struct part *part, char sha256[SHA256_HEX_SIZE],
		struct error *err)
{
	const char *expected = part->download->sha256;

	if (hash_earlier_bytes(part, err) < 0 || fetch_rest(arena, part, sha256, err) < 0)
		return -1;
	if (!expected || text_equal(expected, sha256))
		return 0;
	/* The fault may be in the earlier bytes, and not the server's. */
	if (part->spliced && fetch_anew(arena, part, sha256, err) < 0)
		return -1;
	if (!text_equal(expected, sha256) && part->transfer.was_relayed) {
		error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
			  "its copy of '%s' does not have the expected hash",
			  url_file_name(arena, part->download->url));
		cache_client_give_up(part->http, err);
		if (fetch_anew(arena, part, sha256, err) < 0)
			return -1;
	}
	return text_equal(expected, sha256) ? 0 : reject(arena, part, sha256, err);
}

/* NFS reports a full disk only when a descriptor is closed, and this one must keep its lock. */
static int publish(const struct part *part, struct error *err)
{
	if (part->skips_file)
		return unlink(part->path) < 0 ? error_errno(err, "cannot remove '%s'", part->path)
					      : 0;
	if (close(fcntl(part->fd, F_DUPFD_CLOEXEC, 0)) < 0 ||
	    rename(part->path, part->download->path) < 0)
		return error_errno(err, "cannot write '%s'", part->download->path);
	return 0;
}

int http_download(struct http *http, const struct download *download, char sha256[SHA256_HEX_SIZE],
		  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = arena_printf(scratch, "%s.part", download->path);
	AUTO_CLOSE int fd = file_lock(path, true, err);
	struct part part = {
		.download = download,
		.http = http,
		.transfer = {.url = download->url,
			     .cacheable = true,
			     .fresh = download->fresh,
			     .authorization = download->authorization,
			     .sha256 = download->sha256,
			     .length = download->prefix_bytes,
			     .begin = begin,
			     .receive = receive,
			     .context = &part},
		.path = path,
		.fd = fd,
		.hash = sha256_new(scratch),
		.chunk = arena_alloc(scratch, CHUNK_BYTES, 1),
		.total = -1,
	};
	int result;

	if (fd < 0)
		return -1;
	result = fill(scratch, &part, sha256, err) < 0 ? -1 : publish(&part, err);
	if (result < 0 && (!download->sha256 || !part.length || err->status == STATUS_LOCAL))
		unlink(path);
	if (download->label) {
		const int64_t end = part.length ? part.length : 1;

		report_progress(http->reporter, download->label, PROGRESS_BYTES, end, end);
	}
	return result;
}
