/* The last word on a report, and what more it would take. */
#include "diagnose/diagnosis.h"

static bool lacks(const struct report *report, const char *name)
{
	return !report_fact(report, name) &&
	       !(text_equal(name, "driver") && report_fact(report, "driver-cuda"));
}

/* One warning for each command, naming all that it would tell. */
static void ask_for_facts(const struct report *report, const struct strings *needs,
			  const struct reporter *reporter)
{
	VEC_EACH(name, needs) {
		const char *command = fact_command(*name);
		struct strings titles = {0};

		VEC_EACH(other, needs)
			if (lacks(report, *other) && text_equal(command, fact_command(*other)))
				strings_add_once(report->arena, &titles, fact_title(*other));
		if (command && titles.count)
			report_warning(reporter, "missing-fact",
				       "the report does not give %s; add the output of: %s",
				       strings_in_words(report->arena, &titles, "or"), command);
	}
}

static void name_suspects(const struct diagnosis *diagnosis, const struct signature *signature,
			  const struct reporter *reporter)
{
	struct arena *arena = diagnosis->report->arena;
	struct strings open = {0};

	VEC_EACH(suspect, &signature->suspects)
		if (!strings_contain(&diagnosis->cleared, *suspect))
			VEC_PUSH(arena, &open, *suspect);
	if (open.count)
		report_warning(reporter, "possible-cause", "neither shown nor ruled out: %s",
			       strings_in_words(arena, &open, "and"));
}

static void conclude(struct diagnosis *diagnosis, const char *verdict, const char *summary,
		     const struct sighting *error)
{
	const char *advice = error ? error->signature->advice : NULL;

	diagnosis->verdict = verdict;
	diagnosis->summary =
		error ? arena_printf(diagnosis->report->arena, "%s\nThe error: %s.\n- %s%s%s",
				     summary, error->signature->meaning, error->evidence,
				     advice ? "\n" : "", advice ? advice : "")
		      : summary;
}

/* With a cause, what is still missing is what the rules need to confirm it and to solve a fix. */
static void conclude_with_cause(struct diagnosis *diagnosis, const struct sighting *error,
				const struct reporter *reporter)
{
	const struct strings *needs = error ? &error->signature->needs : &(struct strings){0};
	struct strings wanted = {0};

	VEC_EACH(name, needs)
		if (!fact_is_package(*name))
			VEC_PUSH(diagnosis->report->arena, &wanted, *name);
	ask_for_facts(diagnosis->report, &wanted, reporter);
	conclude(diagnosis, "environment", "The environment is at fault.", NULL);
}

static void conclude_without_cause(struct diagnosis *diagnosis, const struct sighting *error,
				   const struct reporter *reporter)
{
	struct arena *arena = diagnosis->report->arena;
	struct strings needs = strings_split(arena, "gpu driver torch torch-cuda", " ");

	if (error) {
		strings_extend(arena, &needs, &error->signature->needs);
		name_suspects(diagnosis, error->signature, reporter);
	}
	ask_for_facts(diagnosis->report, &needs, reporter);
	if (strings_contain(&diagnosis->cleared, "arch-unsupported"))
		conclude(diagnosis, "consistent",
			 "This torch suits the GPU, and no version in the report explains a "
			 "failure.",
			 error);
	else
		conclude(diagnosis, "undecided", "The report does not settle the cause.", error);
}

void diagnosis_conclude(struct diagnosis *diagnosis, const struct sighting *error,
			const struct sighting *elsewhere, const struct reporter *reporter)
{
	if (diagnosis_has_cause(diagnosis))
		conclude_with_cause(diagnosis, error, reporter);
	else if (elsewhere)
		conclude(diagnosis, "elsewhere",
			 strings_contain(&diagnosis->cleared, "arch-unsupported")
				 ? "This torch suits the GPU, and the cause lies elsewhere."
				 : "The cause lies outside the environment.",
			 elsewhere);
	else
		conclude_without_cause(diagnosis, error, reporter);
}
