#include "install/install.h"

#include "install/build_run.h"
#include "install/machine_sets.h"
#include "install/project_install.h"
#include "install/request_reader.h"
#include "plan/explain/describe.h"
#include "sources/url_variables.h"

/* What a command asks for, which may then be planned for several machines. */
struct asking {
	struct context *context;
	bool is_project;
	struct project_tree tree;
	struct project_needs named; /* by operands and files, where it is no project */
	bool resumes; /* a removal that was killed may have got far enough to be kept */
};

/* Files come before the settings are read, since they can name indexes. */
static int read_asking(struct context *context, struct asking *out, struct error *err)
{
	*out = (struct asking){.context = context};
	if (project_is_meant(context, &out->tree, &out->is_project, err) < 0)
		return -1;
	return out->is_project ? 0 : request_read_files(context, &out->named, err);
}

/* Returns 1 once it has done the task, 0 if what is named has to be planned instead, or -1. */
static int try_project(struct asking *asking, const struct install_locks *locks,
		       struct install_task task, struct install_result *result, struct error *err)
{
	struct context *context = asking->context;
	int done;

	if (!asking->is_project)
		return 0;
	done = task.goal == GOAL_PREFIX
		       ? project_install(context, &asking->tree, locks, task, result, err)
		       : project_resolve(context, &asking->tree, task, result, err);
	/* Its submodules may have been filled, which the plan for the next machine has to see. */
	if (done > 0 && result->project)
		asking->tree = result->project->project->tree;
	return done ? done : request_read_files(context, &asking->named, err);
}

static int resolve_named(struct context *context, struct project_needs *asked,
			 struct install_task task, struct install_result *result, struct error *err)
{
	struct request request;

	if (request_from_needs(context, asked, &request, &result->nearby, err) < 0)
		return -1;
	if (!request.requirements.count && !context->options.requirement_files.count) {
		const struct request more = request;

		request = task.earlier ? task.earlier->request
				       : (struct request){.requirements = strings_split(
								  context->arena, TORCH, "")};
		request_merge(context->arena, context->matrix, &request, &more);
	}
	task.request = &request;
	return install_loop(context, &task, result, err);
}

static int make_resolved(void *state, const struct install_locks *locks, struct install_task task,
			 struct install_result *result, struct error *err)
{
	struct asking *asking = state;
	struct context *context = asking->context;
	const int done = try_project(asking, locks, task, result, err);

	if (done < 0 || (!done && resolve_named(context, &asking->named, task, result, err) < 0))
		return -1;
	return 0;
}

static int resolve_one(struct asking *asking, const struct lock *file, enum install_goal goal,
		       struct install_result *result, struct error *err)
{
	struct context *context = asking->context;
	struct locked_set *set = &result->plan.set;

	if (context_choose_host(context, NULL, err) < 0 ||
	    make_resolved(asking, NULL, (struct install_task){.goal = goal, .earlier = file->items},
			  result, err) < 0 ||
	    (goal == GOAL_LOCK && build_keys_assign(context->catalog, set, NULL, err) < 0))
		return -1;
	result->lock = lock_of(context->arena, set);
	return 0;
}

/*
 * A question about one machine or one package is answered without the file's several sets, unless
 * they are to be written.
 */
static bool asks_past_file(const struct context *context, const struct lock *file)
{
	const struct install_options *options = &context->options;

	return file->count > 1 && !options->each && !options->lock_output && !options->machine &&
	       !options->dropped_machines.count &&
	       (options_name_packages(options) || options->hosts.cpu ||
		host_options_describe(&options->hosts));
}

int install_plan_lock(struct context *context, enum install_goal goal,
		      struct install_result *result, struct error *err)
{
	const char *output = context->options.lock_output;
	struct lock file = {0};
	struct asking asking;

	if (read_asking(context, &asking, err) < 0 || context_open(context, err) < 0 ||
	    (goal != GOAL_STACK &&
	     read_lock_file(context->arena, output ? output : context_lock_path(context), &file,
			    err) < 0))
		return -1;
	if (asks_past_file(context, &file))
		file = (struct lock){0};
	if (!machine_sets_are_meant(context, &file))
		return resolve_one(&asking, &file, goal, result, err);
	return machine_sets_resolve(context, &file, (struct set_maker){make_resolved, &asking},
				    goal, result, err);
}

