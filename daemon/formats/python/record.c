#include "formats/python/record.h"

#include <inttypes.h>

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

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
static const char label[] = "sha256=";

const char *record_hash(struct arena *arena, const char *sha256_hex)
{
	char *hash = NEW_ARRAY(arena, char, sizeof(label) + strlen(sha256_hex) * 4 / 6 + 1);
	char *end = stpcpy(hash, label);
	unsigned bits = 0, bit_count = 0;

	for (const char *c = sha256_hex; *c; c++) {
		/* A digit's value, without a branch that would be missed half the time. */
		bits = bits << 4 | (unsigned)((*c & 15) + 9 * (*c >> 6));
		bit_count += 4;
		if (bit_count >= 6) {
			bit_count -= 6;
			*end++ = alphabet[bits >> bit_count & 63];
		}
	}
	if (bit_count)
		*end = alphabet[bits << (6 - bit_count) & 63];
	return hash;
}

const char *record_sha256(struct arena *arena, const char *hash)
{
	struct buffer hex = {.arena = arena};
	unsigned bits = 0, bit_count = 0;
	const char *digits;

	if (!text_starts(hash, label))
		return NULL;
	for (const char *c = hash + strlen(label); *c && strchr(alphabet, *c); c++) {
		bits = bits << 6 | (unsigned)(strchr(alphabet, *c) - alphabet);
		bit_count += 6;
		if (bit_count >= 8) {
			bit_count -= 8;
			buffer_printf(&hex, "%02x", bits >> bit_count & 255);
		}
	}
	digits = buffer_text(&hex);
	return sha256_is_valid(digits) && text_equal(record_hash(arena, digits), hash) ? digits
										       : NULL;
}
