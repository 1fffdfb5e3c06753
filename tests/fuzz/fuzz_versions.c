/* Three versions and a set of specifiers, a line each. */
#include "formats/python/specifier.h"
#include "fuzz.h"

static bool holds(struct arena *arena, const struct version *version, const char *op,
		  const char *bound)
{
	struct specifiers set;

	REQUIRE(specifiers_parse(arena, arena_printf(arena, "%s%s", op, bound), PARSE_STRICT, &set,
				 IGNORE_ERROR) == 0);
	return specifiers_match(&set, version);
}

static void check_operators(struct arena *arena, const struct version *version, const char *bound)
{
	const bool equal = holds(arena, version, "==", bound);
	const bool at_least = holds(arena, version, ">=", bound);
	const bool at_most = holds(arena, version, "<=", bound);

	REQUIRE(equal != holds(arena, version, "!=", bound));
	REQUIRE(equal == (at_least && at_most) && (at_least || at_most));
	REQUIRE(!at_least || !holds(arena, version, "<", bound));
	REQUIRE(!at_most || !holds(arena, version, ">", bound));
}

static void check_set(struct arena *arena, const char *text, const struct version *version,
		      struct error *err)
{
	const char *suggestion = specifiers_suggest(arena, text);
	struct specifiers strict, lenient;
	const bool is_tolerated =
		accepted(specifiers_parse(arena, text, PARSE_LENIENT, &lenient, err), err);

	if (accepted(specifiers_parse(arena, text, PARSE_STRICT, &strict, err), err)) {
		/* Tolerance takes quotes off, which after "===" are part of the text. */
		REQUIRE(strpbrk(text, "'\"") ||
			(is_tolerated && specifiers_match(&strict, version) ==
						 specifiers_match(&lenient, version)));
		specifiers_pin(&strict);
		specifiers_local(&strict);
	}
	if (suggestion)
		REQUIRE(specifiers_parse(arena, suggestion, PARSE_STRICT, &strict, IGNORE_ERROR) ==
			0);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct version version, again, bound;
	const char *texts[3];

	for (size_t i = 0; i < COUNT_OF(texts); i++)
		texts[i] = take_line(arena, &input);
	check_order(version_text_compare, texts);
	version_minor(arena, texts[0]);
	if (!accepted(version_parse(arena, texts[0], &version, err), err))
		return;
	REQUIRE(version_parse(arena, version.text, &again, IGNORE_ERROR) == 0);
	REQUIRE(text_equal(version.text, again.text) && version_compare(&version, &again) == 0);
	REQUIRE(holds(arena, &version, "==", version.text));
	if (version_parse(arena, texts[1], &bound, IGNORE_ERROR) == 0)
		check_operators(arena, &version, version_public(arena, &bound));
	check_set(arena, take_line(arena, &input), &version, err);
}
