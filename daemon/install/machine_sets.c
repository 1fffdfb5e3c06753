#include "install/machine_sets.h"

#include <strings.h>

#include "base/file.h"
#include "install/node_work.h"
#include "install/planning.h"
#include "install/project_install.h"

enum {
	/* Following one version may move another, so agreement takes some rounds, but few. */
	MOST_ROUNDS = 4
};

struct machine {
	const char *name;
	struct host host;
	const struct locked_set *earlier; /* its own set in the file, or NULL */
	bool is_named;                    /* by this command */
	struct install_result *result;    /* of its latest plan */
	struct map refused;               /* each "NAME VERSION" that it was offered in vain */
};

struct planning {
	struct context *context;
	struct set_maker maker;
	struct VEC(struct machine) machines;
	const struct locked_set *first; /* of the file, which a new machine starts from; or NULL */
	struct map agreed;
	bool is_for_install;
	struct machine *own;
};

bool machine_sets_are_meant(const struct context *context, const struct lock *file)
{
	return context->options.each || context->options.dropped_machines.count || file->count > 1;
}

static struct machine *find_machine(const struct planning *planning, const char *name,
				    const struct host *host)
{
	VEC_EACH(machine, &planning->machines)
		if (name && strcasecmp(machine->name, name) == 0)
			return machine;
	VEC_EACH(machine, &planning->machines)
		if (host && hosts_are_alike(&machine->host, host))
			return machine;
	return NULL;
}

static bool have_same_gpus(const struct host *a, const struct host *b)
{
	return hosts_are_alike(&(struct host){.machine = a->machine, .gpus = a->gpus},
			       &(struct host){.machine = b->machine, .gpus = b->gpus});
}

/* A bare --gpu or --cpu says less than the lock may know of that machine, and so contradicts
 * nothing. */
static bool describes(const struct context *context, const struct fleet_member *member,
		      const struct host *host)
{
	const bool is_vague = member->option && path_matches("--@(gpu|cpu)", member->option) &&
			      !member->host.driver && !context->options.hosts.glibc;

	return is_vague ? have_same_gpus(&member->host, host)
			: hosts_are_alike(&member->host, host);
}

/* A name that the user gives again redefines its machine. One that envd has made up does not. */
static int add_named(struct planning *planning, const struct fleet_member *member,
		     struct error *err)
{
	struct arena *arena = planning->context->arena;
	struct machine *known =
		find_machine(planning, member->option ? member->name : NULL, &member->host);
	const char *name = member->name;

	if (known && !describes(planning->context, member, &known->host)) {
		if (known->is_named)
			return error_input(err, "two different machines are named '%s'", name);
		known->host = member->host;
	}
	if (known) {
		known->is_named = true;
		return 0;
	}
	for (int number = 2; find_machine(planning, name, NULL); number++)
		name = arena_printf(arena, "%s-%d", member->name, number);
	VEC_PUSH(arena, &planning->machines,
		 (struct machine){name, member->host, .is_named = true});
	return 0;
}

/* With --each and no other option, it is this machine that is added. */
static int list_named(struct context *context, struct fleet *out, struct error *err)
{
	struct host here;

	*out = (struct fleet){0};
	if (!context->options.each)
		return 0;
	if (fleet_members(context, out, err) < 0)
		return -1;
	if (out->count)
		return 0;
	if (context_choose_host(context, NULL, err) < 0)
		return -1;
	here = context->host;
	VEC_PUSH(context->arena, out,
		 (struct fleet_member){.name = host_name(context->arena, &here), .host = here});
	return 0;
}

/*
 * A lock of one set does not name its machine. It takes the name of a machine that describes it.
 * If it served several GPUs that are now named one by one, it has done its job.
 */
static void add_only_set(struct planning *planning, const struct locked_set *set,
			 const struct fleet *named)
{
	struct arena *arena = planning->context->arena;
	struct machine machine = {locked_set_name(arena, set), set->host, .earlier = set};
	struct capabilities gpus = {0};
	bool is_covered = set->host.gpus.count > 1;

	VEC_EACH(member, named) {
		if (describes(planning->context, member, &set->host)) {
			machine.name = member->name;
			VEC_PUSH(arena, &planning->machines, machine);
			return;
		}
		VEC_EACH(gpu, &member->host.gpus)
			capabilities_add(arena, &gpus, gpu->capability);
	}
	VEC_EACH(gpu, &set->host.gpus)
		is_covered &= capabilities_contain(&gpus, gpu->capability);
	if (!is_covered)
		VEC_PUSH(arena, &planning->machines, machine);
}

