/*
 * What a shared download's thread does: it brings one thing into the blob store, from the bucket,
 * from upstream or from a git repository, and records what upstream answered.
 */

#include <fcntl.h>
#include <time.h>

#include "base/file.h"
#include "net/transfer.h"
#include "server/bucket.h"
#include "server/index.h"
#include "server/metrics.h"
#include "server/shared_download.h"
#include "server/visibility.h"
#include "sources/git/git_source.h"

enum {
	CHUNK_BYTES = 64 << 10,
	FIRST_GIT_ROOM = 1 << 20,
	LAST_GIT_ROOM = 1 << 30,
};

/* One body on its way from a sender into the blob store, while readers follow. */
struct fill {
	struct arena *arena;
	const struct server *server;
	struct shared_download *download;
	const struct wanted *wanted;
	struct transfer transfer;
	struct blob_writer writer;
	struct content *content;
	bool announced;
	int64_t position; /* in the body, of the next byte that the sender gives */
	bool range_declined;
};

/* These are far above any package or index. They stop a body that never ends. */
static const int64_t file_limit = (int64_t)64 << 30, page_limit = (int64_t)2 << 30;

static int blame_sender(struct error *err, const char *problem)
{
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "%s", problem);
}

/* Lets readers begin, with the content's resource as it stands. */
static void announce(struct fill *fill, int64_t size)
{
	struct content *content = fill->content;

	fill->announced = true;
	fill->writer.expected_size = size;
	content->blob = (struct blob){fill->writer.blob.fd, size};
	/* Readers of an empty body wait for the end: it has no last byte to hold back. */
	if (size != 0)
		download_announce(fill->download, content);
}

/* Readers have what is in the file already, so a sender that starts over must repeat it exactly. */
static int skip_repeated(struct fill *fill, struct slice *bytes, struct error *err)
{
	const struct blob *blob = &fill->writer.blob;

	while (bytes->length && fill->position < blob->size) {
		char ours[CHUNK_BYTES];
		const ssize_t got = pread(
			blob->fd, ours, bytes->length < sizeof(ours) ? bytes->length : sizeof(ours),
			fill->position);

		if (got <= 0)
			return error_errno(err, "cannot read '%s'", fill->writer.path);
		if (memcmp(ours, bytes->data, (size_t)got) != 0)
			return blame_sender(err, "it changed while it was being fetched");
		fill->position += got;
		*bytes = (struct slice){bytes->data + got, bytes->length - (size_t)got};
	}
	return 0;
}

static int append(void *context, struct slice bytes, struct error *err)
{
	struct fill *fill = context;

	if (skip_repeated(fill, &bytes, err) < 0 || blob_writer_add(&fill->writer, bytes, err) < 0)
		return -1;
	fill->position += (int64_t)bytes.length;
	if (fill->position > (fill->wanted->is_page ? page_limit : file_limit))
		return blame_sender(err, "it is too large");
	download_advance(fill->download, fill->writer.blob.size);
	return 0;
}

static struct resource resource_of(const struct fill *fill, const struct response *response)
{
	return (struct resource){
		.key = fill->wanted->key,
		.status = response->status,
		.url = response->url,
		.content_type = response->content_type,
		.etag = response->etag,
		.last_modified = response->last_modified,
		.offset = response->offset,
		.file_size = response->file_size,
		.checked = time(NULL),
	};
}

/* Checks the size and the hash, and completes the content. `name` is for the message. */
static int commit_body(struct fill *fill, const char *name, struct error *err)
{
	struct blob_writer *writer = &fill->writer;
	struct content *content = fill->content;

	if (fill->position != writer->blob.size ||
	    (writer->expected_size >= 0 && writer->expected_size != writer->blob.size)) {
		blame_sender(err, "it does not have the size that was announced");
	} else if (blob_writer_commit(writer, fill->wanted->sha256, err) == 0) {
		content->blob = writer->blob;
		content->resource.sha256 = arena_strdup(fill->arena, writer->sha256);
		return visibility_note_fetched(fill->server, writer->sha256, err);
	}
	if (err->status == STATUS_USAGE)
		error_reclassify(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH);
	return error_context(err, "refused '%s'", name);
}

