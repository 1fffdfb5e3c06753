#include "formats/python/marker.h"

#include <stdio.h>

#include "formats/python/requirement.h"
#include "formats/python/specifier.h"
#include "formats/text/scan.h"

enum {
	MAX_NESTING = 64
};

enum source {
	CONSTANT,
	FULL_VERSION,
	SHORT_VERSION,
	MACHINE,
	EXTRA,
};

/* A variable, or a quoted string, which has no name. */
struct operand {
	const char *name;
	enum source source;
	bool is_version;
	const char *constant;
};

static const struct operand variables[] = {
	{"python_version", SHORT_VERSION, true, NULL},
	{"python_full_version", FULL_VERSION, true, NULL},
	{"implementation_version", FULL_VERSION, true, NULL},
	{"platform_machine", MACHINE, false, NULL},
	{"extra", EXTRA, false, NULL},
	{"os_name", CONSTANT, false, "posix"},
	{"sys_platform", CONSTANT, false, "linux"},
	{"platform_system", CONSTANT, false, "Linux"},
	{"platform_release", CONSTANT, true, ""},
	{"platform_version", CONSTANT, false, ""},
	{"implementation_name", CONSTANT, false, "cpython"},
	{"platform_python_implementation", CONSTANT, false, "CPython"},
	/* The spellings of PEP 345 and of old setuptools. */
	{"os.name", CONSTANT, false, "posix"},
	{"sys.platform", CONSTANT, false, "linux"},
	{"platform.version", CONSTANT, false, ""},
	{"platform.machine", MACHINE, false, NULL},
	{"platform.python_implementation", CONSTANT, false, "CPython"},
	{"python_implementation", CONSTANT, false, "CPython"},
};

enum marker_kind {
	ANY_OF,
	ALL_OF,
	COMPARISON,
};

struct marker {
	enum marker_kind kind;
	struct marker *first_term, *next_term;
	struct operand left, right;
	const char *op;
};

struct parser {
	struct arena *arena;
	const char *at;
	int depth;
	struct error *err;
};

static int expected(const struct parser *parser, const char *what)
{
	if (!*parser->at)
		return error_input(parser->err, "expected %s at the end of the marker", what);
	return error_input(parser->err, "expected %s before '%s'", what, parser->at);
}

static bool read_word(struct parser *parser, const char *word)
{
	const char *at = parser->at;

	scan_spaces(&at);
	if (!slice_is(scan_while(&at, LETTERS DIGITS "_"), word))
		return false;
	parser->at = at;
	return true;
}

static int unknown_variable(struct parser *parser, const char *name)
{
	error_record(parser->err, STATUS_USAGE, CAUSE_BAD_INPUT, "'%s' is not a marker variable",
		     name);
	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (text_distance(name, variables[i].name) <= 2)
			return error_advice(parser->err, "did you mean '%s'?", variables[i].name);
	return error_advice(parser->err, "if it is a value, put it in quotes: \"%s\"", name);
}

static int read_operand(struct parser *parser, struct operand *out)
{
	struct slice name;

	scan_spaces(&parser->at);
	if (is_one_of(*parser->at, "'\"")) {
		const char quote[] = {*parser->at++, '\0'};

		out->constant = slice_dup(parser->arena, scan_until(&parser->at, quote));
		return scan_text(&parser->at, quote) ? 0 : expected(parser, "a closing quote");
	}
	name = scan_while(&parser->at, LETTERS DIGITS "._");
	if (!name.length)
		return expected(parser, "a variable or a quoted value");
	for (size_t i = 0; i < COUNT_OF(variables); i++) {
		if (slice_is(name, variables[i].name)) {
			*out = variables[i];
			return 0;
		}
	}
	return unknown_variable(parser, slice_dup(parser->arena, name));
}

/* NULL if there is none. */
static const char *read_operator(struct parser *parser)
{
	static const char *const symbols[] = {"===", "==", "!=", "~=", "<=", ">=", "<", ">"};

	scan_spaces(&parser->at);
	for (size_t i = 0; i < COUNT_OF(symbols); i++)
		if (scan_text(&parser->at, symbols[i]))
			return symbols[i];
	if (read_word(parser, "in"))
		return "in";
	return read_word(parser, "not") && read_word(parser, "in") ? "not in" : NULL;
}

static int read_comparison(struct parser *parser, struct marker *marker)
{
	struct operand *left = &marker->left, *right = &marker->right;

	marker->kind = COMPARISON;
	if (read_operand(parser, left) < 0)
		return -1;
	marker->op = read_operator(parser);
	if (!marker->op)
		return expected(parser, "an operator such as '=='");
	if (read_operand(parser, right) < 0)
		return -1;
	if (left->source == EXTRA && !right->name)
		right->constant = name_normalise(parser->arena, right->constant);
	if (right->source == EXTRA && !left->name)
		left->constant = name_normalise(parser->arena, left->constant);
	return 0;
}

