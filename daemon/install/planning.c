#include "install/planning.h"

#include "formats/text/units.h"
#include "install/loop.h"

static int apply_date(struct context *context, enum scope scope, struct request *request,
		      struct error *err)
{
	const char *date = context->options.exclude_newer;

	if (!date)
		return 0;
	request->exclude_newer = text_equal(date, "none") ? NULL : date;
	if (request->exclude_newer && !timestamp_parse(date)) {
		error_input(err, "--exclude-newer: '%s' is not a date", date);
		return error_advice(err, "Write it as 2021-03-31 or 2021-03-31T12:00:00Z.");
	}
	if (request->exclude_newer && scope == SCOPE_STACK)
		return error_input(
			err, "--stack reads no index, so it has no dates for --exclude-newer");
	return 0;
}

/*
 * What is missing may have been published since a page was cached. False if none came from there.
 */
static bool forget_cached_pages(struct catalog *catalog)
{
	if (!catalog->listings.count || !catalog->max_age)
		return false;
	catalog->listings = (struct map){0};
	catalog->max_age = 0;
	return true;
}

/*
 * A lock does not keep an index's address, so a later command may be run without it. A private
 * package must not then be replaced by the public index's package of the same name.
 */
static int check_private_origins(struct context *context, const struct locked_set *earlier,
				 const struct locked_set *set, struct error *err)
{
	const struct strings *typed = map_get(&context->given.values, "extra-index-url");

	if (!earlier || context->settings.extra_indexes.count ||
	    (typed && strings_contain(typed, "none")))
		return 0;
	VEC_EACH(old, &earlier->packages) {
		const struct locked_package *now =
			locked_find(&set->packages, old->name, old->kind);

		/* A labelled version is one of PyTorch's builds. */
		if (!now || !text_equal(old->artifact.source, SOURCE_EXTRA_INDEX) ||
		    !text_equal(now->artifact.source, SOURCE_INDEX) || strchr(old->version, '+') ||
		    (old->artifact.sha256 &&
		     text_equal(old->artifact.sha256, now->artifact.sha256)))
			continue;
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND,
			  "%s came from an extra index that is no longer named, and the main "
			  "index's %s may be another project",
			  old->name, old->name);
		return error_advice(err, "Name that index with --extra-index-url, or take the main "
					 "index's package with --extra-index-url none.");
	}
	return 0;
}

/* Without the index that another tool's lock names, only its hashes vouch for the packages. */
static int check_origins(struct context *context, const struct locked_set *earlier,
			 const struct install_result *result, struct error *err)
{
	if (!catalog_skipped(context->catalog, SOURCE_EXTRA_INDEX) ||
	    (!result->moved.count && !context->options.upgrades.count))
		return check_private_origins(context, earlier, &result->plan.set, err);
	error_set(
		err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
		"the index that the project's lock names cannot be used, so its pins cannot move");
	return error_advice(err, "If that index only mirrors the public one, leave it out with "
				 "--extra-index-url none.");
}

/*
 * Whether a refusal may be due to the cached pages. A search that was too long would be so again.
 */
static bool is_refusal(const struct error *err)
{
	return err->status == STATUS_PROBLEM && err->cause != CAUSE_TOO_COMPLEX;
}

/* Changes the problem's request, if --relax or a project lets its pins move. */
static int move_pins(const struct problem *problem, struct request *request,
		     struct moved_pins *moved, struct error *err)
{
	const bool is_projects = problem->relax_policy.movable.count;
	struct request relaxed;

	if (plan_relax(problem, &relaxed, moved, err) < 0) {
		if (is_refusal(err) && forget_cached_pages(problem->catalog))
			return REPLAN_STALE_PAGES;
		if (!problem->relax_policy.moves_all &&
		    (is_refusal(err) || problem->catalog->skipped.count))
			plan_suggest_remedy(problem, err);
		return -1;
	}
	/* A project's pins move unasked, so the evidence has to be fresh and complete. */
	if (is_projects && moved->count) {
		if (!problem->locked && forget_cached_pages(problem->catalog))
			return REPLAN_STALE_PAGES;
		if (catalog_skipped(problem->catalog, SOURCE_INDEX)) {
			*moved = (struct moved_pins){0};
			return REPLAN_NONE;
		}
	}
	*request = relaxed;
	VEC_EACH(pin, moved)
		if (pin->to && !is_projects)
			report_warning(problem->catalog->reporter, "pin-moved", "moved %s to %s",
				       pin->from, pin->to);
	return REPLAN_NONE;
}

/* An interpreter that the user has named by its path is known to be on the nodes. */
static void warn_unless_portable(const struct context *context, const struct locked_set *set)
{
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);

	if (context_is_for_cluster(context) && python &&
	    text_equal(python->artifact.source, SOURCE_SYSTEM) &&
	    !(set->request.python && strchr(set->request.python, '/')))
		report_warning(
			context->reporter, "not-portable",
			"the environment uses this machine's own Python %s, which compute nodes "
			"may "
			"lack; where conda-forge is within reach, --upgrade python supplies one",
			set->python);
}

int plan_once(struct context *context, struct problem problem, struct install_result *result,
	      struct error *err)
{
	const struct strings *upgrades = &context->options.upgrades;
	const struct locked_set *earlier = problem.locked;
	struct request request = *problem.request;
	int next;

	problem.catalog = context->catalog;
	problem.host = &context->host;
	problem.request = &request;
	problem.agreed = context->agreed;
	problem.is_portable = context_is_portable(context);
	problem.locked = strings_contain(upgrades, "") ? NULL : earlier;
	problem.relax_policy.moves_all = context->options.relax;
	VEC_EACH(name, upgrades)
		VEC_PUSH(context->arena, &problem.upgrades,
			 request_entry_name(context->arena, context->matrix, *name));
	if (apply_date(context, problem.scope, &request, err) < 0)
		return -1;
	substitutes_choose(context, &request);
	result->could_move_pins =
		problem.relax_policy.moves_all || problem.relax_policy.movable.count;
	result->moved = (struct moved_pins){0};
	next = result->could_move_pins ? move_pins(&problem, &request, &result->moved, err)
				       : REPLAN_NONE;
	if (next)
		return next;
	/* What is still asked for has been found to fit, and must not go missing unnoticed. */
	problem.relax_policy.optional = problem.relax_policy.imported = (struct strings){0};
	if (plan_make(&problem, &result->plan, err) == 0) {
		warn_unless_portable(context, &result->plan.set);
		return check_origins(context, earlier, result, err);
	}
	if (!is_refusal(err))
		return -1;
	if (forget_cached_pages(context->catalog))
		return REPLAN_STALE_PAGES;
	explain_fleet(context, &problem, result, err);
	return -1;
}
