/* A report as someone pasted it, from its bytes to the verdict. */
#include "doctor/report_diagnosis.h"
#include "formats/encoding.h"
#include "fuzz.h"

static const struct matrix *shipped_matrix(struct error *err)
{
	static struct arena *lasting;
	static const struct matrix *matrix;

	if (!lasting) {
		lasting = arena_new();
		REQUIRE(matrix_open(lasting, NULL, &matrix, err) == 0);
	}
	return matrix;
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct report *report = report_new(arena, shipped_matrix(err), text_decode(arena, input));
	struct diagnosis diagnosis;

	REQUIRE(report_diagnose(report, NULL, &diagnosis, err) == 0);
	REQUIRE(*diagnosis.verdict && *diagnosis.summary);
	VEC_EACH(fact, &report->facts)
		REQUIRE(fact->value && fact->line <= input.length);
	VEC_EACH(fault, &diagnosis.faults)
		REQUIRE(!strstr(fault->finding.message, "(null)") ||
			strstr(report->text, "(null)"));
}
