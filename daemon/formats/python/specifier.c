#include "formats/python/specifier.h"

#include "formats/text/scan.h"

/* Each level takes all that the one before it does. */
enum tolerance {
	STANDARD,
	OLD_METADATA,
	GUESS, /* good enough to suggest, but not to act on */
};

struct spelling {
	const char *text;
	enum specifier_operator op;
	enum tolerance needs;
};

/* The standard ones come first, in the order of their enum. */
static const struct spelling spellings[] = {
	{"===", SPECIFIER_IDENTICAL, STANDARD},
	{"==", SPECIFIER_EQUAL, STANDARD},
	{"!=", SPECIFIER_NOT_EQUAL, STANDARD},
	{"~=", SPECIFIER_COMPATIBLE, STANDARD},
	{"<=", SPECIFIER_AT_MOST, STANDARD},
	{">=", SPECIFIER_AT_LEAST, STANDARD},
	{"<", SPECIFIER_BELOW, STANDARD},
	{">", SPECIFIER_ABOVE, STANDARD},
	{"=<", SPECIFIER_AT_MOST, OLD_METADATA},
	{"=>", SPECIFIER_AT_LEAST, OLD_METADATA},
	{"!=~", SPECIFIER_NOT_EQUAL, OLD_METADATA},
	{"", SPECIFIER_EQUAL, GUESS},
	{"=", SPECIFIER_EQUAL, GUESS},
	{"<>", SPECIFIER_NOT_EQUAL, GUESS},
	{"<==", SPECIFIER_AT_MOST, GUESS},
	{">==", SPECIFIER_AT_LEAST, GUESS},
	{"~", SPECIFIER_COMPATIBLE, GUESS},
	{"^", SPECIFIER_AT_LEAST, GUESS},
};

struct parser {
	struct arena *arena;
	const char *at;
	enum tolerance tolerance;
	const char *problem;
};

#define fail(parser, ...) ((parser)->problem = arena_printf((parser)->arena, __VA_ARGS__), false)

static bool read_operator(struct parser *parser, enum specifier_operator *op)
{
	const struct slice written = scan_while(&parser->at, "<>=!~^");

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		if (slice_is(written, spellings[i].text) &&
		    spellings[i].needs <= parser->tolerance) {
			*op = spellings[i].op;
			return true;
		}
	}
	if (!written.length)
		return fail(parser, "expected an operator such as '==' before '%s'", parser->at);
	return fail(parser, "'%s' is not an operator", slice_dup(parser->arena, written));
}

/* A '!' alone marks an epoch, and is part of the version. */
static char *read_operand(struct parser *parser)
{
	const char *quotes = parser->tolerance == STANDARD ? "" : "'\"";
	const char *start;
	struct slice operand;

	scan_spaces(&parser->at);
	scan_while(&parser->at, quotes);
	start = parser->at;
	while (*parser->at && !is_one_of(*parser->at, SPACES ",<>=~") &&
	       !is_one_of(*parser->at, quotes) && !text_starts(parser->at, "!="))
		parser->at++;
	operand = slice_between(start, parser->at);
	scan_while(&parser->at, quotes);
	return slice_dup(parser->arena, operand);
}

/* Cuts the wildcard off, and tells whether there was one. */
static bool cut_wildcard(char *operand, enum tolerance tolerance)
{
	size_t length = strlen(operand);
	bool wildcard = false;

	if (tolerance == STANDARD) {
		wildcard = text_ends(operand, ".*");
		length -= wildcard ? 2 : 0;
	} else {
		while (length > 1 && is_one_of(operand[length - 1], ".*"))
			wildcard |= operand[--length] == '*';
	}
	operand[length] = '\0';
	return wildcard;
}