static int64_t announced_size(const struct fill *fill, const struct response *response)
{
	const int64_t asked = fill->wanted->length, rest = response->file_size - response->offset;

	if (fill->transfer.compressible || response->file_size < 0)
		return -1;
	return asked && asked < rest ? asked : rest;
}

static int begin_upstream(void *context, const struct response *response, struct error *err)
{
	struct fill *fill = context;
	const struct wanted *wanted = fill->wanted;

	fill->range_declined =
		wanted->length && (response->status != HTTP_PARTIAL || response->file_size < 0);
	if (fill->range_declined)
		return fill->announced ? blame_sender(err, "the server stopped taking ranges")
				       : TRANSFER_ENOUGH;
	fill->content->downloaded = true;
	fill->server->counts[COUNT_UPSTREAM_DOWNLOADS]++;
	if (!fill->announced) {
		const bool strong_etag = response->etag && !text_starts(response->etag, "W/");

		if (wanted->offset >= 0 && response->offset != wanted->offset)
			return blame_sender(err, "the server sent another part than was asked for");
		fill->transfer.if_range = strong_etag ? response->etag : response->last_modified;
		fill->content->resource = resource_of(fill, response);
		announce(fill, announced_size(fill, response));
	}
	fill->position = response->offset - fill->content->resource.offset;
	if (fill->position < 0 || fill->position > fill->writer.blob.size)
		return blame_sender(err, "the server sent another part than was asked for");
	return 0;
}

static int receive_upstream(void *context, struct slice bytes, struct error *err)
{
	struct fill *fill = context;
	struct transfer *transfer = &fill->transfer;
	const struct wanted *wanted = fill->wanted;

	fill->server->counts[COUNT_UPSTREAM_BYTES] += (int64_t)bytes.length;
	if (append(fill, bytes, err) < 0)
		return -1;
	/* With neither a hash nor a validator, two versions of a file could be joined unnoticed. */
	if (!transfer->compressible && !wanted->length && (wanted->sha256 || transfer->if_range))
		transfer->offset = fill->writer.blob.size;
	return 0;
}

static void add_header(struct fill *fill, const char *name, const char *value)
{
	if (value)
		VEC_PUSH(fill->arena, &fill->transfer.headers,
			 arena_printf(fill->arena, "%s: %s", name, value));
}

/* Returns false for an answer that says nothing about the resource, such as a 500. */
static bool record_bodiless_answer(struct fill *fill, const struct response *response,
				   const struct content *stale)
{
	struct content *content = fill->content;
	int status = response->status;

	if (stale && status == HTTP_NOT_MODIFIED) {
		*content = *stale;
		content->resource.checked = time(NULL);
		return true;
	}
	if (fill->wanted->length && (fill->range_declined || response_declines_range(response)))
		status = HTTP_BAD_RANGE;
	else if (status == HTTP_FORBIDDEN || status == HTTP_NOT_FOUND || status == HTTP_GONE)
		content->downloaded = true;
	else
		return false;
	content->resource = resource_of(fill, &(struct response){.status = status});
	return true;
}

/* `stale` is the copy to revalidate, or NULL. */
static int fill_from_upstream(struct fill *fill, struct http *http, const struct content *stale,
			      struct error *err)
{
	const struct wanted *wanted = fill->wanted;
	/* Compressing these again gains nothing, and loses their size and the chance to resume. */
	const bool is_packed = path_matches("*.@(zst|bz2|gz|xz)", wanted->url);
	struct content *content = fill->content;
	struct response response;

