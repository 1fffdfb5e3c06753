#include "install/loop.h"

#include "env/transaction.h"
#include "install/apply.h"
#include "install/backend_questions.h"
#include "install/bridges.h"
#include "install/node_work.h"
#include "install/planning.h"
#include "install/verify.h"
#include "install/wheel_binaries.h"
#include "plan/explain/describe.h"

enum {
	MOST_PLANS = 200,      /* for one request */
	MOST_REQUESTS = 200,   /* of one project */
	MOST_NEW_METADATA = 4, /* plans for that reason and one request, since each may compile */
	MOST_UNFIT_WHEELS =
		8, /* of one package, since each may come with another torch to download */
};

static bool changes_request(int reason)
{
	return reason == REPLAN_UNBUILDABLE || reason == REPLAN_IMPORT_FAILED ||
	       reason == REPLAN_TRIAL_FAILED;
}

int replan_until_done(int (*attempt)(void *state, struct error *err), void *state,
		      struct error *err)
{
	int plans = 0, requests = 0, reason;

	while ((reason = attempt(state, err)) > REPLAN_NONE) {
		plans = changes_request(reason) ? 0 : plans + 1;
		requests += changes_request(reason);
		if (requests == MOST_REQUESTS)
			return error_set(
				err, STATUS_PROBLEM, CAUSE_TOO_COMPLEX,
				"after %d plans, the project's packages still fail to build",
				MOST_REQUESTS);
		if (plans == MOST_PLANS) {
			error_set(err, STATUS_PROBLEM, CAUSE_VERSION_CONFLICT,
				  "after %d plans, sources still reveal new requirements",
				  MOST_PLANS);
			return error_advice(err,
					    "Pin the versions of the packages that have no wheel.");
		}
	}
	return reason;
}

/* What lasts from one attempt to the next. */
struct loop {
	struct context *context;
	const struct install_task *task;
	struct install_result *result;
	struct bridge_choice bridges;
	struct binary_search binaries;
	bool is_planned; /* the set at hand was planned, and not given */
	int attempts;
	int new_metadata; /* how often that has been the reason, for the present request */
	/* Prebuilt wheels that were installed and did not load. */
	struct strings unfit_names; /* one entry for each time */
	struct strings unfit_pairs; /* a wheel's hash, with the torch that it was tried beside */
	struct strings unloadable;  /* names whose prebuilt wheels are given up */
};

static bool can_replan(const struct loop *loop)
{
	return loop->task->request || loop->task->project;
}

static int plan(struct loop *loop, struct error *err)
{
	const struct install_task *task = loop->task;
	const struct request request =
		task->project ? trials_request(task->project) : *task->request;
	const struct request extended = bridges_extend_request(&loop->bridges, &request);
	struct problem problem = {.scope = task->goal == GOAL_STACK ? SCOPE_STACK
								    : SCOPE_ENVIRONMENT,
				  .request = &extended,
				  .locked = task->earlier,
				  .findings = loop->binaries.findings};
	int next;

	if (task->project)
		problem.relax_policy = task->project->plan->relax_policy;
	problem.relax_policy.unloadable = loop->unloadable;
	next = plan_once(loop->context, problem, loop->result, err);
	/* A package that only a bridge asks for is no reason to refuse the rest. */
	if (next < 0 && loop->bridges.requires.count && err->status != STATUS_CANCELLED) {
		problem.request = &request;
		next = plan_once(loop->context, problem, loop->result, err);
		if (!next)
			bridges_give_up(&loop->bridges);
	}
	if (next)
		return next;
	if (bridges_choose(&loop->bridges, &request, &loop->result->plan.set))
		return REPLAN_BRIDGE;
	return task->project ? trials_after_plan(task->project, &loop->result->plan.set)
			     : REPLAN_NONE;
}

static void warn_of_estimates(const struct context *context, const struct plan *plan)
{
	VEC_EACH(name, &plan->estimates)
		if (!strings_contain(&plan->set.request.own, *name))
			report_warning(context->reporter, "estimated",
				       "the version and requirements of %s are an estimate: its "
				       "source needs torch to run, which has not been downloaded",
				       *name);
}

