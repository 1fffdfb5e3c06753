/* A file is a line of JSON and then the body. Its time is when the server last vouched for it. */
#include "net/page_cache.h"

#include <fcntl.h>
#include <isa-l/crc.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/json.h"
#include "formats/web/url.h"
#include "net/cache_client.h"
#include "net/session.h"

enum {
	FILE_LIMIT = 1 << 30
};

static const char *path_of(struct arena *arena, const struct settings *settings,
			   const struct http_request *request, const struct page_digest *digest)
{
	const char *url = url_without_fragment(arena, url_without_credentials(arena, request->url));
	const char *key =
		arena_printf(arena, "%s\n%s\n%d", url, request->accept ? request->accept : "",
			     request->forbidden_is_absent);

	if (digest)
		key = arena_printf(arena, "%s\n%s", key, digest->name);
	return cache_path(arena, settings, CACHE_PAGE, key);
}

static uint32_t checksum(struct slice body)
{
	return crc32_gzip_refl(0, (const unsigned char *)body.data, body.length);
}

static bool load(struct arena *arena, const char *path, struct http_page *out)
{
	struct slice body = file_read_or_empty(arena, path, FILE_LIMIT), line;
	cJSON *head;

	if (!slice_next(&body, '\n', &line) || json_parse(arena, line, &head, IGNORE_ERROR) < 0)
		return false;
	*out = (struct http_page){
		.absent = json_flag(head, "absent"),
		.body = body,
		.url = json_string(head, "url"),
		.content_type = json_string_or(head, "type", ""),
		.etag = json_string(head, "etag"),
	};
	return out->url && json_integer(head, "crc") == checksum(body);
}

/*
 * The checksum stands in for a sync, which would cost more than fetching the page did. A page that
 * cannot be kept is no failure either: it is fetched again next time.
 */
static void save(const char *path, const struct http_page *page, mode_t mode)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer content = {.arena = scratch};
	cJSON *head = json_new(scratch);

	json_put(head, "url", page->url);
	json_put(head, "type", page->content_type);
	json_put(head, "etag", page->absent ? NULL : page->etag);
	cJSON_AddBoolToObject(head, "absent", page->absent);
	cJSON_AddNumberToObject(head, "crc", checksum(page->body));
	buffer_printf(&content, "%s\n", json_compact(scratch, head));
	buffer_add(&content, page->body.data, page->body.length);
	file_publish_unsynced(path, buffer_slice(&content), mode, IGNORE_ERROR);
}

/* A private index may put credentials in its links. */
static mode_t mode_for(struct http *http, const struct http_request *request)
{
	return session_identifies_user(http, request->url) ? 0600 : 0666;
}

static bool is_fresh(struct http *http, const char *path, int64_t max_age_seconds)
{
	struct stat status;

	/* A file server's clock may be ahead of ours. */
	return http->settings->offline ||
	       (stat(path, &status) == 0 && llabs(time(NULL) - status.st_mtime) < max_age_seconds);
}

/* `copy` may be NULL. *out is `unchanged` if the copy still holds. */
static int fetch(struct arena *arena, struct http *http, const struct http_request *request,
		 int64_t max_age_seconds, const struct http_page *copy, struct http_page *out,
		 struct error *err)
{
	struct http_request conditional = *request;

	conditional.etag = copy ? copy->etag : NULL;
	conditional.fresh = max_age_seconds == 0;
	if (http_get(arena, http, &conditional, out, err) < 0)
		return -1;
	if (!out->unchanged)
		save(path_of(arena, http->settings, request, NULL), out, mode_for(http, request));
	return 0;
}

/*
 * Offline, a page that was found will do even if it was cached under the other
 * `forbidden_is_absent`, which only matters for a page that was not.
 */
static bool load_offline_stand_in(struct arena *arena, struct http *http,
				  const struct http_request *request, struct http_page *out)
{
	struct http_request other = *request;

	other.forbidden_is_absent = !request->forbidden_is_absent;
	return http->settings->offline &&
	       load(arena, path_of(arena, http->settings, &other, NULL), out) && !out->absent;
}

