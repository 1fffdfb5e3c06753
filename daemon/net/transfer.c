#include "net/transfer.h"

#include <sys/param.h>
#include <time.h>

#include "base/error.h"
#include "formats/web/url.h"
#include "net/cache_client.h"
#include "net/exchange.h"
#include "net/session.h"

enum {
	REDIRECT_LIMIT = 10,
	ATTEMPTS = 6,
	CONNECT_ATTEMPTS = 3,
	/* No further try to connect starts after this. A lost DNS packet alone costs 5 s. */
	CONNECT_PATIENCE_MS = 14000,
	FIRST_PAUSE_MS = 200,
	RETRY_AFTER_LIMIT_SECONDS = 30,
	NOTICEABLE_MS = 2000,
};

static bool is_redirect(const struct response *response)
{
	const int status = response->status;

	return response->location &&
	       ((status >= 301 && status <= 303) || status == 307 || status == 308);
}

static bool is_busy(const struct response *response)
{
	const int status = response->status;

	return status == 408 || status == 429 || (status >= 500 && status != 501 && status != 505);
}

static int admit(struct arena *arena, struct http *http, const char *url, struct error *err)
{
	const char *scheme = url_scheme(arena, url);

	/* This also keeps a server from redirecting to a local file. */
	if (!text_equal(scheme, "http") && !text_equal(scheme, "https"))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "'%s' is not an http or https URL", url);
	if (url_check(url, err) < 0)
		return error_reclassify(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED);
	return session_admit(http, url, err);
}

/* libcurl could follow redirects, but would connect before the host is checked. */
static enum outcome follow_redirects(struct arena *arena, struct http *http,
				     const struct transfer *transfer, struct response *out,
				     struct error *err)
{
	const char *url = transfer->url;

	for (int hop = 0; hop <= REDIRECT_LIMIT; hop++) {
		enum outcome outcome;

		session_remember_credentials(http, url);
		url = url_without_fragment(arena, url_without_user(arena, url));
		if (admit(arena, http, url_without_credentials(arena, url), err) < 0)
			return OUTCOME_FAILED;
		outcome = exchange_remote(arena, http, url, transfer, out, err);
		if (out->status)
			session_note_answer(http, url);
		if (outcome != OUTCOME_ANSWERED || !is_redirect(out))
			return outcome;
		url = url_join(arena, url, out->location);
	}
	error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "more than %d redirects",
		  REDIRECT_LIMIT);
	return OUTCOME_FAILED;
}

static int64_t pause_ms(int failures, int64_t asked_seconds)
{
	const int64_t backoff = failures ? (int64_t)FIRST_PAUSE_MS << (failures - 1) : 0;

	return MAX(backoff, 1000 * MIN(asked_seconds, RETRY_AFTER_LIMIT_SECONDS));
}

/*
 * Says so if the user has waited noticeably `since` the failed try began, lest it look like a hang.
 */
static int pause_before_retry(struct http *http, const struct response *response, int failures,
			      int64_t since, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct timespec tick = {.tv_nsec = 20L * 1000 * 1000};
	const int64_t end = clock_ms() + pause_ms(failures, response->retry_after_seconds);

	if (failures && end - since >= NOTICEABLE_MS)
		report_note(http->reporter, "trying '%s' again: %s",
			    url_origin(scratch, response->url),
			    is_busy(response)
				    ? arena_printf(scratch, "it answered HTTP %d", response->status)
				    : err->message);
	while (cancel_check(err) == 0) {
		if (clock_ms() >= end)
			return 0;
		nanosleep(&tick, NULL);
	}
	return -1;
}

static bool worth_reconnecting(struct http *http, const struct transfer *transfer,
			       const struct response *response, int failures, int64_t elapsed_ms)
{
	/* A server that was there is likely to be restarting, or the line to be coming back. */
	if (session_has_answered(http, response->url))
		return failures < ATTEMPTS;
	return failures < CONNECT_ATTEMPTS && !transfer->impatient && !response->is_barred &&
	       elapsed_ms < CONNECT_PATIENCE_MS;
}

static int run_remote(struct arena *arena, struct http *http, struct transfer *transfer,
		      struct response *out, struct error *err)
{
	const int relayed = cache_client_relay(arena, http, transfer, out, err);
	const int64_t first_start = clock_ms();
	int64_t furthest = transfer->offset;

