#include "formats/text/toml_scalar.h"

#include <errno.h>

#include "formats/text/encoding.h"
#include "formats/text/scan.h"

#define HEX_DIGITS DIGITS "abcdefABCDEF"

static bool read_unicode_escape(struct toml_reader *reader, size_t digits, struct buffer *out)
{
	unsigned long value;

	if (strspn(reader->at, HEX_DIGITS) < digits)
		return toml_fail(reader, "expected %zu hex digits in the escape", digits);
	value = strtoul(arena_strndup(reader->arena, reader->at, digits), NULL, 16);
	if (value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF))
		return toml_fail(reader, "U+%lX is not a character", value);
	reader->at += digits;
	if (value)
		utf8_write(out, (uint32_t)value);
	else
		buffer_puts(out, "\xC0\x80");
	return true;
}

/* The cursor is after the backslash. */
static bool read_escape(struct toml_reader *reader, bool multiline, struct buffer *out)
{
	static const char letters[] = "btnfr\"\\", meanings[] = "\b\t\n\f\r\"\\";

	if (is_one_of(*reader->at, letters)) {
		buffer_add(out, &meanings[strchr(letters, *reader->at++) - letters], 1);
		return true;
	}
	if (is_one_of(*reader->at, "uU"))
		return read_unicode_escape(reader, *reader->at++ == 'u' ? 4 : 8, out);
	if (!multiline || reader->at[strspn(reader->at, " \t")] != '\n')
		return toml_fail(reader, "unknown escape in a string: write a backslash as '\\\\'");
	scan_spaces(&reader->at);
	return true;
}

/* Copies the quotes that belong to a triple-quoted string, and tells whether the rest end it. */
static bool read_quotes(struct toml_reader *reader, const char *quote, struct buffer *out)
{
	const size_t run = strspn(reader->at, quote), taken = run > 5 ? 5 : run;

	buffer_add(out, reader->at, taken < 3 ? taken : taken - 3);
	reader->at += taken;
	return taken >= 3;
}

bool toml_read_string(struct toml_reader *reader, bool is_key, char **out)
{
	const char *start = reader->at, quote[] = {*start, '\0'};
	const bool multiline = !is_key && start[1] == *start && start[2] == *start;
	struct buffer text = {.arena = reader->arena};

	reader->at += multiline ? 3 + (start[3] == '\n') : 1;
	for (bool ended = false; !ended;) {
		const struct slice plain =
			scan_until(&reader->at, *quote == '"' ? "\"\\\n" : "'\n");

		buffer_add(&text, plain.data, plain.length);
		if (scan_text(&reader->at, "\\")) {
			if (!read_escape(reader, multiline, &text))
				return false;
		} else if (*reader->at == *quote) {
			ended = multiline ? read_quotes(reader, quote, &text)
					  : scan_text(&reader->at, quote);
		} else if (multiline && scan_text(&reader->at, "\n")) {
			buffer_puts(&text, "\n");
		} else {
			reader->at = start;
			return toml_fail(reader, "the string has no closing quote");
		}
	}
	*out = text.data;
	return true;
}

/* Reads exactly two digits, and the text that must follow them. */
static bool read_pair(const char **at, int lowest, int highest, const char *then)
{
	const char *digits = *at;
	int value;

	if (scan_while(at, DIGITS).length != 2)
		return false;
	value = (digits[0] - '0') * 10 + (digits[1] - '0');
	return value >= lowest && value <= highest && scan_text(at, then);
}

static int days_in(long year, long month)
{
	static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
	const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);

	return days[month - 1] + (month == 2 && leap);
}

static bool read_date(const char **at)
{
	const char *start = *at;

	return scan_while(at, DIGITS).length == 4 && scan_text(at, "-") &&
	       read_pair(at, 1, 12, "-") &&
	       read_pair(at, 1, days_in(strtol(start, NULL, 10), strtol(start + 5, NULL, 10)), "");
}

static bool read_time(const char **at)
{
	return read_pair(at, 0, 23, ":") && read_pair(at, 0, 59, ":") && read_pair(at, 0, 60, "") &&
	       (!scan_text(at, ".") || scan_while(at, DIGITS).length);
}

