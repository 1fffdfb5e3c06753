#include "formats/text/encoding.h"

enum {
	BYTE_ORDER_MARK = 0xFEFF,
	REPLACEMENT = 0xFFFD,
	LAST_CODE_POINT = 0x10FFFF,
};

struct encoding {
	size_t width; /* the bytes of a code unit */
	bool big_endian;
};

static bool is_scalar(uint32_t code_point)
{
	return code_point <= LAST_CODE_POINT && (code_point < 0xD800 || code_point > 0xDFFF);
}

size_t utf8_read(struct slice text, uint32_t *code_point)
{
	static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
	const unsigned char *bytes = (const unsigned char *)text.data;
	size_t length;

	if (!text.length)
		return 0;
	*code_point = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
	if (bytes[0] < 0xC0 || bytes[0] >= 0xF8 || length > text.length)
		return 0;
	*code_point &= 0x7FU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xC0) != 0x80)
			return 0;
		*code_point = *code_point << 6 | (bytes[i] & 0x3F);
	}
	return *code_point >= smallest[length] && is_scalar(*code_point) ? length : 0;
}

void utf8_write(struct buffer *out, uint32_t code_point)
{
	static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
	uint32_t value = is_scalar(code_point) ? code_point : REPLACEMENT;
	const size_t length = value < 0x80 ? 1 : value < 0x800 ? 2 : value < 0x10000 ? 3 : 4;
	unsigned char bytes[4];

	for (size_t i = length - 1; i > 0; i--, value >>= 6)
		bytes[i] = 0x80 | (value & 0x3F);
	bytes[0] = (unsigned char)(leads[length] | value);
	buffer_add(out, bytes, length);
}

struct slice utf8_without_mark(struct slice text)
{
	if (text.length >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
		return (struct slice){text.data + 3, text.length - 3};
	return text;
}

static uint32_t unit_at(const char *bytes, struct encoding encoding)
{
	uint32_t unit = 0;

	for (size_t i = 0; i < encoding.width; i++)
		unit = unit << 8 |
		       (unsigned char)bytes[encoding.big_endian ? i : encoding.width - 1 - i];
	return unit;
}

/* Without a mark, the files that envd reads start with an ASCII character. */
static struct encoding detect(struct slice bytes)
{
	static const struct encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};

	for (size_t i = 0; i < COUNT_OF(wide); i++) {
		const uint32_t first =
			bytes.length < wide[i].width ? 0 : unit_at(bytes.data, wide[i]);

		if (first == BYTE_ORDER_MARK || (first > 0 && first < 0x80))
			return wide[i];
	}
	return (struct encoding){1, false};
}

/* Gives the number of bytes read, which is never 0. */
static size_t read_character(struct slice bytes, struct encoding encoding, uint32_t *out)
{
	size_t length;

	if (encoding.width == 1 && (length = utf8_read(bytes, out)))
		return length;
	*out = unit_at(bytes.data, encoding);
	if (encoding.width == 2 && *out >> 10 == 0xD800 >> 10 && bytes.length >= 4) {
		const uint32_t low = unit_at(bytes.data + 2, encoding);

		if (low >> 10 == 0xDC00 >> 10) {
			*out = 0x10000 + ((*out & 0x3FF) << 10 | (low & 0x3FF));
			return 4;
		}
	}
	return encoding.width;
}

/* 0 for a character to drop. */
static uint32_t plain_form(uint32_t code_point)
{
	switch (code_point) {
	case 0x00A0:
	case 0x2007:
	case 0x202F:
	case 0x3000:
		return ' ';
	case 0x200B:
	case BYTE_ORDER_MARK:
		return 0;
	default:
		return code_point;
	}
}

const char *text_as_written(struct arena *arena, struct slice bytes)
{
	const struct encoding encoding = detect(bytes);
	struct buffer text = {.arena = arena};
	uint32_t character;

	if (encoding.width == 1)
		return slice_dup(arena, utf8_without_mark(bytes));
	while (bytes.length >= encoding.width) {
		slice_take(&bytes, read_character(bytes, encoding, &character));
		utf8_write(&text, character);
	}
	return slice_dup(arena, utf8_without_mark(buffer_slice(&text)));
}

static const char *decode(struct arena *arena, struct slice bytes, bool mends_within_words)
{
	const struct encoding encoding = detect(bytes);
	struct buffer text = {.arena = arena};
	uint32_t previous = 0, current;

	while (bytes.length >= encoding.width) {
		slice_take(&bytes, read_character(bytes, encoding, &current));
		if (mends_within_words || (previous < 0x80 && strchr(":=- \t\r\n", (int)previous)))
			current = plain_form(current);
		if (!current)
			continue;
		if (previous != '\r' || current != '\n')
			utf8_write(&text, current == '\r' ? '\n' : current);
		previous = current;
	}
	return buffer_text(&text);
}

const char *text_as_utf8(struct arena *arena, struct slice bytes)
{
	return decode(arena, bytes, false);
}

const char *text_decode(struct arena *arena, struct slice bytes)
{
	return decode(arena, bytes, true);
}
