/* Encrypts the signing keys that go into the bucket, with AES-256-GCM. */

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/hash.h"
#include "server/s3.h"

enum {
	ROUNDS = 200 * 1000,
	ID_DIGITS = 16,
};

struct encrypted_key {
	unsigned char nonce[12], key[32], tag[16];
};

void key_encryption_derive(struct arena *arena, struct bucket *bucket, const char *secret)
{
	const char *salt =
		arena_printf(arena, "envd %s/%s", strrchr(bucket->url, '/'), bucket->prefix);
	const struct slice key = {(const char *)bucket->encryption_key,
				  sizeof(bucket->encryption_key)};

	if (!PKCS5_PBKDF2_HMAC(secret, (int)strlen(secret), (const unsigned char *)salt,
			       (int)strlen(salt), ROUNDS, EVP_sha256(), (int)key.length,
			       bucket->encryption_key))
		abort();
	bucket->encryption_id = arena_strndup(arena, sha256_of(arena, key), ID_DIGITS);
}

const char *bucket_encryption_id(const struct bucket *bucket)
{
	return bucket->encryption_id;
}

/* Changes the key in place, and writes or checks the tag. */
static bool run_cipher(const struct bucket *bucket, struct encrypted_key *box, bool encrypts)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	const int tag_bytes = sizeof(box->tag);
	int length;
	const bool done =
		context &&
		EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, bucket->encryption_key,
				  box->nonce, encrypts) &&
		EVP_CipherUpdate(context, box->key, &length, box->key, sizeof(box->key)) &&
		(encrypts ||
		 EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_bytes, box->tag)) &&
		EVP_CipherFinal_ex(context, box->key + length, &length) &&
		(!encrypts ||
		 EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_bytes, box->tag));

	EVP_CIPHER_CTX_free(context);
	return done;
}

const char *bucket_encrypt_key(struct arena *arena, const struct bucket *bucket, const char *secret)
{
	struct encrypted_key box;

	if (!hex_decode(secret, box.key, sizeof(box.key)) ||
	    RAND_bytes(box.nonce, sizeof(box.nonce)) != 1 || !run_cipher(bucket, &box, true))
		abort();
	return hex_encode(arena, (const unsigned char *)&box, sizeof(box));
}

const char *bucket_decrypt_key(struct arena *arena, const struct bucket *bucket, const char *text)
{
	struct encrypted_key box;

	if (!hex_decode(text, (unsigned char *)&box, sizeof(box)) ||
	    !run_cipher(bucket, &box, false))
		return NULL;
	return hex_encode(arena, box.key, sizeof(box.key));
}
