#include "install/install.h"

#include "install/build_run.h"
#include "install/project_install.h"
#include "install/request_reader.h"
#include "plan/explain/describe.h"
#include "sources/url_variables.h"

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

int install_resolve(struct context *context, struct install_result *result, struct error *err)
{
	const char *output = context->options.lock_output;
	struct install_task task = {.goal = context->options.stack_only ? GOAL_STACK
					    : output                    ? GOAL_LOCK
									: GOAL_PLAN};
	struct locked_set *set = &result->plan.set;
	struct project_needs asked;
	struct project_tree tree;
	bool is_project;
	int done;

	if (task.goal == GOAL_STACK && output)
		return error_input(err, "--stack names no files, so it cannot write a lock");
	if (project_is_meant(context, &tree, &is_project, err) < 0 ||
	    (!is_project && request_read_files(context, &asked, err) < 0) ||
	    context_open(context, err) < 0 || context_choose_host(context, NULL, err) < 0 ||
	    (task.goal != GOAL_STACK &&
	     read_lock_file(context->arena, output ? output : context_lock_path(context),
			    &task.earlier, err) < 0))
		return -1;
	done = is_project ? project_resolve(context, &tree, task, result, err) : 0;
	if (!done && is_project)
		done = request_read_files(context, &asked, err);
	if (!done)
		done = resolve_named(context, &asked, task, result, err);
	if (done < 0 || (output && (build_keys_assign(context->catalog, set, NULL, err) < 0 ||
				    write_lock_file(context->arena, output, set, err) < 0)))
		return -1;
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

/* Locks the prefix until the command ends, and reads the locks that the change starts from. */
static int begin_change(struct context *context, struct install_locks *locks,
			struct install_task *task, struct error *err)
{
	*task = (struct install_task){.goal = GOAL_PREFIX};
	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter,
		      &task->transaction, err) < 0 ||
	    install_locks_read(context, task->transaction, locks, err) < 0)
		return -1;
	task->earlier = locks->earlier;
	task->lock_path = locks->path_to_write;
	return 0;
}

int install_add(struct context *context, struct install_result *result, struct error *err)
{
	struct install_locks locks;
	struct project_needs asked;
	struct project_tree tree;
	struct install_task task;
	bool is_project;
	int done;

	if (project_is_meant(context, &tree, &is_project, err) < 0 ||
	    (!is_project && request_read_files(context, &asked, err) < 0) ||
	    begin_change(context, &locks, &task, err) < 0 ||
	    context_choose_host(context, locks.installed, err) < 0)
		return -1;
	done = is_project ? project_install(context, &tree, &locks, task, result, err) : 0;
	if (!done && is_project)
		done = request_read_files(context, &asked, err);
	if (!done)
		done = install_named(context, &asked, &locks, task, result, err);
	return done < 0 ? -1 : 0;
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

int install_remove(struct context *context, struct install_result *result, struct error *err)
{
	/* A removal that was killed may have got far enough to be kept. */
	const bool resumes = env_recover(context_prefix(context), context->reporter);
	struct install_locks locks;
	struct install_task task;
	struct request request;

	if (begin_change(context, &locks, &task, err) < 0)
		return -1;
	/* A prefix that has lost its own lock can still be changed, starting from the lock file. */
	if ((!(locks.file_leads && env_is_prefix(context_prefix(context))) &&
	     require_prefix_lock(context, &locks.installed, err) < 0) ||
	    context_choose_host(context, locks.installed, err) < 0)
		return -1;
	request = install_locks_request(context, &locks);
	VEC_EACH(name, &context->options.packages) {
		if (remove_name(context, &request, *name) ||
		    (resumes && was_just_removed(context, *name)))
			continue;
		error_input(err, "'%s' is not one of the packages that you asked for", *name);
		error_advice(err, "If it is installed, another package needs it:");
		return error_fix(err, "envd why %s", text_shell_word(context->arena, *name));
	}
	return install_request(context, &request, &locks, task, result, err);
}
