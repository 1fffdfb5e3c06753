/* list and why: both tell of a lock, and change nothing. */
#include "commands/job.h"
#include "env/outside_changes.h"
#include "install/bridges.h"
#include "install/project_install.h"

static bool means_prefix(const struct job *job)
{
	return !job->context->options.machine &&
	       (!json_get(job->options, "lock") || json_get(job->options, "prefix"));
}

/* The prefix's, unless only a lock file is named, or one of its sets. */
static int choose_lock(struct job *job, const struct locked_set **out, struct error *err)
{
	if (means_prefix(job))
		return require_prefix_lock(job->context, out, err);
	if (read_lock_file_set(job->context, out, err) < 0)
		return -1;
	return *out ? 0
		    : error_input(err, "there is no lock at '%s'", context_lock_path(job->context));
}

int command_list(struct job *job, struct error *err)
{
	const struct locked_set *set;
	struct lock file = {0};

	if (context_open(job->context, err) < 0 ||
	    (!means_prefix(job) &&
	     read_lock_file(job->arena, context_lock_path(job->context), &file, err) < 0))
		return -1;
	if (file.count > 1 && !job->context->options.machine) {
		put_sets(job, &file);
		return 0;
	}
	if (choose_lock(job, &set, err) < 0)
		return -1;
	put_plan(job, set, NULL);
	if (means_prefix(job)) {
		const struct outside_changes changes =
			outside_changes_find(job->arena, context_prefix(job->context));

		outside_changes_warn(job->arena, &changes, OUTSIDE_CHANGES_ADVICE, job->reporter);
		outside_changes_to_json(&changes, job->result);
	}
	return 0;
}

/* This takes the sources, and the rest of the answer stands without them. */
static void explain_version(struct job *job, const struct locked_set *set,
			    const struct locked_package *package)
{
	const struct problem problem = {
		.catalog = catalog_new(job->arena, &job->context->settings, job->context->matrix,
				       set->host.machine, job->reporter),
		.host = &set->host,
		.request = &set->request,
		.locked = set,
		.with_compilers = set->toolchain.is_installed,
	};
	const char *why, *fits;
	struct error err;

	if (plan_why_not_newer(&problem, package, &why, &fits, &err) < 0) {
		report_warning(job->reporter, cause_name(err.cause),
			       "cannot tell whether a newer version would fit: %s", err.message);
		return;
	}
	json_put(job->result, "why_not_newer", why);
	json_put_or_null(job->result, "newer", fits);
}

/* False if the project's files do not name the package. */
static bool show_origins(struct job *job, const struct locked_set *set, const char *name)
{
	const cJSON *latest = set->request.project ? project_memo_needs(job->context, set) : NULL;
	const cJSON *needs = latest ? latest : json_get(set->request.project, "needs"), *need;
	cJSON *origins = cJSON_AddArrayToObject(job->result, "needs");

	cJSON_ArrayForEach(need, needs)
		if (text_equal(json_string(need, "name"), name))
			cJSON_AddItemToArray(origins, cJSON_Duplicate(need, true));
	return origins->child;
}

/* "cupy" for cupy-cuda12x, if that is how it was asked for. */
static const char *name_as_asked(struct job *job, const struct locked_set *set, const char *name)
{
	const struct matrix *matrix = job->context->matrix;

	VEC_EACH(family, &matrix->gpu_families) {
		const struct locked_package *variant =
			locked_provider(matrix, &set->packages, family->name);

		if (variant && text_equal(variant->name, name) &&
		    !request_asks_for(job->arena, matrix, &set->request, name))
			return family->name;
	}
	return name;
}

int command_why(struct job *job, struct error *err)
{
	struct strings asked = {0}, needed_by = {0};
	const struct locked_package *package;
	const struct locked_set *set;
	struct bridges bridges;
	bool is_the_projects;
	const char *name;

	if (context_open(job->context, err) < 0 || choose_lock(job, &set, err) < 0)
		return -1;
	name = request_entry_name(job->arena, job->context->matrix, job->operands.items[0]);
	package = locked_provider(job->context->matrix, &set->packages, name);
	if (!package)
		package = locked_find(&set->packages,
				      request_native_spec(name) ? request_native_spec(name)
								: job->operands.items[0],
				      LOCKED_NATIVE);
	if (!package) {
		error_set(err, STATUS_PROBLEM, CAUSE_NOT_FOUND,
			  "'%s' is not one of the locked packages", name);
		return error_advice(err, "'envd list' shows them.");
	}
	name = package->kind == LOCKED_NATIVE && !text_equal(package->name, PYTHON)
		       ? arena_printf(job->arena, REQUEST_NATIVE "%s", package->name)
		       : package->name;
	name = name_as_asked(job, set, name);
	is_the_projects =
		show_origins(job, set, name) && !strings_contain(&set->request.typed, name);
	VEC_EACH(text, &set->request.requirements)
		if (!is_the_projects &&
		    text_equal(request_entry_name(job->arena, job->context->matrix, *text), name))
			VEC_PUSH(job->arena, &asked, *text);
	VEC_EACH(other, &set->packages)
		if (strings_contain(&other->needs,
				    locked_reference(job->arena, package->name, package->kind)))
			VEC_PUSH(job->arena, &needed_by,
				 arena_printf(job->arena, "%s %s", other->name, other->version));
	if (set->toolchain.is_installed && text_equal(package->name, NINJA))
		VEC_PUSH(job->arena, &needed_by, "what compiles at import");
	if (bridges_of_set(job->arena, job->context->matrix, set, &bridges, IGNORE_ERROR) == 0)
		VEC_EACH(bridge, &bridges)
			if (request_asks_for(job->arena, job->context->matrix,
					     &(struct request){.requirements = bridge->requires},
					     package->name))
				VEC_PUSH(job->arena, &needed_by,
					 arena_printf(job->arena, "the bridge %s", bridge->name));
	json_put(job->result, "name", package->name);
	json_put(job->result, "version", package->version);
	json_put_strings(job->result, "asked", &asked);
	json_put_strings(job->result, "needed_by", &needed_by);
	if (package->kind == LOCKED_PYTHON)
		explain_version(job, set, package);
	return 0;
}
