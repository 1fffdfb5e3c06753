/* Weighs the faults that the rules found against the report's errors, and gives the verdict. */
#include "diagnose/diagnosis.h"

#include "base/file.h"

enum {
	/* Leaves room to order the causes of one signature. */
	WEIGHT_SCALE = 100,
	WEIGHT_WITHOUT_ERROR = 1,
};

bool is_fault_of_compiling(const char *code)
{
	return path_matches("@(extension-*|toolkit-*|compiler-unsupported)", code);
}

static const char *origin_of(struct arena *arena, const struct fact *fact)
{
	if (fact->line)
		return arena_printf(arena, "line %zu", fact->line);
	return text_equal(fact->origin, "option") ? "an option"
						  : arena_printf(arena, "this %s", fact->origin);
}

struct fault *diagnosis_add(struct diagnosis *diagnosis, const char *code, enum blame blame,
			    const char *facts, const char *format, ...)
{
	const struct bug_report *report = diagnosis->report;
	struct arena *arena = report->arena;
	const struct strings names = strings_split(arena, facts, " ");
	struct fault fault = {.finding.code = code,
			      .blame = blame,
			      .remedy.rebuilds = is_fault_of_compiling(code)};
	va_list arguments;

	va_start(arguments, format);
	fault.finding.message = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	VEC_EACH(fact, &report->facts)
		if (strings_contain(&names, fact->name))
			VEC_PUSH(arena, &fault.finding.evidence,
				 arena_printf(arena, "%s: %s is %s", origin_of(arena, fact),
					      fact_title(fact->name), fact->value));
	VEC_PUSH(arena, &diagnosis->faults, fault);
	return &diagnosis->faults.items[diagnosis->faults.count - 1];
}

void diagnosis_clear(struct diagnosis *diagnosis, const char *code)
{
	strings_add_once(diagnosis->report->arena, &diagnosis->cleared, code);
}

/*
 * Makes a cause of each fault with this code that can give the error, and adds the error to its
 * evidence. Returns whether there was one.
 */
static bool explain(struct diagnosis *diagnosis, const struct seen_error *seen, const char *code,
		    int weight)
{
	const struct signature *signature = seen->signature;
	bool explained = false;

	VEC_EACH(fault, &diagnosis->faults) {
		struct finding *finding = &fault->finding;

		if (!text_equal(finding->code, code) || fault->blame == BLAME_NEVER ||
		    (fault->subject && !finding->weight &&
		     !strings_contain(&signature->needs, fault->subject)))
			continue;
		explained = true;
		if (finding->weight >= weight)
			continue;
		finding->weight = weight;
		strings_add_once(diagnosis->report->arena, &finding->evidence, seen->evidence);
		if (!finding->advice && !fault->remedy.requirements &&
		    text_equal(code, signature->cause))
			finding->advice = signature->advice;
		if (!fault->remedy.requirements && !fault->remedy.rebuilds &&
		    text_equal(code, signature->cause))
			fault->remedy = seen->remedy;
	}
	return explained;
}

/* For an error that proves a cause which the rules did not find. */
static void add_cause_from_error(struct diagnosis *diagnosis, const struct seen_error *seen,
				 const char *code, int weight)
{
	const struct signature *signature = seen->signature;
	const bool is_own = text_equal(code, signature->cause);
	struct fault *fault = diagnosis_add(
		diagnosis, code, BLAME_BY_DEFAULT,
		strings_join(diagnosis->report->arena, &signature->needs, " "), "%s%s",
		signature->meaning,
		is_own ? ""
		       : arena_printf(diagnosis->report->arena,
				      "\nOf this error's causes, the report points to %s.", code));

	VEC_PUSH(diagnosis->report->arena, &fault->finding.evidence, seen->evidence);
	fault->finding.advice = signature->advice;
	if (is_own)
		fault->remedy = seen->remedy;
	else if (text_equal(code, "arch-unsupported") || text_equal(code, "driver-too-old"))
		fault->remedy = (struct remedy){.requirements = "torch", .depends_on_gpu = true};
	fault->is_possibility = is_own && signature->is_guess;
	if (fault->is_possibility)
		fault->blame = BLAME_NEVER;
	else
		fault->finding.weight = weight;
}

