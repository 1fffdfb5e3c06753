#include "formats/web/html.h"

#include "formats/text/encoding.h"
#include "formats/text/scan.h"

static const struct {
	const char *name, *text;
} entities[] = {
	{"&gt;", ">"},   {"&lt;", "<"},   {"&amp;", "&"},    {"&quot;", "\""}, {"&apos;", "'"},
	{"&plus;", "+"}, {"&nbsp;", " "}, {"&equals;", "="}, {"&excl;", "!"},  {"&comma;", ","},
};

static void skip_to(const char **at, const char *text)
{
	const char *found = strcasestr(*at, text);

	*at = found ? found : *at + strlen(*at);
}

bool html_next_tag(const char **at, struct slice *name)
{
	while (*(*at = strchrnul(*at, '<'))) {
		if (scan_text(at, "<!--")) {
			skip_to(at, "-->");
		} else if (is_alnum(*++*at)) {
			*name = scan_until(at, SPACES "/>");
			if (!slice_is_any_case(*name, "script"))
				return true;
			skip_to(at, "</script");
		}
	}
	return false;
}

static struct slice read_value(const char **at)
{
	const char quote[] = {**at, '\0'};
	struct slice value;

	if (!is_one_of(quote[0], "'\""))
		return scan_until(at, SPACES ">");
	++*at;
	value = scan_until(at, quote);
	/* The page was cut short, and half a link is worse than none. */
	return scan_text(at, quote) ? value : slice_of("");
}

bool html_next_attribute(const char **at, struct html_attribute *out)
{
	scan_while(at, SPACES "/");
	if (!**at || **at == '>')
		return false;
	*out = (struct html_attribute){scan_until(at, SPACES "/=>"), {"", 0}};
	scan_spaces(at);
	if (scan_text(at, "=")) {
		scan_spaces(at);
		out->value = read_value(at);
	}
	return true;
}

static bool copy_numbered(const char **at, struct buffer *out)
{
	const char *digits = *at;
	unsigned long value;
	char *end;
	bool is_hex;

	if (!scan_text(&digits, "&#"))
		return false;
	is_hex = scan_text(&digits, "x") || scan_text(&digits, "X");
	value = strtoul(digits, &end, is_hex ? 16 : 10);
	if (!is_alnum(*digits) || !value || value > UINT32_MAX)
		return false;
	utf8_write(out, (uint32_t)value);
	*at = end + (*end == ';');
	return true;
}

static bool copy_named(const char **at, struct buffer *out)
{
	for (size_t i = 0; i < COUNT_OF(entities); i++) {
		if (scan_text(at, entities[i].name)) {
			buffer_puts(out, entities[i].text);
			return true;
		}
	}
	return false;
}

const char *html_unescape(struct arena *arena, struct slice value)
{
	struct buffer text = {.arena = arena};
	const char *at = slice_dup(arena, value);

	if (!strchr(at, '&'))
		return at;
	while (*at) {
		const struct slice plain = scan_until(&at, "&");

		buffer_add(&text, plain.data, plain.length);
		if (*at && !copy_named(&at, &text) && !copy_numbered(&at, &text))
			buffer_add(&text, at++, 1);
	}
	return buffer_text(&text);
}

const char *html_escape(struct arena *arena, const char *text)
{
	static const char *const references[][2] = {
		{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}};

	for (size_t i = 0; i < COUNT_OF(references); i++)
		if (strstr(text, references[i][0]))
			text = text_replace(arena, text, references[i][0], references[i][1]);
	return text;
}
