#include "install/project_trials.h"

#include <time.h>

#include "compat/rules.h"
#include "formats/text/units.h"
#include "install/loop.h"
#include "plan/plan.h"

enum {
	MOST_TRIALS = 16, /* each installs and imports */
	YEAR = 365 * 24 * 3600,
};

static void drop_trial(struct project_trials *trials)
{
	trials->untried.items++;
	trials->untried.count--;
	trials->untried.capacity--;
	trials->is_planned = false;
}

/* Asks for the change's package in place of another, with the same version specifier. */
static void substitute(struct context *context, const struct request_change *change,
		       struct request *request)
{
	const struct strings before = request->requirements;
	bool is_asked = false;

	request->requirements = (struct strings){0};
	VEC_EACH(text, &before) {
		const bool is_it =
			text_equal(request_entry_name(context->arena, context->matrix, *text),
				   change->in_place_of);

		VEC_PUSH(context->arena, &request->requirements,
			 is_it ? arena_printf(context->arena, "%s%s", change->package,
					      *text + strcspn(*text, " <>=!~;"))
			       : *text);
		is_asked |= is_it;
	}
	if (!is_asked)
		VEC_PUSH(context->arena, &request->requirements, change->package);
}

static void apply(struct context *context, const struct request_change *change,
		  struct request *request, struct strings *added)
{
	struct arena *arena = context->arena;
	struct request more = {0};

	if (change->in_place_of)
		substitute(context, change, request);
	else if (!change->from &&
		 !request_asks_for(arena, context->matrix, request, change->package))
		VEC_PUSH(arena, &more.requirements, change->package);
	if (more.requirements.count || change->in_place_of)
		strings_add_once(arena, added, change->package);
	if (change->date)
		VEC_PUSH(arena, &more.dates,
			 arena_printf(arena, "%s=%s", change->package, change->date));
	request_merge(arena, context->matrix, request, &more);
	if (change->moves_era)
		request->era = change->date;
	if (change->bound)
		VEC_PUSH(arena, &request->bounds,
			 arena_printf(arena, "%s%s", change->package, change->bound));
}

static void record_change(const struct request_change *change, cJSON *item)
{
	json_put(item, "package", change->package);
	json_put(item, "from", change->from);
	json_put(item, "bound", change->bound);
	json_put(item, "date", change->date);
	json_put(item, "in_place_of", change->in_place_of);
	json_put(item, "reason", change->failure.message);
	json_put(item, "user", change->failure.user);
}

static bool is_upgraded(struct context *context, const char *name)
{
	VEC_EACH(each, &context->options.upgrades)
		if (!**each ||
		    text_equal(request_entry_name(context->arena, context->matrix, *each), name))
			return true;
	return false;
}

static void recall_changes(struct project_trials *trials, const cJSON *record)
{
	const cJSON *changes = json_get(record, "remedies"), *item;
	const struct locked_packages *locked = &trials->earlier->packages;

	cJSON_ArrayForEach(item, changes) {
		const struct request_change change = {
			.package = json_string_or(item, "package", ""),
			.from = json_string(item, "from"),
			.bound = json_string(item, "bound"),
			.date = json_string(item, "date"),
			.in_place_of = json_string(item, "in_place_of"),
			.failure = {.message = json_string_or(item, "reason", ""),
				    .user = json_string(item, "user")}};

		if (locked_find(locked, change.package, LOCKED_PYTHON) &&
		    (!change.failure.user ||
		     locked_find(locked, change.failure.user, LOCKED_PYTHON)) &&
		    !is_upgraded(trials->context, change.package) &&
		    !strings_contain(&trials->plan->request.typed, change.package))
			VEC_PUSH(trials->context->arena, &trials->kept, change);
	}
}

/*
 * A source that could not be built stays avoided only if another version was locked, or the package
 * is optional. Otherwise each install tries it again.
 */
static void recall_unbuildable(struct project_trials *trials, const cJSON *record)
{
	struct context *context = trials->context;
	const struct strings entries = json_strings(context->arena, record, "unbuildable");

	VEC_EACH(entry, &entries) {
		const char *name = request_entry_name(context->arena, context->matrix, *entry);
		const struct project_package *package =
			map_get(&trials->plan->project.by_name, name);

		if (!is_upgraded(context, name) &&
		    (locked_find(&trials->earlier->packages, name, LOCKED_PYTHON) ||
		     (package && package->demand == DEMAND_OPTIONAL && !package->is_own)))
			VEC_PUSH(context->arena, &trials->plan->relax_policy.unbuildable, *entry);
	}
}