int install_resolve(struct context *context, struct install_result *result, struct error *err)
{
	const char *output = context->options.lock_output;
	const enum install_goal goal = context->options.stack_only ? GOAL_STACK
				       : output                    ? GOAL_LOCK
								   : GOAL_PLAN;

	if (goal == GOAL_STACK && output)
		return error_input(err, "--stack names no files, so it cannot write a lock");
	if (install_plan_lock(context, goal, result, err) < 0 ||
	    (output && write_lock_file(context->arena, output, &result->lock, err) < 0))
		return -1;
	VEC_EACH(set, &result->lock)
		describe_caveats(context->arena, context->matrix, set, context->reporter);
	return 0;
}

/* Whether solving again could only give this set back. A local path may have changed. */
static bool is_still_the_answer(struct context *context, const struct locked_set *set,
				const struct request *request)
{
	struct locked_set asked = *set;

	VEC_EACH(package, &set->packages)
		if (text_equal(package->artifact.source, SOURCE_PATH) ||
		    location_has_variables(package->artifact.path))
			return false;
	asked.request = *request;
	asked.host = context->host;
	asked.matrix_revision = context->matrix->revision;
	return context->catalog->max_age && !context->options.exclude_newer &&
	       text_equal(locked_set_text(context->arena, &asked),
			  locked_set_text(context->arena, set));
}

static int install_request(struct context *context, const struct request *request,
			   const struct install_locks *locks, struct install_task task,
			   struct install_result *result, struct error *err)
{
	task.request = request;
	if (locks->installed && locks->installed == task.earlier &&
	    is_still_the_answer(context, locks->installed, request))
		task.given = locks->installed;
	result->could_move_pins = context->options.relax;
	if (install_loop(context, &task, result, err) < 0)
		return -1;
	if (task.goal != GOAL_PREFIX)
		return 0;
	nearby_code_tell(context, result);
	install_locks_report(context, locks, request);
	return 0;
}

static int install_named(struct context *context, struct project_needs *asked,
			 const struct install_locks *locks, struct install_task task,
			 struct install_result *result, struct error *err)
{
	struct request request = install_locks_request(context, locks), more;

	if (request_from_needs(context, asked, &more, &result->nearby, err) < 0)
		return -1;
	request_add_upgrades(context, task.earlier, &(struct map){0}, &more);
	if (!task.earlier && !more.requirements.count && !context->options.requirement_files.count)
		VEC_PUSH(context->arena, &more.requirements, TORCH);
	if (context->options.constraint_files.count)
		request.constraints = (struct strings){0};
	if (asked->has_environment_file)
		request.variables = (struct strings){0};
	if (request.project || request.era)
		request_note_typed(context, &more);
	request_merge(context->arena, context->matrix, &request, &more);
	return install_request(context, &request, locks, task, result, err);
}

static int make_added(void *state, const struct install_locks *locks, struct install_task task,
		      struct install_result *result, struct error *err)
{
	struct asking *asking = state;
	const int done = try_project(asking, locks, task, result, err);

	if (done)
		return done < 0 ? -1 : 0;
	return install_named(asking->context, &asking->named, locks, task, result, err);
}

/* Locks the prefix until the command ends, and reads the locks that the change starts from. */
static int begin_change(struct context *context, struct install_locks *locks,
			struct install_task *task, struct error *err)
{
	*task = (struct install_task){.goal = context->options.dry_run ? GOAL_PLAN : GOAL_PREFIX};
	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter,
		      &task->transaction, err) < 0 ||
	    install_locks_read(context, task->transaction, locks, err) < 0)
		return -1;
	task->lock_path = locks->path_to_write;
	return 0;
}

/* A new prefix that the file does not belong to starts from the file's set for this machine. */
static int start_from_several(struct context *context, struct install_locks *locks,
			      struct error *err)
{
	struct locked_set *set;

	if (locks->file.count < 2 || locks->installed || options_name_packages(&context->options))
		return 0;
	if (set_choose(context, &locks->file, &context->options.hosts, NULL, &set, err) < 0)
		return -1;
	install_locks_use(context, set, locks);
	return 0;
}

