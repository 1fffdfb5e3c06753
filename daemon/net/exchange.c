#include "net/exchange.h"

#include "base/error.h"
#include "base/memory.h"
#include "formats/text/scan.h"
#include "formats/web/range.h"
#include "formats/web/url.h"

enum {
	STALL_SECONDS = 60,
	IMPATIENT_SECONDS = 20,
	IMPATIENT_BYTES = 64 * 1024, /* the least that has to move in that time */
	POLL_MS = 100,
	/* An unwanted body up to this size is read, since that keeps the connection usable. */
	DISCARD_LIMIT = 64 * 1024,
};

struct exchange {
	struct arena *arena;
	const char *url; /* with any signature, so it is for no message */
	const struct transfer *transfer;
	struct response *response;
	struct error *err;

	CURL *curl;
	char reason[CURL_ERROR_SIZE];
	const char *content_range;
	bool begun;
	int verdict; /* the receiver's last result */
	size_t discarded;
	int64_t last_heard_ms;
	curl_off_t moved; /* by then, in both directions */
};

/* Any byte shows that the server is alive. An impatient transfer goes by note_pace() alone. */
static void note_life(struct exchange *exchange)
{
	if (!exchange->transfer->impatient)
		exchange->last_heard_ms = clock_ms();
}

static void note_pace(struct exchange *exchange)
{
	curl_off_t down = 0, up = 0;

	curl_easy_getinfo(exchange->curl, CURLINFO_SIZE_DOWNLOAD_T, &down);
	curl_easy_getinfo(exchange->curl, CURLINFO_SIZE_UPLOAD_T, &up);
	if (down + up - exchange->moved >= IMPATIENT_BYTES) {
		exchange->moved = down + up;
		exchange->last_heard_ms = clock_ms();
	}
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
	struct exchange *exchange = context;
	struct response *response = exchange->response;
	const struct {
		const char *name, **value;
	} kept[] = {
		{"content-type", &response->content_type},
		{"etag", &response->etag},
		{"last-modified", &response->last_modified},
		{"location", &response->location},
		{"www-authenticate", &response->challenge},
		{"content-range", &exchange->content_range},
		{"envd-cache", &response->cache_state},
		{"envd-url", &response->upstream_url},
		{"envd-signature", &response->lab_signature},
		{"envd-token-expired", &response->token_expired},
	};
	struct slice value = {data, size * count}, name;

	note_life(exchange);
	if (slice_next(&value, ':', &name))
		for (size_t i = 0; i < COUNT_OF(kept); i++)
			if (slice_is_any_case(name, kept[i].name))
				*kept[i].value = slice_dup(exchange->arena, slice_trim(value));
	return size * count;
}

