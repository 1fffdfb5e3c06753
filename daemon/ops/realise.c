#include "ops/realise.h"

#include "base/file.h"
#include "formats/wheel.h"
#include "ops/compile.h"
#include "ops/compilers.h"
#include "ops/driver_link.h"
#include "ops/needs.h"
#include "ops/verify.h"
#include "plan/describe.h"
#include "sources/known_metadata.h"
#include "sources/source_tree.h"

static void stock_build_inputs(struct arena *arena, const struct lock *lock,
			       const struct locked_build *build, struct stock *stock)
{
	stock_add(arena, stock, &build->requires);
	if (build->uses_toolchain)
		stock_add(arena, stock, &lock->toolchain.packages);
}

int realise_hashes(struct job *job, const struct lock *lock, struct error *err)
{
	struct wanted_artifacts wanted = {0};
	struct stock all = {0};

	stock_add(job->arena, &all, &lock->packages);
	VEC_EACH(package, &lock->packages)
		if (package->build)
			stock_build_inputs(job->arena, lock, package->build, &all);
	if (lock->toolchain.is_installed)
		stock_add(job->arena, &all, &lock->toolchain.packages);
	VEC_EACH(item, &all) {
		struct artifact *artifact = &item->package->artifact;

		if (!artifact->sha256 && !artifact->commit)
			VEC_PUSH(job->arena, &wanted,
				 (struct wanted_artifact){item->package->name, artifact,
							  &item->entry});
	}
	return artifacts_fetch(job->catalog, &wanted, err);
}

/* An editable is whatever its folder holds now, whatever it held when it was locked. */
static int pin_editables(struct job *job, const struct lock *lock, struct error *err)
{
	VEC_EACH(package, &lock->packages)
		if (package->artifact.is_editable &&
		    artifact_pin_folder(job->catalog, &package->artifact, err) < 0)
			return error_context(err, "the source of %s", package->name);
	return 0;
}

static bool learn(struct job *job, const struct stock *stock)
{
	bool news = false;

	VEC_EACH(item, stock) {
		const struct locked_package *package = item->package;

		if (item->entry && package->kind == LOCKED_PYTHON &&
		    (package->build || text_equal(package->artifact.source, SOURCE_CONDA)))
			news |= metadata_learn(job->catalog, &package->artifact,
					       package->build ? package->build->subdirectory : NULL,
					       item->entry);
	}
	return news;
}

static bool stops_for_news(struct job *job, const struct stock *stock,
			   struct realisation *realisation)
{
	realisation->has_news |= realisation->stop_on_news && learn(job, stock);
	return realisation->has_news;
}

/*
 * Everything is downloaded together before the first build, so that a fault shows before an hour of
 * compiling.
 */
static int fetch_for_builds(struct job *job, const struct lock *lock, const struct stock *stock,
			    struct realisation *realisation, struct error *err)
{
	struct wanted_artifacts wanted = {0};
	struct stock inputs = {0};
	bool any = false;

	VEC_EACH(item, stock) {
		if (item->package->build && compile_look_up(job, item, err) < 0)
			return -1;
		if (item->package->build && !item->entry) {
			report_note(job->reporter, "%s %s will be %s", item->package->name,
				    item->package->version,
				    describe_build(job->arena, lock, item->package->build));
			stock_build_inputs(job->arena, lock, item->package->build, &inputs);
			any = true;
		}
	}
	/* News may change the keys to those of the lab's builds, which need no toolchain. */
	if (any && job->settings.lab.url && stock_fetch(job, stock, err) < 0)
		return -1;
	if (!any || (job->settings.lab.url && stops_for_news(job, stock, realisation)))
		return 0;
	VEC_EACH(item, stock)
		stock_want(job->arena, item, &wanted);
	VEC_EACH(item, &inputs)
		stock_want(job->arena, item, &wanted);
	return artifacts_fetch(job->catalog, &wanted, err);
}

/* pip is not part of the plan unless something needs it: the interpreter's own copy will do. */
static int stock_pip(struct job *job, const struct lock *lock, struct stock *stock,
		     struct error *err)
{
	struct locked_package *python = locked_find(&lock->packages, PYTHON, LOCKED_NATIVE);
	struct stocked pip = {.package = NEW(job->arena, struct locked_package)};
	const struct store_entry *supplied;
	const struct interpreter *base;
	struct wheel_name name;
	const char *wheel;

	if (locked_find(&lock->packages, "pip", LOCKED_PYTHON))
		return 0;
	if (find_base_python(job, lock, &base, err) < 0 ||
	    (!base && artifact_fetch(job->catalog, &python->artifact, &supplied, err) < 0))
		return -1;
	wheel = bundled_pip(job->arena, base ? base->stdlib
					     : arena_printf(job->arena, "%s/lib/python%s",
							    supplied->tree, lock->python));
	if (!wheel || wheel_name_parse(job->arena, path_name(wheel), &name, IGNORE_ERROR) < 0)
		return 0;
	if (store_add_file(job->arena, &job->catalog->store, wheel, &pip.entry, err) < 0)
		return -1;
	*pip.package = (struct locked_package){
		.name = name.name, .version = name.version.text, .artifact.source = SOURCE_PATH};
	VEC_PUSH(job->arena, stock, pip);
	return 0;
}

