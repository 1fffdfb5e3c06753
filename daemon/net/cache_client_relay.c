/* Upstream's pages and files, by way of the lab's cache. */
#include "base/hash.h"
#include "formats/envd/lab_protocol.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "net/cache_client_private.h"
#include "net/session.h"

enum {
	/* The cache is still fetching a body that it can sign only once it is whole. */
	HTTP_ACCEPTED = 202
};

/* A slash stays as it is, which a query allows. */
static const char *fetch_path(struct arena *arena, const char *url, const char *sha256)
{
	return arena_printf(arena, "/fetch?url=%s%s%s", url_encode(arena, url),
			    sha256 ? "&sha256=" : "", sha256 ? sha256 : "");
}

struct relay {
	struct arena *arena;
	struct transfer *asked;
	const struct lab_settings *lab;
	const char *url;
	const char *nonce;       /* NULL where the answer needs no signature */
	const char *body_sha256; /* that the signature is for */
	struct sha256 *received;
	bool wants_body;
};

static const char *header_value(const struct transfer *transfer, const char *start)
{
	VEC_EACH(header, &transfer->headers)
		if (text_starts(*header, start))
			return *header + strlen(start);
	return NULL;
}

static int unsigned_answer(const struct relay *relay, struct error *err)
{
	return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
			 "an answer of '%s' is not what a trusted key has signed", relay->lab->url);
}

/* The header has the body's hash, and then a signature by each of the server's keys. */
static int check_signature(struct relay *relay, const struct response *response, struct error *err)
{
	const struct transfer *asked = relay->asked;
	const struct strings words = strings_split(
		relay->arena, response->lab_signature ? response->lab_signature : "", " ");
	const struct lab_answer answer = {
		.nonce = relay->nonce,
		.url = relay->url,
		.accept = header_value(asked, "Accept: "),
		.if_none_match = header_value(asked, "If-None-Match: "),
		.range = {asked->offset, asked->length},
		.fresh = asked->fresh,
		.status = response->status,
		.content_type = response->content_type,
		.etag = response->etag,
		.upstream_url = response->upstream_url,
		.cache_state = response->cache_state,
		.offset = response->offset,
		.file_size = response->file_size,
		.body_sha256 = words.count ? words.items[0] : NULL,
	};
	const struct slice statement = lab_answer_statement(relay->arena, &answer);

	relay->body_sha256 = answer.body_sha256;
	VEC_EACH(word, &words) {
		VEC_EACH(key, &relay->lab->keys) {
			const char *signature = *word;

			if (scan_text(&signature, *key) && scan_text(&signature, ":") &&
			    signature_holds(*key, statement, signature))
				return 0;
		}
	}
	return unsigned_answer(relay, err);
}

/* The head of an answer with a body has been checked before the receiver saw it. */
static int check_answer(struct relay *relay, const struct response *response, struct error *err)
{
	char actual[SHA256_HEX_SIZE];

	if (!response_has_body(response))
		return check_signature(relay, response, err);
	sha256_finish(relay->received, actual);
	return !relay->wants_body || text_equal(actual, relay->body_sha256)
		       ? 0
		       : unsigned_answer(relay, err);
}

/*
 * Links on a page are relative to upstream's address. The cache may not name a local file as that.
 */
static struct response as_from_upstream(const struct relay *relay, const struct response *response)
{
	const char *moved = response->upstream_url;
	const char *scheme = moved ? url_scheme(relay->arena, moved) : NULL;
	struct response seen = *response;

	seen.url = text_equal(scheme, "http") || text_equal(scheme, "https") ? moved : relay->url;
	return seen;
}

static int begin_relayed(void *context, const struct response *response, struct error *err)
{
	struct relay *relay = context;
	const struct response seen = as_from_upstream(relay, response);
	int verdict;

	if (!response->cache_state)
		return TRANSFER_ENOUGH;
	if (relay->nonce && check_signature(relay, response, err) < 0)
		return -1;
	relay->asked->was_relayed = true;
	verdict = relay->asked->begin ? relay->asked->begin(relay->asked->context, &seen, err) : 0;
	relay->wants_body = verdict == 0;
	return verdict;
}

static int receive_relayed(void *context, struct slice bytes, struct error *err)
{
	const struct relay *relay = context;

	if (relay->nonce)
		sha256_add(relay->received, bytes.data, bytes.length);
	return relay->asked->receive ? relay->asked->receive(relay->asked->context, bytes, err) : 0;
}

/*
 * What a source shows may depend on who asks, so a request with credentials bypasses the cache
 * unless a hash fixes the answer.
 */
static bool is_personal(struct http *http, const struct transfer *transfer)
{
	return !transfer->sha256 && session_identifies_user(http, transfer->url);
}

/*
 * Whether the cache's answer stands. After a denial, or the absence of a file whose hash an index
 * gave, upstream is asked too.
 */
static bool is_final(const struct transfer *transfer, const struct response *response)
{
	const int status = response->status;

	if (response_has_body(response))
		return true;
	return !transfer->sha256 &&
	       (status == HTTP_NOT_MODIFIED || status == HTTP_NOT_FOUND || status == HTTP_GONE ||
		(status == HTTP_FORBIDDEN && transfer->forbidden_is_absent));
}