struct project_trials trials_start(struct context *context, struct project_plan *plan,
				   const struct locked_set *earlier)
{
	struct project_trials trials = {.context = context, .plan = plan, .earlier = earlier};

	if (earlier) {
		recall_changes(&trials, earlier->request.project);
		recall_unbuildable(&trials, earlier->request.project);
	}
	return trials;
}

struct request trials_request(const struct project_trials *trials)
{
	struct project_plan *plan = trials->plan;
	struct context *context = trials->context;
	struct request request = plan->request;
	struct request_changes changes = {0};
	struct strings added = {0};
	cJSON *record = json_copy(context->arena, plan->record);

	VEC_EACH(change, &trials->kept)
		VEC_PUSH(context->arena, &changes, *change);
	if (trials->untried.count)
		VEC_PUSH(context->arena, &changes, trials->untried.items[0]);
	if (changes.count)
		cJSON_AddArrayToObject(record, "remedies");
	VEC_EACH(change, &changes) {
		apply(context, change, &request, &added);
		record_change(change, json_append(json_get(record, "remedies")));
	}
	record_put_list(record, "added", &added);
	record_put_list(record, "unbuildable", &plan->relax_policy.unbuildable);
	request.project = record;
	return request;
}

/*
 * A later sdist often builds where the first did not, so one more version is tried. A recipe's or a
 * folder's build takes too long for that.
 */
static const char *sources_to_avoid(const struct project_trials *trials, const char *name,
				    const char *version)
{
	const struct project_package *package = map_get(&trials->plan->project.by_name, name);
	struct context *context = trials->context;
	bool is_final = matrix_find_recipe(context->matrix, name);

	VEC_EACH(gap, &trials->unbuilt)
		is_final |= text_equal(gap->name, name);
	if (package)
		VEC_EACH(parsed, &package->binding)
			is_final |= parsed->requirement.url != NULL;
	return is_final ? name : arena_printf(context->arena, "%s<=%s", name, version);
}

int trials_after_error(struct project_trials *trials, const struct error *err)
{
	struct project_plan *plan = trials->plan;
	struct arena *arena = trials->context->arena;
	const char *name = arena_strdup(arena, err->package), *version = err->version;
	const char *avoided;

	if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL ||
	    err->cause == CAUSE_HASH_MISMATCH)
		return -1;
	if (trials->untried.count) {
		if (trials->is_planned)
			report_note(trials->context->reporter, "that cannot be installed: %.*s",
				    (int)strcspn(err->message, "\n"), err->message);
		drop_trial(trials);
		return REPLAN_TRIAL_FAILED;
	}
	/* What the user typed is for the user to change. */
	if (!*name || (err->status != STATUS_BUILD && err->status != STATUS_PROBLEM) ||
	    strings_contain(&plan->request.typed, name) ||
	    strings_contain(&plan->relax_policy.unbuildable, name))
		return -1;
	avoided = sources_to_avoid(trials, name, version);
	VEC_PUSH(arena, &plan->relax_policy.unbuildable, avoided);
	VEC_PUSH(arena, &trials->unbuilt,
		 (struct missing_need){name, NULL,
				       arena_printf(arena, "%s%s%s", err->message,
						    *err->advice ? "\n" : "", err->advice)});
	report_note(trials->context->reporter, "%s %s cannot be built; planning again without it",
		    name, version);
	return REPLAN_UNBUILDABLE;
}

static const char *trial_key(struct arena *arena, const struct request_change *change,
			     const char *message)
{
	return arena_printf(arena, "%s %s %s %d %s", change->package,
			    change->bound ? change->bound : "", change->date ? change->date : "",
			    change->moves_era, message);
}

static bool has_defect(const struct context *context, const struct locked_set *set)
{
	const struct torch_build *build = plan_torch_build(context->arena, context->matrix, set);

	return build &&
	       torch_build_judge(context->arena, context->matrix, build, &set->host).defect;
}

/*
 * A removed name may hold torch to a build with a known defect on this GPU. A sound build with a
 * bridge is better, so such bounds are dropped. Returns whether there were any.
 */
static bool prefer_bridges_to_defect(struct project_trials *trials, const struct locked_set *set)
{
	const struct context *context = trials->context;
	struct project_plan *plan = trials->plan;
	const struct strings before = plan->request.bounds;
	struct strings kept = {0};

	if (plan->request.no_bridges.count || !has_defect(context, set))
		return false;
	VEC_EACH(text, &before)
		if (strings_contain(&plan->project.unbridged_bounds, *text) ||
		    !matrix_has_gpu_builds(
			    context->matrix,
			    request_entry_name(context->arena, context->matrix, *text)))
			VEC_PUSH(context->arena, &kept, *text);
	plan->request.bounds = kept;
	return kept.count < before.count;
}