/* The signature's cause, or where the facts are against that, the last suspect that is left. */
static const char *remaining_suspect(const struct diagnosis *diagnosis,
				     const struct signature *signature)
{
	const char *left = signature->cause;

	VEC_EACH(suspect, &signature->suspects) {
		if (strings_contain(&diagnosis->cleared, *suspect) ||
		    strings_contain(&diagnosis->doubted, *suspect))
			continue;
		if (text_equal(*suspect, signature->cause))
			return *suspect;
		left = *suspect;
	}
	return left;
}

/*
 * A cause that is also among the suspects gives way to any of them that was found. Returns whether
 * the error now has a cause.
 */
static bool weigh(struct diagnosis *diagnosis, const struct seen_error *seen)
{
	const struct signature *signature = seen->signature;
	const bool names_cause = signature->cause && !text_equal(signature->cause, ELSEWHERE);
	const int weight = (signature->weight + 1) * WEIGHT_SCALE;
	int next = weight;
	bool explained = false;

	if (names_cause && !strings_contain(&signature->suspects, signature->cause)) {
		if (!explain(diagnosis, seen, signature->cause, weight))
			add_cause_from_error(diagnosis, seen, signature->cause, weight);
		explained = true;
	}
	VEC_EACH(suspect, &signature->suspects)
		if (explain(diagnosis, seen, *suspect, --next))
			explained = true;
	if (names_cause && !explained)
		add_cause_from_error(diagnosis, seen, remaining_suspect(diagnosis, signature),
				     weight);
	return explained || names_cause;
}

static bool has_cause(const struct diagnosis *diagnosis)
{
	VEC_EACH(fault, &diagnosis->faults)
		if (fault->finding.weight)
			return true;
	return false;
}

/* A loose signature may match the very error that an exact one has explained. */
static bool is_accounted_for(const struct seen_errors *errors, const struct seen_error *seen)
{
	for (const struct seen_error *heavier = errors->items; heavier < seen; heavier++)
		if (heavier->line == seen->line && heavier->signature->cause)
			return true;
	return false;
}

/* Returns the error that clears the environment, unless a heavier one has a cause. */
static const struct seen_error *weigh_all(struct diagnosis *diagnosis,
					  const struct seen_errors *errors,
					  const struct reporter *reporter)
{
	const struct seen_error *elsewhere = NULL;

	VEC_EACH(seen, errors) {
		const struct signature *signature = seen->signature;
		const bool is_elsewhere = text_equal(signature->cause, ELSEWHERE);

		if (is_accounted_for(errors, seen))
			continue;
		if (elsewhere && signature->cause && !is_elsewhere)
			report_warning(reporter, "also-seen", "%s", signature->meaning);
		/* An error that proves nothing adds no second cause to one that is known. */
		if (elsewhere ||
		    (has_cause(diagnosis) && (is_elsewhere || !signature->cause ||
					      text_equal(signature->cause, "build-failed"))))
			continue;
		if (!weigh(diagnosis, seen) && is_elsewhere)
			elsewhere = seen;
	}
	return elsewhere;
}

static bool is_suspected(const struct seen_errors *errors, const char *code)
{
	VEC_EACH(seen, errors)
		if (text_equal(seen->signature->cause, code) ||
		    strings_contain(&seen->signature->suspects, code))
			return true;
	return false;
}

/* The faults that no error has been traced to become causes or warnings. */
static void judge_remaining_faults(struct diagnosis *diagnosis, const struct seen_errors *errors,
				   bool lies_elsewhere, const struct reporter *reporter)
{
	VEC_EACH(fault, &diagnosis->faults) {
		struct finding *finding = &fault->finding;

		if (finding->weight || fault->is_possibility)
			continue;
		if (fault->blame == BLAME_BY_DEFAULT
			    ? !lies_elsewhere || is_suspected(errors, finding->code)
			    : fault->blame == BLAME_IF_NO_ERROR && !errors->count)
			finding->weight = WEIGHT_WITHOUT_ERROR;
		else
			report_warning(reporter, finding->code, "not shown to be the cause: %s",
				       finding->message);
	}
}