/* Finds out what it can about a plan before the large downloads. */
static int examine_plan(struct loop *loop, struct error *err)
{
	const struct context *context = loop->context;
	const enum install_goal goal = loop->task->goal;
	struct plan *plan = &loop->result->plan;
	int next;

	if (goal < GOAL_INPUTS) {
		next = backends_ask(context->catalog, plan, NULL,
				    goal == GOAL_LOCK ? BACKENDS_TO_LOCK : BACKENDS_TO_SHOW, err);
		if (!next)
			warn_of_estimates(context, plan);
		return next;
	}
	next = verify_prebuilt(context, &plan->set, loop->task->earlier, err);
	if (!next)
		next = backends_ask(context->catalog, plan, NULL, BACKENDS_TO_BUILD, err);
	if (!next)
		describe_caveats(context->arena, context->matrix, &plan->set, context->reporter);
	return next;
}

static bool has_new_metadata(struct loop *loop, const struct application *apply)
{
	if (!can_replan(loop) || loop->new_metadata == MOST_NEW_METADATA ||
	    !apply_learn_metadata(apply))
		return false;
	loop->new_metadata++;
	backends_adopt_wheel_metadata(apply->catalog, apply->set);
	return true;
}

static int read_binaries(struct loop *loop, struct application *apply, struct error *err)
{
	const struct install_task *task = loop->task;
	/* Only sync may be for another host than the set's own. */
	const bool is_sync = !can_replan(loop) && task->goal == GOAL_PREFIX;
	const struct binary_review review = {.context = loop->context,
					     .apply = apply,
					     .host = is_sync ? &loop->context->host
							     : &apply->set->host,
					     .earlier = task->earlier,
					     .search = can_replan(loop) ? &loop->binaries : NULL};

	if (task->goal == GOAL_PREFIX && !is_sync && apply_is_current(apply))
		return REPLAN_NONE;
	return wheel_binaries_review(&review, err);
}

static int fetch_and_build(struct loop *loop, struct application *apply, struct error *err)
{
	int next;

	if (apply_find_builds(apply, err) < 0)
		return -1;
	/* Only with a lab's cache has anything been downloaded so far. */
	if (loop->context->settings.lab.url && has_new_metadata(loop, apply))
		return REPLAN_NEW_METADATA;
	if (apply_fetch_for_builds(apply, err) < 0)
		return -1;
	if (has_new_metadata(loop, apply))
		return REPLAN_NEW_METADATA;
	node_builds_add(apply, &loop->result->builds);
	if (loop->task->goal == GOAL_INPUTS)
		return REPLAN_NONE;
	if (node_builds_run(apply->catalog, &loop->result->builds, err) < 0)
		return -1;
	next = apply_build(apply, can_replan(loop), err);
	if (next)
		return next;
	if (apply_fetch(apply, err) < 0)
		return -1;
	if (has_new_metadata(loop, apply))
		return REPLAN_NEW_METADATA;
	next = read_binaries(loop, apply, err);
	if (next)
		return next;
	if (loop->is_planned &&
	    bridges_search(&loop->bridges, &loop->result->plan, &apply->packages))
		return REPLAN_BRIDGE;
	return REPLAN_NONE;
}

/* `err` is the wheel's failure. It stands if a new plan has led to the same wheel and torch. */
static int give_up_wheel(struct loop *loop, const struct locked_package *wheel,
			 const struct error *err)
{
	const struct stack *stack = &loop->result->plan.set.stack;
	struct arena *arena = loop->context->arena;
	const char *pair = arena_printf(arena, "%s %s %s %s", wheel->artifact.sha256, stack->torch,
					stack->origin, stack->variant);
	int failures = 0;

	if (strings_contain(&loop->unfit_pairs, pair))
		return -1;
	VEC_PUSH(arena, &loop->unfit_pairs, pair);
	VEC_PUSH(arena, &loop->unfit_names, wheel->name);
	VEC_EACH(name, &loop->unfit_names)
		failures += text_equal(*name, wheel->name);
	if (failures == MOST_UNFIT_WHEELS)
		VEC_PUSH(arena, &loop->unloadable, wheel->name);
	report_warning(loop->context->reporter, "prebuilt-unfit", "%s", err->message);
	return REPLAN_UNFIT_WHEEL;
}

