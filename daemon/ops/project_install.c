/* A bare `install` in a project: plan, install and check until nothing more is learned, then build.
 */
#include "ops/build_in_tree.h"
#include "ops/install_locks.h"
#include "ops/noticing.h"
#include "ops/project_lessons.h"
#include "ops/project_memo.h"
#include "ops/settle.h"

enum {
	MOST_ROUNDS = 200
};

struct installing {
	struct job *job;
	struct install_locks locks;
	struct project_plan plan;
	struct lessons lessons;
	struct project_check check;
	struct lock lock;
	/* Holds the prefix. Freeing it undoes a change that was not kept. */
	struct arena *hold;
	struct env_transaction *transaction;
};

static void release_prefix(struct installing *installing)
{
	arena_free(installing->hold);
	installing->hold = NULL;
}

static int hold_prefix(struct installing *installing, struct error *err)
{
	struct job *job = installing->job;

	release_prefix(installing);
	installing->hold = arena_new();
	return env_begin(installing->hold, job_prefix(job), job->reporter, &installing->transaction,
			 err);
}

/* Undoing a trial lets go of the prefix for a moment, in which another command may take it. */
static int undo_trial(struct installing *installing, struct error *err)
{
	const struct lock *before = installing->locks.installed;
	struct job *job = installing->job;
	struct install_locks now;

	if (hold_prefix(installing, err) < 0 ||
	    install_locks_read(job, installing->transaction, &now, err) < 0)
		return -1;
	if (text_equal(before ? lock_text(job->arena, before) : NULL,
		       now.installed ? lock_text(job->arena, now.installed) : NULL))
		return 0;
	error_set(err, STATUS_LOCAL, CAUSE_BUSY, "another command has changed '%s' meanwhile",
		  job_prefix(job));
	return error_advice(err, "Run this one again.");
}

static int judge(void *context, const struct lock *lock, const char *prefix, struct error *err)
{
	struct installing *installing = context;
	struct job *job = installing->job;

	if (project_check_run(job->arena, &job->settings, job->matrix, &installing->plan.project,
			      prefix, &installing->check, err) < 0)
		return -1;
	return !lessons_take_check(&installing->lessons, lock, &installing->check);
}

/* Returns 1 once the prefix is as it will stay, and 0 if something was learned. */
static int run_round(struct installing *installing, struct error *err)
{
	const struct lock *earlier = installing->locks.earlier;
	const struct request request = lessons_request(&installing->lessons);
	struct job *job = installing->job;
	struct realisation realisation = {.transaction = installing->transaction,
					  .lock_path = installing->locks.path_to_write,
					  .judge = judge,
					  .context = installing};

	job->leeway = installing->plan.leeway;
	if (job_plan(job, SCOPE_ENVIRONMENT, &request, earlier, &installing->lock, err) < 0)
		return lessons_take_error(&installing->lessons, err) ? 0 : -1;
	if (lessons_take_plan(&installing->lessons, &installing->lock))
		return 0;
	if (settle(job, &request, earlier, &realisation, true, &installing->lock, err) < 0) {
		if (!lessons_take_error(&installing->lessons, err))
			return -1;
	} else if (!realisation.is_rejected) {
		return 1;
	}
	return undo_trial(installing, err);
}

static int install_environment(struct installing *installing, struct error *err)
{
	for (int round = 0; round < MOST_ROUNDS; round++) {
		const int done = run_round(installing, err);

		if (done)
			return done;
	}
	return error_set(err, STATUS_PROBLEM, CAUSE_TOO_COMPLEX,
			 "after %d plans, the project's packages still fail to build", MOST_ROUNDS);
}

/* One that fails is a gap, and stops neither the others nor the install. */
static int build_extensions(struct installing *installing, cJSON *shown, struct error *err)
{
	struct job *job = installing->job;
	struct destination destination;

	if (installing->plan.project.in_place.count &&
	    destination_of_prefix(job, &destination, err) < 0)
		return -1;
	VEC_EACH(build, &installing->plan.project.in_place) {
		const struct project_extension *extension = build->extension;
		struct request both = {.build_variables = build->variables};
		cJSON *item = json_new(job->arena);
		struct strings variables;

		request_merge(job->arena, job->matrix, &both,
			      &(struct request){.build_variables =
							installing->lock.request.build_variables});
		variables = request_build_variables(job->arena, &both, "");
		if (build_extension_in_place(job, &destination, extension, &variables, item, err) ==
		    0) {
			cJSON_AddItemToArray(shown, cJSON_Duplicate(item, true));
			continue;
		}
		if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL)
			return -1;
		VEC_PUSH(job->arena, &installing->lessons.unbuilt,
			 (struct project_gap){*extension->folder ? extension->folder : ".",
					      extension->origin,
					      arena_printf(job->arena, "%s%s%s", err->message,
							   *err->advice ? "\n" : "", err->advice)});
	}
	return 0;
}

