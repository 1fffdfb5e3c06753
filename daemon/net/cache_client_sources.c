/*
 * What the lab's cache serves. A URL may have a token in its path, so it is sent only to a server
 * which has shown that it knows that URL, or a source above it.
 */
#include <pthread.h>

#include "formats/envd/lab_protocol.h"
#include "formats/web/url.h"
#include "net/cache_client_private.h"
#include "net/session.h"

static int learn_sources(struct http *http, struct error *err)
{
	static const char *const lists[] = {"keys", "sources", "repositories"};
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings words = {0};
	struct slice text;
	cJSON *root;

	if (cache_client_get(scratch, http, "/sources", &text, err) < 0)
		return -1;
	if (!text.data)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "'%s' is not a lab's cache, or runs an earlier release of envd",
				 http->settings->lab.url);
	if (json_parse(scratch, text, &root, err) < 0 || !json_get(root, "sources"))
		return cache_client_unexpected(http, HTTP_OK, err);
	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		const struct strings list = json_strings(scratch, root, lists[i]);

		strings_extend(scratch, &words, &list);
	}
	pthread_mutex_lock(&http->mutex);
	http->lab_sources = strings_join(http->arena, &words, " ");
	pthread_mutex_unlock(&http->mutex);
	return 0;
}

/* Returns whether the cache has said what it serves. The job's first transfers ask it only once. */
static int know_sources(struct http *http, struct error *err)
{
	static pthread_mutex_t asking = PTHREAD_MUTEX_INITIALIZER;
	AUTO_LOCK(&asking);

	if (cache_client_is_usable(http) && !http->lab_sources && learn_sources(http, err) < 0)
		return cache_client_give_up(http, err);
	return cache_client_is_usable(http);
}

static bool is_below_listed(struct arena *arena, struct http *http, const char *url,
			    const char *(*digest)(struct arena *, const char *))
{
	for (const char *end = url;; end++) {
		end = strchrnul(end, '/');
		if (strstr(http->lab_sources,
			   digest(arena, arena_strndup(arena, url, (size_t)(end - url)))))
			return true;
		if (!*end)
			return false;
	}
}

/* With a package's file name, the server can look for the page that lists it. */
static int is_listed_link(struct arena *arena, struct http *http, const char *url,
			  struct error *err)
{
	const char *digest = lab_link_digest(arena, url), *name = url_file_name(arena, url);
	const bool is_package =
		text_ends(name, ".whl") || text_ends(name, ".tar.gz") || text_ends(name, ".zip");
	struct slice answer;

	if (cache_client_get(arena, http,
			     arena_printf(arena, "/links/%.*s%s%s", LINK_QUESTION_DIGITS, digest,
					  is_package ? "?file=" : "",
					  is_package ? url_encode(arena, name) : ""),
			     &answer, err) < 0)
		return cache_client_give_up(http, err);
	return answer.data && strstr(answer.data, digest);
}

int cache_client_serves(struct http *http, const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int known = know_sources(http, err);

	if (known <= 0 || is_below_listed(scratch, http, url, lab_source_digest))
		return known;
	return text_ends(url, "/")
		       ? 0
		       : is_listed_link(scratch, http, url_without_end(scratch, url, ".metadata"),
					err);
}

int cache_client_serves_repository(struct http *http, const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int known = know_sources(http, err);

	if (known <= 0)
		return known;
	return is_below_listed(scratch, http, lab_repository_of(scratch, url),
			       lab_repository_digest);
}

bool cache_client_has_trusted_key(struct http *http)
{
	VEC_EACH(key, &http->settings->lab.keys)
		if (strstr(http->lab_sources, *key))
			return true;
	return false;
}
