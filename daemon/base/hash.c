#include "base/hash.h"

#include <fcntl.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include "base/file.h"
#include "base/memory.h"

struct sha256 {
	EVP_MD_CTX *context;
};

static const char digits[] = "0123456789abcdef";

static void write_hex(const unsigned char *bytes, size_t count, char *hex)
{
	for (size_t i = 0; i < count; i++) {
		*hex++ = digits[bytes[i] >> 4];
		*hex++ = digits[bytes[i] & 15];
	}
	*hex = '\0';
}

char *hex_encode(struct arena *arena, const unsigned char *bytes, size_t count)
{
	char *hex = NEW_ARRAY(arena, char, 2 * count + 1);

	write_hex(bytes, count, hex);
	return hex;
}

static bool spells_bytes(const char *hex, size_t count)
{
	return hex && strspn(hex, digits) == 2 * count && !hex[2 * count];
}

/* An install decodes a hash for every file, and a branch here would be missed half the time. */
static int digit_value(char digit)
{
	return (digit & 15) + 9 * (digit >> 6);
}

bool hex_decode(const char *hex, unsigned char *bytes, size_t count)
{
	if (!spells_bytes(hex, count))
		return false;
	for (size_t i = 0; i < count; i++)
		bytes[i] =
			(unsigned char)(digit_value(hex[2 * i]) << 4 | digit_value(hex[2 * i + 1]));
	return true;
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
	unsigned char digest[SHA256_BYTES];

	EVP_DigestFinal_ex(hash->context, digest, NULL);
	EVP_DigestInit_ex(hash->context, NULL, NULL);
	write_hex(digest, sizeof(digest), hex);
}

char *sha256_of(struct arena *arena, struct slice data)
{
	unsigned char digest[SHA256_BYTES];

	if (!EVP_Digest(data.data, data.length, digest, NULL, EVP_sha256(), NULL))
		memory_exhausted();
	return hex_encode(arena, digest, sizeof(digest));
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

bool file_has_sha256(const char *path, const char *sha256)
{
	char found[SHA256_HEX_SIZE];

	return sha256 && sha256_of_file(path, found, IGNORE_ERROR) == 0 &&
	       text_equal(found, sha256);
}

bool sha256_is_valid(const char *text)
{
	return spells_bytes(text, SHA256_BYTES);
}

char *random_hex(struct arena *arena)
{
	unsigned char bytes[8];

	if (RAND_bytes(bytes, sizeof(bytes)) != 1)
		memory_exhausted();
	return hex_encode(arena, bytes, sizeof(bytes));
}