static int drop_machines(struct planning *planning, struct error *err)
{
	VEC_EACH(name, &planning->context->options.dropped_machines) {
		struct machine *machine = find_machine(planning, *name, NULL);

		if (!machine) {
			error_input(err, "the lock has no set named '%s'", *name);
			return error_advice(err, "'envd list --lock FILE' shows its sets.");
		}
		planning->machines.count--;
		memmove(machine, machine + 1,
			(size_t)(planning->machines.items + planning->machines.count - machine) *
				sizeof(*machine));
	}
	return 0;
}

static int list_machines(struct planning *planning, const struct lock *file, struct error *err)
{
	struct context *context = planning->context;
	struct fleet named;

	/* The kinds of node in a partition are the very machines that such a lock has sets for. */
	context->options.each |= file->count > 1 && context->options.partitions.count;
	if (list_named(context, &named, err) < 0)
		return -1;
	planning->first = file->items;
	VEC_EACH(set, file)
		if (file->count == 1)
			add_only_set(planning, set, &named);
		else
			VEC_PUSH(context->arena, &planning->machines,
				 (struct machine){set->name, set->host, .earlier = set});
	if (drop_machines(planning, err) < 0)
		return -1;
	VEC_EACH(member, &named)
		if (add_named(planning, member, err) < 0)
			return -1;
	return planning->machines.count ? 0
					: error_input(err, "that would leave the lock with no set");
}

/*
 * A new machine starts from the request of another. Of that one's packages only the commits and
 * files that the request points at stay, since the rest was chosen for other hardware.
 */
static struct locked_set start_from(struct arena *arena, const struct locked_set *other)
{
	struct locked_set start = {.request = other->request, .python = other->python};

	VEC_EACH(package, &other->packages)
		if ((package->artifact.commit ||
		     text_equal(package->artifact.source, SOURCE_URL)) &&
		    !(package->build && package->build->recipe))
			locked_add(arena, &start.packages, *package);
	return start;
}

/* With `installed`, a project's request has the remedies that checking its imports found. */
static const struct locked_set *earlier_of(const struct planning *planning,
					   const struct machine *machine,
					   const struct locked_set *installed)
{
	const bool has_remedies = installed && installed->request.project;
	const struct locked_set *other = has_remedies ? installed : planning->first;
	struct arena *arena = planning->context->arena;
	struct locked_set start;

	if (!machine->earlier && !other)
		return NULL;
	start = machine->earlier ? *machine->earlier : start_from(arena, other);
	if (has_remedies)
		start.request = installed->request;
	return arena_memdup(arena, &start, sizeof(start));
}

/* The file's own set where the new one has made the same choices, so that its text stays. */
static const struct locked_set *unless_unchanged(const struct machine *machine,
						 const struct locked_set *set)
{
	return machine->earlier && locked_sets_are_alike(machine->earlier, set) ? machine->earlier
										: set;
}

static int plan_machine(struct planning *planning, struct machine *machine, enum install_goal goal,
			const struct locked_set *installed, struct error *err)
{
	struct context *context = planning->context;
	const struct locked_set *earlier = earlier_of(planning, machine, installed);
	const struct install_locks locks = {
		.on_file = earlier, .earlier = earlier, .file_leads = earlier};
	const struct install_task task = {.goal = goal,
					  .earlier = earlier,
					  .sibling = installed ? installed : planning->first,
					  .fills_submodules = planning->is_for_install};
	struct locked_set *set;

	machine->result = NEW(context->arena, struct install_result);
	set = &machine->result->plan.set;
	context_use_host(context, &machine->host);
	if (planning->maker.make(planning->maker.state, &locks, task, machine->result, err) < 0)
		return error_context(err, "for %s", machine->name);
	if (goal >= GOAL_LOCK && build_keys_assign(context->catalog, set, NULL, err) < 0)
		return -1;
	/* The builds that nodes are to make point into the plan, which therefore has to stay. */
	if (goal != GOAL_INPUTS)
		*set = *unless_unchanged(machine, set);
	set->name = machine->name;
	return 0;
}

struct offer_to_agree {
	const char *name, *version;
	const char *pair; /* both, as a key of `refused` */
};

/* Python goes by its minor version, and then as a conda package like any other. */
static struct offer_to_agree offer_of(struct arena *arena, const struct locked_set *set,
				      size_t index)
{
	struct offer_to_agree offer = {PYTHON, set->python, NULL};

	if (index < set->packages.count) {
		const struct locked_package *package = &set->packages.items[index];

		offer.name = locked_reference(arena, package->name, package->kind);
		offer.version = agreed_version(arena, offer.name, package->version);
	}
	offer.pair = arena_printf(arena, "%s %s", offer.name, offer.version);
	return offer;
}

