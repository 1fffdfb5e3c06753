#include "formats/conda/conda_brackets.h"

#include "formats/text/scan.h"

/* NULL where a quote is left open. */
static const char *read_value(struct arena *arena, const char **at)
{
	const char quote[] = {**at, '\0'};
	const char *value;

	if (*quote != '"' && *quote != '\'')
		return slice_dup(arena, slice_trim(scan_until(at, ",]")));
	scan_text(at, quote);
	value = slice_dup(arena, scan_until(at, quote));
	return scan_text(at, quote) ? value : NULL;
}

const char *conda_spec_without_brackets(struct arena *arena, const char *text)
{
	const char *at = text, *version = "*", *build = NULL, *condition = "__linux";
	const struct slice name = scan_while(&at, LETTERS DIGITS "._-+");
	bool is_plain = true;

	if (!scan_text(&at, "["))
		return text;
	do {
		const struct slice key = slice_trim(scan_until(&at, "=]"));
		const char *value = scan_text(&at, "=") ? read_value(arena, &at) : NULL;

		if (!value)
			return text;
		if (slice_is(key, "version"))
			version = value;
		else if (slice_is(key, "build"))
			build = value;
		else if (slice_is(key, "when"))
			condition = value;
		else
			is_plain = false;
	} while (scan_text(&at, ","));
	if (text_equal(condition, "__win") || text_equal(condition, "__osx"))
		return NULL;
	if (!is_plain || !text_equal(at, "]") ||
	    !(text_equal(condition, "__linux") || text_equal(condition, "__unix")))
		return text;
	return arena_printf(arena, "%s %s%s%s", slice_dup(arena, name), version, build ? " " : "",
			    build ? build : "");
}
