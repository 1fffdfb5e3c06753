/*
 * The S3-compatible store that servers share. Any thread may call. Below the prefix of --s3:
 *
 *	v1/blobs/SHA256
 *	v1/public/SHA256		empty: anyone may have that blob (visibility.h)
 *	v1/builds/SIGNER/KEY		a build's record
 *	v1/access/KIND-ID		a token's hash or a revocation
 *	v1/access/sealed-SEAL-ID	a signing key, encrypted (key_encryption.c)
 *	v1/first-sealed-key		the key of whichever server started first
 *
 * Earlier releases wrote keys in the clear, as v1/access/key-ID and v1/first-key.
 */
#pragma once

#include "server/blob_store.h"

/* The variable whose value encrypts the keys. Without it, the AWS secret key does. */
#define BUCKET_PASSPHRASE "ENVD_BUCKET_PASSPHRASE"

/* `url` is ENDPOINT/BUCKET[/PREFIX]. It reads the AWS variables, and asks the store nothing. */
int bucket_open(struct arena *arena, const struct settings *settings, const char *url,
		struct bucket **out, struct error *err);
/*
 * Fails unless the bucket can be written, keeps the first of two writes, and refuses anonymous
 * requests. Once it has passed, the store is not asked again.
 */
int bucket_check(struct bucket *bucket, struct error *err);

/* Names the secret that encrypts this server's signing keys, without revealing it. */
NEVER_NULL const char *bucket_encryption_id(const struct bucket *bucket);
NEVER_NULL const char *bucket_encrypt_key(struct arena *arena, const struct bucket *bucket,
					  const char *secret);
/* NULL for a text that is NULL, damaged, or encrypted with another secret. */
const char *bucket_decrypt_key(struct arena *arena, const struct bucket *bucket, const char *text);

NEVER_NULL const char *bucket_blob_name(struct arena *arena, const char *sha256);

struct bucket_receiver {
	/* Each retry begins again, from the first byte. `size` is -1 when unknown. */
	int (*begin)(void *context, int64_t size, struct error *err);
	int (*receive)(void *context, struct slice bytes, struct error *err);
	void *context;
};

/* These return 1, or 0 when there is no such object. */
int bucket_has(struct bucket *bucket, const char *name, struct error *err);
int bucket_read(struct arena *arena, struct bucket *bucket, const char *name, struct slice *out,
		struct error *err);
int bucket_stream(struct bucket *bucket, const char *name, const struct bucket_receiver *receiver,
		  struct error *err);

/* Returns 1, or 0 when there is one already. */
int bucket_create(struct bucket *bucket, const char *name, const char *text, struct error *err);
int bucket_put_blob(struct bucket *bucket, const char *sha256, struct blob blob, struct error *err);
int bucket_remove(struct bucket *bucket, const char *name, struct error *err);
/* Appends the names of the objects in a folder such as "access/", without that. */
int bucket_list(struct arena *arena, struct bucket *bucket, const char *folder, struct strings *out,
		struct error *err);
