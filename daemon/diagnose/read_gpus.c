/* The GPUs that a report names. These patterns only find candidates: the matrix decides. */
#include "base/map.h"
#include "compat/gpu_name.h"
#include "diagnose/bug_report.h"

/* Not within a word, a path, a number or a link's anchor. Each is one group. */
#define BEFORE "(^|[^a-z0-9#/_.=-]|[0-9][x*]|gpu[=_-]?)"
#define AFTER "($|[^a-z0-9./]|\\.$|\\.[^a-z0-9]|x[0-9]|[ds]\\b|gpu|/[a-z]+ ?[0-9])"
#define GAMING "[1-5]0[5-9]0|16[56]0"
#define SERIES "(^|[^0-9.])([2-5])0(xx|[ -]?series| ?系(列|显|的|卡|[ -~]|$))"

enum {
	MOST_LOOKUPS = 100,
	MOST_MENTIONS = 1000,
	CONTEXT = 60,
};

/* The second group is the name. The more exact come first, and consume their text. */
static const char *const mentions[] = {
	"(^|[^a-z])((rtx|gtx) [0-9]{3}\\.\\.\\.)",
	"(^|[^a-z])((quadro )?(rtx|gtx)[ _-]?(pro )?a?[0-9]{3,4}m?( ?(ti|super|ada|blackwell))?)",
	"(^|[^a-z])((geforce )?(gt|mx) ?[0-9]{3,4}m?)\\b",
	"(^|[^a-z])((gtx )?titan[ _-]?(xp|x \\(?pascal|x|v|rtx|black|z))\\b",
	"(^|[^a-z])((tesla|quadro|nvidia|geforce|grid)[ _-][a-z]{0,2}[0-9]{1,4}[a-z]{0,2})\\b",
	"(jetson|agx) (nano|tx2|xavier|orin)",
	BEFORE "([ahv]-?100|[ah]800|g?[bh]200|h20|p100|p40|k[248]0[cm]?|a10g?|a[34]0|a[2456]000|t4|"
	       "l40?s?|l20)" AFTER,
	BEFORE "((" GAMING ") ?(ti|super))",
	"(\\bgpus?[ :=]*|\\bcards?[ :=]*|\\bon |\\ban? |\\bmy |\\bour |\\bthe |\\busing |\\bdual |"
	"\\b[0-9] ?[x*] ?|[^ -~][ :]*)(" GAMING ")" AFTER,
	"(^|[^0-9.])(" GAMING ") ?(gpu|card|laptop|显卡|卡|上)",
	"(^|[ ,;+])(" GAMING ")d?[ ,;+]*(with |and )?(" CONSUMED
	"|pytorch|torch|cuda|driver|ubuntu)",
};

static const char *const capabilities[] = {
	"with cuda capability (sm_[0-9]+)",
	"is of (cuda|compute) capability( \\(cc\\))? ([0-9]+\\.[0-9])",
	"\\(arch=([0-9]+\\.[0-9])\\)",
	"your gpu has capability \\(([0-9]+, [0-9])\\)",
	"get_device_capability\\([^)]*\\)\\)?[ :=]*\\s\\(([0-9]+, [0-9])\\)",
	"^(gpu.)?compute.capability[ :=]+([0-9]+\\.[0-9])",
	"\\b(sm_?[0-9]{2,3}) card|\\b(sm_?[0-9]{2,3}) gpu|\\b(sm_?[0-9]{2,3}) ?显卡",
	"(\\bgpu|\\bcard|显卡)( is |[ :\\(]+|是)(sm_?[0-9]{2,3})\\b",
};

/* What stands before, or after, the name of a card that is not the one which fails. */
#define BYSTANDER_BEFORE                                                                           \
	"(\\b(works|worked|fine|ok|okay|well|quick|fast|no (problem|issue|error)s?) (on|with)|"    \
	"\\b(friend|colleague|labmate)( has| with)|\\breplaced|\\bused to (have|use)|"             \
	"\\b(upgrad|switch|mov)(ed|ing) from) (an? |my |the |our )?(old |other )?"                 \
	"(nvidia |geforce )*$|(同学|同事|师兄)的 ?$"
#define BYSTANDER_AFTER                                                                                  \
	"^ ?(显卡|的机器)?(上|上面)?(是|都)?(没问题|没有问题|正常|可以跑|能跑)|" \
	"^ (runs it|works fine|is fine|has no (trouble|problem))"
#define DENIAL "\\b(not|never|nothing|longer)\\b[a-z ]*$|n't [a-z ]*$"

struct reading {
	struct bug_report *report;
	struct map tried;
	const struct pattern *before, *after, *denial;
	struct hits bystanders;
};

