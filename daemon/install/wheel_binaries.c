#include "install/wheel_binaries.h"

#include "inspect/wheel_code.h"
#include "install/loop.h"
#include "sources/wheel_faults.h"

/* Of one package's releases, since each is a download. */
enum {
	MOST_RULED_OUT = 8,
	MOST_AVOIDED = 3,
};

static const char *release_of(struct arena *arena, const struct locked_package *package)
{
	return arena_printf(arena, "%s==%s", package->name, package->version);
}

static bool is_release_of(const char *release, const char *name)
{
	return text_starts(release, name) && release[strlen(name)] == '=';
}

static int count_releases(const struct strings *releases, const char *name)
{
	int count = 0;

	VEC_EACH(release, releases)
		count += is_release_of(*release, name);
	return count;
}

/* A wheel that is installed already is known from the cache, or has nothing to do with GPUs. */
static struct wheel_code code_of(const struct binary_review *review, const struct fetch_item *item)
{
	struct catalog *catalog = review->apply->catalog;
	const struct artifact *wheel = &item->package->artifact;
	struct wheel_code code = {0};

	if (wheel_code_recall(catalog, wheel, &code) || !item->entry)
		return code;
	code = wheel_code_read(catalog->arena, catalog->matrix, item->entry,
			       review->apply->set->host.machine);
	if (!wheel_code_is_empty(&code))
		wheel_code_keep(catalog, wheel, &code);
	return code;
}

static struct read_wheels read_wheels(const struct binary_review *review)
{
	struct arena *arena = review->context->arena;
	const struct matrix *matrix = review->context->matrix;
	const struct locked_set *set = review->apply->set;
	struct read_wheels wheels = {0};

	VEC_EACH(item, &review->apply->packages) {
		const struct locked_package *package = item->package;
		struct read_wheel wheel = {.item = item};

		if (package->build || !package->artifact.path ||
		    !text_ends(package->artifact.path, ".whl") ||
		    matrix_gpu_package(matrix, package->name))
			continue;
		wheel.code = code_of(review, item);
		wheel.by_row = locked_judge(arena, matrix, package, review->host);
		if (wheel_code_is_empty(&wheel.code) && !wheel.by_row.row &&
		    !(review->search &&
		      count_releases(&review->search->findings.avoided, package->name)))
			continue;
		wheel.need =
			wheel_code_need(wheel.by_row.row, &wheel.code,
					request_asker(arena, matrix, &set->request, package->name));
		/* A companion's version follows torch's, so another is not to be had. */
		if (wheel.need == GPU_CODE_REQUIRED && matrix_is_companion(matrix, package->name))
			wheel.need = GPU_CODE_WANTED;
		VEC_PUSH(arena, &wheels, wheel);
	}
	return wheels;
}

static const char *describe_fault(struct arena *arena, const struct read_wheel *wheel,
				  const struct wheel_verdict *verdict)
{
	const struct locked_package *package = wheel->item->package;
	const struct strings cubins = gpu_targets_spell(arena, &wheel->code.code.cubins);
	const char *text =
		arena_printf(arena, "%s %s %s", package->name, package->version, verdict->reason);

	if (verdict->cause != CAUSE_ARCH_UNSUPPORTED || !cubins.count)
		return text;
	return arena_printf(arena, "%s: its binaries hold %s", text,
			    strings_in_words(arena, &cubins, "and"));
}

/* The next plan recalls the wheel's code, and passes it over. */
static int rule_out(const struct binary_review *review, const struct read_wheel *wheel,
		    const struct wheel_verdict *verdict, struct error *err)
{
	struct arena *arena = review->context->arena;
	const struct locked_package *package = wheel->item->package;
	struct binary_search *search = review->search;

	error_set(err, STATUS_PROBLEM, verdict->cause, "%s", describe_fault(arena, wheel, verdict));
	if (!search)
		return error_advice(err, "In place of sync, 'envd install' with the same --lock "
					 "solves its request anew for this machine.");
	if (count_releases(&search->ruled_out, package->name) == MOST_RULED_OUT) {
		error_advice(err,
			     "Nor do the %d releases that were tried before it. The same command "
			     "again tries further ones.",
			     MOST_RULED_OUT);
		return error_blame(err, package->name, package->version);
	}
	/* What was kept by the wheel's address may have lapsed. */
	wheel_code_keep(review->apply->catalog, &package->artifact, &wheel->code);
	VEC_PUSH(arena, &search->ruled_out, release_of(arena, package));
	report_warning(review->context->reporter, "wheel-unfit", "%s", err->message);
	return REPLAN_UNFIT_WHEEL;
}

