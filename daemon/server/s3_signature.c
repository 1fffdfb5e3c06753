/*
 * AWS's Signature Version 4. libcurl can sign too, but before 7.87 it ignores the payload's hash in
 * x-amz-content-sha256, so that a store refuses every upload.
 */

#include <openssl/hmac.h>
#include <time.h>

#include "base/hash.h"
#include "server/s3.h"

enum {
	DIGEST_BYTES = 32,
	DATE_DIGITS = 8,
};

static struct slice keyed_hash(struct arena *arena, struct slice key, const char *text)
{
	unsigned char *digest = arena_alloc(arena, DIGEST_BYTES, 1);

	if (!HMAC(EVP_sha256(), key.data, (int)key.length, (const unsigned char *)text,
		  strlen(text), digest, NULL))
		abort();
	return (struct slice){(const char *)digest, DIGEST_BYTES};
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

struct strings s3_signed_headers(struct arena *arena, const struct bucket *bucket,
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
