/* Weighs the faults that the rules found against the errors that the report shows. */
#include "diagnose/diagnosis.h"

enum {
	/* Leaves room to order the causes of one signature. */
	WEIGHT_SCALE = 100,
	UNPROMPTED_WEIGHT = 1,
};

struct fault *diagnosis_add(struct diagnosis *diagnosis, const char *code, enum fault_reach reach,
			    const char *facts, const char *format, ...)
{
	const struct report *report = diagnosis->report;
	struct arena *arena = report->arena;
	const struct strings names = strings_split(arena, facts, " ");
	struct fault fault = {.finding.code = code, .reach = reach};
	va_list arguments;

	va_start(arguments, format);
	fault.finding.message = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	VEC_EACH(fact, &report->facts)
		if (strings_contain(&names, fact->name))
			VEC_PUSH(arena, &fault.finding.evidence,
				 arena_printf(arena, "%s: %s is %s",
					      fact->line
						      ? arena_printf(arena, "line %zu", fact->line)
						      : "an option",
					      fact_title(fact->name), fact->value));
	VEC_PUSH(arena, &diagnosis->faults, fault);
	return &diagnosis->faults.items[diagnosis->faults.count - 1];
}

void diagnosis_clear(struct diagnosis *diagnosis, const char *code)
{
	strings_add_once(diagnosis->report->arena, &diagnosis->cleared, code);
}

/* Whether a fault with this code was found that can give the error, which is then its evidence. */
static bool explain(struct diagnosis *diagnosis, const struct sighting *sighting, const char *code,
		    int weight)
{
	const struct signature *signature = sighting->signature;
	bool explained = false;

	VEC_EACH(fault, &diagnosis->faults) {
		struct finding *finding = &fault->finding;

		if (!text_equal(finding->code, code) || fault->reach == REACH_NEVER ||
		    (fault->subject && !finding->weight &&
		     !strings_contain(&signature->needs, fault->subject)))
			continue;
		explained = true;
		if (finding->weight >= weight)
			continue;
		finding->weight = weight;
		strings_add_once(diagnosis->report->arena, &finding->evidence, sighting->evidence);
		if (!finding->advice && !fault->remedy && text_equal(code, signature->cause))
			finding->advice = signature->advice;
	}
	return explained;
}