/* A wildcard or a local label goes only with == and !=. In old metadata, others just drop it. */
static bool check_clause(struct parser *parser, struct specifier *clause)
{
	const struct version *version = &clause->version;
	const char *op = spellings[clause->op].text;

	if (clause->op == SPECIFIER_EQUAL || clause->op == SPECIFIER_NOT_EQUAL) {
		if (clause->wildcard &&
		    (version_is_prerelease(version) || version->post >= 0 || version->local))
			return fail(parser, "'.*' can follow only numbers, not '%s'",
				    clause->operand);
		return true;
	}
	if (parser->tolerance != STANDARD) {
		clause->wildcard = false;
		clause->operand = version_public(parser->arena, version);
		return version_parse(parser->arena, clause->operand, &clause->version,
				     IGNORE_ERROR) == 0;
	}
	if (clause->wildcard)
		return fail(parser, "'.*' goes with '==' and '!=', not with '%s'", op);
	if (version->local)
		return fail(parser, "'+%s' goes with '==' and '!=', not with '%s'", version->local,
			    op);
	if (clause->op == SPECIFIER_COMPATIBLE && version->release_count < 2)
		return fail(parser, "'~=' needs two numbers or more, as in '~=%s.0'",
			    version->text);
	return true;
}

/*
 * Repairs ">dev", which means any version, the stray ".0" of ">=1.0.0a1.0", and the letter with
 * which pytz once counted a year's releases, as in ">=2011k".
 */
static const char *repair_operand(struct arena *arena, const char *operand)
{
	struct version version;

	if (text_equal(operand, "dev"))
		return "0.dev0";
	if (strspn(operand, DIGITS) == strlen("2011") && strlen(operand) == strlen("2011k") &&
	    version_parse(arena, operand, &version, IGNORE_ERROR) < 0)
		return arena_strndup(arena, operand, strlen("2011"));
	if (text_ends(operand, ".0") && version_parse(arena, operand, &version, IGNORE_ERROR) < 0)
		return arena_strndup(arena, operand, strlen(operand) - strlen(".0"));
	return operand;
}

static bool read_clause(struct parser *parser, struct specifier *clause)
{
	const bool excludes_series = text_starts(parser->at, "!=~");
	char *operand;

	if (!read_operator(parser, &clause->op))
		return false;
	clause->operand = operand = read_operand(parser);
	if (!*operand)
		return fail(parser, "expected a version after '%s'", spellings[clause->op].text);
	if (clause->op == SPECIFIER_IDENTICAL) {
		version_parse(parser->arena, operand, &clause->version, IGNORE_ERROR);
		return true;
	}
	clause->wildcard = cut_wildcard(operand, parser->tolerance) || excludes_series;
	if (parser->tolerance != STANDARD)
		clause->operand = repair_operand(parser->arena, operand);
	if (version_parse(parser->arena, clause->operand, &clause->version, IGNORE_ERROR) < 0)
		return fail(parser, "'%s' is not a version", operand);
	return check_clause(parser, clause);
}

static bool read_set(struct parser *parser, struct specifiers *set)
{
	*set = (struct specifiers){slice_dup(parser->arena, slice_trim(slice_of(parser->at))), {0}};
	for (;;) {
		struct specifier clause = {0};

		scan_while(&parser->at, SPACES ",");
		if (!*parser->at)
			return true;
		if (!read_clause(parser, &clause))
			return false;
		VEC_PUSH(parser->arena, &set->clauses, clause);
		scan_spaces(&parser->at);
		if (parser->tolerance == STANDARD && *parser->at && *parser->at != ',')
			return fail(parser, "expected a comma before '%s'", parser->at);
	}
}

int specifiers_parse(struct arena *arena, const char *text, enum strictness strictness,
		     struct specifiers *out, struct error *err)
{
	struct parser parser = {arena, text, strictness == PARSE_STRICT ? STANDARD : OLD_METADATA,
				""};

	if (read_set(&parser, out))
		return 0;
	return error_input(err, "%s", parser.problem);
}

