#include "server/content_cache.h"

#include <inttypes.h>
#include <time.h>

#include "formats/web/url.h"
#include "net/transfer.h"
#include "server/policy.h"
#include "server/visibility.h"

enum {
	PAGE_SECONDS = 5 * 60,
	REFUSAL_SECONDS = 60,
	HASHLESS_FILE_SECONDS = 24 * 60 * 60,
	/* What finishes this soon is sent as a whole file, and a failure gets its HTTP status. */
	GRACE_MS = 200,
	/* How long to wait for upstream's first answer when there is a stale copy to send. */
	PATIENCE_MS = 3000,
};

struct wanted wanted_url(struct arena *arena, const char *url, const char *sha256,
			 const char *accept, bool revalidate)
{
	const bool is_page = !sha256 && !policy_names_a_file(arena, url);
	const char *key = url_without_credentials(arena, url);
	const int64_t max_age = is_page ? PAGE_SECONDS : HASHLESS_FILE_SECONDS;

	if (!is_page || text_equal(accept, "*/*"))
		accept = NULL;
	return (struct wanted){
		.key = accept ? arena_printf(arena, "%s\naccept %s", key, accept) : key,
		.url = url,
		.sha256 = sha256,
		.accept = accept,
		.is_page = is_page,
		.checked_since = revalidate ? INT64_MAX : time(NULL) - max_age,
	};
}

struct wanted wanted_blob(struct arena *arena, const char *sha256)
{
	return (struct wanted){.key = arena_printf(arena, "blob %s", sha256), .sha256 = sha256};
}

struct wanted wanted_part(struct arena *arena, const struct wanted *whole, int64_t offset,
			  int64_t length)
{
	struct wanted part = *whole;

	part.key = arena_printf(arena, "%s\npart %" PRId64 " %" PRId64, whole->key, offset, length);
	/* The parts of a file that upstream has replaced must not be taken for the new one's. */
	if (whole->sha256)
		part.key = arena_printf(arena, "%s of %s", part.key, whole->sha256);
	part.sha256 = NULL;
	part.offset = offset;
	part.length = length;
	return part;
}

int cache_find_copy(struct arena *arena, const struct server *server, const struct wanted *wanted,
		    struct content *out, struct error *err)
{
	struct resource *resource = &out->resource;
	int found = 0;

	*out = (struct content){.blob.fd = -1};
	if (wanted->sha256) {
		*resource = (struct resource){.status = HTTP_OK, .sha256 = wanted->sha256};
		found = blob_store_open(arena, server, wanted->sha256, &out->blob, err);
		if (found > 0)
			found = visibility_allows(server, wanted->sha256, err);
		if (found != 0)
			return found < 0 ? -1 : COPY_FRESH;
	}
	found = db_resource_find(arena, server->db, wanted->key, resource, err);
	if (found > 0 && resource->sha256)
		found = wanted->sha256 && !text_equal(wanted->sha256, resource->sha256)
				? 0
				: blob_store_open(arena, server, resource->sha256, &out->blob, err);
	if (found <= 0)
		return found;
	found = resource->sha256 ? visibility_allows(server, resource->sha256, err) : 1;
	if (found <= 0)
		return found < 0 ? -1 : COPY_WITHHELD;
	if (!resource->sha256 && resource->checked < time(NULL) - REFUSAL_SECONDS)
		return COPY_STALE;
	return resource->checked >= wanted->checked_since ? COPY_FRESH : COPY_STALE;
}

static int content_check(const struct content *content, const char *sha256, struct error *err)
{
	const char *actual = content->resource.sha256;

	if (!sha256 || !actual || text_equal(sha256, actual))
		return 0;
	return error_set(err, STATUS_SOURCE, CAUSE_HASH_MISMATCH,
			 "upstream's file has the sha256 %s, where %s was expected", actual,
			 sha256);
}

static int follow(struct shared_download *download, bool has_stale, enum download_stage enough,
		  struct content *out, struct error *err)
{
	int stage = download_await(download, DOWNLOAD_FINISHED, has_stale ? PATIENCE_MS : GRACE_MS,
				   out, err);

	if (stage < 0 || (has_stale && stage == DOWNLOAD_ASKING))
		return stage;
	return download_await(download, enough, 0, out, err);
}

int cache_get(struct arena *arena, const struct server *server, const struct wanted *wanted,
	      enum download_stage enough, struct cached *out, struct error *err)
{
	const int copy = cache_find_copy(arena, server, wanted, &out->content, err);
	struct content content;
	struct shared_download *download;
	bool started;
	int stage;

	out->cache_status = CACHE_HIT;
	out->download = NULL;
	out->expected_sha256 = wanted->sha256;
	if (copy < 0 || copy == COPY_FRESH)
		return copy < 0 ? -1 : 0;
	if (download_join(arena, server->downloads, wanted, &download, &started, err) < 0)
		return -1;
	stage = follow(download, copy == COPY_STALE && out->content.resource.sha256, enough,
		       &content, err);
	if (stage < 0 || stage == DOWNLOAD_ASKING) {
		out->cache_status = CACHE_STALE;
		if (copy == COPY_WITHHELD && err->cause == CAUSE_SOURCE_UNREACHABLE &&
		    visibility_allows_offline(server, out->content.resource.sha256))
			return 0;
		return copy == COPY_STALE ? 0 : -1;
	}
	out->content = content;
	out->download = stage == DOWNLOAD_FINISHED ? NULL : download;
	if (started && content.downloaded)
		out->cache_status = CACHE_MISS;
	return content_check(&content, wanted->sha256, err);
}

int cache_await_whole(struct cached *cached, int64_t wait_ms, struct error *err)
{
	const int64_t age_ms = wait_ms ? download_age(cached->download) + wait_ms : 0;
	const int stage =
		download_await(cached->download, DOWNLOAD_FINISHED, age_ms, &cached->content, err);

	if (stage != DOWNLOAD_FINISHED)
		return stage < 0 ? -1 : 0;
	cached->download = NULL;
	return content_check(&cached->content, cached->expected_sha256, err) < 0 ? -1 : 1;
}
