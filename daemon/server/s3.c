#include "server/s3.h"

#include <openssl/hmac.h>
#include <time.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "formats/text/scan.h"
#include "formats/web/html.h"
#include "net/exchange.h"

enum {
	ATTEMPTS = 3,
	PAUSE_MS = 200,
	CONNECT_SECONDS = 5,
	STALL_SECONDS = 30,
	ANSWER_LIMIT = 16 << 20,
	DATE_DIGITS = 8,
};

struct attempt {
	const struct s3_request *request;
	CURL *curl;
	struct buffer body;
	const char *etag;
	int64_t sent;
	bool receiving;
	bool gave_up; /* and `err` says why */
	struct error *err;
};

static int take_body(struct attempt *attempt, struct slice bytes)
{
	const struct bucket_receiver *receiver = attempt->request->receiver;
	curl_off_t size = -1;
	long status = 0;

	curl_easy_getinfo(attempt->curl, CURLINFO_RESPONSE_CODE, &status);
	if (!receiver || status != HTTP_OK) {
		if (attempt->body.length > ANSWER_LIMIT)
			return error_set(attempt->err, STATUS_SOURCE, CAUSE_BUCKET_FAILED,
					 "the bucket's answer is too long");
		buffer_add(&attempt->body, bytes.data, bytes.length);
		return 0;
	}
	curl_easy_getinfo(attempt->curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &size);
	if (!attempt->receiving && receiver->begin(receiver->context, size, attempt->err) < 0)
		return -1;
	attempt->receiving = true;
	return receiver->receive(receiver->context, bytes, attempt->err);
}

static size_t on_body(char *data, size_t size, size_t count, void *context)
{
	struct attempt *attempt = context;

	attempt->gave_up = take_body(attempt, (struct slice){data, size * count}) < 0;
	return attempt->gave_up ? 0 : size * count;
}

static size_t on_header(char *data, size_t size, size_t count, void *context)
{
	struct attempt *attempt = context;
	struct slice value = {data, size * count}, name;

	if (slice_next(&value, ':', &name) && slice_is_any_case(name, "etag"))
		attempt->etag = slice_dup(attempt->body.arena, slice_trim(value));
	return size * count;
}

static int64_t payload_size(const struct s3_request *request)
{
	return request->file ? request->file->size : (int64_t)request->body.length;
}

static size_t on_room(char *data, size_t size, size_t count, void *context)
{
	struct attempt *attempt = context;
	const struct s3_request *request = attempt->request;
	const size_t left = (size_t)(payload_size(request) - attempt->sent);
	ssize_t length = (ssize_t)(left < size * count ? left : size * count);

	if (request->file)
		length = pread(request->file->fd, data, (size_t)length,
			       request->file_offset + attempt->sent);
	else if (length)
		memcpy(data, request->body.data + attempt->sent, (size_t)length);
	if (length < 0)
		return CURL_READFUNC_ABORT;
	attempt->sent += length;
	return (size_t)length;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
		       curl_off_t to_send, curl_off_t sent)
{
	struct attempt *attempt = context;

	(void)to_receive, (void)received, (void)to_send, (void)sent;
	if (!attempt->request->ignores_cancel && cancel_check(attempt->err) < 0)
		attempt->gave_up = true;
	return attempt->gave_up;
}

static const char *url_of(struct arena *arena, const struct bucket *bucket,
			  const struct s3_request *request)
{
	return arena_printf(arena, "%s/%s%s%s%s", bucket->url, request->name ? bucket->prefix : "",
			    request->name ? request->name : "", request->query ? "?" : "",
			    request->query ? request->query : "");
}

static struct slice keyed_hash(struct arena *arena, struct slice key, const char *text)
{
	unsigned char *digest = arena_alloc(arena, SHA256_BYTES, 1);

	if (!HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)text,
		  strlen(text), digest, NULL))
		abort();
	return (struct slice){(const char *)digest, SHA256_BYTES};
}

static const char *authorization(struct arena *arena, const struct bucket *bucket, const char *now,
				 const char *names, const char *canonical_request)
{
	const char *date = arena_strndup(arena, now, DATE_DIGITS);
	const char *scope = arena_printf(arena, "%s/%s/s3/aws4_request", date, bucket->region);
	const char *steps[] = {date, bucket->region, "s3", "aws4_request",
			       arena_printf(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", now, scope,
					    sha256_of(arena, slice_of(canonical_request)))};
	struct slice hash = slice_of(arena_printf(arena, "AWS4%s", bucket->secret_key));

	for (size_t i = 0; i < COUNT_OF(steps); i++)
		hash = keyed_hash(arena, hash, steps[i]);
	return arena_printf(
		arena,
		"Authorization: AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%s",
		bucket->access_key, scope, names,
		hex_encode(arena, (const unsigned char *)hash.data, hash.length));
}

/*
 * Signs by AWS's Signature Version 4. libcurl can sign too, but before 7.87 it ignores the
 * payload's hash in x-amz-content-sha256, so that a store refuses every upload.
 */
