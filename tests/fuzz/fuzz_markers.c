/* Two markers, a version of Python and an extra, a line each. */
#include "formats/python/marker.h"
#include "fuzz.h"

/* The joined marker may be nested one level too deeply. */
static void check_joined(struct arena *arena, const char *text,
			 const struct marker_environment *environment, bool expected,
			 struct error *err)
{
	const struct marker *marker;

	if (marker_parse(arena, text, &marker, err) < 0)
		REQUIRE(strstr(err->message, "nested"));
	else
		REQUIRE(marker_evaluate(marker, environment) == expected);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *left = take_line(arena, &input), *right = take_line(arena, &input);
	const char *python = take_line(arena, &input), *extra = take_line(arena, &input);
	const struct marker_environment here = marker_environment(python, "x86_64", extra);
	const struct marker_environment elsewhere = marker_environment("3.9.1", "x86_64", extra);
	const struct marker *marker;
	bool a, b;

	if (!accepted(marker_parse(arena, left, &marker, err), err))
		return;
	a = marker_evaluate(marker, &here);
	REQUIRE(marker_mentions_python(marker) || marker_evaluate(marker, &elsewhere) == a);
	if (!accepted(marker_parse(arena, right, &marker, err), err))
		return;
	b = marker_evaluate(marker, &here);
	check_joined(arena, arena_printf(arena, "(%s) and (%s)", left, right), &here, a && b, err);
	check_joined(arena, arena_printf(arena, "%s or %s", left, right), &here, a || b, err);
}
