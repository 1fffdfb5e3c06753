/* A report as someone pasted it, from its bytes to the verdict. */
#include "base/map.h"
#include "diagnose/diagnosis.h"
#include "formats/text/encoding.h"
#include "fuzz.h"
#include "shipped_matrix.h"

enum {
	MOST_PATTERNS = 2000
};

static struct arena *lasting;
static struct map patterns;

/* Compiling the same patterns for each input would take most of the time. */
__typeof__(pattern_compile) compile_once __asm__("__wrap_pattern_compile");
__typeof__(pattern_compile) compile __asm__("__real_pattern_compile");

const struct pattern *compile_once(struct arena *arena, const char *text, bool ignores_case)
{
	const char *key = arena_printf(arena, "%d%s", ignores_case, text);

	if (!lasting)
		lasting = arena_new();
	if (!map_get(&patterns, key) && patterns.count < MOST_PATTERNS)
		map_put(lasting, &patterns, arena_strdup(lasting, key),
			compile(lasting, text, ignores_case));
	return map_get(&patterns, key) ? map_get(&patterns, key)
				       : compile(arena, text, ignores_case);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct bug_report *report =
		bug_report_new(arena, shipped_matrix(err), text_decode(arena, input));
	struct diagnosis diagnosis;

	diagnose(report, NULL, NULL, &diagnosis);
	REQUIRE(*diagnosis.verdict && *diagnosis.summary);
	VEC_EACH(fact, &report->facts)
		REQUIRE(fact->value && fact->line <= input.length);
	VEC_EACH(fault, &diagnosis.faults)
		REQUIRE(!strstr(fault->finding.message, "(null)") ||
			strstr(report->text, "(null)"));
}