	fill->transfer = (struct transfer){
		.url = wanted->url,
		.compressible = wanted->is_page && !is_packed,
		.offset = wanted->offset,
		.length = wanted->length,
		.begin = begin_upstream,
		.receive = receive_upstream,
		.context = fill,
	};
	add_header(fill, "Accept", wanted->accept);
	if (stale && stale->resource.etag)
		add_header(fill, "If-None-Match", stale->resource.etag);
	else if (stale)
		add_header(fill, "If-Modified-Since", stale->resource.last_modified);
	if (transfer_run(fill->arena, http, &fill->transfer, &response, err) < 0)
		return -1;

	if (response_has_body(&response) && !fill->range_declined) {
		if (commit_body(fill, wanted->url, err) < 0 ||
		    (wanted->is_page &&
		     index_note_links(fill->server, wanted->url, content, err) < 0))
			return -1;
	} else if (fill->announced || !record_bodiless_answer(fill, &response, stale)) {
		return transfer_refused(&fill->transfer, &response, err);
	} else if (content->resource.sha256 &&
		   visibility_note_fetched(fill->server, content->resource.sha256, err) < 0) {
		return -1;
	}
	/* A file that upstream has dropped or replaced stays: a lock may ask for it by hash. */
	return wanted->is_page ? blob_store_note_page(fill->server, &content->resource, err)
			       : db_resource_put(fill->server->db, &content->resource, err);
}

static int begin_bucket(void *context, int64_t size, struct error *err)
{
	struct fill *fill = context;

	(void)err;
	if (!fill->announced)
		announce(fill, size);
	fill->position = 0;
	return 0;
}

/* Returns whether the bucket had it. */
static int fill_from_bucket(struct fill *fill, struct error *err)
{
	struct bucket *bucket = fill->server->bucket;
	const char *name = bucket_blob_name(fill->arena, fill->wanted->sha256);
	int found = visibility_allows_anywhere(fill->server, fill->wanted->sha256, err);
	struct error removal;

	if (found > 0)
		found = bucket_stream(bucket, name,
				      &(struct bucket_receiver){begin_bucket, append, fill}, err);
	if (found < 0 && fill->wanted->url) {
		server_warn(fill->server, err);
		return 0;
	}
	if (found <= 0)
		return found;
	if (commit_body(fill, name, err) == 0)
		return 1;
	/* The bad object goes, so that a retry asks upstream or the build is published anew. */
	if (err->cause == CAUSE_HASH_MISMATCH && bucket_remove(bucket, name, &removal) < 0)
		server_warn(fill->server, &removal);
	return error_context(err, "in the bucket");
}

