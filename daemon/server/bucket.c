#include "server/bucket.h"

#include <curl/curl.h>

#include "base/process.h"
#include "formats/text/scan.h"
#include "formats/web/html.h"
#include "formats/web/url.h"
#include "net/transfer.h"
#include "server/s3.h"

enum {
	/* S3 takes 10,000 parts, which at this size is more than any file that the server takes. */
	PART_BYTES = 16 << 20,
	PRECONDITION_FAILED = 412,
};

static const char *region(void)
{
	const char *named = variable_value("AWS_REGION");

	if (!named)
		named = variable_value("AWS_DEFAULT_REGION");
	return named ? named : "us-east-1";
}

static int split_address(struct arena *arena, const char *url, struct bucket *bucket,
			 struct error *err)
{
	const char *scheme = url_scheme(arena, url);
	const char *authority = strstr(url, "://");
	const char *path = authority ? strchrnul(authority + strlen("://"), '/') : "";
	struct strings parts = strings_split(arena, path, "/");

	if ((!text_equal(scheme, "http") && !text_equal(scheme, "https")) || !parts.count ||
	    strchr(url, '@') || path[strspn(path, LETTERS DIGITS "._-/")]) {
		error_input(err, "--s3 takes ENDPOINT/BUCKET[/PREFIX], with no password");
		return error_advice(err, "For example, https://s3.lab.example/envd.");
	}
	bucket->url = arena_printf(arena, "%s/%s", url_origin(arena, url), parts.items[0]);
	VEC_PUSH(arena, &parts, "v1/");
	bucket->prefix = strings_join(
		arena, &(struct strings){.items = parts.items + 1, .count = parts.count - 1}, "/");
	return url_check(url, err);
}

static void stop_curl(void *unused)
{
	(void)unused;
	curl_global_cleanup();
}

int bucket_open(struct arena *arena, const struct settings *settings, const char *url,
		struct bucket **out, struct error *err)
{
	struct bucket *bucket = *out = NEW(arena, struct bucket);
	const char *passphrase = variable_value(BUCKET_PASSPHRASE);

	*bucket = (struct bucket){
		.settings = *settings,
		.region = region(),
		.access_key = variable_value("AWS_ACCESS_KEY_ID"),
		.secret_key = variable_value("AWS_SECRET_ACCESS_KEY"),
		.session_token = variable_value("AWS_SESSION_TOKEN"),
	};
	/* --offline is about upstream; the bucket is the lab's own. */
	bucket->settings.offline = false;
	bucket->http = http_new(arena, &bucket->settings, NULL);
	if (split_address(arena, url, bucket, err) < 0)
		return -1;
	if (!bucket->access_key || !bucket->secret_key)
		return error_input(
			err, "the bucket '%s' needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
			bucket->url);
	key_encryption_derive(arena, bucket, passphrase ? passphrase : bucket->secret_key);
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "libcurl cannot start");
	arena_defer(arena, stop_curl, NULL);
	return 0;
}

const char *bucket_blob_name(struct arena *arena, const char *sha256)
{
	return arena_printf(arena, "blobs/%s", sha256);
}

/* Returns 1 for a success and 0 for the status `otherwise`, which may be 0 for none. */
static int run_request(struct arena *arena, struct bucket *bucket, const struct s3_request *request,
		       long otherwise, struct s3_answer *out, struct error *err)
{
	if (s3_run(arena, bucket, request, out, err) < 0)
		return -1;
	/* Joining an upload's parts can fail after its 200 has been sent. */
	if (out->status / 100 == 2 &&
	    !(text_equal(request->method, "POST") && strstr(out->body, "<Error>")))
		return 1;
	return out->status == otherwise ? 0 : s3_refused(bucket, request, out, err);
}

static int run_for_status(struct bucket *bucket, const struct s3_request *request, long otherwise,
			  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct s3_answer answer;

	return run_request(scratch, bucket, request, otherwise, &answer, err);
}

int bucket_has(struct bucket *bucket, const char *name, struct error *err)
{
	return run_for_status(bucket, &(struct s3_request){.method = "HEAD", .name = name},
			      HTTP_NOT_FOUND, err);
}

int bucket_read(struct arena *arena, struct bucket *bucket, const char *name, struct slice *out,
		struct error *err)
{
	struct s3_answer answer;
	const int found =
		run_request(arena, bucket, &(struct s3_request){.method = "GET", .name = name},
			    HTTP_NOT_FOUND, &answer, err);

	*out = slice_of(found > 0 ? answer.body : "");
	return found;
}

int bucket_stream(struct bucket *bucket, const char *name, const struct bucket_receiver *receiver,
		  struct error *err)
{
	return run_for_status(
		bucket, &(struct s3_request){.method = "GET", .name = name, .receiver = receiver},
		HTTP_NOT_FOUND, err);
}

int bucket_create(struct bucket *bucket, const char *name, const char *text, struct error *err)
{
	const struct s3_request request = {.method = "PUT",
					   .name = name,
					   .header = "If-None-Match: *",
					   .body = slice_of(text)};

	return run_for_status(bucket, &request, PRECONDITION_FAILED, err);
}

