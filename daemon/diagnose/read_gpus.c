/* The GPUs that a report names. The forms only find candidates, which the matrix has to know. */
#include "base/map.h"
#include "compat/host.h"
#include "diagnose/bug_report.h"

enum {
	MOST_LOOKUPS = 100,
	MOST_MENTIONS = 1000,
	CONTEXT = 60,
};

struct reading {
	struct bug_report *report;
	struct map tried;
	const struct pattern *before, *after, *negation; /* NULL where the rows do not compile */
	struct hits others; /* cards that are named, but not as the one that fails */
};

/* What the form's <gpu=...> has matched; empty if that took no part. */
static struct slice gpu_in(const struct hit *hit)
{
	for (size_t i = 1; i < PATTERN_GROUPS; i++)
		if (text_equal(hit->facts[i], "gpu") && hit->match.groups[i].data)
			return hit->match.groups[i];
	return (struct slice){hit->match.groups[0].data, 0};
}

static bool matches(const struct pattern *pattern, const char *text)
{
	return pattern && pattern_find(pattern, slice_of(text), NULL);
}

/* As in "it works on my V100". */
static bool is_other_gpu(const struct reading *reading, struct slice name)
{
	struct arena *arena = reading->report->arena;
	const char *from = name.data, *end = name.data + name.length, *before;

	while (from > reading->report->text && from[-1] != '\n' && name.data - from < CONTEXT)
		from--;
	before = arena_strndup(arena, from, (size_t)(name.data - from));
	return (matches(reading->before, before) && !matches(reading->negation, before)) ||
	       matches(reading->after, arena_strndup(arena, end, strcspn(end, "\n")));
}

static void look_up(struct reading *reading, const char *name, const struct hit *hit)
{
	struct bug_report *report = reading->report;
	struct map *tried = &reading->tried;
	struct error why;
	struct gpu gpu;

	if (tried->count >= MOST_LOOKUPS || !map_add_key(report->arena, tried, name))
		return;
	/* The K40 was only sold with a letter, and so were laptops' chips. */
	if (gpu_from_name(report->arena, report->matrix, name, &gpu, &why) == 0 ||
	    (why.cause == CAUSE_GPU_UNKNOWN &&
	     gpu_from_name(report->arena, report->matrix, arena_printf(report->arena, "%sm", name),
			   &gpu, &why) == 0))
		fact_add_gpu(report, &gpu, hit);
}

/*
 * nvidia-smi cuts names short: "RTX 208...". People write "gtx3090" for an RTX 3090, which the
 * lookup forgives only with a space. torch prints a capability as "8, 6".
 */
static const char *name_in(struct arena *arena, const struct hit *hit)
{
	const char *name = text_lower(arena, slice_dup(arena, gpu_in(hit)));

	name = text_replace(arena, name, ", ", ".");
	name = text_replace(arena, text_replace(arena, name, "...", "0"), "-100", "100");
	return text_replace(arena, name, "tx", "tx ");
}

static void read_kind(struct reading *reading, const char *kind)
{
	struct bug_report *report = reading->report;
	const bool is_name = text_equal(kind, "gpu");

	VEC_EACH(form, &report->forms) {
		const struct hits hits = text_equal(form->kind, kind)
						 ? search_form(report, form->pattern, MOST_MENTIONS)
						 : (struct hits){0};

		VEC_EACH(hit, &hits) {
			if (is_name && is_other_gpu(reading, gpu_in(hit)))
				VEC_PUSH(report->arena, &reading->others, *hit);
			else
				look_up(reading, name_in(report->arena, hit), hit);
			if (is_name)
				hit_consume(report, hit);
		}
	}
}

/* The cards of a gaming series share a capability, so any of them stands for it. */
static void read_series(struct bug_report *report, const char *form)
{
	const struct hits hits = search_form(report, form, 1);
	struct gpu gpu;

	VEC_EACH(hit, &hits)
		if (gpu_from_name(
			    report->arena, report->matrix,
			    arena_printf(report->arena, "rtx %s080", name_in(report->arena, hit)),
			    &gpu, IGNORE_ERROR) == 0)
			fact_add_gpu(report, &(struct gpu){.capability = gpu.capability}, hit);
}

void read_gpus(struct bug_report *report)
{
	struct arena *arena = report->arena;
	struct reading reading = {
		.report = report,
		.before = pattern_compile(arena, forms_joined(report, "before_other_gpu"), true),
		.after = pattern_compile(arena, forms_joined(report, "after_other_gpu"), true),
		.negation = pattern_compile(arena, forms_joined(report, "negation"), true)};

	read_kind(&reading, "gpu");
	read_kind(&reading, "capability");
	VEC_EACH(form, &report->forms)
		if (!report->gpus.count && text_equal(form->kind, "gpu_series"))
			read_series(report, form->pattern);
	if (report->gpus.count)
		return;
	/* "It works on my 3090 until...": with no other card, that is the one. */
	VEC_EACH(hit, &reading.others)
		look_up(&reading, name_in(arena, hit), hit);
}

bool has_tegra(const struct bug_report *report)
{
	VEC_EACH(gpu, &report->gpus) {
		const struct architecture *row =
			matrix_architecture(report->matrix, gpu->capability);

		if (row && row->tegra)
			return true;
	}
	return false;
}
