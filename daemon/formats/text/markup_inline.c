/* The marks within a paragraph, and the words that are left without them. */
#include "formats/text/markup.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"

enum {
	/* A tag, a link or a piece of code that has not ended by then is plain text. */
	LONGEST_SPAN = 2000
};

struct converter {
	struct arena *arena;
	const char *at, *end;
	struct buffer text;
	struct strings *links;
};

static const char *find_near(const struct converter *converter, const char *from, const char *text)
{
	const size_t left = (size_t)(converter->end - from);

	return memmem(from, left < LONGEST_SPAN ? left : LONGEST_SPAN, text, strlen(text));
}

static void skip_to(struct converter *converter, const char *end)
{
	for (; converter->at < end; converter->at++)
		if (*converter->at == '\n')
			buffer_puts(&converter->text, "\n");
}

/* A badge's address has its words: ".../badge/python-3.8%2B-blue.svg". */
static void take_address(struct converter *converter, const char *start)
{
	const char *address, *badge;

	scan_while(&start, "(< ");
	address = slice_dup(converter->arena, scan_until(&start, SPACES "\"'<>)`"));
	badge = strstr(address, "/badge/");
	if (converter->links)
		VEC_PUSH(converter->arena, converter->links, address);
	if (!badge)
		return;
	buffer_puts(&converter->text, " ");
	for (badge = url_decode(converter->arena, badge + strlen("/badge/"));
	     *badge && *badge != '?'; badge++)
		buffer_add(&converter->text, is_one_of(*badge, "-_`\n") ? " " : badge, 1);
	buffer_puts(&converter->text, "; ");
}

static bool take_code(struct converter *converter)
{
	const bool is_tag = text_starts(converter->at, "<code>");
	const char *start =
		converter->at + (is_tag ? strlen("<code>") : strspn(converter->at, "`"));
	const char *end = find_near(converter, start, is_tag ? "</code>" : "`");
	const char *target = end ? memchr(start, '<', (size_t)(end - start)) : NULL;

	converter->at = start;
	if (!end)
		return true;
	converter->at = end + (is_tag ? strlen("</code>") : strspn(end, "`"));
	if (target && *converter->at == '_') {
		/* A link of reStructuredText: `text <target>`_ */
		buffer_add(&converter->text, start, (size_t)(target - start));
		take_address(converter, target);
		scan_while(&converter->at, "_");
	} else {
		buffer_printf(&converter->text, "`%.*s`", (int)(end - start), start);
	}
	return true;
}

static bool take_tag(struct converter *converter)
{
	const char *start = converter->at, *end, *address;
	const bool is_comment = text_starts(start, "<!--");

	if (!is_comment && !is_one_of(start[1], LETTERS "/"))
		return false;
	end = find_near(converter, start, is_comment ? "-->" : ">");
	if (!end)
		return false;
	address = memmem(start, (size_t)(end - start), "href=", strlen("href="));
	if (!address)
		address = memmem(start, (size_t)(end - start), "src=", strlen("src="));
	if (address && !is_comment)
		take_address(converter, strchr(address, '=') + 2);
	skip_to(converter, strchr(end, '>') + 1);
	return true;
}

static bool take_target(struct converter *converter)
{
	const char *end = find_near(converter, converter->at, ")");

	if (!end)
		return false;
	take_address(converter, converter->at + 1);
	skip_to(converter, end + 1 + (converter->at[2] == '(' && end[1] == ')'));
	return true;
}

static bool take_symbol(struct converter *converter)
{
	static const char *const symbols[][2] = {
		{"&gt;", ">"}, {"&lt;", "<"},    {"&ge;", ">="}, {"&le;", "<="}, {"≥", ">="},
		{"≤", "<="},   {"&ndash;", "-"}, {"–", "-"},     {"&amp;", "&"}, {"&nbsp;", " "},
		{"：", ": "},  {"，", ", "},     {"。", ". "},   {"![", ""},     {"[", ""},
		{"]", ""},     {".*", ".x"},     {"*", ""},      {"__", ""},     {"\\", ""},
	};

	if (scan_text(&converter->at, ".**")) {
		buffer_puts(&converter->text, ".");
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(symbols); i++) {
		if (*converter->at == *symbols[i][0] && scan_text(&converter->at, symbols[i][0])) {
			buffer_puts(&converter->text, symbols[i][1]);
			return true;
		}
	}
	return false;
}

static bool take_mark(struct converter *converter)
{
	const char *at = converter->at;

	if (*at == '`' || text_starts(at, "<code>"))
		return take_code(converter);
	if (text_starts(at, "](") && take_target(converter))
		return true;
	if (text_starts(at, "http://") || text_starts(at, "https://")) {
		take_address(converter, at);
		scan_until(&converter->at, SPACES "\"'<>)`");
		return true;
	}
	return *at == '<' ? take_tag(converter) : take_symbol(converter);
}

const char *markup_plain(struct arena *arena, const char *text, struct strings *links)
{
	struct converter converter = {arena, text, text + strlen(text), {.arena = arena}, links};

	while (*converter.at)
		if (!take_mark(&converter))
			buffer_add(&converter.text, converter.at++, 1);
	return buffer_text(&converter.text);
}

bool text_mentions(const char *text, const char *phrases)
{
	for (struct slice rest = slice_of(phrases), phrase;
	     text && slice_next(&rest, '|', &phrase);) {
		const bool goes_on = phrase.data[phrase.length - 1] == '*';
		const size_t length = phrase.length - goes_on;
		const char first = to_lower(*phrase.data);
		const bool is_ascii = (unsigned char)first < 0x80;

		for (const char *at = text; *at; at++)
			if (to_lower(*at) == first && strncasecmp(at, phrase.data, length) == 0 &&
			    (!is_ascii || ((at == text || !is_alnum(at[-1])) &&
					   (goes_on || !is_alnum(at[length])))))
				return true;
	}
	return false;
}