int bucket_remove(struct bucket *bucket, const char *name, struct error *err)
{
	return run_for_status(bucket, &(struct s3_request){.method = "DELETE", .name = name},
			      HTTP_NOT_FOUND, err);
}

static int probe(struct bucket *bucket, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct s3_request anonymous = {
		.method = "GET", .name = "probe", .is_anonymous = true};
	struct s3_answer answer;
	int created = bucket_create(bucket, anonymous.name, "envd\n", err);

	if (created > 0)
		created = bucket_create(bucket, anonymous.name, "envd\n", err);
	if (created < 0 || s3_run(scratch, bucket, &anonymous, &answer, err) < 0)
		return -1;
	if (created) {
		error_input(err, "the store at '%s' ignores If-None-Match", bucket->url);
		return error_advice(err,
				    "The first build of a key could not win there. Upgrade it.");
	}
	if (answer.status != HTTP_OK)
		return 0;
	error_input(err, "anyone can read the bucket '%s'", bucket->url);
	return error_advice(
		err, "It will hold the lab's files and keys: close it to anonymous requests.");
}

int bucket_check(struct bucket *bucket, struct error *err)
{
	if (!bucket->has_passed_check && probe(bucket, err) < 0)
		return -1;
	bucket->has_passed_check = true;
	return 0;
}

static const char *query_value(struct arena *arena, const char *text)
{
	return text_replace(arena, url_encode(arena, text), "/", "%2F");
}

static int put_parts(struct arena *arena, struct bucket *bucket, const char *name,
		     const char *upload, struct blob blob, struct error *err)
{
	struct buffer parts = {.arena = arena};
	int number = 1;

	buffer_puts(&parts, "<CompleteMultipartUpload>");
	for (int64_t offset = 0; offset < blob.size; offset += PART_BYTES, number++) {
		const int64_t left = blob.size - offset;
		const struct s3_request request = {
			.method = "PUT",
			.name = name,
			.query = arena_printf(arena, "partNumber=%d&%s", number, upload),
			.file = &(struct blob){blob.fd, left < PART_BYTES ? left : PART_BYTES},
			.file_offset = offset,
		};
		struct s3_answer answer;

		if (run_request(arena, bucket, &request, 0, &answer, err) < 0)
			return -1;
		buffer_printf(&parts, "<Part><PartNumber>%d</PartNumber><ETag>%s</ETag></Part>",
			      number, html_escape(arena, answer.etag ? answer.etag : ""));
	}
	buffer_puts(&parts, "</CompleteMultipartUpload>");
	return run_for_status(bucket,
			      &(struct s3_request){.method = "POST",
						   .name = name,
						   .query = upload,
						   .body = buffer_slice(&parts)},
			      0, err);
}

static int put_in_parts(struct arena *arena, struct bucket *bucket, const char *name,
			struct blob blob, struct error *err)
{
	struct s3_request request = {.method = "POST", .name = name, .query = "uploads="};
	struct s3_answer answer;
	const char *at, *id;

	if (run_request(arena, bucket, &request, 0, &answer, err) < 0)
		return -1;
	at = answer.body;
	id = s3_element(arena, &at, "UploadId");
	if (!id)
		return s3_refused(bucket, &request, &answer, err);
	request.query = arena_printf(arena, "uploadId=%s", query_value(arena, id));
	if (put_parts(arena, bucket, name, request.query, blob, err) > 0)
		return 0;
	/* Unless the upload is aborted, its parts take up room for good. */
	request.method = "DELETE";
	request.ignores_cancel = true;
	run_for_status(bucket, &request, 0, IGNORE_ERROR);
	return -1;
}

int bucket_put_blob(struct bucket *bucket, const char *sha256, struct blob blob, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *name = bucket_blob_name(scratch, sha256);
	int result = bucket_has(bucket, name, err);

	if (result == 0 && blob.size > PART_BYTES)
		result = put_in_parts(scratch, bucket, name, blob, err);
	else if (result == 0)
		result = run_for_status(
			bucket, &(struct s3_request){.method = "PUT", .name = name, .file = &blob},
			0, err);
	return result < 0 ? -1 : 0;
}

int bucket_list(struct arena *arena, struct bucket *bucket, const char *folder, struct strings *out,
		struct error *err)
{
	const char *prefix = arena_printf(arena, "%s%s", bucket->prefix, folder);
	const char *query =
		arena_printf(arena, "list-type=2&prefix=%s", query_value(arena, prefix));

	for (struct s3_request request = {.method = "GET", .query = query};;) {
		struct s3_answer answer;
		const char *at, *name, *next;

		if (run_request(arena, bucket, &request, 0, &answer, err) < 0)
			return -1;
		for (at = answer.body; (name = s3_element(arena, &at, "Key"));)
			if (scan_text(&name, prefix))
				VEC_PUSH(arena, out, name);
		at = answer.body;
		next = s3_element(arena, &at, "NextContinuationToken");
		if (!next || !*next || !strstr(answer.body, "<IsTruncated>true<"))
			return 0;
		request.query = arena_printf(arena, "continuation-token=%s&%s",
					     query_value(arena, next), query);
	}
}
