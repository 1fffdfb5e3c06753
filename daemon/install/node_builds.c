/* Builds as Slurm jobs. */
#include <gnu/libc-version.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/file.h"
#include "cluster/node_jobs.h"
#include "cluster/slurm.h"
#include "install/build_retry.h"
#include "install/kept_build.h"
#include "install/node_work.h"
#include "sources/source_tree.h"
#include "sources/toolkits.h"

/* An extension that is built in place is named by its folder, which no lock could hold. */
#define NAME_IN_TASK "envd-source"

enum {
	/* More would wait longer in the queue than they would save. */
	USUAL_CPUS = 8
};

/* A source with nothing to compile is built in less time than a job takes to start. */
static bool is_for_node(const struct catalog *catalog, const struct locked_package *package)
{
	return catalog->settings->slurm.build_on && !slurm_is_in_job() &&
	       package->build->uses_toolchain;
}

void node_builds_add(const struct application *apply, struct source_builds *out)
{
	VEC_EACH(item, &apply->packages) {
		struct locked_package *package = item->package;

		if (package->build && !item->entry && is_for_node(apply->catalog, package) &&
		    (apply->transaction || !package->artifact.is_editable))
			VEC_PUSH(apply->catalog->arena, out,
				 (struct source_build){.set = apply->set, .package = package});
	}
}

static int fetch_inputs(struct catalog *catalog, const struct source_build *source,
			struct error *err)
{
	const struct locked_build *build = source->package->build;
	struct fetch_list inputs = {0};
	struct source_tree tree;

	fetch_list_add_build_inputs(catalog->arena, &inputs, source->set, build);
	VEC_EACH(reference, &build->uses)
		fetch_list_add(
			catalog->arena, &inputs,
			&(struct locked_packages){
				.items = locked_dereference(&source->set->packages, *reference),
				.count = 1});
	if (fetch_list_download(catalog, &inputs, err) < 0)
		return -1;
	return source->copy ? 0
			    : source_tree_open(catalog, &source->package->artifact,
					       build->subdirectory, &tree, err);
}

/* The key of a build with the machine's own gcc says which that was. */
static const char *local_compiler(struct arena *arena, const struct locked_set *set)
{
	return text_equal(set->toolchain.gcc_origin, SOURCE_SYSTEM)
		       ? arena_printf(arena, "%s %s", local_gcc_banner(arena),
				      gnu_get_libc_version())
		       : NULL;
}

static const cJSON *task_of(struct arena *arena, const struct source_build *source)
{
	struct locked_package built = *source->package;
	struct locked_set set = *source->set;
	cJSON *task = json_new(arena);

	built.name = NAME_IN_TASK;
	set.packages = (struct locked_packages){0};
	VEC_EACH(package, &source->set->packages)
		if (!package->build)
			locked_add(arena, &set.packages, *package);
	locked_add(arena, &set.packages, built);
	json_put(task, "task", TASK_BUILD);
	json_put(task, "lock", locked_set_text(arena, &set));
	json_put(task, "name", source->package->name);
	json_put(task, "copy", source->copy);
	json_put(task, "compiler", local_compiler(arena, &set));
	if (source->foreign) {
		cJSON *foreign = cJSON_AddObjectToObject(task, "foreign");

		json_put(foreign, "prefix", source->foreign->prefix);
		json_put(foreign, "base", source->foreign->base);
		json_put_strings(foreign, "folders", &source->foreign->folders);
	}
	return task;
}

/* No more than the partition's smallest node has, so that any node can take the job. */
static int count_cpus(struct catalog *catalog, long *out, struct error *err)
{
	const struct settings *settings = catalog->settings;
	struct slurm_nodes nodes;

	if (slurm_list_nodes(catalog->arena, settings->slurm.build_on, &nodes, err) < 0) {
		error_context(err, "cannot build on compute nodes (--build-on none builds here)");
		return error_reclassify(err, STATUS_LOCAL, CAUSE_SLURM_FAILED);
	}
	*out = settings->jobs ? (long)settings->jobs : USUAL_CPUS;
	VEC_EACH(node, &nodes)
		*out = MAX(MIN(*out, node->cpus), 1);
	return 0;
}

static struct node_job *job_of(struct catalog *catalog, const struct source_build *source,
			       long cpus)
{
	const struct locked_package *package = source->package;
	struct arena *arena = catalog->arena;
	struct node_job *job = NEW(arena, struct node_job);

	*job = (struct node_job){.purpose = arena_printf(arena, "build %s for %s", package->name,
							 host_name(arena, &source->set->host)),
				 .partition = catalog->settings->slurm.build_on,
				 .task = task_of(arena, source)};
	VEC_PUSH(arena, &job->options, arena_printf(arena, "--cpus-per-task=%ld", cpus));
	return job;
}

