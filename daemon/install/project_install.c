#include "install/project_install.h"

#include "install/build_target.h"
#include "install/request_reader.h"

/* Reads the project, and starts its trials. *out is NULL if it needs nothing. */
static int start(struct context *context, const struct project_tree *tree,
		 enum project_purpose purpose, const struct locked_set *earlier,
		 const struct locked_set *other, struct nearby_code *nearby,
		 struct project_trials **out, struct error *err)
{
	struct project_plan *plan = NEW(context->arena, struct project_plan);

	*out = NULL;
	if (project_plan_read(context, tree, earlier, purpose, &plan->project, err) < 0)
		return -1;
	if (!project_has_needs(&plan->project, earlier))
		return project_check_empty(context, &plan->project, err);
	plan->era = project_era(context->arena, &context->matrix->names, &plan->project);
	project_bound_by_forms(context->arena, context->matrix, plan->era.date, &plan->project);
	if (project_plan_request(context, earlier, other, plan, nearby, err) < 0)
		return -1;
	*out = NEW(context->arena, struct project_trials);
	**out = trials_start(context, plan, earlier);
	return 0;
}

int project_resolve(struct context *context, const struct project_tree *tree,
		    struct install_task task, struct install_result *result, struct error *err)
{
	if (start(context, tree,
		  task.goal == GOAL_STACK ? PROJECT_TO_READ
		  : task.fills_submodules ? PROJECT_TO_INSTALL
					  : PROJECT_TO_RESOLVE,
		  task.earlier, NULL, &result->nearby, &task.project, err) < 0)
		return -1;
	if (!task.project)
		return 0;
	if (install_loop(context, &task, result, err) < 0)
		return -1;
	result->project = project_report_make(task.project, result);
	return 1;
}

/* An extension that fails to build becomes a gap, and stops neither the others nor the install. */
static int build_extensions(struct project_trials *trials, const struct request *request,
			    struct built_extensions *out, struct error *err)
{
	const struct project *project = &trials->plan->project;
	struct context *context = trials->context;
	struct arena *arena = context->arena;
	struct build_target target;

	if (project->in_place.count && build_target_of_prefix(context, &target, err) < 0)
		return -1;
	VEC_EACH(build, &project->in_place) {
		const struct project_extension *extension = build->extension;
		struct request both = {.build_variables = build->variables};

		request_merge(arena, context->matrix, &both,
			      &(struct request){.build_variables = request->build_variables});
		if (build_extension_in_place(context, &target, extension,
					     request_build_variables(arena, &both, ""), out,
					     err) == 0)
			continue;
		if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL)
			return -1;
		VEC_PUSH(arena, &trials->unbuilt,
			 (struct missing_need){
				 *extension->folder ? extension->folder : ".", extension->origin,
				 arena_printf(arena, "%s%s%s", err->message,
					      *err->advice ? "\n" : "", err->advice)});
	}
	return 0;
}

/* The versions that trials have changed are listed with the pins that the planner has moved. */
static void add_moves_of_trials(const struct project_trials *trials, struct install_result *result)
{
	struct arena *arena = trials->context->arena;

	VEC_EACH(change, &trials->kept) {
		const struct locked_package *now =
			locked_find(&result->plan.set.packages, change->package, LOCKED_PYTHON);
		const char *before = change->in_place_of ? change->in_place_of : change->package;

		if (now && change->from)
			VEC_PUSH(arena, &result->moved,
				 (struct moved_pin){
					 change->package,
					 arena_printf(arena, "%s %s", before, change->from),
					 arena_printf(arena, "%s %s", now->name, now->version),
					 change->failure.message});
	}
}

/* Whether the options change the request, or ask for a new look at the sources. */
static bool asks_for_change(const struct install_options *options)
{
	return options->extras.count || options->groups.count || options->constraint_files.count ||
	       options->sources.count || options->upgrades.count || options->no_binary.count ||
	       options->only_binary.count || options->build_variables.count || options->python ||
	       options->exclude_newer || options->era || options->compilers || options->relax ||
	       options->pre || options->refresh || options->bridges.count ||
	       options->no_bridges.count;
}

/* Returns 1 if the project is as it was at the last install, which still restores missing files. */
static int repeat_last(struct context *context, const struct project_tree *tree,
		       const struct locked_set *installed, struct install_task task,
		       struct install_result *result, struct error *err)
{
	const cJSON *shown;

	if (!installed || installed != task.earlier || asks_for_change(&context->options))
		return 0;
	/* A folder that is not an editable may have changed in any of its files. */
	VEC_EACH(package, &installed->packages)
		if (text_equal(package->artifact.source, SOURCE_PATH) &&
		    !package->artifact.is_editable &&
		    !strings_contain(&installed->request.own, package->name))
			return 0;
	shown = project_memo_recall(context, tree, installed);
	if (!shown)
		return 0;
	task.given = installed;
	/* A missing file may have to come from an index that only the project's own files name. */
	if (install_loop(context, &task, result, err) < 0)
		return err->status == STATUS_CANCELLED ? -1 : env_revert(task.transaction, err);
	result->unchanged_project = shown;
	return 1;
}

int project_install(struct context *context, const struct project_tree *tree,
		    const struct install_locks *locks, struct install_task task,
		    struct install_result *result, struct error *err)
{
	const struct locked_set *other = locks->installed != task.earlier ? locks->installed : NULL;
	const int repeated = repeat_last(context, tree, locks->installed, task, result, err);
	const struct request *request = &result->plan.set.request;
	struct built_extensions extensions = {0};
	struct project_report *report;

	if (repeated)
		return repeated;
	/* It often follows a named install, and that is the change that the user would undo. */
	if (task.transaction)
		env_keep_previous_lock(task.transaction);
	if (start(context, tree, PROJECT_TO_INSTALL, task.earlier, other, &result->nearby,
		  &task.project, err) < 0)
		return -1;
	if (!task.project)
		return 0;
	if (install_loop(context, &task, result, err) < 0 ||
	    build_extensions(task.project, request, &extensions, err) < 0)
		return -1;
	add_moves_of_trials(task.project, result);
	report = project_report_make(task.project, result);
	report->extensions = extensions;
	result->project = report;
	nearby_code_tell(context, result);
	install_locks_report(context, locks, request);
	return 1;
}