/* Fetches what the prefix lacks, and lists it in *arriving. */
static int fetch_arriving(struct job *job, const struct lock *lock, const struct stock *stock,
			  struct env_transaction *transaction, struct env_spec *spec,
			  struct stock *arriving, struct error *err)
{
	struct wanted_artifacts wanted = {0};
	struct stock compilers = {0};

	if (stock_spec(job, lock, stock, spec, err) < 0)
		return -1;
	compilers_expose(job, lock, env_prefix(transaction), spec);
	driver_link_add(job, lock, spec);
	env_compare(transaction, spec);
	if (lock->toolchain.is_installed &&
	    !compilers_are_current(job, lock, env_prefix(transaction)))
		stock_add(job->arena, &compilers, &lock->toolchain.packages);
	VEC_EACH(item, &compilers)
		stock_want(job->arena, item, &wanted);
	VEC_EACH(item, stock)
		if (!env_has(transaction, stocked_for_env(item).id))
			stock_want(job->arena, item, &wanted);
	if (artifacts_fetch(job->catalog, &wanted, err) < 0)
		return -1;
	for (size_t i = 0; i < stock->count; i++) {
		spec->packages.items[i].entry = stock->items[i].entry;
		if (!env_has(transaction, spec->packages.items[i].id))
			VEC_PUSH(job->arena, arriving, stock->items[i]);
	}
	return 0;
}

static int fetch_all(struct job *job, const struct lock *lock, struct stock *stock,
		     struct realisation *realisation, struct error *err)
{
	if (lock->toolchain.is_installed)
		stock_add(job->arena, stock, &lock->toolchain.packages);
	if (stock_fetch(job, stock, err) < 0)
		return -1;
	stops_for_news(job, stock, realisation);
	return 0;
}

/*
 * Returns 1 if the prefix may be kept, and 0 if the judge has rejected it. The judge is shown even
 * a prefix in which an import has failed, since it may find the package or the version that mends
 * it.
 */
static int check_on_trial(struct job *job, const struct changed_prefix *prefix, bool changes,
			  struct realisation *realisation, struct error *err)
{
	struct recourse recourse = {0};
	const bool has_failed = changes && verify(job, prefix, &recourse, err) < 0;

	realisation->unfit = recourse.unfit;
	if (realisation->judge && (!has_failed || recourse.is_of_python)) {
		struct error failure;
		const int verdict = realisation->judge(realisation->context, prefix->lock,
						       prefix->path, &failure);

		realisation->is_rejected = verdict == 0;
		if (verdict < 0)
			*err = failure;
		if (verdict <= 0)
			return verdict;
	}
	if (has_failed || (changes && verify_on_gpu(job, prefix->lock, prefix->path, err) < 0))
		return -1;
	return 1;
}

int realise(struct job *job, struct lock *lock, struct realisation *realisation, struct error *err)
{
	struct env_transaction *transaction = realisation->transaction;
	struct stock stock = {0}, arriving = {0};
	const struct interpreter *base;
	struct changed_prefix changed;
	struct env_spec spec;
	const char *text;
	bool changes;
	int verdict;

	realisation->has_news = false;
	realisation->unfit = NULL;
	stock_add(job->arena, &stock, &lock->packages);
	if (find_base_python(job, lock, &base, err) < 0 || realise_hashes(job, lock, err) < 0 ||
	    pin_editables(job, lock, err) < 0 || compile_name_builds(job, lock, err) < 0 ||
	    fetch_for_builds(job, lock, &stock, realisation, err) < 0)
		return -1;
	if (stops_for_news(job, &stock, realisation))
		return 0;
	VEC_EACH(item, &stock)
		if (item->package->build && !item->entry &&
		    (transaction || !item->package->artifact.is_editable) &&
		    compile(job, lock, item, err) < 0)
			return error_blame(err, item->package->name, item->package->version);
	if (!transaction)
		return fetch_all(job, lock, &stock, realisation, err);
	if (stock_pip(job, lock, &stock, err) < 0 ||
	    fetch_arriving(job, lock, &stock, transaction, &spec, &arriving, err) < 0)
		return -1;
	if (stops_for_news(job, &stock, realisation))
		return 0;
	VEC_EACH(item, &stock)
		if (item->package->build && needs_check_wheel(job, lock, item, err) < 0)
			return -1;
	text = lock_text(job->arena, lock);
	changes = !env_is_current(transaction, text) ||
		  !compilers_are_current(job, lock, env_prefix(transaction));
	/* Until it is kept, any failure or kill puts the old prefix back. */
	if (changes &&
	    (env_stage(transaction, &spec, text, err) < 0 || env_commit(transaction, err) < 0 ||
	     compilers_install(job, lock, env_prefix(transaction), err) < 0))
		return -1;
	changed = (struct changed_prefix){env_prefix(transaction), lock, &arriving,
					  realisation->judge};
	verdict = check_on_trial(job, &changed, changes, realisation, err);
	if (verdict <= 0)
		return verdict;
	if (realisation->lock_path &&
	    ((changes && env_tie(transaction, realisation->lock_path, err) < 0) ||
	     write_lock_file(job, realisation->lock_path, lock, err) < 0))
		return -1;
	if (changes && env_keep(transaction, err) < 0)
		return -1;
	json_put(job->result, "prefix", env_prefix(transaction));
	cJSON_AddBoolToObject(job->result, "changed", changes);
	return 0;
}
