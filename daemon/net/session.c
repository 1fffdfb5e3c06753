#include "net/session.h"

#include <strings.h>

#include "formats/web/url.h"

enum {
	CONNECTIONS_PER_HANDLE = 8
};

struct server {
	bool answered;
	const struct error *unreachable;
};

static void release(void *object)
{
	struct http *http = object;

	VEC_EACH(handle, &http->idle)
		curl_multi_cleanup(*handle);
	if (http->curl_started)
		curl_global_cleanup();
	pthread_mutex_destroy(&http->mutex);
	arena_free(http->arena);
}

static void remember_sources(struct http *http, const struct address *sources, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (sources[i].url)
			session_remember_credentials(http, sources[i].url);
}

struct http *http_new(struct arena *arena, const struct settings *settings,
		      const struct reporter *reporter)
{
	struct http *http = NEW(arena, struct http);

	http->settings = settings;
	http->reporter = reporter;
	http->arena = arena_new();
	pthread_mutex_init(&http->mutex, NULL);
	arena_defer(arena, release, http);

	/* URLs from a lock or a cached page have no credentials of their own. */
	remember_sources(http, &settings->index, 1);
	remember_sources(http, settings->extra_indexes.items, settings->extra_indexes.count);
	remember_sources(http, settings->find_links.items, settings->find_links.count);
	remember_sources(http, &settings->torch_index, 1);
	remember_sources(http, &settings->conda_channel, 1);
	remember_sources(http, settings->debian_mirrors.items, settings->debian_mirrors.count);
	remember_sources(http, &settings->nvidia_redist, 1);
	VEC_EACH(mirror, &settings->conda_mirrors)
		http_add_fallback(http, arena_printf(arena, "%s/", settings->conda_channel.url),
				  arena_printf(arena, "%s/", mirror->url));
	return http;
}

/* Returns with the mutex held. */
static struct server *lock_server(struct http *http, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *origin = url_origin(scratch, url);
	struct server *server;

	pthread_mutex_lock(&http->mutex);
	server = map_get(&http->servers, origin);
	if (!server) {
		server = NEW(http->arena, struct server);
		map_put(http->arena, &http->servers, arena_strdup(http->arena, origin), server);
	}
	return server;
}

static struct server known_of(struct http *http, const char *url)
{
	const struct server server = *lock_server(http, url);

	pthread_mutex_unlock(&http->mutex);
	return server;
}

void session_note_unreachable(struct http *http, const char *url, const struct error *why)
{
	struct server *server = lock_server(http, url);

	server->unreachable = arena_memdup(http->arena, why, sizeof(*why));
	pthread_mutex_unlock(&http->mutex);
}

void session_note_answer(struct http *http, const char *url)
{
	*lock_server(http, url) = (struct server){.answered = true};
	pthread_mutex_unlock(&http->mutex);
}

bool session_has_answered(struct http *http, const char *url)
{
	return known_of(http, url).answered;
}

static bool is_allowed(const struct strings *allowed, const char *host)
{
	VEC_EACH(name, allowed)
		if (host && strcasecmp(*name, host) == 0)
			return true;
	return !allowed->count;
}

int session_admit(struct http *http, const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings *allowed = &http->settings->allow_hosts;
	const struct error *earlier = known_of(http, url).unreachable;
	const char *host = url_host(scratch, url);

	if (http->settings->offline) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
			  "it is not cached, and envd is offline");
		return error_advice(err, "Run the command once without --offline or ENVD_OFFLINE.");
	}
	if (!is_allowed(allowed, host)) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
			  "'%s' is not among the allowed hosts (%s)", host ? host : "",
			  strings_join(scratch, allowed, ", "));
		return error_advice(
			err, "Add it to ENVD_ALLOW_HOSTS, or name a mirror that is allowed.");
	}
	if (!earlier)
		return 0;
	*err = *earlier;
	return -1;
}

static size_t common_length(const char *a, const char *b)
{
	size_t length = 0;

	while (a[length] && a[length] == b[length])
		length++;
	return length;
}

const char *session_credentials(struct http *http, const char *url)
{
	AUTO_LOCK(&http->mutex);
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *origin = url_origin(scratch, url), *best = NULL;
	/* What was given for http:// may follow a redirect to https://, but never the reverse. */
	const char *plain_origin = text_replace(scratch, origin, "https://", "http://");
	size_t best_length = 0;

	VEC_EACH(login, &http->logins) {
		const size_t length = common_length(login->url, url);

		if (length >= best_length && (text_equal(login->origin, origin) ||
					      text_equal(login->origin, plain_origin))) {
			best = login->credentials;
			best_length = length;
		}
	}
	return best;
}

void session_remember_credentials(struct http *http, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *credentials = url_credentials(scratch, url);
	const char *bare = url_without_credentials(scratch, url);

	if (!credentials || text_equal(credentials, session_credentials(http, bare)))
		return;
	pthread_mutex_lock(&http->mutex);
	VEC_PUSH(http->arena, &http->logins,
		 (struct login){url_origin(http->arena, bare), arena_strdup(http->arena, bare),
				arena_strdup(http->arena, credentials)});
	pthread_mutex_unlock(&http->mutex);
}

bool session_identifies_user(struct http *http, const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *bare = url_without_credentials(scratch, url);

	return !text_equal(bare, url) || session_credentials(http, bare) ||
	       netrc_credentials(scratch, bare, bare);
}

void http_add_fallback(struct http *http, const char *prefix, const char *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	bool is_known;

	session_remember_credentials(http, other);
	prefix = url_without_user(scratch, prefix);
	other = url_without_user(scratch, other);
	is_known = text_equal(prefix, other);
	pthread_mutex_lock(&http->mutex);
	VEC_EACH(each, &http->fallbacks)
		is_known |= text_equal(each->prefix, prefix) && text_equal(each->other, other);
	if (!is_known)
		VEC_PUSH(http->arena, &http->fallbacks,
			 (struct fallback){arena_strdup(http->arena, prefix),
					   arena_strdup(http->arena, other)});
	pthread_mutex_unlock(&http->mutex);
}

struct strings session_fallbacks(struct arena *arena, struct http *http, const char *url)
{
	AUTO_LOCK(&http->mutex);
	const char *bare = url_without_user(arena, url);
	struct strings urls = {0};

	VEC_EACH(each, &http->fallbacks)
		if (text_starts(bare, each->prefix))
			VEC_PUSH(arena, &urls,
				 arena_printf(arena, "%s%s", each->other,
					      bare + strlen(each->prefix)));
	return urls;
}

CURLM *session_borrow(struct http *http)
{
	AUTO_LOCK(&http->mutex);
	CURLM *connections = NULL;

	if (!http->curl_started)
		http->curl_started = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK;
	if (http->idle.count)
		connections = http->idle.items[--http->idle.count];
	else if (http->curl_started && (connections = curl_multi_init()))
		curl_multi_setopt(connections, CURLMOPT_MAXCONNECTS, (long)CONNECTIONS_PER_HANDLE);
	return connections;
}

void session_give_back(struct http *http, CURLM *connections)
{
	AUTO_LOCK(&http->mutex);

	VEC_PUSH(http->arena, &http->idle, connections);
}