static int append_file(struct fill *fill, const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[CHUNK_BYTES];
	ssize_t got = -1;

	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		if (append(fill, (struct slice){chunk, (size_t)got}, err) < 0)
			return -1;
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

/* The repository is fetched into a home of its own, so that only the pack takes up room. */
static int make_pack(struct arena *arena, const struct fill *fill, const char *pack,
		     struct error *err)
{
	const struct server *server = fill->server;
	struct settings *settings = arena_memdup(arena, &server->settings, sizeof(*settings));

	if (folder_make_temporary(arena, path_join(arena, server->root, "tmp/git"), &settings->home,
				  err) < 0)
		return -1;
	return git_source_pack(http_new(arena, settings, NULL), fill->wanted->url,
			       fill->wanted->commit, pack, err);
}

/* A repository's size is unknown beforehand, so each try on a full disk gets more room. */
static int make_pack_with_room(const struct fill *fill, const char *pack, struct error *err)
{
	for (int64_t room = FIRST_GIT_ROOM;; room *= 2) {
		AUTO_ARENA struct arena *scratch = arena_new();

		if (make_pack(scratch, fill, pack, err) == 0)
			return 0;
		if (room > LAST_GIT_ROOM ||
		    (err->cause != CAUSE_DISK_FULL &&
		     (err->status != STATUS_LOCAL || disk_free(pack) >= FIRST_GIT_ROOM)) ||
		    !blob_store_make_room(fill->server, room))
			return -1;
	}
}

static int fill_from_git(struct fill *fill, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct server *server = fill->server;
	const struct wanted *wanted = fill->wanted;
	char *pack = arena_printf(scratch, "%s.pack", fill->writer.path);

	remove_with_arena(scratch, pack);
	if (make_pack_with_room(fill, pack, err) < 0)
		return -1;
	server->counts[COUNT_UPSTREAM_DOWNLOADS]++;
	fill->content->downloaded = true;
	if (append_file(fill, pack, err) < 0 || commit_body(fill, wanted->commit, err) < 0)
		return -1;
	server->counts[COUNT_UPSTREAM_BYTES] += fill->content->blob.size;
	return db_resource_put(server->db, &fill->content->resource, err);
}

static int want_no_body(void *context, const struct response *response, struct error *err)
{
	(void)context, (void)response, (void)err;
	return TRANSFER_ENOUGH;
}

static int probe(struct fill *fill, struct error *err)
{
	struct arena *arena = fill->arena;
	struct settings *settings = arena_memdup(arena, &fill->server->settings, sizeof(*settings));
	struct transfer transfer = {.url = fill->wanted->url, .begin = want_no_body};
	struct resource *resource = &fill->content->resource;
	struct response response;

	settings->anonymous = false;
	if (transfer_run(arena, http_new(arena, settings, NULL), &transfer, &response, err) < 0)
		return -1;
	if (response.status != HTTP_OK && response.status != HTTP_NOT_FOUND &&
	    response.status != HTTP_GONE && response.status != HTTP_FORBIDDEN)
		return transfer_refused(&transfer, &response, err);
	*resource = resource_of(fill, &(struct response){.status = response.status});
	return db_resource_put(fill->server->db, resource, err);
}

int cache_fill(struct arena *arena, const struct server *server, struct http *http,
	       struct shared_download *download, const struct wanted *wanted, struct content *out,
	       struct error *err)
{
	struct fill fill = {.arena = arena,
			    .server = server,
			    .download = download,
			    .wanted = wanted,
			    .content = out};
	struct content copy;
	/* Another download may have finished since the caller looked. */
	const int kind = cache_find_copy(arena, server, wanted, &copy, err);
	bool has_validator;
	int found = 0;

	*out = kind == COPY_FRESH ? copy : (struct content){.blob.fd = -1};
	if (kind < 0 || kind == COPY_FRESH)
		return kind < 0 ? -1 : 0;
	if (wanted->is_probe)
		return probe(&fill, err);
	/*
	 * A page can show less to an anonymous client under the same ETag, so a withheld page is
	 * fetched whole rather than revalidated.
	 */
	has_validator = copy.resource.sha256 &&
			(kind == COPY_STALE || (kind == COPY_WITHHELD && !wanted->is_page));
	if (blob_writer_open(arena, server, &fill.writer, err) < 0)
		return -1;
	out->resource = resource_of(&fill, &(struct response){.status = HTTP_OK});
	if (wanted->commit)
		return fill_from_git(&fill, err);
	if (server->bucket && wanted->sha256)
		found = fill_from_bucket(&fill, err);
	if (found != 0)
		return found < 0 ? -1 : 0;
	if (wanted->url)
		return fill_from_upstream(&fill, http, has_validator ? &copy : NULL, err);
	out->resource.status = HTTP_NOT_FOUND;
	return 0;
}

int cache_fill_share(const struct server *server, const struct wanted *wanted,
		     const struct content *content, struct error *err)
{
	if (!server->bucket || !content->downloaded || content->resource.status != HTTP_OK ||
	    wanted->is_page || wanted->commit)
		return 0;
	if (!server->is_private &&
	    visibility_tell_bucket(server, content->resource.sha256, err) < 0)
		return -1;
	return bucket_put_blob(server->bucket, content->resource.sha256, content->blob, err);
}