/* A bridge is tried before another version, since it changes nothing that works. */
static int check_project(struct loop *loop, const struct application *apply, const char *prefix,
			 struct error *err)
{
	const struct context *context = loop->context;
	struct project_trials *trials = loop->task->project;

	if (project_check_run(context->arena, &context->settings, context->matrix,
			      &trials->plan->project, prefix, &trials->check, err) < 0)
		return -1;
	if (bridges_search_failed(&loop->bridges, &loop->result->plan, &apply->packages,
				  &trials->check))
		return REPLAN_BRIDGE;
	return trials_after_check(trials, apply->set);
}

static int check(struct loop *loop, const struct application *apply, struct error *err)
{
	const struct context *context = loop->context;
	struct project_trials *project = loop->task->project;
	const struct changed_prefix prefix = {env_prefix(apply->transaction), apply->set,
					      &apply->arriving, project};
	struct verify_failure failure = {0};
	const bool has_failed = apply->changes && verify(context, &prefix, &failure, err) < 0;

	/* After a failed import too: the project's trials may find the package that mends it. */
	if (project && (!has_failed || failure.is_of_python)) {
		struct error own;
		const int next = check_project(loop, apply, prefix.path, &own);

		if (next < 0)
			*err = own;
		if (next)
			return next;
	}
	if (has_failed)
		return failure.unfit && can_replan(loop) ? give_up_wheel(loop, failure.unfit, err)
							 : -1;
	return REPLAN_NONE;
}

static int test_and_keep(struct loop *loop, struct application *apply, struct error *err)
{
	const struct install_task *task = loop->task;
	struct context *context = loop->context;
	struct install_result *result = loop->result;
	struct gpu_tests tests = {.prefix = env_prefix(task->transaction),
				  .installed = apply->changes ? apply->set : NULL};

	result->lock = lock_of(context->arena, apply->set);
	if ((task->others.complete &&
	     task->others.complete(task->others.state, apply->set, &result->lock, &tests.stored,
				   err) < 0) ||
	    gpu_tests_run(context, &tests, &result->gpu, err) < 0 ||
	    apply_keep(apply, task->lock_path, &result->lock, err) < 0)
		return -1;
	result->prefix = tests.prefix;
	result->changed = apply->changes;
	return REPLAN_NONE;
}

static int run_steps(struct loop *loop, struct application *apply, struct error *err)
{
	const struct install_task *task = loop->task;
	int next = REPLAN_NONE;

	loop->result->builds = (struct source_builds){0};
	loop->is_planned = !task->given || loop->attempts;
	if (loop->is_planned)
		next = plan(loop, err);
	else
		loop->result->plan = (struct plan){.set = *task->given};
	if (!next && task->goal != GOAL_STACK && can_replan(loop))
		next = examine_plan(loop, err);
	if (next || task->goal < GOAL_INPUTS)
		return next;
	next = fetch_and_build(loop, apply, err);
	if (next || task->goal < GOAL_PREFIX)
		return next;
	next = apply_link(apply, err) < 0 ? -1 : check(loop, apply, err);
	return next ? next : test_and_keep(loop, apply, err);
}

static int attempt(void *state, struct error *err)
{
	struct loop *loop = state;
	const struct install_task *task = loop->task;
	struct application apply = {.catalog = loop->context->catalog,
				    .set = &loop->result->plan.set,
				    .transaction = task->transaction,
				    .code = task->project ? &task->project->plan->project.code
							  : NULL};
	int next = run_steps(loop, &apply, err);

	loop->attempts++;
	if (next < 0 && task->project)
		next = trials_after_error(task->project, err);
	if (changes_request(next))
		loop->new_metadata = 0;
	if (next > REPLAN_NONE && apply.changes && env_revert(task->transaction, err) < 0)
		return -1;
	return next;
}

int install_loop(struct context *context, const struct install_task *task,
		 struct install_result *result, struct error *err)
{
	struct loop loop = {.context = context, .task = task, .result = result};

	if (can_replan(&loop)) {
		loop.bridges = bridge_choice_start(context);
		bridges_recall_uses(&loop.bridges, task->earlier);
		bridges_recall_uses(&loop.bridges, task->sibling);
	}
	return replan_until_done(attempt, &loop, err);
}
