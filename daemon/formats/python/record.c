#include "formats/python/record.h"

#include <inttypes.h>
#include <openssl/evp.h>

#include "base/hash.h"
#include "formats/text/scan.h"

/* Reads a field and the comma after it. NULL if its quotes are malformed. */
static const char *read_field(struct arena *arena, const char **at)
{
	const char *field;

	if (scan_text(at, "\"")) {
		const char *start = *at;

		do
			scan_until(at, "\"");
		while (scan_text(at, "\"\""));
		field = text_replace(arena, slice_dup(arena, slice_between(start, *at)), "\"\"",
				     "\"");
		if (!scan_text(at, "\"") || (**at && !is_one_of(**at, ",\r\n")))
			return NULL;
	} else {
		field = slice_dup(arena, scan_until(at, ",\r\n"));
	}
	scan_text(at, ",");
	return field;
}

static bool read_row(struct arena *arena, const char **at, struct record_row *row)
{
	const char *size;

	row->path = read_field(arena, at);
	row->hash = read_field(arena, at);
	size = read_field(arena, at);
	scan_until(at, "\r\n");
	if (!row->path || !*row->path || !row->hash || !size)
		return false;
	row->size = is_digit(size[0]) ? strtoll(size, NULL, 10) : -1;
	return true;
}

int record_parse(struct arena *arena, struct slice text, struct record *out, struct error *err)
{
	const char *at = slice_dup(arena, text);

	*out = (struct record){0};
	for (scan_while(&at, "\r\n"); *at; scan_while(&at, "\r\n")) {
		struct record_row row;

		if (!read_row(arena, &at, &row))
			return error_input(err, "row %zu of RECORD is malformed", out->count + 1);
		VEC_PUSH(arena, out, row);
	}
	return 0;
}

static void write_field(struct buffer *out, const char *text)
{
	if (strpbrk(text, ",\"\r\n"))
		buffer_printf(out, "\"%s\"", text_replace(out->arena, text, "\"", "\"\""));
	else
		buffer_puts(out, text);
}

void record_write_row(struct buffer *out, const struct record_row *row)
{
	write_field(out, row->path);
	buffer_puts(out, ",");
	write_field(out, row->hash ? row->hash : "");
	if (row->size >= 0)
		buffer_printf(out, ",%" PRId64 "\n", row->size);
	else
		buffer_puts(out, ",\n");
}

#define HASH_LABEL "sha256="

enum {
	BASE64_DIGITS = 43 /* of a SHA-256, without the one '=' that pads them */
};

/* RECORD has the URL-safe alphabet, which differs from OpenSSL's in two digits. */
static void swap_digits(char *digits, const char from[2], const char to[2])
{
	while ((digits = strpbrk(digits, from)))
		*digits = to[*digits == from[1]];
}

const char *record_hash(struct arena *arena, const char *sha256_hex)
{
	char *hash = NEW_ARRAY(arena, char, sizeof(HASH_LABEL "=") + BASE64_DIGITS);
	char *digits = stpcpy(hash, HASH_LABEL);
	unsigned char digest[SHA256_BYTES] = {0};

	hex_decode(sha256_hex, digest, sizeof(digest));
	EVP_EncodeBlock((unsigned char *)digits, digest, sizeof(digest));
	digits[BASE64_DIGITS] = '\0';
	swap_digits(digits, "+/", "-_");
	return hash;
}

const char *record_sha256(struct arena *arena, const char *hash)
{
	unsigned char digest[SHA256_BYTES + 1] = {0};
	const char *hex;
	char *digits;

	if (!text_starts(hash, HASH_LABEL) || strlen(hash) != strlen(HASH_LABEL) + BASE64_DIGITS)
		return NULL;
	digits = arena_printf(arena, "%s=", hash + strlen(HASH_LABEL));
	swap_digits(digits, "-_", "+/");
	if (EVP_DecodeBlock(digest, (unsigned char *)digits, BASE64_DIGITS + 1) < 0)
		return NULL;
	hex = hex_encode(arena, digest, SHA256_BYTES);
	return text_equal(record_hash(arena, hex), hash) ? hex : NULL;
}