static bool was_refused(const struct planning *planning, const char *pair)
{
	VEC_EACH(machine, &planning->machines)
		if (map_get(&machine->refused, pair))
			return true;
	return false;
}

/* Where the machine could not follow, its own version is the next one for the others to try. */
static void note_versions(struct planning *planning, struct machine *machine,
			  const struct locked_set *set)
{
	struct arena *arena = planning->context->arena;

	for (size_t i = 0; i <= set->packages.count; i++) {
		const struct offer_to_agree own = offer_of(arena, set, i);
		const char *agreed = map_get(&planning->agreed, own.name);

		if (agreed && !text_equal(agreed, own.version))
			map_add_key(arena, &machine->refused,
				    arena_printf(arena, "%s %s", own.name, agreed));
		if (!agreed || !was_refused(planning, own.pair))
			map_put(arena, &planning->agreed, own.name, own.version);
	}
}

/* Whether the others have a version that the machine lacks, and has not been offered yet. */
static bool has_new_offer(const struct planning *planning, const struct machine *machine)
{
	const struct locked_set *set = &machine->result->plan.set;
	AUTO_ARENA struct arena *scratch = arena_new();

	for (size_t i = 0; i <= set->packages.count; i++) {
		const struct offer_to_agree own = offer_of(scratch, set, i);
		const char *agreed = map_get(&planning->agreed, own.name);

		if (agreed && !text_equal(agreed, own.version) &&
		    !map_get(&machine->refused, arena_printf(scratch, "%s %s", own.name, agreed)))
			return true;
	}
	return false;
}

static int plan_all(struct planning *planning, enum install_goal goal, struct error *err)
{
	planning->context->agreed = &planning->agreed;
	for (int round = 0; round < MOST_ROUNDS; round++) {
		VEC_EACH(machine, &planning->machines) {
			if (machine->result && !has_new_offer(planning, machine))
				continue;
			if (plan_machine(planning, machine, goal, NULL, err) < 0)
				return -1;
			note_versions(planning, machine, &machine->result->plan.set);
		}
	}
	return 0;
}

static struct lock lock_of_plans(const struct planning *planning)
{
	struct lock lock = {0};

	VEC_EACH(machine, &planning->machines)
		VEC_PUSH(planning->context->arena, &lock, machine->result->plan.set);
	return lock;
}

/* With --each, the options name machines to add, and say nothing of this one. */
static int choose_own(struct planning *planning, const struct locked_set *installed,
		      bool may_fit_none, struct error *err)
{
	struct context *context = planning->context;
	const struct install_options *options = &context->options;
	const struct lock lock = lock_of_plans(planning);
	struct locked_set *set;

	if (set_choose(context, &lock, options->each ? &(struct host_options){0} : &options->hosts,
		       installed, &set, err) == 0) {
		planning->own = &planning->machines.items[set - lock.items];
		return 0;
	}
	if (err->status != STATUS_PROBLEM || !may_fit_none)
		return -1;
	planning->own = planning->machines.items;
	for (size_t i = planning->machines.count; i-- > 0;)
		if (planning->machines.items[i].is_named)
			planning->own = &planning->machines.items[i];
	return 0;
}

/* The result tells of one set, so what a project lacks on the other machines is said apart. */
static void warn_of_others(const struct planning *planning)
{
	const struct context *context = planning->context;

	VEC_EACH(machine, &planning->machines) {
		const struct project_report *report = machine->result->project;

		if (machine == planning->own || !report)
			continue;
		VEC_EACH(gap, &report->missing)
			report_warning(context->reporter, "project-incomplete",
				       "for %s, the project lacks %s: %s", machine->name, gap->name,
				       gap->advice);
		VEC_EACH(pin, &machine->result->moved)
			if (pin->to)
				report_warning(context->reporter, "pin-moved",
					       "for %s, moved %s to %s", machine->name, pin->from,
					       pin->to);
	}
}

int machine_sets_resolve(struct context *context, const struct lock *file, struct set_maker maker,
			 enum install_goal goal, struct install_result *result, struct error *err)
{
	struct planning *planning = NEW(context->arena, struct planning);

	*planning = (struct planning){.context = context, .maker = maker};
	if (list_machines(planning, file, err) < 0 || plan_all(planning, goal, err) < 0 ||
	    choose_own(planning, NULL, true, err) < 0)
		return -1;
	warn_of_others(planning);
	*result = *planning->own->result;
	result->lock = lock_of_plans(planning);
	return 0;
}

