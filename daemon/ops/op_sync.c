/* sync and rollback: both install exactly a lock, with no solve. */
#include <unistd.h>

#include "base/file.h"
#include "ops/bundled.h"
#include "ops/cargo.h"
#include "ops/compile.h"
#include "ops/install_locks.h"
#include "ops/realise.h"
#include "plan/plan.h"

static int sync_to(struct job *job, struct env_transaction *transaction, const struct lock *wanted,
		   const char *lock_path, struct error *err)
{
	struct realisation realisation = {.transaction = transaction, .lock_path = lock_path};
	struct lock lock = *wanted;

	env_undo_edits(transaction);
	if (job_choose_host(job, &lock, err) < 0 ||
	    plan_check_host(job->arena, job->matrix, &lock, &job->host, err) < 0 ||
	    realise(job, &lock, &realisation, err) < 0)
		return -1;
	job_show_plan(job, &lock);
	return 0;
}

static bool carries(struct job *job, const struct lock *carried,
		    const struct locked_package *wanted)
{
	const struct locked_package *found =
		locked_find(&carried->packages, wanted->name, wanted->kind);

	if (wanted->artifact.is_editable || text_equal(wanted->artifact.source, SOURCE_SYSTEM))
		return true;
	if (wanted->build)
		return found && found->build && text_equal(found->build->key, wanted->build->key);
	return store_lookup(job->arena, &job->catalog->store, wanted->artifact.sha256);
}

/* A lock file that is here leads, and so its hashes are the ones that count. */
static int choose_bundled_lock(struct job *job, const char *bundle, struct lock *out,
			       struct error *err)
{
	const bool has_own = json_get(job->options, "lock") || path_exists(job_lock_path(job));
	struct lock carried;

	if ((has_own && require_lock(job, out, err) < 0) ||
	    bundle_unload(job, bundle, has_own ? &carried : out, err) < 0)
		return -1;
	if (!has_own || !job->settings.offline)
		return 0;
	if (compile_name_builds(job, out, err) < 0)
		return -1;
	VEC_EACH(package, &out->packages) {
		if (carries(job, &carried, package))
			continue;
		error_set(err, STATUS_SOURCE, CAUSE_BAD_BUNDLE,
			  "the bundle '%s' lacks %s %s as '%s' has it", bundle, package->name,
			  package->version, job_lock_path(job));
		return error_advice(err,
				    "Bundle that lock, or move it away to use the bundle's own.");
	}
	return 0;
}

int op_sync(struct job *job, struct error *err)
{
	const char *bundle = json_string(job->options, "bundle"), *path = job_lock_path(job);
	struct env_transaction *transaction;
	bool completes_file;
	struct lock lock;

	if (job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    (bundle ? choose_bundled_lock(job, bundle, &lock, err)
		    : require_lock(job, &lock, err)) < 0)
		return -1;
	completes_file =
		lock_lacks_hashes(&lock) && install_names_lock(job) && access(path, W_OK) == 0;
	return sync_to(job, transaction, &lock, completes_file ? path : NULL, err);
}

int op_rollback(struct job *job, struct error *err)
{
	struct env_transaction *transaction;
	struct install_locks locks;
	const struct lock *lock;

	if (job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    require_prefix_lock(job, &lock, err) < 0 ||
	    read_prefix_lock(job, true, &lock, err) < 0 ||
	    install_locks_read(job, transaction, &locks, err) < 0)
		return -1;
	if (!lock)
		return error_input(err, "'%s' has no earlier state to go back to", job_prefix(job));
	/* What the file has gained since, as from a `git pull`, is in neither of the prefix's
	 * locks. */
	if (locks.path_to_write && install_locks_disagree(job, &locks)) {
		report_note(job->reporter,
			    "'%s' asks for something else than '%s' has, and is left as it is",
			    locks.path_to_write, job_prefix(job));
		locks.path_to_write = NULL;
	}
	return sync_to(job, transaction, lock, locks.path_to_write, err);
}