int page_cache_get(struct arena *arena, struct http *http, const struct http_request *request,
		   int64_t max_age_seconds, struct http_page *out, struct error *err)
{
	struct http_page copy;
	const char *path;
	bool have_copy;

	if (url_to_path(arena, request->url))
		return http_get(arena, http, request, out, err);
	/* The files that the page links need them, even if the page itself is not fetched. */
	session_remember_credentials(http, request->url);
	path = path_of(arena, http->settings, request, NULL);
	have_copy = load(arena, path, &copy) || load_offline_stand_in(arena, http, request, &copy);
	if (have_copy && (is_fresh(http, path, max_age_seconds) ||
			  (max_age_seconds == PAGE_NEVER_STALE && !copy.absent))) {
		*out = copy;
		return 0;
	}
	if (fetch(arena, http, request, max_age_seconds, have_copy ? &copy : NULL, out, err) < 0)
		return -1;
	if (have_copy && out->unchanged) {
		*out = copy;
		utimensat(AT_FDCWD, path, NULL, 0);
	}
	return 0;
}

/* A digest that is older than its page is stale: another use of the page has fetched it since. */
static bool load_digest(struct arena *arena, const char *path, const char *page_path,
			struct http_page *out)
{
	struct stat own, page;

	if (stat(path, &own) < 0 ||
	    (stat(page_path, &page) == 0 && mtime_of(&page) > mtime_of(&own)))
		return false;
	return load(arena, path, out);
}

bool page_cache_recall_digest(struct arena *arena, struct http *http,
			      const struct http_request *request, int64_t max_age_seconds,
			      const struct page_digest *digest, struct http_page *out)
{
	const char *path = path_of(arena, http->settings, request, digest);

	session_remember_credentials(http, request->url);
	return is_fresh(http, path, max_age_seconds) &&
	       load_digest(arena, path, path_of(arena, http->settings, request, NULL), out);
}

/* A digest is as old, and as private, as the page that it was made of. */
static void save_digest(const char *path, const char *page_path, const struct http_page *digested)
{
	struct stat status;

	if (stat(page_path, &status) < 0)
		return;
	save(path, digested, status.st_mode & ACCESSPERMS);
	utimensat(AT_FDCWD, path, (struct timespec[]){status.st_mtim, status.st_mtim}, 0);
}

int page_cache_get_digest(struct arena *arena, struct http *http,
			  const struct http_request *request, int64_t max_age_seconds,
			  const struct page_digest *digest, struct http_page *out,
			  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = path_of(scratch, http->settings, request, digest);
	const char *page_path = path_of(scratch, http->settings, request, NULL);
	const bool have_copy = load_digest(arena, path, page_path, out);
	struct slice body = slice_of("");
	struct http_page page;

	session_remember_credentials(http, request->url);
	if (have_copy && is_fresh(http, path, max_age_seconds))
		return 0;
	if ((have_copy ? fetch(scratch, http, request, max_age_seconds, out, &page, err)
		       : page_cache_get(scratch, http, request, max_age_seconds, &page, err)) < 0)
		return -1;
	if (page.unchanged) {
		utimensat(AT_FDCWD, path, NULL, 0);
		return 0;
	}
	if (!page.absent && digest->make(digest->context, scratch, &page, &body, err) < 0)
		return -1;
	*out = (struct http_page){
		.absent = page.absent,
		.body = {slice_dup(arena, body), body.length},
		.url = arena_strdup(arena, page.url),
		.content_type = "",
		.etag = arena_strdup(arena, page.etag),
	};
	save_digest(path, page_path, out);
	return 0;
}

bool page_cache_doubt(struct http *http, const struct http_request *request,
		      const struct error *why)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (!cache_client_is_blamed(http, request->url, why))
		return false;
	unlink(path_of(scratch, http->settings, request, NULL));
	return true;
}
