#include "project/readers/pip_line.h"

#include "formats/text/scan.h"
#include "formats/web/url.h"

/* In Shift JIS, GBK and Big5, a comment's last character can end in the byte of a backslash. */
static bool ends_in_backslash(struct slice line)
{
	return line.length && line.data[line.length - 1] == '\\' &&
	       !(line.length > 1 && !isascii(line.data[line.length - 2]) &&
		 memchr(line.data, '#', line.length));
}

char *pip_next_line(struct arena *arena, struct slice *rest, size_t *lines_read)
{
	struct buffer joined = {.arena = arena};
	struct slice line;

	for (bool continued = true; continued && slice_next(rest, '\n', &line); ++*lines_read) {
		const bool is_comment = text_starts(line.data + strspn(line.data, " \t"), "#");

		continued = !is_comment && ends_in_backslash(line);
		buffer_add(&joined, line.data, is_comment ? 0 : line.length - continued);
	}
	return joined.data;
}

char *pip_find_word(char *text, char mark)
{
	char *found = strchrnul(text, mark);

	while (*found && found > text && !is_space(found[-1]))
		found = strchrnul(found + 1, mark);
	return found;
}

int pip_split_words(struct arena *arena, const char *at, struct strings *words, struct error *err)
{
	for (scan_spaces(&at); *at; scan_spaces(&at)) {
		struct buffer word = {.arena = arena};
		char quote = 0;

		for (; *at && (quote || !is_space(*at)); at++) {
			if (*at == quote)
				quote = 0;
			else if (!quote && is_one_of(*at, "'\""))
				quote = *at;
			else if (*at == '\\' && at[1] && (!quote || (quote == '"' && at[1] == '"')))
				buffer_add(&word, ++at, 1);
			else
				buffer_add(&word, at, 1);
		}
		if (quote)
			return error_input(err, "a quote is not closed");
		VEC_PUSH(arena, words, buffer_text(&word));
	}
	return 0;
}

const char *pip_name_by_egg(struct arena *arena, const char *text)
{
	const char *marker = text, *egg, *joint = "#";
	char *url = slice_dup(arena, scan_until(&marker, SPACES));
	struct buffer named = {.arena = arena};
	struct strings fragment;

	if (text_ends(url, ";"))
		url[--marker - text] = '\0';
	egg = url_scheme(arena, url) ? url_fragment_value(arena, url, "egg") : NULL;
	if (!egg || !*egg)
		return text;
	buffer_printf(&named, "%.*s @ %s", (int)strcspn(egg, "<>=!~"), egg,
		      url_without_fragment(arena, url));
	fragment = strings_split(arena, strchr(url, '#') + 1, "&");
	VEC_EACH(pair, &fragment) {
		if (!text_starts(*pair, "egg=")) {
			buffer_printf(&named, "%s%s", joint, *pair);
			joint = "&";
		}
	}
	buffer_printf(&named, "%s%s", *marker == ';' ? " " : "", marker);
	return buffer_text(&named);
}