int trials_after_plan(struct project_trials *trials, const struct locked_set *set)
{
	const struct request_change *change = trials->untried.count ? trials->untried.items : NULL;
	const struct locked_package *package =
		change ? locked_find(&set->packages, change->package, LOCKED_PYTHON) : NULL;

	if (prefer_bridges_to_defect(trials, set))
		return REPLAN_BRIDGE;
	if (!change || trials->is_planned)
		return REPLAN_NONE;
	if (!package || (!change->in_place_of && text_equal(package->version, change->from)) ||
	    (!change->moves_era &&
	     !matrix_has_gpu_builds(trials->context->matrix, change->package) &&
	     !text_equal(set->stack.torch, trials->torch_before)) ||
	    map_get(&trials->futile,
		    trial_key(trials->context->arena, change, change->failure.message))) {
		drop_trial(trials);
		return REPLAN_TRIAL_FAILED;
	}
	trials->count++;
	trials->is_planned = true;
	report_note(trials->context->reporter, "trying %s %s%s, since %s", package->name,
		    package->version,
		    change->moves_era ? " with the other packages of its time" : "",
		    change->failure.message);
	return REPLAN_NONE;
}

static const char *years_before(struct arena *arena, const char *date, int years)
{
	const time_t seconds =
		(timestamp_parse(date) ? timestamp_parse(date) : time(NULL)) - (time_t)years * YEAR;

	return timestamp_date(arena, seconds);
}

/*
 * The package of that name if a trial may move it, or NULL. For a failure in code that may never
 * run, neither torch, an extension nor anything already locked is moved.
 */
static const struct locked_package *movable_package(const struct project_trials *trials,
						    const struct locked_set *set, const char *name,
						    const struct check_failure *failure)
{
	const struct locked_package *package =
		name ? locked_find(&set->packages, name, LOCKED_PYTHON) : NULL;
	const struct matrix *matrix = trials->context->matrix;

	if (!package || strings_contain(&set->request.own, name))
		return NULL;
	if (failure->is_fatal)
		return package;
	if (matrix_has_gpu_builds(matrix, name) || matrix_find_recipe(matrix, name) ||
	    (trials->earlier && locked_find(&trials->earlier->packages, name, LOCKED_PYTHON)))
		return NULL;
	return package;
}

static void propose_version(struct project_trials *trials, const struct locked_package *package,
			    const struct check_failure *failure, bool is_later, const char *date)
{
	struct arena *arena = trials->context->arena;
	const char *version = version_without_label(arena, package->version);

	VEC_PUSH(arena, &trials->untried,
		 (struct request_change){
			 .package = package->name,
			 .from = package->version,
			 .bound = is_later ? arena_printf(arena, ">%s", version)
					   : arena_printf(arena, "<%s",
							  version_minor(arena, version)),
			 .date = date,
			 .failure = *failure});
}

/*
 * Main code that needs a later release than the era's shows that the era is too early, and that
 * release may not work beside the era's other packages. A date that the user or a lock gave stays.
 */
static void propose_later_era(struct project_trials *trials, const struct locked_package *package,
			      const struct check_failure *failure)
{
	const struct project_plan *plan = trials->plan;

	if (!failure->is_fatal || trials->earlier || trials->context->options.era ||
	    !plan->era.latest || strcmp(plan->era.latest, plan->request.era) <= 0)
		return;
	propose_version(trials, package, failure, true, plan->era.latest);
	trials->untried.items[trials->untried.count - 1].moves_era = true;
}

/*
 * The versions of the project's last day are tried before the newest, which its authors never saw.
 */
static void propose_versions(struct project_trials *trials, const struct locked_package *package,
			     const struct check_failure *failure)
{
	const struct project_plan *plan = trials->plan;
	const char *era = plan->request.era, *latest = plan->era.latest;
	struct arena *arena = trials->context->arena;

	if (timestamp_parse(era) && (latest || !failure->in_function)) {
		propose_version(trials, package, failure, true, latest ? latest : era);
		propose_later_era(trials, package, failure);
	}
	/* A jump of years is too risky for torch, or for a function that may never be called. */
	if (failure->in_function || matrix_has_gpu_builds(trials->context->matrix, package->name))
		return;
	propose_version(trials, package, failure, true, REQUEST_NO_DATE);
	propose_version(trials, package, failure, false, years_before(arena, era, 1));
	propose_version(trials, package, failure, false, years_before(arena, era, 3));
}

