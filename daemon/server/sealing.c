#include "server/sealing.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/hash.h"
#include "base/hex.h"

enum {
	ROUNDS = 200 * 1000,
	ID_DIGITS = 16,
};

struct sealed {
	unsigned char nonce[12], key[32], tag[16];
};

const struct seal *seal_derive(struct arena *arena, const char *secret, const char *salt)
{
	struct seal *seal = NEW(arena, struct seal);

	if (!PKCS5_PBKDF2_HMAC(secret, (int)strlen(secret), (const unsigned char *)salt,
			       (int)strlen(salt), ROUNDS, EVP_sha256(), sizeof(seal->key),
			       seal->key))
		abort();
	seal->id = arena_strndup(
		arena, sha256_of(arena, (struct slice){(const char *)seal->key, sizeof(seal->key)}),
		ID_DIGITS);
	return seal;
}

/* Changes the key in place, and writes or checks the tag. */
static bool run_cipher(const struct seal *seal, struct sealed *box, bool encrypts)
{
	EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
	const int tag_bytes = sizeof(box->tag);
	int length;
	const bool done =
		context &&
		EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, seal->key, box->nonce,
				  encrypts) &&
		EVP_CipherUpdate(context, box->key, &length, box->key, sizeof(box->key)) &&
		(encrypts ||
		 EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_SET_TAG, tag_bytes, box->tag)) &&
		EVP_CipherFinal_ex(context, box->key + length, &length) &&
		(!encrypts ||
		 EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_GCM_GET_TAG, tag_bytes, box->tag));

	EVP_CIPHER_CTX_free(context);
	return done;
}

const char *seal_signing_key(struct arena *arena, const struct seal *seal, const char *secret)
{
	struct sealed box;

	if (!hex_decode(secret, box.key, sizeof(box.key)) ||
	    RAND_bytes(box.nonce, sizeof(box.nonce)) != 1 || !run_cipher(seal, &box, true))
		abort();
	return hex_encode(arena, (const unsigned char *)&box, sizeof(box));
}

const char *unseal_signing_key(struct arena *arena, const struct seal *seal, const char *sealed)
{
	struct sealed box;

	if (!hex_decode(sealed, (unsigned char *)&box, sizeof(box)) ||
	    !run_cipher(seal, &box, false))
		return NULL;
	return hex_encode(arena, box.key, sizeof(box.key));
}