static bool is_bystander(const struct reading *reading, struct slice name)
{
	struct arena *arena = reading->report->arena;
	const char *from = name.data, *end = name.data + name.length;
	struct slice before;

	while (from > reading->report->text && from[-1] != '\n' && name.data - from < CONTEXT)
		from--;
	before = slice_of(arena_strndup(arena, from, (size_t)(name.data - from)));
	return (pattern_find(reading->before, before, NULL) &&
		!pattern_find(reading->denial, before, NULL)) ||
	       pattern_find(reading->after, slice_of(arena_strndup(arena, end, strcspn(end, "\n"))),
			    NULL);
}

static int look_up(struct reading *reading, const char *name, const struct hit *hit,
		   struct error *err)
{
	struct bug_report *report = reading->report;
	struct map *tried = &reading->tried;
	struct gpu gpu;

	if (tried->count >= MOST_LOOKUPS || map_get(tried, name))
		return 0;
	map_put(report->arena, tried, name, name);
	/* The K40 was only sold with a letter, and so were laptops' chips. */
	if (gpu_from_name(report->arena, report->matrix, name, &gpu, err) < 0 &&
	    (err->cause != CAUSE_GPU_UNKNOWN ||
	     gpu_from_name(report->arena, report->matrix, arena_printf(report->arena, "%sm", name),
			   &gpu, err) < 0))
		return err->status == STATUS_USAGE ? 0 : -1;
	fact_add_gpu(report, &gpu, hit);
	return 0;
}

/*
 * nvidia-smi cuts names short: "RTX 208...". People write "gtx3090", and with a space the lookup
 * can see past the wrong series.
 */
static const char *name_in(struct arena *arena, const struct hit *hit)
{
	const char *name = text_lower(arena, slice_dup(arena, hit->match.groups[2]));

	name = text_replace(arena, text_replace(arena, name, "...", "0"), "-100", "100");
	return text_replace(arena, name, "tx", "tx ");
}

static struct slice last_group(const struct hit *hit)
{
	size_t last = PATTERN_GROUPS - 1;

	while (!hit->match.groups[last].data)
		last--;
	return hit->match.groups[last];
}

static int read_names(struct reading *reading, const char *mention, struct error *err)
{
	struct bug_report *report = reading->report;
	const struct hits hits = search_report(report, mention, MOST_MENTIONS);

	VEC_EACH(hit, &hits) {
		if (is_bystander(reading, hit->match.groups[2]))
			VEC_PUSH(report->arena, &reading->bystanders, *hit);
		else if (look_up(reading, name_in(report->arena, hit), hit, err) < 0)
			return -1;
		hit_consume(report, hit);
	}
	return 0;
}

static int read_capabilities(struct reading *reading, const char *form, struct error *err)
{
	struct arena *arena = reading->report->arena;
	const struct hits hits = search_report(reading->report, form, MOST_MENTIONS);

	VEC_EACH(hit, &hits)
		if (look_up(reading,
			    text_replace(arena, slice_dup(arena, last_group(hit)), ", ", "."), hit,
			    err) < 0)
			return -1;
	return 0;
}

/* The cards of a gaming series share a capability, so any of them stands for it. */
static void read_series(struct bug_report *report)
{
	const struct hits hits = search_report(report, SERIES, 1);
	struct gpu gpu;

	VEC_EACH(hit, &hits)
		if (gpu_from_name(
			    report->arena, report->matrix,
			    arena_printf(report->arena, "rtx %c080", *hit->match.groups[2].data),
			    &gpu, IGNORE_ERROR) == 0)
			fact_add_gpu(report, &(struct gpu){.capability = gpu.capability}, hit);
}

int read_gpus(struct bug_report *report, struct error *err)
{
	struct arena *arena = report->arena;
	struct reading reading = {.report = report,
				  .before = pattern_compile(arena, BYSTANDER_BEFORE, true),
				  .after = pattern_compile(arena, BYSTANDER_AFTER, true),
				  .denial = pattern_compile(arena, DENIAL, true)};

	for (size_t i = 0; i < COUNT_OF(mentions); i++)
		if (read_names(&reading, mentions[i], err) < 0)
			return -1;
	for (size_t i = 0; i < COUNT_OF(capabilities); i++)
		if (read_capabilities(&reading, capabilities[i], err) < 0)
			return -1;
	if (!report->gpus.count)
		read_series(report);
	if (report->gpus.count)
		return 0;
	/* "It works on my 3090 until...": with no other card, that is the one. */
	VEC_EACH(hit, &reading.bystanders)
		if (look_up(&reading, name_in(arena, hit), hit, err) < 0)
			return -1;
	return 0;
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
