#include "base/hash.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

enum {
	KEY_BYTES = 32,
	SIGNATURE_BYTES = 64,
};

static EVP_PKEY *open_secret(const char *secret)
{
	unsigned char bytes[KEY_BYTES];

	return hex_decode(secret, bytes, KEY_BYTES)
		       ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, bytes, KEY_BYTES)
		       : NULL;
}

const char *signing_key_new(struct arena *arena)
{
	unsigned char bytes[KEY_BYTES];

	if (RAND_priv_bytes(bytes, KEY_BYTES) != 1)
		abort();
	return hex_encode(arena, bytes, KEY_BYTES);
}

const char *signing_key_public(struct arena *arena, const char *secret)
{
	EVP_PKEY *key = open_secret(secret);
	unsigned char bytes[KEY_BYTES];
	size_t length = KEY_BYTES;
	const bool derived = key && EVP_PKEY_get_raw_public_key(key, bytes, &length) == 1;

	EVP_PKEY_free(key);
	return derived ? hex_encode(arena, bytes, length) : NULL;
}

bool signing_key_is_valid(const char *text)
{
	unsigned char bytes[KEY_BYTES];

	return hex_decode(text, bytes, KEY_BYTES);
}

const char *signature_make(struct arena *arena, const char *secret, struct slice message)
{
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	EVP_PKEY *key = open_secret(secret);
	unsigned char bytes[SIGNATURE_BYTES];
	size_t length = SIGNATURE_BYTES;
	const bool made = key && context &&
			  EVP_DigestSignInit(context, NULL, NULL, NULL, key) == 1 &&
			  EVP_DigestSign(context, bytes, &length,
					 (const unsigned char *)message.data, message.length) == 1;

	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	return made ? hex_encode(arena, bytes, length) : NULL;
}

bool signature_holds(const char *public_key, struct slice message, const char *signature)
{
	unsigned char key_bytes[KEY_BYTES], bytes[SIGNATURE_BYTES];
	EVP_MD_CTX *context;
	EVP_PKEY *key;
	bool holds;

	if (!hex_decode(public_key, key_bytes, KEY_BYTES) ||
	    !hex_decode(signature, bytes, SIGNATURE_BYTES))
		return false;
	context = EVP_MD_CTX_new();
	key = EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, NULL, key_bytes, KEY_BYTES);
	holds = key && context && EVP_DigestVerifyInit(context, NULL, NULL, NULL, key) == 1 &&
		EVP_DigestVerify(context, bytes, SIGNATURE_BYTES,
				 (const unsigned char *)message.data, message.length) == 1;
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	return holds;
}
