#include "project/readers/linux_targets.h"

#include <sys/utsname.h>

#include "formats/python/marker.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"

enum {
	MINORS = 32
};

static const char *const machines[] = {"x86_64", "aarch64"};

/* Steps over "extra == 'NAME'" or "extra != 'NAME'", and says whether that holds. */
static bool scan_extra_test(struct arena *arena, const char **at, const struct strings *extras,
			    bool *holds)
{
	const char *next = *at, *close;
	bool negated;

	if (!scan_text(&next, "extra"))
		return false;
	scan_spaces(&next);
	negated = scan_text(&next, "!=");
	if (!negated && !scan_text(&next, "=="))
		return false;
	scan_spaces(&next);
	close = is_one_of(*next, "'\"") ? strchr(next + 1, *next) : NULL;
	if (!close)
		return false;
	*holds = strings_contain(
			 extras,
			 name_normalise(arena, slice_dup(arena, slice_between(next + 1, close)))) !=
		 negated;
	*at = close + 1;
	return true;
}

const char *marker_with_extras(struct arena *arena, const char *marker,
			       const struct strings *extras)
{
	struct buffer rewritten = {.arena = arena};

	if (!marker)
		return NULL;
	for (const char *at = marker; *at;) {
		bool holds;

		if (scan_extra_test(arena, &at, extras, &holds))
			buffer_printf(&rewritten, "os_name %s 'posix'", holds ? "==" : "!=");
		else
			buffer_add(&rewritten, at++, 1);
	}
	return buffer_text(&rewritten);
}

int targets_of_marker(const char *marker, const struct strings *extras, uint64_t *out,
		      struct error *err)
{
	AUTO_ARENA struct arena *scratch = NULL;
	const struct marker *parsed;

	*out = TARGETS_ALL;
	if (!marker)
		return 0;
	scratch = arena_new();
	if (marker_parse(scratch, extras ? marker_with_extras(scratch, marker, extras) : marker,
			 &parsed, err) < 0)
		return -1;
	for (size_t i = 0; i < MINORS * COUNT_OF(machines); i++) {
		/* envd supplies the last patch release of a minor version. */
		const struct marker_environment environment = marker_environment(
			arena_printf(scratch, "3.%zu.99", i % MINORS), machines[i / MINORS], NULL);

		if (!marker_evaluate(parsed, &environment))
			*out &= ~(UINT64_C(1) << i);
	}
	return 0;
}

uint64_t targets_of_this_machine(void)
{
	struct utsname system;

	if (uname(&system) == 0 && text_equal(system.machine, machines[1]))
		return (uint64_t)UINT32_MAX << MINORS;
	return UINT32_MAX;
}

/* NULL for all minor versions. */
static const char *python_marker(struct arena *arena, uint32_t minors)
{
	struct strings runs = {0};

	if (minors == UINT32_MAX)
		return NULL;
	for (unsigned first = 0, end; first < MINORS; first = end + 1) {
		struct strings bounds = {0};

		for (end = first; end < MINORS && (minors >> end & 1);)
			end++;
		if (end == first)
			continue;
		if (first)
			VEC_PUSH(arena, &bounds,
				 arena_printf(arena, "python_version >= '3.%u'", first));
		if (end < MINORS)
			VEC_PUSH(arena, &bounds,
				 arena_printf(arena, "python_version < '3.%u'", end));
		VEC_PUSH(arena, &runs, strings_join(arena, &bounds, " and "));
	}
	return strings_join(arena, &runs, " or ");
}

const char *targets_marker(struct arena *arena, uint64_t targets)
{
	struct strings any = {0};

	if ((uint32_t)targets == targets >> MINORS)
		return python_marker(arena, (uint32_t)targets);
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		const uint32_t minors = (uint32_t)(targets >> (i * MINORS));
		const char *python = python_marker(arena, minors);

		if (minors && python)
			VEC_PUSH(arena, &any,
				 arena_printf(arena, "platform_machine == '%s' and (%s)",
					      machines[i], python));
		else if (minors)
			VEC_PUSH(arena, &any,
				 arena_printf(arena, "platform_machine == '%s'", machines[i]));
	}
	return strings_join(arena, &any, " or ");
}