static int change_one(struct context *context, struct install_locks locks, struct set_maker maker,
		      struct install_task task, struct install_result *result, struct error *err)
{
	if (context->options.each || context->options.dropped_machines.count) {
		error_input(err, "'%s' belongs to another prefix, so it cannot take the sets",
			    context_lock_path(context));
		return error_advice(err, "Name a file for them with --lock.");
	}
	if (start_from_several(context, &locks, err) < 0 ||
	    context_choose_host(context,
				locks.installed || locks.file.count < 2 ? locks.installed
									: locks.on_file,
				err) < 0)
		return -1;
	task.earlier = locks.earlier;
	return maker.make(maker.state, &locks, task, result, err);
}

static int change(struct context *context, struct install_locks locks, struct set_maker maker,
		  struct install_task task, struct install_result *result, struct error *err)
{
	const bool has_several =
		locks.path_to_write && machine_sets_are_meant(context, &locks.file);

	result->before = locks.installed;
	if ((has_several ? machine_sets_install : change_one)(context, locks, maker, task, result,
							      err) < 0)
		return -1;
	result->prefix = env_prefix(task.transaction);
	return 0;
}

int install_add(struct context *context, struct install_result *result, struct error *err)
{
	struct install_locks locks;
	struct install_task task;
	struct asking asking;

	if (read_asking(context, &asking, err) < 0 || begin_change(context, &locks, &task, err) < 0)
		return -1;
	return change(context, locks, (struct set_maker){make_added, &asking}, task, result, err);
}

/* Whether the prefix asked for it until its last change. */
static bool was_just_removed(struct context *context, const char *name)
{
	const struct locked_set *previous;

	read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_PREVIOUS, &previous,
			 IGNORE_ERROR);
	return previous &&
	       request_asks_for(context->arena, context->matrix, &previous->request,
				request_entry_name(context->arena, context->matrix, name));
}

/* A native package may go by its plain name, unless a Python package of that name is asked for. */
static bool remove_name(struct context *context, struct request *request, const char *name)
{
	return request_remove(context->arena, context->matrix, request, name) ||
	       request_remove(context->arena, context->matrix, request,
			      arena_printf(context->arena, REQUEST_NATIVE "%s", name));
}

/* Whether the set of some machine asks for it. They differ where a project's needs do. */
static bool any_set_asks_for(struct context *context, const struct install_locks *locks,
			     const char *name)
{
	VEC_EACH(set, &locks->file) {
		struct request request = {0};

		request_merge(context->arena, context->matrix, &request, &set->request);
		if (locks->file.count > 1 && locks->path_to_write &&
		    remove_name(context, &request, name))
			return true;
	}
	return false;
}

static int make_removed(void *state, const struct install_locks *locks, struct install_task task,
			struct install_result *result, struct error *err)
{
	const struct asking *asking = state;
	struct context *context = asking->context;
	struct request request = install_locks_request(context, locks);
	/* A set that is only planned beside the prefix's need not have asked for every name. */
	const bool is_for_prefix = task.transaction;

	VEC_EACH(name, &context->options.packages) {
		if (remove_name(context, &request, *name) || !is_for_prefix ||
		    any_set_asks_for(context, locks, *name) ||
		    (asking->resumes && was_just_removed(context, *name)))
			continue;
		error_input(err, "'%s' is not one of the packages that you asked for", *name);
		error_advice(err, "If it is installed, another package needs it:");
		return error_fix(err, "envd why %s", text_shell_word(context->arena, *name));
	}
	return install_request(context, &request, locks, task, result, err);
}

int install_remove(struct context *context, struct install_result *result, struct error *err)
{
	struct asking asking = {.context = context,
				.resumes = env_recover(context_prefix(context), context->reporter)};
	struct install_locks locks;
	struct install_task task;

	if (begin_change(context, &locks, &task, err) < 0)
		return -1;
	/* A prefix that has lost its own lock can still be changed, starting from the lock file. */
	if (!locks.installed && !(locks.file.count && env_is_prefix(context_prefix(context))) &&
	    require_prefix_lock(context, &locks.installed, err) < 0)
		return -1;
	return change(context, locks, (struct set_maker){make_removed, &asking}, task, result, err);
}