static bool lacks(const struct bug_report *report, const char *name)
{
	if (report->gpu_package && !report->mentions_torch && text_starts(name, "torch"))
		return false;
	return !fact_find(report, name) &&
	       !(text_equal(name, "driver") && fact_find(report, "driver-cuda"));
}

/* One warning for each command, naming all that it would tell. */
static void ask_for_facts(const struct bug_report *report, const struct strings *needs,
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
		     const struct seen_error *error)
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
static void conclude_with_cause(struct diagnosis *diagnosis, const struct seen_error *error,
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

static void conclude_without_cause(struct diagnosis *diagnosis, const struct seen_error *error,
				   const struct reporter *reporter)
{
	struct arena *arena = diagnosis->report->arena;
	struct strings needs = strings_split(
		arena,
		diagnosis->report->gpu_package ? "gpu driver" : "gpu driver torch torch-cuda", " ");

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

/* `error` is the heaviest, and `elsewhere` clears the environment. Either may be NULL. */
static void reach_verdict(struct diagnosis *diagnosis, const struct seen_error *error,
			  const struct seen_error *elsewhere, const struct reporter *reporter)
{
	if (has_cause(diagnosis))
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

static struct host described_host(const struct bug_report *report)
{
	const char *machine = fact_value(report, "machine");

	return (struct host){.machine = machine             ? machine
					: has_tegra(report) ? "aarch64"
							    : "x86_64",
			     .glibc = fact_value(report, "glibc"),
			     .driver = fact_value(report, "driver"),
			     .driver_cuda = fact_value(report, "driver-cuda"),
			     .gpus = report->wants_cpu ? (struct gpus){0} : report->gpus};
}

static void warn_of_conflicts(const struct bug_report *report, const struct reporter *reporter)
{
	VEC_EACH(conflict, &report->conflicts)
		if (fact_is_disputed(report, conflict->name))
			report_warning(reporter, "conflicting-facts",
				       "%s is taken to be %s, but line %zu says %s",
				       fact_title(conflict->name),
				       fact_value(report, conflict->name), conflict->line,
				       conflict->value);
}

static void read_facts(struct bug_report *report)
{
	const bool denies_gpu = search_kind(report, "no_gpu", 1).count;

	report->torch_works = search_kind(report, "torch_works", 1).count;
	report->mixes_user_site = search_kind(report, "user_site_torch", 1).count &&
				  search_kind(report, "environment_path", 1).count;
	read_versions(report);
	read_gpus(report);
	report->wants_cpu = report->wants_cpu || (denies_gpu && !report->gpus.count);
}

void diagnose(struct bug_report *report, const struct place *place, const struct reporter *reporter,
	      struct diagnosis *out)
{
	const struct seen_error *elsewhere;
	struct seen_errors errors;

	forms_read(report);
	read_failure(report);
	/* The errors come first, since reading the facts hides the text that holds them. */
	read_errors(report, &errors);
	read_facts(report);
	if (place && !take_local_facts(report, place, reporter))
		place = NULL;
	warn_of_conflicts(report, reporter);
	doubt_met_bounds(report, &errors);
	*out = (struct diagnosis){.report = report, .place = place, .host = described_host(report)};
	diagnosis_explain_missing_name(out, &errors);
	diagnosis_check_gpu_package(out);
	diagnosis_check_hardware(out);
	diagnosis_check_software(out);
	diagnosis_take_circumstances(out, &errors);
	diagnosis_check_apis(out);
	elsewhere = weigh_all(out, &errors, reporter);
	judge_remaining_faults(out, &errors, elsewhere, reporter);
	reach_verdict(out, errors.items, elsewhere, reporter);
}
