/* sync and rollback: both install exactly a lock, with no solve. */
#include <unistd.h>

#include "base/file.h"
#include "install/build_run.h"
#include "install/bundle_contents.h"
#include "install/install.h"
#include "install/lock_files.h"
#include "install/loop.h"
#include "install/supply_python.h"
#include "plan/plan.h"

/* A file whose hashes a sync completes. */
struct completed_file {
	struct lock lock;
	struct locked_set *own;
};

static int complete_file(void *state, const struct locked_set *own, struct lock *whole,
			 struct lock *untested, struct error *err)
{
	const struct completed_file *file = state;

	(void)untested;
	(void)err;
	/* The file keeps its own Python where this machine has been given another. */
	VEC_EACH(package, &file->own->packages) {
		const struct locked_package *fetched =
			locked_find(&own->packages, package->name, package->kind);

		if (fetched && text_equal(fetched->artifact.path, package->artifact.path))
			package->artifact.sha256 = fetched->artifact.sha256;
	}
	*whole = file->lock;
	return 0;
}

static int sync_to(struct context *context, struct locked_set set, struct install_task task,
		   struct install_result *result, struct error *err)
{
	task.goal = GOAL_PREFIX;
	task.given = &set;
	env_undo_edits(task.transaction);
	if (context_choose_host(context, &set, err) < 0 ||
	    plan_check_host(context->arena, context->matrix, &set, &context->host, err) < 0 ||
	    supply_missing_python(context, result->before, &set, err) < 0)
		return -1;
	if (!context->options.dry_run)
		return install_loop(context, &task, result, err);
	result->plan.set = set;
	result->prefix = env_prefix(task.transaction);
	return 0;
}

static bool bundle_has(struct context *context, const struct locked_set *bundled,
		       const struct locked_package *wanted)
{
	const struct locked_package *found =
		locked_find(&bundled->packages, wanted->name, wanted->kind);

	if (wanted->artifact.is_editable || text_equal(wanted->artifact.source, SOURCE_SYSTEM))
		return true;
	if (wanted->build)
		return found && found->build && text_equal(found->build->key, wanted->build->key);
	return store_lookup(context->arena, &context->catalog->store, wanted->artifact.sha256);
}

static int choose_from_file(struct context *context, const struct locked_set *installed,
			    struct completed_file *out, struct error *err)
{
	if (require_lock(context, &out->lock, err) < 0)
		return -1;
	return set_choose(context, &out->lock, &context->options.hosts, installed, &out->own, err);
}

/* A lock file that is here outranks the bundle's own, so that its hashes are the ones checked. */
static int choose_from_bundle(struct context *context, const struct locked_set *installed,
			      struct completed_file *out, struct error *err)
{
	const bool has_own = context->options.lock || path_exists(context_lock_path(context));
	const char *bundle = context->options.bundle;
	struct locked_set bundled;

	if ((has_own && choose_from_file(context, installed, out, err) < 0) ||
	    bundle_import(context, bundle, has_own ? out->own : NULL, installed, &bundled, err) < 0)
		return -1;
	if (!has_own) {
		out->lock = lock_of(context->arena, &bundled);
		out->own = out->lock.items;
	}
	if (!has_own || !context->settings.offline)
		return 0;
	if (build_keys_assign(context->catalog, out->own, NULL, err) < 0)
		return -1;
	VEC_EACH(package, &out->own->packages) {
		if (bundle_has(context, &bundled, package))
			continue;
		error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE,
			  "the bundle '%s' lacks %s %s as '%s' has it", bundle, package->name,
			  package->version, context_lock_path(context));
		return error_advice(err,
				    "Bundle that lock, or move it away to use the bundle's own.");
	}
	return 0;
}

int install_sync(struct context *context, struct install_result *result, struct error *err)
{
	const char *path = context_lock_path(context);
	struct completed_file file;
	struct install_task task = {.others = {complete_file, &file}};
	struct locked_set set;

	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter, &task.transaction,
		      err) < 0)
		return -1;
	/* A prefix whose own lock is damaged is what this command mends. */
	read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_CURRENT, &result->before,
			 IGNORE_ERROR);
	if ((context->options.bundle ? choose_from_bundle
				     : choose_from_file)(context, result->before, &file, err) < 0)
		return -1;
	if (set_check_replacing(context, &file.lock, file.own, result->before, err) < 0)
		return -1;
	result->outside = env_outside_changes(task.transaction);
	outside_changes_warn(context->arena, &result->outside,
			     "The locked packages are restored, and added ones stay.",
			     context->reporter);
	set = *file.own;
	set.host.is_cpu_by_choice = set_is_cpu_by_choice(context, &set, result->before);
	if (set.name)
		report_note(context->reporter, "taking the set for %s%s", set.name,
			    context->options.machine ? "" : ", which suits this machine best");
	if (locked_set_lacks_hashes(&set) && install_names_lock(context) && access(path, W_OK) == 0)
		task.lock_path = path;
	return sync_to(context, set, task, result, err);
}

int install_rollback(struct context *context, struct install_result *result, struct error *err)
{
	struct env_transaction *transaction;
	struct install_locks locks;
	const struct locked_set *set;

	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter, &transaction,
		      err) < 0 ||
	    require_prefix_lock(context, &result->before, err) < 0 ||
	    read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_PREVIOUS, &set,
			     err) < 0 ||
	    install_locks_read(context, transaction, &locks, err) < 0)
		return -1;
	if (!set)
		return error_input(err, "'%s' has no earlier state to go back to",
				   context_prefix(context));
	/*
	 * What the file has gained since, as from a `git pull`, is in neither of the prefix's
	 * locks.
	 */
	if (locks.path_to_write && install_locks_disagree(context, &locks)) {
		report_note(context->reporter,
			    "'%s' asks for something else than '%s' has, and is left as it is",
			    locks.path_to_write, context_prefix(context));
		locks.path_to_write = NULL;
	}
	if (locks.path_to_write && locks.file.count > 1) {
		report_note(context->reporter,
			    "'%s' has other machines' sets too, and is left as it is",
			    locks.path_to_write);
		locks.path_to_write = NULL;
	}
	return sync_to(
		context, *set,
		(struct install_task){.transaction = transaction, .lock_path = locks.path_to_write},
		result, err);
}
