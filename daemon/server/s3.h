/* One signed request to an S3-compatible store, with retries. Others go through bucket.h. */
#pragma once

#include <stdatomic.h>

#include "net/http.h"
#include "server/bucket.h"

struct bucket {
	struct settings settings;
	struct http *http;
	const char *url;    /* of the bucket itself, in path style */
	const char *prefix; /* of every object's name: empty, or ending in a slash */
	const char *region, *access_key, *secret_key;
	const char *session_token; /* may be NULL */
	unsigned char encryption_key[32];
	const char *encryption_id;
	atomic_bool has_passed_check;
};

struct s3_request {
	const char *method;
	const char *name; /* NULL for the bucket itself */
	/* Sorted, escaped and with every '=': it is signed as it is given. */
	const char *query;
	const char *header; /* one more, or NULL */
	struct slice body;
	const struct blob *file; /* in place of the body: its `size` bytes from `file_offset` */
	int64_t file_offset;
	const struct bucket_receiver *receiver; /* gets the body of a 200, in place of the answer */
	bool is_anonymous;
	bool ignores_cancel;
};

struct s3_answer {
	long status;
	const char *body, *etag;
};

/* Succeeds once the store has answered and no retry is due, whatever the status. */
int s3_run(struct arena *arena, const struct bucket *bucket, const struct s3_request *request,
	   struct s3_answer *out, struct error *err);
/* Turns an answer that the caller cannot use into an error, and returns -1. */
int s3_refused(const struct bucket *bucket, const struct s3_request *request,
	       const struct s3_answer *answer, struct error *err);

/* The text of the next such element from *at, which moves past it; NULL when there is none. */
const char *s3_element(struct arena *arena, const char **at, const char *name);

/* key_encryption.c: sets the bucket's encryption key. It is slow, as a passphrase needs. */
void key_encryption_derive(struct arena *arena, struct bucket *bucket, const char *secret);
