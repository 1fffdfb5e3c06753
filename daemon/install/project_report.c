/* What a project still lacks after planning or installing, and what to try next. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/units.h"
#include "install/bridges.h"
#include "install/project_install.h"
#include "install/project_request.h"

static const struct missing_need *find_gap(const struct missing_needs *gaps, const char *name)
{
	VEC_EACH(gap, gaps)
		if (text_equal(gap->name, name))
			return gap;
	return NULL;
}

static void add_gap(const struct context *context, struct project_report *report, bool is_needed,
		    struct missing_need gap)
{
	if (!find_gap(&report->missing, gap.name))
		VEC_PUSH(context->arena, is_needed ? &report->missing : &report->doubts, gap);
}

/*
 * Whether the project runs without being installed itself: scripts at its top find its modules
 * either way.
 */
static bool starts_uninstalled(const struct project *project)
{
	VEC_EACH(file, &project->code.entry_points)
		if (strchr(*file, '/'))
			return false;
	VEC_EACH(module, &project->code.absent)
		if (module->reach == REACH_MAIN)
			return false;
	return true;
}

static bool is_needed(const struct project *project, const struct project_package *package)
{
	if (!package)
		return false;
	if (package->import && package->import->reach == REACH_MAIN)
		return !package->import->in_function;
	/* With no code to go by, whatever the files ask for is needed. */
	if (!project->code.entry_points.count)
		return package->demand == DEMAND_DECLARED || package->is_unavailable;
	return package->demand == DEMAND_IMPORTED ||
	       (package->is_own && package->demand == DEMAND_DECLARED &&
		!starts_uninstalled(project));
}

static void add_left_out(const struct context *context, struct project_report *report,
			 struct missing_need gap)
{
	const struct project_package *package = map_get(&report->project->by_name, gap.name);

	if (is_needed(report->project, package) && package->import)
		gap.origin = package->import->origin;
	else if (!gap.origin && package && package->needs.count)
		gap.origin = package->needs.items[0].need.origin;
	VEC_EACH(need, &report->project->natives)
		if (!gap.origin &&
		    text_equal(request_entry_name(context->arena, context->matrix, need->text),
			       gap.name))
			gap.origin = need->origin;
	add_gap(context, report, is_needed(report->project, package), gap);
}

static const char *advice_on_absent(const struct context *context, const char *module)
{
	const struct import_name *row = names_import(&context->matrix->names, module);

	if (row && row->advice)
		return row->advice;
	if (row && row->distributions.count)
		return arena_printf(context->arena, "The package %s has it.",
				    row->distributions.items[0]);
	return "The project's files name no package for it, and envd does not guess. Once you know "
	       "which it is: envd install NAME";
}

/* Whether the module belongs to a package that is already reported as left out. */
static bool is_explained(const struct project_report *report, const struct check_failure *failure)
{
	const struct missing_needs *lists[] = {&report->missing, &report->doubts};

	for (size_t i = 0; failure->absent && i < (failure->is_fatal ? 1 : COUNT_OF(lists)); i++) {
		VEC_EACH(gap, lists[i]) {
			const struct project_package *package =
				map_get(&report->project->by_name, gap->name);

			if (text_equal(gap->origin, failure->origin) ||
			    (package && package->import &&
			     module_is_within(package->import->name, failure->absent)))
				return true;
		}
	}
	return false;
}

/* Moves the doubt about a module's package, which says why it was left out, to what is missing. */
static bool confirm_doubt(const struct context *context, struct project_report *report,
			  const struct check_failure *failure)
{
	const struct import_name *row = names_import(&context->matrix->names, failure->absent);
	struct missing_needs *doubts = &report->doubts;

	VEC_EACH(doubt, doubts) {
		if (row ? !strings_contain(&row->distributions, doubt->name)
			: !text_equal(doubt->name, name_normalise(context->arena, failure->absent)))
			continue;
		add_gap(context, report, true,
			(struct missing_need){doubt->name, failure->origin, doubt->advice});
		doubts->count--;
		memmove(doubt, doubt + 1,
			(doubts->count - (size_t)(doubt - doubts->items)) * sizeof(*doubt));
		return true;
	}
	return false;
}