/* Returns 1 with the path to ask for, 0 where the cache is of no use for this, or -1. */
static int choose_path(struct http *http, const struct relay *relay, bool needs_signature,
		       const char **out, struct error *err)
{
	const struct transfer *asked = relay->asked;
	/* The cache takes a hash as that of the whole file. */
	const char *whole = asked->length ? NULL : asked->sha256;
	const int served = cache_client_serves(http, relay->url, err);

	if (served < 0 || !cache_client_is_usable(http))
		return served < 0 ? -1 : 0;
	if (!served) {
		/* The lab may have the same bytes from a mirror of its own. */
		*out = whole ? arena_printf(relay->arena, "/blobs/%s", whole) : NULL;
		return whole != NULL;
	}
	*out = fetch_path(relay->arena, relay->url, whole);
	if (!needs_signature)
		return 1;
	/*
	 * A download does not resume through the cache: the signature is checked at the body's end,
	 * when false bytes would already have been appended.
	 */
	if (cache_client_has_trusted_key(http))
		return asked->offset <= 0 || asked->length;
	report_warning(http->reporter, "cache-unsigned",
		       "pages are read from upstream: '%s' has neither TLS nor a key that you "
		       "trust\n'envd cache join' adds its key.",
		       relay->lab->url);
	return 0;
}

/* Succeeds with any answer that a lab's cache may give, and that is signed if it has to be. */
static int ask_once(struct http *http, struct relay *relay, const char *path, bool needs_signature,
		    struct response *out, struct error *err)
{
	struct arena *arena = relay->arena;
	struct transfer relayed = *relay->asked;

	relayed.begin = begin_relayed;
	relayed.receive = receive_relayed;
	relayed.context = relay;
	relayed.headers = (struct strings){0};
	strings_extend(arena, &relayed.headers, &relay->asked->headers);
	if (relayed.fresh)
		VEC_PUSH(arena, &relayed.headers, "Cache-Control: no-cache");
	if (needs_signature) {
		relay->nonce = arena_printf(arena, "%s%s", random_hex(arena), random_hex(arena));
		relay->received = sha256_new(arena);
		VEC_PUSH(arena, &relayed.headers,
			 arena_printf(arena, "Envd-Nonce: %s", relay->nonce));
	}
	if (cache_client_exchange(arena, http, path, &relayed, out, err) < 0)
		return -1;
	if (out->cache_state || out->status == HTTP_ACCEPTED) {
		if (needs_signature)
			return check_answer(relay, out, err);
		if (out->status != HTTP_ACCEPTED)
			return 0;
	} else if (cache_client_points_upstream(out) ||
		   (out->status == HTTP_NOT_FOUND && text_starts(path, "/blobs/"))) {
		return 0;
	}
	return cache_client_unexpected(http, out->status, err);
}

int cache_client_relay(struct arena *arena, struct http *http, struct transfer *transfer,
		       struct response *out, struct error *err)
{
	const char *url =
		url_without_fragment(arena, url_without_credentials(arena, transfer->url));
	struct relay relay = {
		.arena = arena, .asked = transfer, .lab = &http->settings->lab, .url = url};
	const struct transfer before = *transfer;
	bool needs_signature;
	const char *path;
	int result;

	session_remember_credentials(http, transfer->url);
	if (!transfer->cacheable || !cache_client_is_usable(http) || is_personal(http, transfer))
		return 0;
	needs_signature = !transfer->sha256 && !text_starts(relay.lab->url, "https://");
	result = choose_path(http, &relay, needs_signature, &path, err);
	if (result <= 0)
		return result;
	do
		result = ask_once(http, &relay, path, needs_signature, out, err);
	while (result == 0 && out->status == HTTP_ACCEPTED);
	if (result < 0) {
		/* Upstream must not be asked to go on from bytes that nothing vouches for. */
		if (!transfer->sha256)
			*transfer = before;
		return cache_client_give_up(http, err);
	}
	if (!out->cache_state || !is_final(transfer, out))
		return 0;
	if (text_equal(out->cache_state, "stale"))
		report_warning(http->reporter, "cache-stale",
			       "the lab's cache cannot reach '%s', and gave what it last saw there",
			       url_origin(arena, url));
	*out = as_from_upstream(&relay, out);
	return 1;
}

int cache_client_prime(struct http *http, const char *url, const char *sha256, int64_t prefix_bytes,
		       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct transfer whole = {
		.url = url, .cacheable = true, .sha256 = sha256, .length = prefix_bytes};
	struct response response;

	if (!cache_client_is_usable(http))
		return 0;
	if (cache_client_ask(scratch, http, arena_printf(scratch, "/blobs/%s", sha256),
			     &(struct transfer){.length = 1}, &response, err) < 0)
		return cache_client_give_up(http, err);
	return response_has_body(&response)
		       ? 1
		       : cache_client_relay(scratch, http, &whole, &response, err);
}

const char *cache_client_commit_path(struct arena *arena, const char *url, const char *commit)
{
	return arena_printf(arena, "/git/%s?url=%s", text_lower(arena, commit),
			    url_encode(arena, url_without_credentials(arena, url)));
}

int cache_client_prime_commit(struct http *http, const char *url, const char *commit,
			      struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int served = cache_client_serves_repository(http, url, err);
	struct response response;

	if (served <= 0)
		return served;
	if (cache_client_ask(scratch, http, cache_client_commit_path(scratch, url, commit),
			     &(struct transfer){0}, &response, err) < 0)
		return cache_client_give_up(http, err);
	return response_has_body(&response);
}
