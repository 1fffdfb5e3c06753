/* Which of a lock's sets a command is about. */
#include "cluster/slurm.h"
#include "install/lock_files.h"
#include "plan/plan.h"

static const char *names_of(struct arena *arena, const struct lock *lock)
{
	struct strings names = {0};

	VEC_EACH(set, lock)
		VEC_PUSH(arena, &names, arena_printf(arena, "'%s'", locked_set_name(arena, set)));
	return strings_in_words(arena, &names, "and");
}

static bool was_planned_for_gpus(struct arena *arena, const struct locked_set *set,
				 const struct host *host)
{
	const struct capabilities planned = host_capabilities(arena, &set->host);

	VEC_EACH(gpu, &host->gpus)
		if (!capabilities_contain(&planned, gpu->capability))
			return false;
	return true;
}

/* Among the sets that run on the host. Of two that are as good, the lock's first is taken. */
static int merit(struct arena *arena, const struct locked_set *set, const struct host *host)
{
	return 4 * was_planned_for_gpus(arena, set, host) + 2 * hosts_are_alike(&set->host, host) +
	       text_equal(set->host.driver, host->driver);
}

/*
 * A GPU's set would run on a CPU and the CPU's beside a GPU, but nobody wants either unasked. A
 * lock with no set for any GPU has promised none. `reasons` gets a line for each that does not fit.
 */
static struct locked_set *best_for(const struct context *context, const struct lock *lock,
				   const struct host *host, struct strings *reasons)
{
	struct arena *arena = context->arena;
	struct locked_set *best = NULL;
	bool wants_gpus = false;

	VEC_EACH(set, lock)
		wants_gpus |= set->host.gpus.count && host->gpus.count;
	VEC_EACH(set, lock) {
		const char *name = locked_set_name(arena, set);
		struct error why;

		if ((set->host.gpus.count != 0) != wants_gpus)
			VEC_PUSH(arena, reasons,
				 arena_printf(arena, "%s: It is for %s.", name,
					      wants_gpus ? "no GPU" : "a GPU, and there is none"));
		else if (plan_check_host(arena, context->matrix, set, host, &why) < 0)
			VEC_PUSH(arena, reasons,
				 arena_printf(arena, "%s: %s", name,
					      why.message + strcspn(why.message, "\n") + 1));
		else if (!best || merit(arena, set, host) > merit(arena, best, host))
			best = set;
	}
	return best;
}

static int choose_by_host(struct context *context, const struct lock *lock,
			  struct host_options options, const struct locked_set *installed,
			  struct locked_set **out, struct error *err)
{
	struct locked_set *present = installed ? lock_find_for(lock, &installed->host) : NULL;
	struct detection detection = context->detection;
	struct arena *arena = context->arena;
	struct strings reasons = {0};
	struct host host;
	bool says_nothing;

	options.cpu |= context_recalls_cpu(context, installed);
	detection.login_node = false;
	if (host_choose(arena, context->matrix, &detection, &options, NULL, &host, err) < 0)
		return -1;
	*out = best_for(context, lock, &host, &reasons);
	/* A machine with no GPU, as a login node is, may keep a prefix for those that have one. */
	says_nothing = !host.gpus.count && !options.cpu && !host_options_describe(&options);
	if (present && says_nothing && (!*out || context->detection.login_node))
		*out = present;
	if (*out)
		return 0;
	error_set(err, STATUS_PROBLEM, CAUSE_WRONG_MACHINE, "the lock has no set for %s\n%s",
		  host.gpus.count ? arena_printf(arena, "the %s", host_name(arena, &host))
				  : "a machine with no GPU",
		  strings_join(arena, &reasons, "\n"));
	return error_advice(err,
			    "'envd install --each' adds a set for this machine, and leaves the "
			    "others alone. --machine NAME takes one of those.");
}

int set_choose(struct context *context, const struct lock *lock, const struct host_options *options,
	       const struct locked_set *installed, struct locked_set **out, struct error *err)
{
	const char *name = context->options.machine;
	struct arena *arena = context->arena;

	*out = name ? lock_find_named(arena, lock, name) : lock->count == 1 ? lock->items : NULL;
	if (*out)
		return 0;
	if (!name && context->detection.host.machine)
		return context_learn_nodes(context, err) < 0
			       ? -1
			       : choose_by_host(context, lock, *options, installed, out, err);
	if (name)
		error_input(err, "the lock has no set named '%s'", name);
	else
		error_input(err, "the lock has several sets, so this needs --machine NAME");
	return error_advice(err, "It has %s.", names_of(arena, lock));
}

int sets_narrow(struct context *context, struct lock *lock, struct error *err)
{
	const struct install_options *options = &context->options;
	struct locked_set *set;

	if (!options->machine && !options->hosts.cpu && !options->partitions.count &&
	    !host_options_describe(&options->hosts))
		return 0;
	if (set_choose(context, lock, &options->hosts, NULL, &set, err) < 0)
		return -1;
	*lock = lock_of(context->arena, set);
	return 0;
}

int set_check_replacing(const struct context *context, const struct lock *lock,
			const struct locked_set *set, const struct locked_set *installed,
			struct error *err)
{
	const struct locked_set *present = installed ? lock_find_for(lock, &installed->host) : NULL;

	if (!present || present == set || context->options.dry_run || !slurm_is_in_job() ||
	    slurm_job_runs_alone())
		return 0;
	error_set(err, STATUS_LOCAL, CAUSE_BUSY,
		  "'%s' holds the set for %s, and your other jobs may be using it\nThis node needs "
		  "the set for %s.",
		  context_prefix(context), present->name, set->name);
	return error_advice(err, "Give each kind of node a --prefix of its own, or use a folder on "
				 "the node's own disk.");
}

bool set_is_cpu_by_choice(const struct context *context, const struct locked_set *set,
			  const struct locked_set *installed)
{
	const struct install_options *options = &context->options;

	return !set->host.gpus.count &&
	       ((options->hosts.cpu && !options->each) || options->machine ||
		context_recalls_cpu(context, installed));
}