int node_builds_run(struct catalog *catalog, const struct source_builds *builds, struct error *err)
{
	struct node_jobs jobs = {0};
	long cpus = 0;

	VEC_EACH(source, builds) {
		const char *key = source->package->build->key;

		if (map_get(&catalog->node_builds, key))
			continue;
		if ((!cpus && count_cpus(catalog, &cpus, err) < 0) ||
		    fetch_inputs(catalog, source, err) < 0)
			return -1;
		/* The wheel must not be evicted between the job's end and this command's use of it.
		 */
		kept_build_folder(catalog, key);
		VEC_PUSH(catalog->arena, &jobs, job_of(catalog, source, cpus));
		map_put(catalog->arena, &catalog->node_builds, key, jobs.items[jobs.count - 1]);
	}
	if (!jobs.count)
		return 0;
	if (node_jobs_run(catalog->arena, catalog->settings, catalog->reporter, &jobs, err) < 0)
		return -1;
	/* Listing the folder makes NFS forget that the new builds were not in it. */
	folder_names(catalog->arena, catalog_home_path(catalog, "builds", ""));
	return 0;
}

static void fault_to_json(const struct build_fault *fault, cJSON *object)
{
	json_put(object, "module", fault->module);
	json_put(object, "header", fault->header);
	cJSON_AddBoolToObject(object, "depends_on_tools", fault->depends_on_tools);
	cJSON_AddNumberToObject(object, "progress", fault->progress);
}

static struct build_fault fault_from_json(const cJSON *object)
{
	struct build_fault fault = {.depends_on_tools = json_flag(object, "depends_on_tools"),
				    .progress = (int)json_integer(object, "progress")};

	snprintf(fault.module, sizeof(fault.module), "%s", json_string_or(object, "module", ""));
	snprintf(fault.header, sizeof(fault.header), "%s", json_string_or(object, "header", ""));
	return fault;
}

int node_build_await(struct catalog *catalog, const struct source_build *source, struct error *err)
{
	struct source_build only = *source;
	const struct node_job *job;

	if (!is_for_node(catalog, source->package))
		return 0;
	if (node_builds_run(catalog, &(struct source_builds){.items = &only, .count = 1}, err) < 0)
		return -1;
	job = map_get(&catalog->node_builds, source->package->build->key);
	if (!job->has_failed) {
		build_note_success(catalog, source);
		return 0;
	}
	if (source->fault)
		*source->fault = fault_from_json(json_get(job->answer, "fault"));
	*err = job->error;
	return -1;
}

static int check_node(struct context *context, const struct locked_set *set, const cJSON *task,
		      struct error *err)
{
	if (!text_equal(set->host.machine, context->detection.host.machine)) {
		error_set(err, STATUS_LOCAL, CAUSE_WRONG_MACHINE,
			  "the build is for %s, and its node is %s", set->host.machine,
			  context->detection.host.machine);
		return error_advice(err, "Name a partition of such nodes with --build-on.");
	}
	if (text_equal(local_compiler(context->arena, set), json_string(task, "compiler")))
		return 0;
	error_set(err, STATUS_LOCAL, CAUSE_COMPILER_MISSING,
		  "the lock builds with the login node's own gcc, and the compute node has another "
		  "or none");
	return error_advice(err, "Make conda-forge reachable, so that envd can supply one, or pass "
				 "--build-on none.");
}

int node_build_perform(struct context *context, const cJSON *task, cJSON *answer, struct error *err)
{
	const cJSON *given = json_get(task, "foreign");
	const struct foreign_packages foreign = {json_string(given, "prefix"),
						 json_string(given, "base"),
						 json_strings(context->arena, given, "folders")};
	struct build_fault fault = {0};
	struct source_build source = {.foreign = given ? &foreign : NULL,
				      .copy = json_string(task, "copy"),
				      .fault = &fault};
	const struct store_entry *entry;
	struct locked_package package;
	struct lock lock;
	int result;

	if (lock_parse(context->arena, json_string_or(task, "lock", ""), &lock, err) < 0 ||
	    check_node(context, lock.items, task, err) < 0)
		return -1;
	source.set = lock.items;
	source.package = locked_find(&source.set->packages, NAME_IN_TASK, LOCKED_PYTHON);
	if (!source.package || !source.package->build || !source.package->build->key)
		return error_input(err, "the task names no build");
	/* The set's packages are sorted by name, so the one that is renamed is a copy. */
	package = *source.package;
	package.name = json_string_or(task, "name", NAME_IN_TASK);
	source.package = &package;
	context->settings.slurm.build_on = NULL;
	context_open_sources(context, source.set->host.machine);
	result = build_run(context->catalog, &source, &entry, err);
	fault_to_json(&fault, cJSON_AddObjectToObject(answer, "fault"));
	return result;
}