static void add_failure(const struct context *context, struct project_report *report,
			const struct locked_set *set, const struct check_failure *failure)
{
	struct arena *arena = context->arena;
	const struct locked_package *lacking =
		set && failure->lacking
			? locked_find(&set->packages, failure->lacking, LOCKED_PYTHON)
			: NULL;
	struct buffer advice = {.arena = arena};

	if (is_explained(report, failure) ||
	    (failure->is_fatal && failure->absent && confirm_doubt(context, report, failure)))
		return;
	if (failure->absent && !failure->user) {
		buffer_puts(&advice, advice_on_absent(context, failure->absent));
	} else {
		buffer_printf(&advice, "%s", failure->message);
		if (failure->user)
			buffer_printf(&advice, ", met by %s", failure->user);
		if (lacking)
			buffer_printf(&advice, " (%s is %s)", lacking->name, lacking->version);
		buffer_puts(&advice, text_ends(buffer_text(&advice), ".") ? "" : ".");
		if (failure->library)
			buffer_printf(&advice, " This machine lacks the library %s.",
				      failure->library);
	}
	add_gap(context, report, failure->is_fatal,
		(struct missing_need){failure->name, failure->origin, buffer_text(&advice)});
}

static bool is_in_prefix(const struct context *context, const char *module)
{
	struct arena *arena = context->arena;
	const struct strings sites =
		folder_find(arena, context_prefix(context), "lib/python*/site-packages");

	VEC_EACH(site, &sites)
		if (path_exists(path_join(arena, *site, module)) ||
		    path_exists(arena_printf(arena, "%s/%s.py", *site, module)))
			return true;
	return false;
}

/* An import with no known package is only a doubt, since another package may bring it along. */
static void add_unknown_imports(const struct context *context, struct project_report *report,
				const struct locked_set *set, bool is_installed)
{
	struct arena *arena = context->arena;

	VEC_EACH(use, &report->project->unknown) {
		const char *top = arena_strndup(arena, use->name, strcspn(use->name, "."));

		if (!find_gap(&report->doubts, top) && !find_gap(&report->missing, top) &&
		    !(is_installed && is_in_prefix(context, top)) &&
		    !locked_find(&set->packages, name_normalise(arena, top), LOCKED_PYTHON))
			add_gap(context, report, false,
				(struct missing_need){top, use->origin,
						      advice_on_absent(context, use->name)});
	}
}

static const char *command_to_try(const struct context *context, const struct project *project)
{
	struct arena *arena = context->arena;
	const char *folder, *command = project_first_command(arena, project, &folder);
	const char *prefix = context->options.prefix;
	struct strings roots = {0};

	if (!command)
		return NULL;
	/* The code imports from folders that nothing puts on its path. */
	VEC_EACH(root, &project->code.assumed_roots)
		if (!project->package.is_package)
			VEC_PUSH(arena, &roots,
				 *folder  ? path_absolute(arena, **root ? *root : ".")
				 : **root ? *root
					  : ".");
	if (*folder)
		prefix = path_absolute(arena, context_prefix(context));
	command = prefix ? arena_printf(arena, "envd run --prefix %s %s",
					text_shell_word(arena, prefix), command)
			 : arena_printf(arena, "envd run %s", command);
	if (roots.count)
		command = arena_printf(arena, "PYTHONPATH=%s %s",
				       text_shell_word(arena, strings_join(arena, &roots, ":")),
				       command);
	return *folder ? arena_printf(arena, "cd %s && %s", text_shell_word(arena, folder), command)
		       : command;
}

static void add_unbuilt_extensions(const struct context *context, struct project_report *report,
				   const struct missing_needs *unbuilt)
{
	VEC_EACH(build, &report->project->in_place) {
		const char *folder = build->extension->folder;
		const struct missing_need *gap = find_gap(unbuilt, *folder ? folder : ".");

		if (gap)
			add_gap(context, report, build->reach == REACH_MAIN, *gap);
	}
}