/* The builds of all sets wait in the queue together, and not one set's after another's. */
static int build_on_nodes(struct planning *planning, struct error *err)
{
	struct context *context = planning->context;
	struct source_builds builds = {0};

	VEC_EACH(machine, &planning->machines) {
		if (plan_machine(planning, machine, GOAL_INPUTS, NULL, err) < 0)
			return -1;
		VEC_EACH(build, &machine->result->builds)
			VEC_PUSH(context->arena, &builds, *build);
	}
	return node_builds_run(context->catalog, &builds, err);
}

static int complete(void *state, const struct locked_set *own, struct lock *whole,
		    struct lock *untested, struct error *err)
{
	struct planning *planning = state;
	struct context *context = planning->context;
	const bool stores = context_is_for_cluster(context);
	const bool has_moved = !locked_sets_are_alike(own, &planning->own->result->plan.set);
	const struct host host = context->host;
	struct locked_set *place;

	note_versions(planning, planning->own, own);
	VEC_EACH(machine, &planning->machines) {
		if (machine == planning->own || (!stores && !has_moved))
			continue;
		if (stores)
			report_note(context->reporter, "storing the set for %s", machine->name);
		if (plan_machine(planning, machine, stores ? GOAL_STORE : GOAL_LOCK,
				 has_moved ? own : NULL, err) < 0)
			return -1;
		if (stores &&
		    unless_unchanged(machine, &machine->result->plan.set) != machine->earlier)
			VEC_PUSH(context->arena, untested, machine->result->plan.set);
	}
	context_use_host(context, &host);
	warn_of_others(planning);
	*whole = lock_of_plans(planning);
	place = &whole->items[planning->own - planning->machines.items];
	*place = *unless_unchanged(planning->own, own);
	place->name = planning->own->name;
	return 0;
}

static int check_replacing(const struct planning *planning, const struct locked_set *installed,
			   struct error *err)
{
	const struct lock lock = lock_of_plans(planning);

	return set_check_replacing(planning->context, &lock,
				   &lock.items[planning->own - planning->machines.items], installed,
				   err);
}

static bool has_modules_among_source(const struct install_result *result)
{
	VEC_EACH(package, &result->plan.set.packages)
		if (package->artifact.is_editable && package->build &&
		    (package->build->uses_toolchain || package->build->uses_torch))
			return true;
	return result->project && result->project->extensions.count;
}

static void tell_of_others(const struct planning *planning, const struct install_result *result)
{
	const struct context *context = planning->context;

	if (planning->machines.count < 2 || !result->changed)
		return;
	if (has_modules_among_source(result))
		report_warning(
			context->reporter, "built-in-place",
			"the project's own extensions lie among its source, and are built for %s "
			"only; "
			"each other machine needs a clone of its own, and 'envd install' there",
			planning->own->name);
	if (context_is_for_cluster(context))
		report_note(context->reporter,
			    "every set is stored; in a job, 'envd sync --offline --prefix DIR' "
			    "installs the one for its node");
}

int machine_sets_install(struct context *context, struct install_locks locks,
			 struct set_maker maker, struct install_task task,
			 struct install_result *result, struct error *err)
{
	struct planning *planning = NEW(context->arena, struct planning);
	const bool is_dry = task.goal < GOAL_PREFIX;
	struct host host;

	*planning =
		(struct planning){.context = context, .maker = maker, .is_for_install = !is_dry};
	if (list_machines(planning, &locks.file, err) < 0)
		return -1;
	if (!planning->first)
		planning->first = locks.installed;
	if (plan_all(planning, is_dry ? GOAL_PLAN : GOAL_LOCK, err) < 0 ||
	    choose_own(planning, locks.installed, context->options.each, err) < 0 ||
	    check_replacing(planning, locks.installed, err) < 0 ||
	    (!is_dry && context_is_for_cluster(context) && context->settings.slurm.build_on &&
	     build_on_nodes(planning, err) < 0))
		return -1;
	host = planning->own->host;
	host.is_cpu_by_choice =
		set_is_cpu_by_choice(context, &planning->own->result->plan.set, locks.installed);
	context_use_host(context, &host);
	/* What the prefix holds for another machine has no say in this one's set. */
	if (locks.installed && !have_same_gpus(&locks.installed->host, &host))
		locks.installed = NULL;
	install_locks_use(context, earlier_of(planning, planning->own, NULL), &locks);
	task.earlier = locks.earlier;
	task.sibling = planning->first;
	task.others = (struct other_sets){complete, planning};
	result->lock = lock_of_plans(planning);
	if (maker.make(maker.state, &locks, task, result, err) < 0)
		return -1;
	result->plan.set.name = planning->own->name;
	tell_of_others(planning, result);
	return 0;
}