static bool read_offset(const char **at)
{
	if (scan_text(at, "Z") || scan_text(at, "z"))
		return true;
	return (scan_text(at, "+") || scan_text(at, "-")) && read_pair(at, 0, 23, ":") &&
	       read_pair(at, 0, 59, "");
}

static bool is_date_or_time(const char *word)
{
	const char *at = word;

	if (read_time(&at))
		return !*at;
	at = word;
	if (!read_date(&at))
		return false;
	if (!*at)
		return true;
	if (!is_one_of(*at++, "Tt ") || !read_time(&at))
		return false;
	return !*at || (read_offset(&at) && !*at);
}

/* An underscore needs a digit on each side. */
static bool read_digits(const char **at, const char *digits)
{
	do
		if (!scan_while(at, digits).length)
			return false;
	while (scan_text(at, "_"));
	return true;
}

static bool is_decimal(const char *at)
{
	at += is_one_of(*at, "+-");
	if (text_equal(at, "inf") || text_equal(at, "nan"))
		return true;
	if (!scan_text(&at, "0") && !read_digits(&at, DIGITS))
		return false;
	if (scan_text(&at, ".") && !read_digits(&at, DIGITS))
		return false;
	if (!scan_text(&at, "e") && !scan_text(&at, "E"))
		return !*at;
	at += is_one_of(*at, "+-");
	return read_digits(&at, DIGITS) && !*at;
}

/* The number's base, or 0 if it is malformed. Steps over a prefix such as "0x". */
static int number_base(const char **word)
{
	static const struct {
		const char *prefix, *digits;
		int base;
	} bases[] = {{"0x", HEX_DIGITS, 16}, {"0o", "01234567", 8}, {"0b", "01", 2}};

	for (size_t i = 0; i < COUNT_OF(bases); i++) {
		if (scan_text(word, bases[i].prefix)) {
			const char *at = *word;

			return read_digits(&at, bases[i].digits) && !*at ? bases[i].base : 0;
		}
	}
	return is_decimal(*word) ? 10 : 0;
}

static bool take_number(struct toml_reader *reader, const char *word, cJSON *value)
{
	const char *digits = word;
	const int base = number_base(&digits);
	long long integer;

	if (!base)
		return toml_fail(reader, "'%s' is not a value: a string needs quotes", word);
	value->type = cJSON_Number;
	value->valuestring = text_replace(reader->arena, digits, "_", "");
	/* A float has a fraction or an exponent, or is "inf" or "nan". */
	if (base == 10 && strpbrk(digits, ".eEn")) {
		value->valuedouble = strtod(value->valuestring, NULL);
		return true;
	}
	errno = 0;
	integer = strtoll(value->valuestring, NULL, base);
	if (errno)
		return toml_fail(reader, "'%s' does not fit in 64 bits", word);
	value->valuestring = arena_printf(reader->arena, "%lld", integer);
	value->valuedouble = (double)integer;
	/* cJSON prints from valueint when it equals valuedouble. */
	value->valueint = integer == (int)integer ? (int)integer : 0;
	return true;
}

/* A space may stand between a date and its time. */
static char *read_word(struct toml_reader *reader)
{
	static const char characters[] = LETTERS DIGITS "_+-.:";
	const char *start = reader->at, *date = start;

	if (read_date(&date) && date[0] == ' ' && is_digit(date[1]))
		reader->at = date + 1;
	scan_while(&reader->at, characters);
	return slice_dup(reader->arena, slice_between(start, reader->at));
}

bool toml_read_scalar(struct toml_reader *reader, cJSON *value)
{
	char *word;

	if (is_one_of(*reader->at, "'\"")) {
		value->type = cJSON_String;
		return toml_read_string(reader, false, &value->valuestring);
	}
	word = read_word(reader);
	if (!*word)
		return toml_fail(reader, "expected a value");
	if (text_equal(word, "true") || text_equal(word, "false")) {
		value->type = *word == 't' ? cJSON_True : cJSON_False;
		return true;
	}
	if (!is_date_or_time(word))
		return take_number(reader, word, value);
	value->type = cJSON_String;
	value->valuestring = word;
	return true;
}
