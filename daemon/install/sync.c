/* sync and rollback: both install exactly a lock, with no solve. */
#include <unistd.h>

#include "base/file.h"
#include "install/build_run.h"
#include "install/bundle_contents.h"
#include "install/install.h"
#include "install/lock_files.h"
#include "install/loop.h"
#include "plan/plan.h"

static int sync_to(struct context *context, struct env_transaction *transaction,
		   const struct locked_set *set, const char *lock_path,
		   struct install_result *result, struct error *err)
{
	const struct install_task task = {.goal = GOAL_PREFIX,
					  .given = set,
					  .transaction = transaction,
					  .lock_path = lock_path};

	env_undo_edits(transaction);
	if (context_choose_host(context, set, err) < 0 ||
	    plan_check_host(context->arena, context->matrix, set, &context->host, err) < 0)
		return -1;
	return install_loop(context, &task, result, err);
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

/* A lock file that is here outranks the bundle's own, so that its hashes are the ones checked. */
static int choose_bundled_lock(struct context *context, const char *bundle, struct locked_set *out,
			       struct error *err)
{
	const bool has_own = context->options.lock || path_exists(context_lock_path(context));
	struct locked_set bundled;

	if ((has_own && require_lock(context, out, err) < 0) ||
	    bundle_import(context, bundle, has_own ? &bundled : out, err) < 0)
		return -1;
	if (!has_own || !context->settings.offline)
		return 0;
	if (build_keys_assign(context->catalog, out, NULL, err) < 0)
		return -1;
	VEC_EACH(package, &out->packages) {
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
	const char *path = context_lock_path(context), *bundle = context->options.bundle;
	struct env_transaction *transaction;
	bool completes_file;
	struct locked_set set;

	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter, &transaction,
		      err) < 0 ||
	    (bundle ? choose_bundled_lock(context, bundle, &set, err)
		    : require_lock(context, &set, err)) < 0)
		return -1;
	completes_file = locked_set_lacks_hashes(&set) && install_names_lock(context) &&
			 access(path, W_OK) == 0;
	result->outside = env_outside_changes(transaction);
	outside_changes_warn(context->arena, &result->outside,
			     "The locked packages are restored, and added ones stay.",
			     context->reporter);
	return sync_to(context, transaction, &set, completes_file ? path : NULL, result, err);
}

int install_rollback(struct context *context, struct install_result *result, struct error *err)
{
	struct env_transaction *transaction;
	struct install_locks locks;
	const struct locked_set *set;

	if (context_open(context, err) < 0 ||
	    env_begin(context->arena, context_prefix(context), context->reporter, &transaction,
		      err) < 0 ||
	    require_prefix_lock(context, &set, err) < 0 ||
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
	return sync_to(context, transaction, set, locks.path_to_write, result, err);
}
