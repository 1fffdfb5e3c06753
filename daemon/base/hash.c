#include "base/hash.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/file.h"
#include "base/memory.h"

struct sha256 {
	EVP_MD_CTX *context;
};

static void write_hex(const unsigned char *bytes, size_t count, char *hex)
{
	static const char digits[] = "0123456789abcdef";

	for (size_t i = 0; i < count; i++) {
		*hex++ = digits[bytes[i] >> 4];
		*hex++ = digits[bytes[i] & 15];
	}
	*hex = '\0';
}

static void free_context(void *context)
{
	EVP_MD_CTX_free(context);
}

struct sha256 *sha256_new(struct arena *arena)
{
	struct sha256 *hash = NEW(arena, struct sha256);

	hash->context = EVP_MD_CTX_new();
	if (!hash->context || !EVP_DigestInit_ex(hash->context, EVP_sha256(), NULL))
		memory_exhausted();
	arena_defer(arena, free_context, hash->context);
	return hash;
}

void sha256_add(struct sha256 *hash, const void *data, size_t size)
{
	EVP_DigestUpdate(hash->context, data, size);
}

void sha256_finish(struct sha256 *hash, char hex[SHA256_HEX_SIZE])
{
	unsigned char digest[SHA256_HEX_SIZE / 2];

	EVP_DigestFinal_ex(hash->context, digest, NULL);
	EVP_DigestInit_ex(hash->context, NULL, NULL);
	write_hex(digest, sizeof(digest), hex);
}

char *sha256_of(struct arena *arena, struct slice data)
{
	unsigned char digest[SHA256_HEX_SIZE / 2];
	char *hex = NEW_ARRAY(arena, char, SHA256_HEX_SIZE);

	if (!EVP_Digest(data.data, data.length, digest, NULL, EVP_sha256(), NULL))
		memory_exhausted();
	write_hex(digest, sizeof(digest), hex);
	return hex;
}

int sha256_of_file(const char *path, char hex[SHA256_HEX_SIZE], struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct sha256 *hash = sha256_new(scratch);
	char chunk[65536];
	ssize_t got;

	if (fd < 0)
		return error_errno(err, "cannot open '%s'", path);
	while ((got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		sha256_add(hash, chunk, (size_t)got);
	if (got < 0)
		return error_errno(err, "cannot read '%s'", path);
	sha256_finish(hash, hex);
	return 0;
}

bool sha256_is_valid(const char *text)
{
	const size_t digits = strspn(text, "0123456789abcdef");

	return digits == SHA256_HEX_SIZE - 1 && !text[digits];
}

char *random_hex(struct arena *arena)
{
	unsigned char bytes[8];
	char *hex = NEW_ARRAY(arena, char, sizeof(bytes) * 2 + 1);

	if (RAND_bytes(bytes, sizeof(bytes)) != 1)
		memory_exhausted();
	write_hex(bytes, sizeof(bytes), hex);
	return hex;
}