static void accuse(struct diagnosis *diagnosis, const struct sighting *sighting, const char *code,
		   int weight)
{
	const struct signature *signature = sighting->signature;
	const bool is_own = text_equal(code, signature->cause);
	struct fault *fault = diagnosis_add(
		diagnosis, code, REACH_ALWAYS,
		strings_join(diagnosis->report->arena, &signature->needs, " "), "%s%s",
		signature->meaning,
		is_own ? ""
		       : arena_printf(diagnosis->report->arena,
				      "\nOf this error's causes, the report points to %s.", code));

	VEC_PUSH(diagnosis->report->arena, &fault->finding.evidence, sighting->evidence);
	fault->finding.weight = weight;
	fault->finding.advice = signature->advice;
	fault->remedy = is_own ? signature->fix : NULL;
	fault->needs_gpu = !text_equal(code, "dependency-too-new");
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
static bool weigh(struct diagnosis *diagnosis, const struct sighting *sighting)
{
	const struct signature *signature = sighting->signature;
	const bool accuses = signature->cause && !text_equal(signature->cause, ELSEWHERE);
	const int weight = (signature->weight + 1) * WEIGHT_SCALE;
	int next = weight;
	bool explained = false;

	if (accuses && !strings_contain(&signature->suspects, signature->cause)) {
		if (!explain(diagnosis, sighting, signature->cause, weight))
			accuse(diagnosis, sighting, signature->cause, weight);
		explained = true;
	}
	VEC_EACH(suspect, &signature->suspects)
		if (explain(diagnosis, sighting, *suspect, --next))
			explained = true;
	if (accuses && !explained)
		accuse(diagnosis, sighting, remaining_suspect(diagnosis, signature), weight);
	return explained || accuses;
}

bool diagnosis_has_cause(const struct diagnosis *diagnosis)
{
	VEC_EACH(fault, &diagnosis->faults)
		if (fault->finding.weight)
			return true;
	return false;
}

/* A loose signature may match the very error that an exact one has explained. */
static bool is_accounted_for(const struct sightings *sightings, const struct sighting *sighting)
{
	for (const struct sighting *heavier = sightings->items; heavier < sighting; heavier++)
		if (heavier->line == sighting->line && heavier->signature->cause)
			return true;
	return false;
}

/* Returns the error that puts the cause elsewhere, if the weightiest does. */
static const struct sighting *weigh_all(struct diagnosis *diagnosis,
					const struct sightings *sightings,
					const struct reporter *reporter)
{
	const struct sighting *elsewhere = NULL;

	VEC_EACH(sighting, sightings) {
		const struct signature *signature = sighting->signature;
		const bool excuses = text_equal(signature->cause, ELSEWHERE);

		if (is_accounted_for(sightings, sighting))
			continue;
		if (elsewhere && signature->cause && !excuses)
			report_warning(reporter, "also-seen", "%s", signature->meaning);
		/* An error that proves nothing adds no second cause to one that is known. */
		if (elsewhere || (diagnosis_has_cause(diagnosis) && (excuses || !signature->cause)))
			continue;
		if (!weigh(diagnosis, sighting) && excuses)
			elsewhere = sighting;
	}
	return elsewhere;
}

static bool is_suspected(const struct sightings *sightings, const char *code)
{
	VEC_EACH(sighting, sightings)
		if (text_equal(sighting->signature->cause, code) ||
		    strings_contain(&sighting->signature->suspects, code))
			return true;
	return false;
}

/* The faults that no error has been traced to become causes or warnings. */
static void settle_faults(struct diagnosis *diagnosis, const struct sightings *sightings,
			  bool is_excused, const struct reporter *reporter)
{
	VEC_EACH(fault, &diagnosis->faults) {
		struct finding *finding = &fault->finding;

		if (finding->weight)
			continue;
		if (fault->reach == REACH_ALWAYS
			    ? !is_excused || is_suspected(sightings, finding->code)
			    : fault->reach == REACH_LATENT && !sightings->count)
			finding->weight = UNPROMPTED_WEIGHT;
		else
			report_warning(reporter, finding->code, "not shown to be the cause: %s",
				       finding->message);
	}
}

static struct host described_host(const struct report *report)
{
	const char *machine = report_value(report, "machine");

	return (struct host){.machine = machine                    ? machine
					: report_has_tegra(report) ? "aarch64"
								   : "x86_64",
			     .glibc = report_value(report, "glibc"),
			     .driver = report_value(report, "driver"),
			     .driver_cuda = report_value(report, "driver-cuda"),
			     .gpus = report->wants_cpu ? (struct gpus){0} : report->gpus};
}

static void mention_rivals(const struct report *report, const struct reporter *reporter)
{
	VEC_EACH(rival, &report->rivals)
		if (report_disputes(report, rival->name))
			report_warning(reporter, "conflicting-facts",
				       "%s is taken to be %s, but line %zu says %s",
				       fact_title(rival->name), report_value(report, rival->name),
				       rival->line, rival->value);
}

static bool says(const struct report *report, const char *pattern)
{
	return report_search(report, pattern, 1).count;
}

static int read_report(struct report *report, struct error *err)
{
	const bool denies_gpu =
		says(report, "(has|have) no (nvidia )?(gpu|graphics card)|(don.t|do not) have (an? "
			     ")?(nvidia )?gpu|没有(独立)?(显卡|gpu)");

	report->torch_works =
		says(report, "torch (itself |alone )?(works|is fine|runs fine)|"
			     "(show|list|is in|appear)[a-z ]*(torch\\.cuda\\.)?get_arch_list|"
			     "torch ?(本身)?(正常|没问题)");
	report->mixes_user_site =
		says(report, "/\\.local/lib/python[0-9.]+/site-packages/torch/") &&
		says(report, "(/envs/[^/ ]+|venv)/lib/python[0-9.]+/site-packages/");
	report_read_versions(report);
	if (report_read_gpus(report, err) < 0)
		return -1;
	report->wants_cpu = report->wants_cpu || (denies_gpu && !report->gpus.count);
	return 0;
}

int report_diagnose(struct report *report, const struct reporter *reporter, struct diagnosis *out,
		    struct error *err)
{
	const struct sighting *elsewhere;
	struct sightings sightings;

	if (report_read_errors(report, &sightings, err) < 0 || read_report(report, err) < 0)
		return -1;
	mention_rivals(report, reporter);
	*out = (struct diagnosis){.report = report, .host = described_host(report)};
	diagnosis_check_hardware(out);
	diagnosis_check_software(out);
	diagnosis_take_circumstances(out, &sightings);
	if (diagnosis_check_apis(out, err) < 0)
		return -1;
	elsewhere = weigh_all(out, &sightings, reporter);
	settle_faults(out, &sightings, elsewhere, reporter);
	diagnosis_conclude(out, sightings.items, elsewhere, reporter);
	return 0;
}