const char *specifiers_suggest(struct arena *arena, const char *text)
{
	struct parser parser = {arena, text, GUESS, ""};
	struct buffer proper = {.arena = arena};
	struct specifiers set;

	if (!read_set(&parser, &set))
		return NULL;
	VEC_EACH(clause, &set.clauses)
		buffer_printf(&proper, "%s%s%s%s", proper.length ? "," : "",
			      spellings[clause->op].text, clause->operand,
			      clause->wildcard ? ".*" : "");
	if (specifiers_parse(arena, buffer_text(&proper), PARSE_STRICT, &set, IGNORE_ERROR) < 0)
		return NULL;
	return proper.data;
}

static bool same_start(const struct version *a, const struct version *b, size_t parts)
{
	for (size_t i = 0; i < parts; i++)
		if (version_part(a, i) != version_part(b, i))
			return false;
	return a->epoch == b->epoch;
}

static bool is_equal(const struct specifier *clause, const struct version *version)
{
	if (clause->wildcard)
		return same_start(version, &clause->version, clause->version.release_count);
	if (clause->version.local)
		return version_compare(version, &clause->version) == 0;
	return version_compare_public(version, &clause->version) == 0;
}

static bool is_compatible(const struct version *version, const struct version *bound)
{
	const size_t fixed = bound->release_count > 1 ? bound->release_count - 1 : 1;

	return version_compare_public(version, bound) >= 0 && same_start(version, bound, fixed);
}

/* <2.0 leaves out the prereleases of 2.0. */
static bool is_below(const struct version *version, const struct version *bound)
{
	struct version earliest = *bound;

	if (!version_is_prerelease(bound))
		earliest.dev = 0;
	return version_compare_public(version, &earliest) < 0;
}

/* >2.0 leaves out the post-releases of 2.0. */
static bool is_above(const struct version *version, const struct version *bound)
{
	struct version latest = *bound;

	if (bound->post < 0 && bound->dev < 0)
		latest.post = INT64_MAX;
	return version_compare_public(version, &latest) > 0;
}

static bool clause_matches(const struct specifier *clause, const struct version *version)
{
	switch (clause->op) {
	case SPECIFIER_IDENTICAL:
		return strcasecmp(version->text, clause->operand) == 0;
	case SPECIFIER_EQUAL:
		return is_equal(clause, version);
	case SPECIFIER_NOT_EQUAL:
		return !is_equal(clause, version);
	case SPECIFIER_COMPATIBLE:
		return is_compatible(version, &clause->version);
	case SPECIFIER_AT_MOST:
		return version_compare_public(version, &clause->version) <= 0;
	case SPECIFIER_AT_LEAST:
		return version_compare_public(version, &clause->version) >= 0;
	case SPECIFIER_BELOW:
		return is_below(version, &clause->version);
	case SPECIFIER_ABOVE:
		return is_above(version, &clause->version);
	}
	return false;
}

bool specifiers_match(const struct specifiers *set, const struct version *version)
{
	VEC_EACH(clause, &set->clauses)
		if (!clause_matches(clause, version))
			return false;
	return true;
}

static bool is_pin(const struct specifier *clause)
{
	return (clause->op == SPECIFIER_EQUAL || clause->op == SPECIFIER_IDENTICAL) &&
	       !clause->wildcard && clause->version.text;
}

const struct version *specifiers_pin(const struct specifiers *set)
{
	VEC_EACH(clause, &set->clauses)
		if (is_pin(clause))
			return &clause->version;
	return NULL;
}

const char *specifiers_local(const struct specifiers *set)
{
	VEC_EACH(clause, &set->clauses)
		if (is_pin(clause) && clause->version.local)
			return clause->version.local;
	return NULL;
}

bool version_in(const char *version, const char *specifiers)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct specifiers set;
	struct version parsed;

	return version_parse(scratch, version, &parsed, IGNORE_ERROR) == 0 &&
	       specifiers_parse(scratch, specifiers, PARSE_LENIENT, &set, IGNORE_ERROR) == 0 &&
	       specifiers_match(&set, &parsed);
}