	if (relayed != 0)
		return relayed < 0 ? -1 : 0;
	*out = (struct response){0};
	for (int failures = 1;; failures++) {
		const int64_t start = clock_ms();
		const enum outcome outcome = follow_redirects(arena, http, transfer, out, err);

		/*
		 * A poor line may cut a large file any number of times, as long as each try gets
		 * further.
		 */
		if (transfer->offset > furthest) {
			furthest = transfer->offset;
			failures = 0;
		}
		if (outcome == OUTCOME_ANSWERED && (!is_busy(out) || failures >= ATTEMPTS))
			return 0;
		if (outcome == OUTCOME_NO_CONNECTION &&
		    !worth_reconnecting(http, transfer, out, failures, clock_ms() - first_start)) {
			session_note_unreachable(http, out->url, err);
			return -1;
		}
		if (outcome == OUTCOME_FAILED || failures >= ATTEMPTS ||
		    pause_before_retry(http, out, failures, start, err) < 0)
			return -1;
	}
}

static int name_the_url(const struct transfer *transfer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *url = url_without_credentials(scratch, transfer->url);

	if (err->status == STATUS_CANCELLED)
		return -1;
	return error_context(err, "cannot fetch '%s'", url_without_fragment(scratch, url));
}

static int run_at_url(struct arena *arena, struct http *http, struct transfer *transfer,
		      struct response *out, struct error *err)
{
	const char *path = url_to_path(arena, transfer->url);

	*out = (struct response){0};
	if (url_check(transfer->url, err) < 0)
		return -1;
	if ((path ? exchange_local(arena, path, transfer, out, err)
		  : run_remote(arena, http, transfer, out, err)) < 0)
		return name_the_url(transfer, err);
	return 0;
}

static bool server_failed(int result, const struct response *response, const struct error *err)
{
	if (result < 0)
		return err->cause == CAUSE_SOURCE_FAILED || err->cause == CAUSE_SOURCE_DENIED ||
		       err->cause == CAUSE_SOURCE_UNREACHABLE;
	return response->status >= HTTP_UNAUTHORIZED && response->status != HTTP_BAD_RANGE;
}

int transfer_run(struct arena *arena, struct http *http, struct transfer *transfer,
		 struct response *out, struct error *err)
{
	const char *url = transfer->url;
	int result = run_at_url(arena, http, transfer, out, err);
	struct strings others;

	if (!server_failed(result, out, err))
		return result;
	others = session_fallbacks(arena, http, url);
	VEC_EACH(other, &others) {
		struct response response;
		struct error why;
		int other_result;
		bool has_failed;

		transfer->url = *other;
		other_result = run_at_url(arena, http, transfer, &response, &why);
		transfer->url = url;
		has_failed = server_failed(other_result, &response, &why);
		/*
		 * The first server's failure is reported, unless another says that the file is
		 * absent.
		 */
		if (has_failed && (other_result < 0 || response.status != HTTP_NOT_FOUND))
			continue;
		*out = response;
		result = other_result;
		if (result < 0)
			*err = why;
		if (!has_failed)
			break;
	}
	return result;
}

int transfer_refused(const struct transfer *transfer, const struct response *response,
		     struct error *err)
{
	const int status = response->status;

	if (status == HTTP_NOT_FOUND || status == HTTP_GONE) {
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND, "there is no such file%s",
			  text_starts(response->url, "file:") ? "" : " on the server");
		error_advice(err, "Check the address. A mirror may not have this file yet.");
	} else if (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
			  "the server denied access (HTTP %d)", status);
		error_advice(err, "Check the address, and the credentials in it or in ~/.netrc.%s",
			     status == HTTP_FORBIDDEN
				     ? " The server may also be blocking this machine."
				     : "");
	} else if (status == HTTP_PROXY_UNAUTHORIZED) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
			  "the proxy denied access (HTTP %d)", status);
		error_advice(err, "Give the proxy as http://USER:PASSWORD@HOST:PORT.");
	} else {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED, "the server answered HTTP %d",
			  status);
		error_advice(err, "Try again later, or use another mirror.");
	}
	return name_the_url(transfer, err);
}