static struct strings signed_headers(struct arena *arena, const struct bucket *bucket,
				     const struct s3_request *request, const char *url)
{
	const char *host = strstr(url, "://") + strlen("://"), *path = strchrnul(host, '/');
	const char *now = text_replace(
		arena, text_replace(arena, time_text(arena, time(NULL)), "-", ""), ":", "");
	/* A blob is named by its hash, which whoever reads it checks. */
	const char *payload = request->file ? "UNSIGNED-PAYLOAD" : sha256_of(arena, request->body);
	/* In the order of their names. */
	const char *fields[][2] = {
		{"host", arena_strndup(arena, host, (size_t)(path - host))},
		{"x-amz-content-sha256", payload},
		{"x-amz-date", now},
		{"x-amz-security-token", bucket->session_token},
	};
	struct strings headers = {0}, names = {0};
	struct buffer canonical = {.arena = arena};
	const char *name_list;

	buffer_printf(&canonical, "%s\n%.*s\n%s\n", request->method, (int)strcspn(path, "?"), path,
		      request->query ? request->query : "");
	for (size_t i = 0; i < COUNT_OF(fields) && fields[i][1]; i++) {
		VEC_PUSH(arena, &names, fields[i][0]);
		VEC_PUSH(arena, &headers,
			 arena_printf(arena, "%s: %s", fields[i][0], fields[i][1]));
		buffer_printf(&canonical, "%s:%s\n", fields[i][0], fields[i][1]);
	}
	name_list = strings_join(arena, &names, ";");
	buffer_printf(&canonical, "\n%s\n%s", name_list, payload);
	VEC_PUSH(arena, &headers,
		 authorization(arena, bucket, now, name_list, buffer_text(&canonical)));
	if (request->header)
		VEC_PUSH(arena, &headers, request->header);
	return headers;
}

static CURLcode perform(struct arena *arena, const struct bucket *bucket, struct attempt *attempt,
			long *status)
{
	const struct s3_request *request = attempt->request;
	const char *url = url_of(arena, bucket, request);
	const struct strings headers = signed_headers(arena, bucket, request, url);
	CURL *curl = attempt->curl = curl_easy_init();
	CURLcode code;

	curl_easy_setopt(curl, CURLOPT_URL, url);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	if (text_equal(request->method, "HEAD"))
		curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
	if (text_equal(request->method, "PUT") || text_equal(request->method, "POST")) {
		curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
		curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)payload_size(request));
		curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_room);
		curl_easy_setopt(curl, CURLOPT_READDATA, attempt);
	}
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, attempt);
	curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(curl, CURLOPT_HEADERDATA, attempt);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, attempt);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
	curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, (long)STALL_SECONDS);
	curl_easy_setopt(curl, CURLOPT_PROXY, bucket->settings.proxy);
	request_options_trust(curl, bucket->settings.ca_bundle, true);
	if (!request->is_anonymous)
		request_options_headers(arena, curl, &headers);
	code = curl_easy_perform(curl);
	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, status);
	curl_easy_cleanup(curl);
	return code;
}

/* 409 means that two conditional writes collided. */
static bool is_transient(CURLcode code, long status)
{
	if (code != CURLE_OK)
		return code != CURLE_OPERATION_TIMEDOUT;
	return status >= 500 || status == 409 || status == 429;
}

int s3_run(struct arena *arena, const struct bucket *bucket, const struct s3_request *request,
	   struct s3_answer *out, struct error *err)
{
	CURLcode code;

	if (session_admit(bucket->http, bucket->url, err) < 0)
		return error_context(err, "cannot use the bucket");
	for (int failures = 1;; failures++) {
		struct attempt attempt = {.request = request, .body.arena = arena, .err = err};

		code = perform(arena, bucket, &attempt, &out->status);
		out->body = buffer_text(&attempt.body);
		out->etag = attempt.etag;
		if (attempt.gave_up)
			return -1;
		if (failures == ATTEMPTS || !is_transient(code, out->status))
			break;
		nanosleep(&(struct timespec){.tv_nsec = 1000000L * PAUSE_MS * failures}, NULL);
	}
	if (code == CURLE_OK)
		return 0;
	error_set(err, STATUS_SOURCE, CAUSE_BUCKET_UNREACHABLE,
		  "the bucket '%s' does not answer (%s)", bucket->url, curl_easy_strerror(code));
	return error_advice(err, "Check the address given to --s3, and the network.");
}

int s3_refused(const struct bucket *bucket, const struct s3_request *request,
	       const struct s3_answer *answer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *at = answer->body;
	const char *code = s3_element(scratch, &at, "Code");

	error_set(err, STATUS_SOURCE, CAUSE_BUCKET_FAILED,
		  "the bucket refused %s '%s' (HTTP %ld%s%.64s)", request->method,
		  url_of(scratch, bucket, request), answer->status, code ? ", " : "",
		  code ? code : "");
	return error_advice(err, "Check that the bucket exists, and AWS_ACCESS_KEY_ID, "
				 "AWS_SECRET_ACCESS_KEY and AWS_REGION.");
}

const char *s3_element(struct arena *arena, const char **at, const char *name)
{
	const char *tag = arena_printf(arena, "<%s>", name), *start = strstr(*at, tag);

	if (!start)
		return NULL;
	*at = start + strlen(tag);
	return html_unescape(arena, scan_until(at, "<"));
}
