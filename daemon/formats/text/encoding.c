#include "formats/text/encoding.h"

#include <iconv.h>

#include "base/memory.h"
#include "formats/text/scan.h"

enum {
	CHUNK_CHARACTERS = 1024,
	REPLACEMENT_CHARACTER = 0xFFFD,
};

/*
 * The first is for text with no mark. UTF-32's mark starts with UTF-16's, so the last match counts.
 * glibc has UTF-8 built in, and its base package has the modules for the others.
 */
static const struct encoding {
	const char *name, *mark;
	size_t unit_bytes;
} encodings[] = {
	{"UTF-8", "", 1},
	{"UTF-16LE", "\xFF\xFE", 2},
	{"UTF-16BE", "\xFE\xFF", 2},
	{"UTF-32LE", "\xFF\xFE\0\0", 4},
	{"UTF-32BE", "\0\0\xFE\xFF", 4},
};

static bool is_character(uint32_t code_point)
{
	return code_point <= 0x10FFFF && (code_point < 0xD800 || code_point > 0xDFFF);
}

static iconv_t open_converter(const char *to, const char *from)
{
	iconv_t converter = iconv_open(to, from);

	return (intptr_t)converter == -1 ? NULL : converter;
}

/* The characters are valid, and at most a chunk. */
static void write_characters(struct buffer *out, uint32_t *characters, size_t count)
{
	iconv_t encoder = open_converter("UTF-8", "WCHAR_T");
	char bytes[CHUNK_CHARACTERS * sizeof(*characters)], *end = bytes;

	if (!encoder)
		memory_exhausted();
	iconv(encoder, &(char *){(char *)characters}, &(size_t){count * sizeof(*characters)}, &end,
	      &(size_t){sizeof(bytes)});
	iconv_close(encoder);
	buffer_add(out, bytes, (size_t)(end - bytes));
}

/* Takes up to a chunk of characters from *rest, and returns their number. */
static size_t read_characters(iconv_t decoder, size_t unit_bytes, struct slice *rest, uint32_t *out)
{
	size_t count = 0;

	while (rest->length && count < CHUNK_CHARACTERS) {
		size_t room = (CHUNK_CHARACTERS - count) * sizeof(*out);

		iconv(decoder, (char **)&rest->data, &rest->length, &(char *){(char *)&out[count]},
		      &room);
		count = CHUNK_CHARACTERS - room / sizeof(*out);
		/* With input and room both left, iconv has stopped at something invalid. */
		if (rest->length && room) {
			slice_take(rest, unit_bytes);
			out[count++] = REPLACEMENT_CHARACTER;
		}
	}
	return count;
}

/* Gives the bytes as they are on a system that lacks the encoding's module. */
static struct slice convert(struct arena *arena, const struct encoding *encoding,
			    struct slice bytes, uint32_t (*replace)(uint32_t))
{
	iconv_t decoder = open_converter("WCHAR_T", encoding->name);
	struct buffer text = {.arena = arena};

	if (!decoder && encoding == encodings)
		memory_exhausted();
	if (!decoder)
		return bytes;
	while (bytes.length) {
		uint32_t chunk[CHUNK_CHARACTERS];
		const size_t count = read_characters(decoder, encoding->unit_bytes, &bytes, chunk);
		size_t kept = 0;

		for (size_t i = 0; i < count; i++) {
			/* glibc lets through the sequences of five and six bytes of early UTF-8. */
			chunk[kept] = is_character(chunk[i]) ? chunk[i] : REPLACEMENT_CHARACTER;
			kept += !replace || (chunk[kept] = replace(chunk[kept]));
		}
		write_characters(&text, chunk, kept);
	}
	iconv_close(decoder);
	return buffer_slice(&text);
}

static struct slice convert_by_mark(struct arena *arena, struct slice bytes)
{
	for (size_t i = COUNT_OF(encodings) - 1; i > 0; i--)
		if (bytes.length >= encodings[i].unit_bytes &&
		    memcmp(bytes.data, encodings[i].mark, encodings[i].unit_bytes) == 0)
			return utf8_without_mark(convert(arena, &encodings[i], bytes, NULL));
	return utf8_without_mark(bytes);
}

int text_from_file(struct arena *arena, struct slice bytes, const char **out, struct error *err)
{
	const struct slice text = convert_by_mark(arena, bytes);

	*out = slice_dup(arena, text);
	if (strlen(*out) == text.length)
		return 0;
	error_input(err, "it holds NUL bytes, so it is not text in UTF-8");
	return error_advice(err, "Save it as UTF-8, or as UTF-16 with a byte order mark.");
}

const char *scan_pasted_space(const char **at)
{
	static const char *const spaces[][2] = {{"\u00A0", " "}, {"\u2007", " "}, {"\u202F", " "},
						{"\u3000", " "}, {"\u200B", ""},  {"\uFEFF", ""}};

	for (size_t i = 0; i < COUNT_OF(spaces); i++)
		if (**at == *spaces[i][0] && scan_text(at, spaces[i][0]))
			return spaces[i][1];
	return NULL;
}

static const char *make_plain(struct arena *arena, const char *at, bool within_words)
{
	struct buffer text = {.arena = arena};

	while (*at) {
		/* Up to a carriage return, or the first byte of one of the pasted spaces. */
		const struct slice run = scan_until(&at, "\r\xC2\xE2\xE3\xEF");
		const char *space = NULL;

		buffer_add(&text, run.data, run.length);
		if (within_words || !text.length || strchr(":=- \t\n", text.data[text.length - 1]))
			space = scan_pasted_space(&at);
		if (space)
			buffer_puts(&text, space);
		else if (scan_text(&at, "\r\n") || scan_text(&at, "\r"))
			buffer_puts(&text, "\n");
		else if (*at)
			buffer_add(&text, at++, 1);
	}
	return buffer_text(&text);
}

const char *text_plain_settings(struct arena *arena, const char *text)
{
	return make_plain(arena, text, false);
}

/* As a replacement this drops NUL, and nothing else. */
static uint32_t unchanged(uint32_t character)
{
	return character;
}

const char *text_decode(struct arena *arena, struct slice bytes)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return make_plain(
		arena, convert(scratch, encodings, convert_by_mark(scratch, bytes), unchanged).data,
		true);
}

const char *utf8_map(struct arena *arena, const char *text, uint32_t (*replace)(uint32_t character))
{
	return convert(arena, encodings, slice_of(text), replace).data;
}

size_t utf8_invalid_line(const char *text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	size_t line = 1;

	for (const char *valid = utf8_map(scratch, text, NULL); *text == *valid; text++, valid++) {
		if (!*text)
			return 0;
		line += *text == '\n';
	}
	return line;
}

static uint32_t drop_unprintable(uint32_t character)
{
	const bool is_control = character < ' ' || (character >= 0x7F && character <= 0x9F);

	return is_control || character == REPLACEMENT_CHARACTER ? 0 : character;
}

bool utf8_is_printable(const char *text)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return text_equal(utf8_map(scratch, text, drop_unprintable), text);
}

void utf8_write(struct buffer *out, uint32_t code_point)
{
	if (code_point < 0x80)
		buffer_add(out, &(char){(char)code_point}, 1);
	else
		write_characters(
			out,
			&(uint32_t){is_character(code_point) ? code_point : REPLACEMENT_CHARACTER},
			1);
}

struct slice utf8_without_mark(struct slice text)
{
	if (text.length >= 3 && memcmp(text.data, "\xEF\xBB\xBF", 3) == 0)
		return (struct slice){text.data + 3, text.length - 3};
	return text;
}