static int begin_body(struct exchange *exchange)
{
	struct response *response = exchange->response;
	curl_off_t length = -1, retry_after = 0;
	long status = 0;

	exchange->begun = true;
	curl_easy_getinfo(exchange->curl, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(exchange->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
	curl_easy_getinfo(exchange->curl, CURLINFO_RETRY_AFTER, &retry_after);
	response->status = (int)status;
	response->file_size = length;
	response->retry_after_seconds = retry_after > 0 ? retry_after : 0;
	if (status == HTTP_PARTIAL &&
	    !content_range_parse(exchange->content_range, &response->offset, &response->file_size))
		return error_set(exchange->err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the server sent a part of the file without saying which");
	if (!response_has_body(response) || !exchange->transfer->begin)
		return 0;
	return exchange->transfer->begin(exchange->transfer->context, response, exchange->err);
}

static int take_body(struct exchange *exchange, struct slice bytes)
{
	const struct transfer *transfer = exchange->transfer;
	const int verdict = exchange->begun ? 0 : begin_body(exchange);

	if (verdict != 0)
		return verdict;
	if (response_has_body(exchange->response))
		return transfer->receive
			       ? transfer->receive(transfer->context, bytes, exchange->err)
			       : 0;
	exchange->discarded += bytes.length;
	return exchange->discarded > DISCARD_LIMIT ? TRANSFER_ENOUGH : 0;
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
	struct exchange *exchange = context;

	if (exchange->verdict == 0)
		exchange->verdict = take_body(exchange, (struct slice){data, size * count});
	note_life(exchange);
	return exchange->verdict == 0 ? size * count : 0;
}

long exchange_stall_seconds(const struct transfer *transfer)
{
	const char *text = getenv("ENVD_HTTP_TIMEOUT");
	const long seconds = text ? strtol(text, NULL, 10) : 0;

	if (seconds > 0)
		return seconds;
	return transfer->impatient && !transfer->upload ? IMPATIENT_SECONDS : STALL_SECONDS;
}

/* Driven by hand, as curl_easy_perform() would notice a cancel only once a second. */
static CURLcode drive(struct exchange *exchange, CURLM *connections)
{
	const long patience = exchange_stall_seconds(exchange->transfer);
	const CURLMsg *done;
	int running, queued;

	exchange->last_heard_ms = clock_ms();
	while (curl_multi_perform(connections, &running) == CURLM_OK && running) {
		if (cancel_check(exchange->err) < 0) {
			exchange->verdict = -1;
			return CURLE_ABORTED_BY_CALLBACK;
		}
		note_pace(exchange);
		if ((clock_ms() - exchange->last_heard_ms) / 1000 >= patience) {
			snprintf(exchange->reason, sizeof(exchange->reason),
				 "%s came for %ld s (ENVD_HTTP_TIMEOUT)",
				 exchange->transfer->impatient ? "next to nothing" : "nothing",
				 patience);
			return CURLE_RECV_ERROR;
		}
		curl_multi_poll(connections, NULL, 0, POLL_MS, NULL);
	}
	done = curl_multi_info_read(connections, &queued);
	return done ? done->data.result : CURLE_FAILED_INIT;
}

static enum outcome explain_tunnel(long status, const char *origin, struct error *err)
{
	const bool denied = status == HTTP_PROXY_UNAUTHORIZED;

	error_set(err, STATUS_SOURCE, denied ? CAUSE_SOURCE_DENIED : CAUSE_SOURCE_UNREACHABLE,
		  "the proxy would not connect to '%s' (HTTP %ld)", origin, status);
	error_advice(err, denied ? "Give the proxy as http://USER:PASSWORD@HOST:PORT."
				 : "Check the address, or name a mirror that the proxy allows.");
	return denied ? OUTCOME_FAILED : OUTCOME_NO_CONNECTION;
}

static enum outcome explain(const struct exchange *exchange, CURLcode code)
{
	const char *origin = url_origin(exchange->arena, exchange->response->url);
	/* libcurl quotes a malformed proxy address whole, password and all. */
	const bool usable = *exchange->reason && !strchr(exchange->reason, '@');
	const char *reason = usable ? exchange->reason : curl_easy_strerror(code);
	struct error *err = exchange->err;
	long tunnel_status = 0;

	curl_easy_getinfo(exchange->curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
	exchange->response->is_barred = tunnel_status == HTTP_FORBIDDEN;
	if (tunnel_status >= 300)
		return explain_tunnel(tunnel_status, origin, err);
	switch (code) {
	case CURLE_COULDNT_RESOLVE_PROXY:
	case CURLE_COULDNT_RESOLVE_HOST:
	case CURLE_COULDNT_CONNECT:
	case CURLE_OPERATION_TIMEDOUT:
	case CURLE_SSL_CONNECT_ERROR:
	case CURLE_PROXY:
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE, "'%s' is unreachable (%s)",
			  origin, reason);
		error_advice(err,
			     "Check the address, the network and any proxy, or name a mirror.");
		return OUTCOME_NO_CONNECTION;
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
			  "the certificate of '%s' cannot be verified (%s)", origin, reason);
		error_advice(err, "If a private authority signed it, name that authority's "
				  "certificate with --ca-bundle or SSL_CERT_FILE.");
		return OUTCOME_NO_CONNECTION;
	case CURLE_OUT_OF_MEMORY:
		memory_error(err);
		return OUTCOME_FAILED;
	case CURLE_URL_MALFORMAT:
	case CURLE_UNSUPPORTED_PROTOCOL:
	case CURLE_BAD_CONTENT_ENCODING:
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "the request failed (%s)",
			  reason);
		return OUTCOME_FAILED;
	default:
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "the transfer broke off (%s)",
			  reason);
		error_advice(err, "Run the command again: finished downloads are kept.");
		return OUTCOME_INTERRUPTED;
	}
}

/* Returns whether it failed for want of the system's bundle of certificates. */
static bool try_exchange(struct exchange exchange, struct http *http, CURLM *connections,
			 enum outcome *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	CURL *curl = exchange.curl = curl_easy_init();
	const bool no_bundle =
		request_options_set(scratch, curl, http, exchange.url, exchange.transfer);
	CURLcode code;

	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, exchange.reason);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, &exchange);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &exchange);
	curl_multi_add_handle(connections, curl);
	code = drive(&exchange, connections);
	curl_multi_remove_handle(connections, curl);
	if (code == CURLE_OK && !exchange.begun)
		exchange.verdict = begin_body(&exchange);
	if (exchange.verdict < 0)
		*out = OUTCOME_FAILED;
	else if (exchange.verdict == TRANSFER_ENOUGH || code == CURLE_OK)
		*out = OUTCOME_ANSWERED;
	else
		*out = explain(&exchange, code);
	curl_easy_cleanup(curl);
	return no_bundle &&
	       (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE);
}

enum outcome exchange_remote(struct arena *arena, struct http *http, const char *url,
			     const struct transfer *transfer, struct response *out,
			     struct error *err)
{
	const struct exchange fresh = {
		.arena = arena, .url = url, .transfer = transfer, .response = out, .err = err};
	CURLM *connections = session_borrow(http);
	enum outcome outcome;

	*out = (struct response){.url = url_without_credentials(arena, url)};
	out->is_signed = !text_equal(out->url, url);
	if (!connections) {
		error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "libcurl cannot start");
		return OUTCOME_FAILED;
	}
	while (try_exchange(fresh, http, connections, &outcome))
		http->needs_bundle = true;
	session_give_back(http, connections);
	return outcome;
}
