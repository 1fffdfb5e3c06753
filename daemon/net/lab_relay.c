/* Upstream's pages and files, by way of the lab's cache. */
#include "formats/url.h"
#include "net/lab_exchange.h"
#include "net/session.h"

/* A slash stays as it is, which a query allows. */
static const char *fetch_path(struct arena *arena, const char *url, const char *sha256)
{
	return arena_printf(arena, "/fetch?url=%s%s%s", url_encode(arena, url),
			    sha256 ? "&sha256=" : "", sha256 ? sha256 : "");
}

struct relay {
	struct arena *arena;
	struct transfer *asked;
	const char *url;
};

/* Links on a page are relative to upstream's address, which is never a local one. */
static struct response as_upstreams(const struct relay *relay, const struct response *response)
{
	const char *moved = response->upstream_url;
	const char *scheme = moved ? url_scheme(relay->arena, moved) : NULL;
	struct response seen = *response;

	seen.url = text_equal(scheme, "http") || text_equal(scheme, "https") ? moved : relay->url;
	return seen;
}

static int begin_relayed(void *context, const struct response *response, struct error *err)
{
	const struct relay *relay = context;
	const struct response seen = as_upstreams(relay, response);

	if (!response->cache_state)
		return TRANSFER_ENOUGH;
	relay->asked->was_relayed = true;
	return relay->asked->begin(relay->asked->context, &seen, err);
}

static int receive_relayed(void *context, struct slice bytes, struct error *err)
{
	const struct relay *relay = context;

	return relay->asked->receive(relay->asked->context, bytes, err);
}

/* What a source shows may depend on who asks. Only a hash makes that harmless. */
static bool is_personal(struct http *http, const struct transfer *transfer)
{
	return !transfer->sha256 && session_identifies_user(http, transfer->url);
}

/* Upstream has the last word on a denial, and on the absence of a file that was listed. */
static bool settles(const struct transfer *transfer, const struct response *response)
{
	const int status = response->status;

	if (response_has_body(response) || status == HTTP_NOT_MODIFIED)
		return true;
	return !transfer->sha256 && (status == HTTP_NOT_FOUND || status == HTTP_GONE ||
				     (status == HTTP_FORBIDDEN && transfer->forbidden_is_absent));
}

int lab_relay(struct arena *arena, struct http *http, struct transfer *transfer,
	      struct response *out, struct error *err)
{
	const char *url =
		url_without_fragment(arena, url_without_credentials(arena, transfer->url));
	struct relay relay = {arena, transfer, url};
	struct transfer relayed = *transfer;

	session_remember_credentials(http, transfer->url);
	if (!transfer->cacheable || !lab_is_usable(http) || is_personal(http, transfer))
		return 0;
	relayed.begin = begin_relayed;
	relayed.receive = receive_relayed;
	relayed.context = &relay;
	if (transfer->fresh) {
		relayed.headers = (struct strings){0};
		strings_extend(arena, &relayed.headers, &transfer->headers);
		VEC_PUSH(arena, &relayed.headers, "Cache-Control: no-cache");
	}
	/* The cache takes a hash as that of the whole file. */
	if (lab_exchange(arena, http,
			 fetch_path(arena, url, transfer->length ? NULL : transfer->sha256),
			 &relayed, out, err) < 0 ||
	    (!out->cache_state && !lab_points_upstream(out) &&
	     lab_unexpected(http, out->status, err) < 0))
		return lab_give_up(http, err);
	if (!out->cache_state || !settles(transfer, out))
		return 0;
	if (text_equal(out->cache_state, "stale"))
		report_warning(session_reporter(http), "cache-stale",
			       "the lab's cache cannot reach '%s', and gave what it last saw there",
			       url_origin(arena, url));
	*out = as_upstreams(&relay, out);
	return 1;
}

int lab_prime(struct http *http, const char *url, const char *sha256, int64_t prefix_bytes,
	      struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct transfer whole = {.url = url,
				 .cacheable = true,
				 .sha256 = sha256,
				 .length = prefix_bytes,
				 .begin = lab_begin_anything,
				 .receive = lab_drop};
	struct response response;

	if (!lab_is_usable(http))
		return 0;
	if (lab_ask(scratch, http, arena_printf(scratch, "/blobs/%s", sha256),
		    &(struct transfer){.length = 1}, &response, err) < 0)
		return lab_give_up(http, err);
	return response_has_body(&response) ? 1 : lab_relay(scratch, http, &whole, &response, err);
}

const char *lab_commit_path(struct arena *arena, const char *url, const char *commit)
{
	return arena_printf(arena, "/git/%s?url=%s", text_lower(arena, commit),
			    url_encode(arena, url_without_credentials(arena, url)));
}

int lab_prime_commit(struct http *http, const char *url, const char *commit, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct response response;

	if (!lab_is_usable(http))
		return 0;
	if (lab_ask(scratch, http, lab_commit_path(scratch, url, commit), &(struct transfer){0},
		    &response, err) < 0)
		return lab_give_up(http, err);
	return response_has_body(&response);
}