static int read_terms(struct parser *parser, enum marker_kind kind, struct marker *marker);

static int read_atom(struct parser *parser, struct marker *marker)
{
	scan_spaces(&parser->at);
	if (!scan_text(&parser->at, "("))
		return read_comparison(parser, marker);
	if (++parser->depth > MAX_NESTING)
		return error_input(parser->err, "the marker is nested too deeply; the limit is %d",
				   MAX_NESTING);
	if (read_terms(parser, ANY_OF, marker) < 0)
		return -1;
	parser->depth--;
	scan_spaces(&parser->at);
	return scan_text(&parser->at, ")") ? 0 : expected(parser, "')'");
}

/* "or" joins terms that "and" has joined. */
static int read_terms(struct parser *parser, enum marker_kind kind, struct marker *marker)
{
	struct marker **link = &marker->first_term;

	marker->kind = kind;
	do {
		struct marker *term = *link = NEW(parser->arena, struct marker);

		if ((kind == ANY_OF ? read_terms(parser, ALL_OF, term) : read_atom(parser, term)) <
		    0)
			return -1;
		link = &term->next_term;
	} while (read_word(parser, kind == ANY_OF ? "or" : "and"));
	return 0;
}

int marker_parse(struct arena *arena, const char *text, const struct marker **out,
		 struct error *err)
{
	struct parser parser = {arena, text, 0, err};
	struct marker *marker = NEW(arena, struct marker);

	if (read_terms(&parser, ANY_OF, marker) < 0)
		return -1;
	scan_spaces(&parser.at);
	if (*parser.at)
		return expected(&parser, "'and' or 'or'");
	*out = marker;
	return 0;
}

struct marker_environment marker_environment(const char *python_full_version, const char *machine,
					     const char *extra)
{
	struct marker_environment environment = {python_full_version, "", machine,
						 extra ? extra : ""};
	const char *end = python_full_version;

	scan_while(&end, DIGITS);
	if (scan_text(&end, "."))
		scan_while(&end, DIGITS);
	snprintf(environment.python_version, sizeof(environment.python_version), "%.*s",
		 (int)(end - python_full_version), python_full_version);
	return environment;
}

static const char *value_of(const struct operand *operand,
			    const struct marker_environment *environment)
{
	switch (operand->source) {
	case FULL_VERSION:
		return environment->python_full_version;
	case SHORT_VERSION:
		return environment->python_version;
	case MACHINE:
		return environment->machine;
	case EXTRA:
		return environment->extra;
	case CONSTANT:
		break;
	}
	return operand->constant;
}

/* Strings have no order, so that "<=" is "==", and "<" is never true. */
static bool strings_satisfy(const char *left, const char *op, const char *right)
{
	if (text_equal(op, "!="))
		return !text_equal(left, right);
	return text_ends(op, "=") && op[0] != '~' && text_equal(left, right);
}

static bool versions_satisfy(const char *left, const char *op, const char *right)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *clause = arena_printf(scratch, "%s %s", op, right);
	struct specifiers set;
	struct version version;

	if (specifiers_parse(scratch, clause, PARSE_LENIENT, &set, IGNORE_ERROR) < 0)
		return strings_satisfy(left, op, right);
	return version_parse(scratch, left, &version, IGNORE_ERROR) == 0 &&
	       specifiers_match(&set, &version);
}

static bool comparison_holds(const struct marker *marker,
			     const struct marker_environment *environment)
{
	const char *left = value_of(&marker->left, environment);
	const char *right = value_of(&marker->right, environment);

	if (text_ends(marker->op, "in"))
		return (strstr(right, left) != NULL) == text_equal(marker->op, "in");
	if (marker->left.is_version || marker->right.is_version)
		return versions_satisfy(left, marker->op, right);
	return strings_satisfy(left, marker->op, right);
}

bool marker_evaluate(const struct marker *marker, const struct marker_environment *environment)
{
	bool deciding;

	if (!marker)
		return true;
	if (marker->kind == COMPARISON)
		return comparison_holds(marker, environment);
	deciding = marker->kind == ANY_OF;
	for (const struct marker *term = marker->first_term; term; term = term->next_term)
		if (marker_evaluate(term, environment) == deciding)
			return deciding;
	return !deciding;
}

static bool mentions(const struct marker *marker, enum source source)
{
	for (; marker; marker = marker->next_term)
		if (marker->left.source == source || marker->right.source == source ||
		    mentions(marker->first_term, source))
			return true;
	return false;
}

bool marker_mentions_python(const struct marker *marker)
{
	return mentions(marker, FULL_VERSION) || mentions(marker, SHORT_VERSION);
}

const char *markers_both(struct arena *arena, const char *a, const char *b)
{
	if (a && b)
		return arena_printf(arena, "(%s) and (%s)", a, b);
	return a ? a : b;
}