/* Servers often lack GUI libraries, and a package may have a headless build that needs none. */
static void propose_substitutes(struct project_trials *trials, const struct name_tables *names,
				const struct locked_package *package,
				const struct check_failure *failure)
{
	VEC_EACH(row, &names->imports)
		if (row->shares_files && strings_contain(&row->distributions, package->name))
			VEC_EACH(other, &row->distributions)
				if (text_starts(*other, package->name) &&
				    !text_equal(*other, package->name))
					VEC_PUSH(trials->context->arena, &trials->untried,
						 (struct request_change){.package = *other,
									 .from = package->version,
									 .in_place_of =
										 package->name,
									 .failure = *failure});
}

static void propose(struct project_trials *trials, const struct locked_set *set,
		    const struct check_failure *failure)
{
	const struct locked_package *lacking =
		movable_package(trials, set, failure->lacking, failure);
	const struct locked_package *user = movable_package(trials, set, failure->user, failure);
	const struct import_name *row;
	const struct name_tables *names = &trials->context->matrix->names;

	/* If the matrix has a row on the name, the planner has already tried to keep to it. */
	if (!failure->user && names_used(trials->context->arena, names, failure->name).count)
		return;
	row = failure->absent && (failure->user || failure->is_unforeseen)
		      ? names_import(names, failure->absent)
		      : NULL;
	if (row && row->distributions.count && !names_package(names, row->distributions.items[0])) {
		const struct locked_package *there =
			movable_package(trials, set, row->distributions.items[0], failure);

		if (there)
			lacking = there;
		else if (!locked_find(&set->packages, row->distributions.items[0], LOCKED_PYTHON))
			VEC_PUSH(trials->context->arena, &trials->untried,
				 (struct request_change){.package = row->distributions.items[0],
							 .failure = *failure});
	}
	if (lacking && failure->library)
		propose_substitutes(trials, names, lacking, failure);
	else if (lacking)
		propose_versions(trials, lacking, failure);
	if (user && !failure->library)
		propose_versions(trials, user, failure);
}

/* A package counts once, however many of its names are missing. */
static size_t count_fatal(struct arena *arena, const struct project_check *check)
{
	struct strings culprits = {0};

	VEC_EACH(failure, &check->failures)
		if (failure->is_fatal)
			strings_add_once(arena, &culprits,
					 failure->lacking ? failure->lacking : failure->message);
	return culprits.count;
}

/* The same import failing in the very package that was moved is no progress. */
static bool has_helped(const struct project_trials *trials, const struct project_check *check)
{
	const struct request_change *change = &trials->untried.items[0];

	VEC_EACH(failure, &check->failures)
		if (text_equal(failure->message, change->failure.message) ||
		    (text_equal(failure->name, change->failure.name) && !failure->absent &&
		     text_equal(failure->lacking, change->package) && change->from))
			return false;
	return count_fatal(trials->context->arena, check) <= trials->fatal_before;
}

static void keep_trial(struct project_trials *trials)
{
	const struct request_change *change = trials->untried.items;
	struct project_plan *plan = trials->plan;

	VEC_PUSH(trials->context->arena, &trials->kept, *change);
	if (change->moves_era) {
		plan->request.era = plan->era.date = change->date;
		plan->era.origin = "its last commit";
	}
}

int trials_after_check(struct project_trials *trials, const struct locked_set *set)
{
	const struct project_check *check = &trials->check;
	struct arena *arena = trials->context->arena;

	if (trials->untried.count && !has_helped(trials, check)) {
		VEC_EACH(failure, &check->failures)
			map_put(arena, &trials->futile,
				trial_key(arena, trials->untried.items, failure->message),
				failure->message);
		drop_trial(trials);
		if (trials->count >= MOST_TRIALS)
			trials->untried = (struct request_changes){0};
		return REPLAN_TRIAL_FAILED;
	}
	if (trials->untried.count)
		keep_trial(trials);
	trials->untried = (struct request_changes){0};
	trials->is_planned = false;
	trials->torch_before = set->stack.torch;
	trials->fatal_before = count_fatal(arena, check);
	VEC_EACH(failure, &check->failures) {
		if (trials->count >= MOST_TRIALS ||
		    strings_contain(&trials->handled, failure->message))
			continue;
		VEC_PUSH(arena, &trials->handled, failure->message);
		propose(trials, set, failure);
		if (trials->untried.count)
			return REPLAN_IMPORT_FAILED;
	}
	return REPLAN_NONE;
}
