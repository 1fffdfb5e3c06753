#include "formats/conda/conda_spec.h"

#include <fnmatch.h>

#include "formats/text/scan.h"

#define OPERATOR_CHARACTERS "<>=!~"

enum {
	MAX_NESTING = 32
};

enum range_kind {
	ANY_OF,
	ALL_OF,
	ORDER,
	STARTS,
	NOT_STARTS,
	COMPATIBLE,
	GLOB,
};

struct conda_range {
	enum range_kind kind;
	struct conda_range *first_term, *next_term;
	const char *version;
	const char *orders; /* for ORDER: each of '<', '=' and '>' that satisfies it */
	const char *series; /* for "~=": the version without its last segment */
};

static const struct {
	const char *text;
	enum range_kind plain, starred;
	const char *orders;
} operators[] = {
	{"==", ORDER, STARTS, "="},         {"!=", ORDER, NOT_STARTS, "<>"},
	{"~=", COMPATIBLE, COMPATIBLE, ""}, {"<=", ORDER, ORDER, "<="},
	{">=", ORDER, ORDER, ">="},         {"<", ORDER, ORDER, "<"},
	{">", ORDER, ORDER, ">"},           {"=", STARTS, STARTS, ""},
	{"", ORDER, STARTS, "="},
};

struct parser {
	struct arena *arena;
	const char *at;
	int depth;
};

/* Cuts "*" and ".*" off the end, and tells whether there was one. */
static bool cut_stars(char *version)
{
	size_t length = strlen(version);
	const bool starred = text_ends(version, "*");

	while (starred && length && is_one_of(version[length - 1], ".*"))
		version[--length] = '\0';
	return starred;
}

static char *read_version(struct parser *parser)
{
	const char *start;

	scan_spaces(&parser->at);
	start = parser->at;
	while (is_alnum(*parser->at) || is_one_of(*parser->at, "._-+*!"))
		parser->at++;
	return slice_dup(parser->arena, slice_between(start, parser->at));
}

static bool read_constraint(struct parser *parser, struct conda_range *range)
{
	size_t op = 0;
	char *version;
	const char *last_dot;

	while (!scan_text(&parser->at, operators[op].text))
		op++;
	range->version = version = read_version(parser);
	if (!is_alnum(version[0]) && version[0] != '*')
		return false;
	range->kind = operators[op].plain;
	range->orders = operators[op].orders;
	/* After "!=" or a bound, conda reads a star with no dot as a part of the version. */
	if ((operators[op].starred == STARTS || text_ends(version, ".*")) && cut_stars(version))
		range->kind = operators[op].starred;
	if (!version[0] && range->kind == STARTS) {
		range->kind = ALL_OF; /* of no terms, so any version */
	} else if (operators[op].starred == STARTS && strchr(version, '*')) {
		range->version = arena_printf(parser->arena, "%s%s", version,
					      parser->at[-1] == '*' ? "*" : "");
		range->kind = GLOB;
	}
	last_dot = strrchr(version, '.');
	if (range->kind == COMPATIBLE)
		range->series =
			last_dot ? slice_dup(parser->arena, slice_between(version, last_dot)) : "";
	return true;
}

/* A space also parts the versions from the build, so spaces are skipped only if `mark` follows. */
static bool read_mark(struct parser *parser, char mark)
{
	const char *at = parser->at;

	scan_spaces(&at);
	if (*at != mark)
		return false;
	parser->at = at + 1;
	scan_spaces(&parser->at);
	return true;
}

static struct conda_range *read_terms(struct parser *parser, enum range_kind kind);

static struct conda_range *read_atom(struct parser *parser)
{
	struct conda_range *range;

	if (!read_mark(parser, '(')) {
		range = NEW(parser->arena, struct conda_range);
		return read_constraint(parser, range) ? range : NULL;
	}
	if (++parser->depth > MAX_NESTING)
		return NULL;
	range = read_terms(parser, ANY_OF);
	if (!range)
		return NULL;
	parser->depth--;
	return read_mark(parser, ')') ? range : NULL;
}

/* '|' joins terms that ',' has joined. A single term stands for itself. NULL if malformed. */
static struct conda_range *read_terms(struct parser *parser, enum range_kind kind)
{
	struct conda_range group = {.kind = kind}, **link = &group.first_term;

	do {
		*link = kind == ANY_OF ? read_terms(parser, ALL_OF) : read_atom(parser);
		if (!*link)
			return NULL;
		link = &(*link)->next_term;
	} while (read_mark(parser, kind == ANY_OF ? '|' : ','));
	if (!group.first_term->next_term)
		return group.first_term;
	return arena_memdup(parser->arena, &group, sizeof(group));
}

static bool read_versions_and_build(struct parser *parser, struct conda_spec *spec)
{
	struct conda_range *versions = read_terms(parser, ANY_OF);
	struct slice build;

	if (!versions)
		return false;
	if (versions->kind != ALL_OF || versions->first_term)
		spec->versions = versions;
	if (!*parser->at)
		return true;
	if (!scan_while(&parser->at, SPACES "=").length)
		return false;
	build = scan_while(&parser->at, LETTERS DIGITS "._-+*");
	if (!slice_is(build, "*"))
		spec->build = slice_dup(parser->arena, build);
	return build.length && !*parser->at;
}

int conda_spec_parse(struct arena *arena, const char *text, struct conda_spec *out,
		     struct error *err)
{
	struct parser parser = {arena, slice_dup(arena, slice_trim(slice_of(text))), 0};

	*out = (struct conda_spec){.text = parser.at};
	out->name = slice_dup(arena, scan_while(&parser.at, LETTERS DIGITS "._-+"));
	if (*out->name && (!*parser.at || is_one_of(*parser.at, SPACES OPERATOR_CHARACTERS))) {
		scan_spaces(&parser.at);
		if (!*parser.at || read_versions_and_build(&parser, out))
			return 0;
	}
	if (parser.depth > MAX_NESTING)
		return error_input(err, "'%.300s' is nested too deeply; the limit is %d", out->text,
				   MAX_NESTING);
	return error_input(err, "'%.300s' is not a conda match spec", out->text);
}

static bool range_holds(const struct conda_range *range, const char *version);

static bool some_term_gives(bool answer, const struct conda_range *group, const char *version)
{
	for (const struct conda_range *term = group->first_term; term; term = term->next_term)
		if (range_holds(term, version) == answer)
			return true;
	return false;
}

static bool range_holds(const struct conda_range *range, const char *version)
{
	int order;

	switch (range->kind) {
	case ANY_OF:
		return some_term_gives(true, range, version);
	case ALL_OF:
		return !some_term_gives(false, range, version);
	case ORDER:
		order = conda_version_compare(version, range->version);
		return strchr(range->orders, order < 0 ? '<' : order > 0 ? '>' : '=');
	case STARTS:
		return conda_version_starts(version, range->version);
	case NOT_STARTS:
		return !conda_version_starts(version, range->version);
	case COMPATIBLE:
		return conda_version_compare(version, range->version) >= 0 &&
		       (!*range->series || conda_version_starts(version, range->series));
	case GLOB:
		return fnmatch(range->version, version, 0) == 0;
	}
	return false;
}

bool conda_spec_match(const struct conda_spec *spec, const char *version, const char *build)
{
	return (!spec->build || fnmatch(spec->build, build, 0) == 0) &&
	       (!spec->versions || range_holds(spec->versions, version));
}

/* NULL where a quote is left open. */
static const char *read_bracket_value(struct arena *arena, const char **at)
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
		const char *value = scan_text(&at, "=") ? read_bracket_value(arena, &at) : NULL;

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