static bool is_bridged(const struct project *project, const struct locked_set *set, const char *use)
{
	VEC_EACH(locked, &set->bridges) {
		const struct bridge *bridge = bridges_find(&project->bridges, locked->name);

		if (bridge && bridge_serves(bridge, use))
			return true;
	}
	return false;
}

/*
 * The check cannot try a call or a method, so those are judged by the matrix. They are only doubts:
 * torch.load() without weights_only, for one, fails on some files and not on others.
 */
static void add_changed_calls(const struct context *context, struct project_report *report,
			      const struct code_uses *uses)
{
	VEC_EACH(use, uses) {
		const struct used_names rows =
			names_used(context->arena, &context->matrix->names, use->name);

		VEC_EACH(row, &rows) {
			const char *version = set_version_of(report->set, row->package);

			if (use->reach >= REACH_LIKELY && row->advice &&
			    text_equal(row->name, use->name) && version && row->gone &&
			    version_text_compare(version, row->gone) >= 0 &&
			    !is_bridged(report->project, report->set, use->name))
				add_gap(context, report, false,
					(struct missing_need){
						arena_strndup(context->arena, use->name,
							      strcspn(use->name, "(")),
						use->origin,
						arena_printf(context->arena, "%s is %s. %s",
							     row->package, version, row->advice)});
		}
	}
}

struct project_report *project_report_make(const struct project_trials *trials,
					   const struct install_result *result)
{
	const struct context *context = trials->context;
	const struct project_plan *plan = trials->plan;
	const struct locked_set *set = &result->plan.set;
	const struct missing_needs *unbuilt = &trials->unbuilt;
	const struct project_check *check = result->prefix ? &trials->check : NULL;
	struct project_report *report = NEW(context->arena, struct project_report);

	*report = (struct project_report){.project = &plan->project,
					  .set = set,
					  .check = check,
					  .command = command_to_try(context, &plan->project)};
	if (timestamp_parse(plan->request.era)) {
		report->era = plan->request.era;
		report->era_origin = plan->era.origin;
	}
	VEC_EACH(gap, &plan->project.faults)
		add_gap(context, report, true, *gap);
	if (plan->project.code.async_name_origin &&
	    version_text_compare(set->python, ASYNC_KEYWORD_PYTHON) >= 0)
		add_gap(context, report, true,
			(struct missing_need){"Python 3.6", plan->project.code.async_name_origin,
					      "It uses 'async' as a name, which later Pythons "
					      "cannot parse, and no set with Python 3.6 fits. In a "
					      "call of cuda(), write non_blocking."});
	VEC_EACH(gap, &plan->project.left_out)
		if (!locked_find(&set->packages, gap->name, LOCKED_PYTHON))
			add_left_out(context, report, *gap);
	VEC_EACH(pin, &result->moved) {
		const struct missing_need *failed = find_gap(unbuilt, pin->name);

		if (!pin->to)
			add_left_out(context, report,
				     (struct missing_need){pin->name, NULL,
							   failed ? failed->advice : pin->reason});
	}
	add_unbuilt_extensions(context, report, unbuilt);
	if (check) {
		project_find_unbuilt(context->arena, &plan->project, &report->missing);
		VEC_EACH(failure, &check->failures)
			add_failure(context, report, set, failure);
	}
	add_changed_calls(context, report, &plan->project.code.names);
	add_changed_calls(context, report, &plan->project.code.forms);
	add_unknown_imports(context, report, set, check != NULL);
	return report;
}

struct project_report *project_report_of_check(const struct context *context,
					       const struct project *project,
					       const struct project_check *check)
{
	struct project_report *report = NEW(context->arena, struct project_report);

	*report = (struct project_report){.project = project, .check = check};
	VEC_EACH(gap, &project->faults)
		add_gap(context, report, true, *gap);
	project_find_unbuilt(context->arena, project, &report->missing);
	VEC_EACH(failure, &check->failures)
		add_failure(context, report, NULL, failure);
	return report;
}