static void add_moves_of_check(struct job *job, const struct lessons *lessons,
			       const struct lock *lock)
{
	VEC_EACH(remedy, &lessons->kept) {
		const struct locked_package *now =
			locked_find(&lock->packages, remedy->package, LOCKED_PYTHON);

		if (now && remedy->from)
			VEC_PUSH(job->arena, &job->moved,
				 (struct moved_pin){
					 remedy->package,
					 arena_printf(job->arena, "%s %s",
						      remedy->in_place_of ? remedy->in_place_of
									  : remedy->package,
						      remedy->from),
					 arena_printf(job->arena, "%s %s", now->name, now->version),
					 remedy->failure.message});
	}
}

/* Options that change the request, or ask for a new look at the sources. */
static bool asks_for_change(const struct job *job)
{
	static const char *const options[] = {
		"extra",   "group",     "constraint",    "python",    "source",
		"upgrade", "relax",     "exclude-newer", "era",       "compilers",
		"pre",     "no-binary", "only-binary",   "build-env", "refresh"};

	for (size_t i = 0; i < COUNT_OF(options); i++)
		if (json_get(job->options, options[i]))
			return true;
	return false;
}

/* Returns 1 if the project is as it was at the last install, which still restores missing files. */
static int repeat_last(struct installing *installing, const struct project_tree *tree,
		       struct error *err)
{
	const struct install_locks *locks = &installing->locks;
	struct job *job = installing->job;
	struct realisation realisation = {.transaction = installing->transaction,
					  .lock_path = locks->path_to_write};
	const cJSON *project;

	if (!locks->installed || locks->installed != locks->earlier || asks_for_change(job))
		return 0;
	/* A folder that is not an editable may have changed in any of its files. */
	VEC_EACH(package, &locks->installed->packages)
		if (text_equal(package->artifact.source, SOURCE_PATH) &&
		    !package->artifact.is_editable &&
		    !strings_contain(&locks->installed->request.own, package->name))
			return 0;
	project = project_memo_recall(job, tree, locks->installed);
	if (!project)
		return 0;
	installing->lock = *locks->installed;
	/* A file may have to come from an index that only the project's own files name. */
	if (realise(job, &installing->lock, &realisation, err) < 0)
		return err->status == STATUS_CANCELLED ? -1 : undo_trial(installing, err);
	job_show_plan(job, &installing->lock);
	cJSON_AddItemToObject(job->result, "project", cJSON_Duplicate(project, true));
	return 1;
}

static int read_and_install(struct installing *installing, const struct project_tree *tree,
			    struct error *err)
{
	const struct install_locks *locks = &installing->locks;
	struct project_plan *plan = &installing->plan;
	struct job *job = installing->job;
	cJSON *extensions = cJSON_AddArrayToObject(json_new(job->arena), "extensions");

	if (project_plan_read(job, tree, locks->earlier, PROJECT_TO_INSTALL, &plan->project, err) <
	    0)
		return -1;
	if (!project_has_needs(&plan->project, locks->earlier))
		return project_check_empty(job, &plan->project, err);
	if (project_plan_request(job, locks->earlier,
				 locks->installed != locks->earlier ? locks->installed : NULL, plan,
				 err) < 0)
		return -1;
	installing->lessons = lessons_start(job, plan, locks->earlier);
	if (install_environment(installing, err) < 0 ||
	    build_extensions(installing, extensions, err) < 0)
		return -1;
	add_moves_of_check(job, &installing->lessons, &installing->lock);
	job_show_plan(job, &installing->lock);
	notice_tell(job, &installing->lock);
	project_report(job, plan, &installing->lock, &installing->check,
		       &installing->lessons.unbuilt);
	cJSON_AddItemToObject(json_get(job->result, "project"), "extensions",
			      cJSON_Duplicate(extensions, true));
	install_locks_report(job, locks, &installing->lock.request);
	project_memo_save(job, &plan->project, &installing->lock);
	return 1;
}

int project_install(struct job *job, const struct project_tree *tree, struct error *err)
{
	struct installing *installing = NEW(job->arena, struct installing);
	int done = -1;

	installing->job = job;
	if (job_open(job, err) == 0 && hold_prefix(installing, err) == 0 &&
	    install_locks_read(job, installing->transaction, &installing->locks, err) == 0 &&
	    job_choose_host(job, installing->locks.installed, err) == 0)
		done = repeat_last(installing, tree, err);
	if (!done)
		done = read_and_install(installing, tree, err);
	release_prefix(installing);
	return done;
}
