#include "install/apply.h"

#include "base/file.h"
#include "install/bridges.h"
#include "install/build_retry.h"
#include "install/bytecode.h"
#include "install/lock_files.h"
#include "install/loop.h"
#include "install/prefix_compilers.h"
#include "install/prefix_variables.h"
#include "plan/explain/describe.h"
#include "sources/known_metadata.h"
#include "sources/source_tree.h"

/* Hashes each editable's folder anew, since it may have changed since it was locked. */
static int pin_editables(struct catalog *catalog, const struct locked_set *set, struct error *err)
{
	VEC_EACH(package, &set->packages)
		if (package->artifact.is_editable &&
		    artifact_pin_folder(catalog, &package->artifact, err) < 0)
			return error_context(err, "the source of %s", package->name);
	return 0;
}

static bool has_unbuilt(const struct application *apply)
{
	VEC_EACH(item, &apply->packages)
		if (item->package->build && !item->entry)
			return true;
	return false;
}

int apply_find_builds(struct application *apply, struct error *err)
{
	struct catalog *catalog = apply->catalog;
	struct locked_set *set = apply->set;
	const struct interpreter *base;

	fetch_list_add(catalog->arena, &apply->packages, &set->packages);
	if (find_base_python(catalog, set, &base, err) < 0 ||
	    fetch_missing_hashes(catalog, set, err) < 0 || pin_editables(catalog, set, err) < 0 ||
	    build_keys_assign(catalog, set, NULL, err) < 0)
		return -1;
	VEC_EACH(item, &apply->packages) {
		const struct locked_package *package = item->package;

		if (package->build && build_look_up(catalog, package, &item->entry, err) < 0)
			return -1;
		if (package->build && !item->entry)
			report_note(catalog->reporter, "%s %s will be %s", package->name,
				    package->version,
				    describe_build(catalog->arena, set, package->build));
	}
	/*
	 * The packages' metadata may change the plan, and so the keys, to those of builds that the
	 * lab has. So with a lab the packages come first, and no toolchain is downloaded in vain.
	 */
	if (catalog->settings->lab.url && has_unbuilt(apply))
		return fetch_list_download(catalog, &apply->packages, err);
	return 0;
}

int apply_fetch_for_builds(struct application *apply, struct error *err)
{
	struct arena *arena = apply->catalog->arena;
	struct wanted_artifacts wanted = {0};
	struct fetch_list inputs = {0};

	if (!has_unbuilt(apply))
		return 0;
	VEC_EACH(item, &apply->packages) {
		if (item->package->build && !item->entry)
			fetch_list_add_build_inputs(arena, &inputs, apply->set,
						    item->package->build);
		fetch_item_want(arena, item, &wanted);
	}
	VEC_EACH(item, &inputs)
		fetch_item_want(arena, item, &wanted);
	return artifacts_fetch(apply->catalog, &wanted, err);
}

int apply_build(struct application *apply, bool can_replan, struct error *err)
{
	VEC_EACH(item, &apply->packages) {
		struct locked_package *package = item->package;
		struct build_fault fault = {0};
		const struct source_build source = {
			.set = apply->set, .package = package, .fault = &fault};
		int reason;

		if (!package->build || item->entry ||
		    (!apply->transaction && package->artifact.is_editable) ||
		    build_run(apply->catalog, &source, &item->entry, err) == 0)
			continue;
		reason = can_replan ? build_retry(apply->catalog, &source, err)
				    : build_advise_retry(&source, err);
		return reason < 0 ? error_blame(err, package->name, package->version) : reason;
	}
	return REPLAN_NONE;
}

int apply_add_pip(struct catalog *catalog, const struct locked_set *set, struct fetch_list *list,
		  struct error *err)
{
	struct locked_package *python = locked_find(&set->packages, PYTHON, LOCKED_NATIVE);
	struct fetch_item pip = {.package = NEW(catalog->arena, struct locked_package)};
	const struct store_entry *supplied;
	const struct interpreter *base;
	struct wheel_name name;
	const char *wheel;

	if (locked_find(&set->packages, "pip", LOCKED_PYTHON))
		return 0;
	if (find_base_python(catalog, set, &base, err) < 0 ||
	    (!base && artifact_fetch(catalog, &python->artifact, &supplied, err) < 0))
		return -1;
	wheel = bundled_pip(catalog->arena, base ? base->stdlib
						 : arena_printf(catalog->arena, "%s/lib/python%s",
								supplied->tree, set->python));
	if (!wheel || wheel_name_parse(catalog->arena, path_name(wheel), &name, IGNORE_ERROR) < 0)
		return 0;
	if (store_add_file(catalog->arena, &catalog->store, wheel, &pip.entry, err) < 0)
		return -1;
	*pip.package = (struct locked_package){
		.name = name.name, .version = name.version.text, .artifact.source = SOURCE_PATH};
	VEC_PUSH(catalog->arena, list, pip);
	return 0;
}

/* From the top of the prefix. cuDNN is a conda package, a wheel, or a part of torch's wheel. */
static const char *cudnn_folder(struct catalog *catalog, const struct locked_set *set)
{
	const char *holder = TORCH;

	if (text_equal(set->stack.origin, SOURCE_CONDA))
		return "lib";
	VEC_EACH(package, &set->packages)
		if (package->kind == LOCKED_PYTHON &&
		    matrix_wheel_role(catalog->matrix, package->name) == ROLE_CUDNN)
			holder = "nvidia/cudnn";
	return arena_printf(catalog->arena, "lib/python%s/site-packages/%s/lib", set->python,
			    holder);
}

