/* install and remove: both change the prefix's request, and make the prefix match. */
#include "ops/asking.h"
#include "ops/install_locks.h"
#include "ops/noticing.h"
#include "ops/project_plan.h"
#include "ops/settle.h"
#include "plan/describe.h"
#include "sources/variables.h"

/* Whether solving again could only give this lock back. A local path may have changed. */
static bool still_answers(struct job *job, const struct lock *lock, const struct request *request)
{
	struct lock asked = *lock;

	VEC_EACH(package, &lock->packages)
		if (text_equal(package->artifact.source, SOURCE_PATH) ||
		    location_has_variables(package->artifact.path))
			return false;
	asked.request = *request;
	asked.host = job->host;
	asked.matrix_revision = job->matrix->revision;
	return job->catalog->max_age && !json_get(job->options, "exclude-newer") &&
	       text_equal(lock_text(job->arena, &asked), lock_text(job->arena, lock));
}

static int plan_and_realise(struct job *job, struct env_transaction *transaction,
			    const struct request *request, const struct install_locks *locks,
			    struct error *err)
{
	const struct lock *installed = locks->installed, *earlier = locks->earlier;
	struct realisation realisation = {.transaction = transaction,
					  .lock_path = locks->path_to_write};
	struct lock lock;

	if (installed && installed == earlier && still_answers(job, installed, request))
		lock = *installed;
	else if (job_plan(job, SCOPE_ENVIRONMENT, request, earlier, &lock, err) < 0)
		return -1;
	if (settle(job, request, earlier, &realisation, true, &lock, err) < 0)
		return -1;
	job_show_plan(job, &lock);
	notice_tell(job, &lock);
	install_locks_report(job, locks, request);
	return 0;
}

static int install_named(struct job *job, struct error *err)
{
	struct env_transaction *transaction;
	struct request more, request;
	struct install_locks locks;
	struct project_needs asked;

	if (asking_read(job, &asked, err) < 0 || job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    install_locks_read(job, transaction, &locks, err) < 0 ||
	    job_choose_host(job, locks.installed, err) < 0 ||
	    asking_to_request(job, &asked, &more, err) < 0)
		return -1;
	asking_add_upgrades(job, locks.earlier, &(struct map){0}, &more);
	request = install_locks_request(job, &locks);
	if (!locks.earlier && !more.requirements.count && !json_get(job->options, "requirement"))
		VEC_PUSH(job->arena, &more.requirements, TORCH);
	if (json_get(job->options, "constraint"))
		request.constraints = (struct strings){0};
	if (request.project || request.era)
		asking_note_typed(job, &more);
	request_merge(job->arena, job->matrix, &request, &more);
	return plan_and_realise(job, transaction, &request, &locks, err);
}

int op_install(struct job *job, struct error *err)
{
	struct project_tree tree;
	bool is_project;
	int done = 0;

	if (project_is_meant(job, &tree, &is_project, err) < 0)
		return -1;
	if (is_project)
		done = project_install(job, &tree, err);
	return done ? done : install_named(job, err);
}

/* Whether the prefix asked for it until its last change. */
static bool was_just_removed(struct job *job, const char *name)
{
	const struct lock *previous;
	struct request request;

	if (read_prefix_lock(job, true, &previous, IGNORE_ERROR) < 0 || !previous)
		return false;
	request = previous->request;
	return request_remove(job->arena, job->matrix, &request, name);
}

int op_remove(struct job *job, struct error *err)
{
	/* A removal that was killed may have got far enough to be kept. */
	const bool resumes = env_recover(job_prefix(job), job->reporter);
	struct env_transaction *transaction;
	struct install_locks locks;
	struct request request;

	if (job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    install_locks_read(job, transaction, &locks, err) < 0)
		return -1;
	/* For a prefix that has lost its own lock, the file stands in. */
	if ((!(locks.file_leads && env_is_prefix(job_prefix(job))) &&
	     require_prefix_lock(job, &locks.installed, err) < 0) ||
	    job_choose_host(job, locks.installed, err) < 0)
		return -1;
	request = install_locks_request(job, &locks);
	VEC_EACH(name, &job->operands) {
		if (request_remove(job->arena, job->matrix, &request, *name) ||
		    (resumes && was_just_removed(job, *name)))
			continue;
		error_input(err, "'%s' is not one of the packages that you asked for", *name);
		error_advice(err, "If it is installed, another package needs it:");
		return error_fix(err, "envd why %s", text_shell_word(job->arena, *name));
	}
	return plan_and_realise(job, transaction, &request, &locks, err);
}
