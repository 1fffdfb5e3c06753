#include "install/supply_python.h"

#include "install/fetch_list.h"
#include "plan/plan.h"

static bool is_supplied(const struct locked_set *set)
{
	return !text_equal(locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->artifact.source,
			   SOURCE_SYSTEM);
}

/* The set's own native packages stay as they are, so the interpreter has to fit them. */
static int plan_python(const struct context *context, const struct locked_set *set,
		       const char *version, struct locked_set *out, struct error *err)
{
	const struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	const struct host host = {.machine = set->host.machine, .glibc = set->host.glibc};
	struct arena *arena = context->arena;
	struct request request = {
		.python = arena_printf(arena, "%s%s", version,
				       text_ends(python->artifact.path, "t") ? "t" : ""),
		.exclude_newer = set->request.exclude_newer};
	const struct problem problem = {.catalog = catalog_new(arena, &context->settings,
							       context->matrix, host.machine,
							       context->reporter),
					.host = &host,
					.request = &request,
					.locked = set};
	struct plan plan;

	/* The catalog is a new one, so that it can be told that this machine has no interpreter. */
	problem.catalog->interpreters = NEW(arena, struct interpreters);
	VEC_EACH(package, &set->packages)
		if (package->kind == LOCKED_NATIVE && package != python)
			VEC_PUSH(arena, &request.constraints,
				 arena_printf(arena, REQUEST_NATIVE "%s==%s", package->name,
					      package->version));
	if (plan_make(&problem, &plan, err) < 0)
		return -1;
	*out = plan.set;
	return 0;
}

static void add_natives(struct arena *arena, const struct locked_set *supplier,
			struct locked_set *set)
{
	struct locked_packages packages = {0};
	struct strings added = {0};

	VEC_EACH(package, &set->packages)
		if (!text_equal(package->artifact.source, SOURCE_SYSTEM))
			locked_add(arena, &packages, *package);
	VEC_EACH(package, &supplier->packages) {
		if (package->kind != LOCKED_NATIVE)
			continue;
		VEC_PUSH(arena, &added, locked_reference(arena, package->name, package->kind));
		if (!locked_find(&packages, package->name, package->kind))
			locked_add(arena, &packages, *package);
	}
	locked_sort(&packages);
	VEC_EACH(package, &packages) {
		struct strings uses = {0};

		if (!package->build)
			continue;
		package->build = arena_memdup(arena, package->build, sizeof(*package->build));
		strings_extend(arena, &uses, &package->build->uses);
		VEC_EACH(reference, &added)
			strings_add_once(arena, &uses, *reference);
		package->build->uses = uses;
	}
	set->packages = packages;
}

/* Of a set, the interpreter and all that it needs. */
static struct locked_set python_of(struct arena *arena, const struct locked_set *set)
{
	struct strings needed =
		strings_split(arena, locked_reference(arena, PYTHON, LOCKED_NATIVE), "");
	struct locked_set part = {0};

	for (size_t i = 0; i < needed.count; i++) {
		const struct locked_package *package =
			locked_dereference(&set->packages, needed.items[i]);

		if (!package)
			continue;
		locked_add(arena, &part.packages, *package);
		VEC_EACH(need, &package->needs)
			strings_add_once(arena, &needed, *need);
	}
	return part;
}

int supply_python(const struct context *context, struct locked_set *set, struct error *err)
{
	const char *version = locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->version;
	struct locked_set planned;

	if (is_supplied(set))
		return 0;
	if (plan_python(context, set, version, &planned, err) == 0 ||
	    (err->status == STATUS_PROBLEM &&
	     plan_python(context, set, set->python, &planned, err) == 0)) {
		planned = python_of(context->arena, &planned);
		add_natives(context->arena, &planned, set);
		return 0;
	}
	if (err->status != STATUS_PROBLEM)
		return error_context(err, "cannot supply Python %s", set->python);
	error_set(err, STATUS_PROBLEM, CAUSE_PYTHON_UNSUPPORTED,
		  "the lock uses a machine's own Python %s, and the conda channel has none that "
		  "can take its place",
		  set->python);
	return error_advice(
		err, "Check that the channel is on, or make the lock with another --python.");
}

int supply_missing_python(const struct context *context, const struct locked_set *installed,
			  struct locked_set *set, struct error *err)
{
	const struct interpreter *base;

	if (is_supplied(set) || find_base_python(context->catalog, set, &base, IGNORE_ERROR) == 0)
		return 0;
	/* An earlier sync's choice stays, so that this one needs no network and changes nothing. */
	if (installed && is_supplied(installed) && text_equal(installed->python, set->python)) {
		const struct locked_set python = python_of(context->arena, installed);

		add_natives(context->arena, &python, set);
		return 0;
	}
	if (supply_python(context, set, err) < 0)
		return -1;
	report_note(context->reporter,
		    "this machine has no Python %s, so conda-forge's %s takes its place",
		    set->python, locked_find(&set->packages, PYTHON, LOCKED_NATIVE)->version);
	return 0;
}