static bool give_up(struct arena *arena, struct binary_search *search, const char *name)
{
	struct strings *avoided = &search->findings.avoided, others = {0};

	VEC_PUSH(arena, &search->given_up, name);
	VEC_EACH(release, avoided)
		if (!is_release_of(*release, name))
			VEC_PUSH(arena, &others, *release);
	if (others.count == avoided->count)
		return false;
	*avoided = others;
	return true;
}

/* Looks among the next few releases for one that runs, and else goes back to the first. */
static bool try_another_release(const struct binary_review *review, const struct read_wheel *wheel,
				const struct wheel_verdict *verdict)
{
	struct arena *arena = review->context->arena;
	const struct locked_package *package = wheel->item->package;
	const struct locked_package *before =
		review->earlier
			? locked_find(&review->earlier->packages, package->name, LOCKED_PYTHON)
			: NULL;
	struct binary_search *search = review->search;
	struct strings *avoided;

	if (!search || strings_contain(&search->given_up, package->name) ||
	    matrix_is_companion(review->context->matrix, package->name) ||
	    (before && text_equal(before->version, package->version)))
		return false;
	avoided = &search->findings.avoided;
	if (!verdict->cause && !wheel_code_is_empty(&wheel->code))
		return false;
	if (!verdict->cause || verdict->is_gpu_too_new ||
	    strings_contain(avoided, release_of(arena, package)) ||
	    count_releases(avoided, package->name) == MOST_AVOIDED)
		return give_up(arena, search, package->name);
	VEC_PUSH(arena, avoided, release_of(arena, package));
	return true;
}

/* torch's own rules cover what it needs: some of that is only for the newest GPUs. */
static bool is_judged(const struct read_wheel *wheel, const struct strings *needed_by_torch)
{
	const struct locked_package *package = wheel->item->package;

	return wheel->need != GPU_CODE_OPTIONAL &&
	       !text_equal(package->artifact.source, SOURCE_PREBUILT) &&
	       !strings_contain(needed_by_torch, package->name);
}

static struct wheel_verdict judge(const struct binary_review *review,
				  const struct read_wheel *wheel)
{
	return wheel_code_judge(review->context->arena, review->context->matrix, &wheel->code,
				review->host);
}

static void warn_of_code(const struct binary_review *review, const struct read_wheel *wheel)
{
	const struct context *context = review->context;
	const struct wheel_verdict verdict = judge(review, wheel);

	if (verdict.cause)
		report_warning(
			context->reporter, "gpu-code-unfit",
			"%s\nIt is installed all the same, since it may not be used on a GPU.",
			describe_fault(context->arena, wheel, &verdict));
	else if (verdict.ptx)
		report_warning(
			context->reporter, "ptx-only",
			"%s %s has only PTX for the %s, which the driver compiles at first use",
			wheel->item->package->name, wheel->item->package->version,
			gpu_label(context->arena, verdict.ptx));
}

int wheel_binaries_review(const struct binary_review *review, struct error *err)
{
	const struct locked_set *set = review->apply->set;
	struct strings needed_by_torch;
	struct read_wheels wheels;
	struct env_preloads preloads;
	int next = REPLAN_NONE;

	/* A set that was planned for no GPU has promised none. */
	if (!set->host.gpus.count)
		return REPLAN_NONE;
	needed_by_torch = locked_closure(review->context->arena, &set->packages, TORCH);
	wheels = read_wheels(review);
	VEC_EACH(wheel, &wheels) {
		const struct wheel_verdict verdict = judge(review, wheel);

		if (!is_judged(wheel, &needed_by_torch))
			continue;
		if (wheel->need == GPU_CODE_REQUIRED && verdict.cause)
			next = rule_out(review, wheel, &verdict, err);
		else if (wheel->need == GPU_CODE_WANTED &&
			 try_another_release(review, wheel, &verdict))
			next = REPLAN_UNFIT_WHEEL;
		if (next < 0)
			return -1;
	}
	if (next)
		return next;
	if (review->search && wheel_libraries_find_lacking(review, &wheels))
		return REPLAN_LACKING_LIBRARY;
	VEC_EACH(wheel, &wheels)
		if (is_judged(wheel, &needed_by_torch))
			warn_of_code(review, wheel);
	preloads = wheel_libraries_finish(review, &wheels);
	if (review->apply->transaction)
		apply_set_preloads(review->apply, preloads);
	else
		review->apply->spec.preloads = preloads;
	return REPLAN_NONE;
}