/*
 * cuDNN 8 opens the driver's library as "libcuda.so", and aborts without it. WSL and some
 * containers let the loader find only "libcuda.so.1". There, a link goes beside cuDNN's libraries.
 */
static void add_driver_link(struct catalog *catalog, const struct locked_set *set,
			    struct env_spec *spec)
{
	const char *driver;

	if (!set->stack.cuda || !set->stack.cudnn || strtol(set->stack.cudnn, NULL, 10) != 8)
		return;
	driver = detect_driver_without_plain_name(catalog->arena);
	if (driver)
		VEC_PUSH(catalog->arena, &spec->links,
			 (struct env_link){path_join(catalog->arena, cudnn_folder(catalog, set),
						     "libcuda.so"),
					   driver});
}

static int fetch_for_prefix(struct application *apply, struct error *err)
{
	struct env_transaction *transaction = apply->transaction;
	struct catalog *catalog = apply->catalog;
	struct fetch_list *packages = &apply->packages, compilers = {0};
	const struct locked_set *set = apply->set;
	struct env_spec *spec = &apply->spec;
	struct wanted_artifacts wanted = {0};

	if (apply_add_pip(catalog, set, packages, err) < 0 ||
	    fetch_list_env_spec(catalog, set, packages, spec, err) < 0 ||
	    bridges_of_set(catalog->arena, catalog->matrix, set, &spec->bridges, err) < 0)
		return -1;
	if (variables_expose(catalog, set, env_prefix(transaction), packages, spec, err) < 0)
		return -1;
	compilers_expose(catalog, set, env_prefix(transaction), spec);
	add_driver_link(catalog, set, spec);
	spec->preloads = env_recorded_preloads(catalog->arena, env_prefix(transaction), spec);
	env_compare(transaction, spec);
	if (set->toolchain.is_installed &&
	    !compilers_are_current(catalog, set, env_prefix(transaction)))
		fetch_list_add(catalog->arena, &compilers, &set->toolchain.packages);
	VEC_EACH(item, &compilers)
		fetch_item_want(catalog->arena, item, &wanted);
	VEC_EACH(item, packages)
		if (!env_has(transaction, fetch_item_for_env(item).id))
			fetch_item_want(catalog->arena, item, &wanted);
	if (artifacts_fetch(catalog, &wanted, err) < 0)
		return -1;
	for (size_t i = 0; i < packages->count; i++) {
		spec->packages.items[i].entry = packages->items[i].entry;
		if (!env_has(transaction, spec->packages.items[i].id))
			VEC_PUSH(catalog->arena, &apply->arriving, packages->items[i]);
	}
	return 0;
}

int apply_fetch(struct application *apply, struct error *err)
{
	const struct toolchain *toolchain = &apply->set->toolchain;

	if (apply->transaction)
		return fetch_for_prefix(apply, err);
	if (toolchain->is_installed)
		fetch_list_add(apply->catalog->arena, &apply->packages, &toolchain->packages);
	return fetch_list_download(apply->catalog, &apply->packages, err);
}

bool apply_is_current(const struct application *apply)
{
	return !apply->arriving.count &&
	       env_is_current(apply->transaction,
			      locked_set_text(apply->catalog->arena, apply->set));
}

void apply_set_preloads(struct application *apply, struct env_preloads preloads)
{
	const bool may_differ = preloads.count || apply->spec.preloads.count;

	apply->spec.preloads = preloads;
	if (may_differ)
		env_compare(apply->transaction, &apply->spec);
}

int apply_link(struct application *apply, struct error *err)
{
	struct env_transaction *transaction = apply->transaction;
	struct catalog *catalog = apply->catalog;
	const struct locked_set *set = apply->set;
	const char *text = locked_set_text(catalog->arena, set);

	VEC_EACH(item, &apply->packages)
		if (item->package->build &&
		    built_wheel_check_requirements(catalog, set, item, err) < 0)
			return -1;
	apply->changes = !env_is_current(transaction, text) ||
			 !compilers_are_current(catalog, set, env_prefix(transaction));
	if (!apply->changes)
		return 0;
	if (env_stage(transaction, &apply->spec, text, err) < 0)
		return -1;
	bytecode_install(catalog, &set->request, apply->code, &apply->spec, transaction);
	if (env_commit(transaction, err) < 0)
		return -1;
	return compilers_install(catalog, set, env_prefix(transaction), err);
}

int apply_keep(struct application *apply, const char *lock_path, const struct lock *lock,
	       struct error *err)
{
	if (lock_path && ((apply->changes && env_tie(apply->transaction, lock_path, err) < 0) ||
			  write_lock_file(apply->catalog->arena, lock_path, lock, err) < 0))
		return -1;
	return apply->changes ? env_keep(apply->transaction, err) : 0;
}

bool apply_learn_metadata(const struct application *apply)
{
	bool is_new = false;

	VEC_EACH(item, &apply->packages) {
		const struct locked_package *package = item->package;

		if (item->entry && package->kind == LOCKED_PYTHON &&
		    (package->build || text_equal(package->artifact.source, SOURCE_CONDA)))
			is_new |= metadata_learn(
				apply->catalog, &package->artifact,
				package->build ? package->build->subdirectory : NULL, item->entry);
	}
	return is_new;
}
