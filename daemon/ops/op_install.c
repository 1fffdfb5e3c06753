/* install and remove: both change the prefix's request, and make the prefix match. */
#include "ops/asking.h"
#include "ops/noticing.h"
#include "ops/settle.h"
#include "plan/describe.h"

/* Whether solving again could only give this lock back. A local path may have changed. */
static bool still_answers(struct job *job, const struct lock *lock, const struct request *request)
{
	struct lock asked = *lock;

	VEC_EACH(package, &lock->packages)
		if (text_equal(package->artifact.source, SOURCE_PATH))
			return false;
	asked.request = *request;
	asked.host = job->host;
	asked.matrix_revision = job->matrix->revision;
	return job->catalog->max_age && !json_get(job->options, "exclude-newer") &&
	       text_equal(lock_text(job->arena, &asked), lock_text(job->arena, lock));
}

static int plan_and_realise(struct job *job, struct env_transaction *transaction,
			    const struct request *request, const struct lock *installed,
			    const struct lock *earlier, struct error *err)
{
	struct realisation realisation = {.transaction = transaction,
					  .lock_path = job_lock_path(job)};
	struct lock lock;

	if (installed && installed == earlier && still_answers(job, installed, request))
		lock = *installed;
	else if (job_plan(job, SCOPE_ENVIRONMENT, request, earlier, &lock, err) < 0)
		return -1;
	if (settle(job, request, earlier, &realisation, true, &lock, err) < 0)
		return -1;
	job_show_plan(job, &lock);
	notice_tell(job, &lock);
	return 0;
}

/* "--upgrade NAME" for something that is not there yet asks for it, as it does of pip. */
static void ask_for_upgrades(struct job *job, const struct lock *earlier, struct request *request)
{
	const struct strings names = json_strings(job->arena, job->options, "upgrade");
	struct strings asked = {0};

	VEC_EACH(text, &request->requirements)
		VEC_PUSH(job->arena, &asked, request_entry_name(job->arena, job->matrix, *text));
	VEC_EACH(written, &names) {
		const char *name = request_entry_name(job->arena, job->matrix, *written);

		if (*name && !strings_contain(&asked, name) &&
		    !(earlier && (locked_find(&earlier->packages, name, LOCKED_PYTHON) ||
				  locked_find(&earlier->packages, name, LOCKED_NATIVE))))
			VEC_PUSH(job->arena, &request->requirements, *written);
	}
}

/*
 * The lock file leads in a fresh clone, and where it has changed and nothing else is asked for. Not
 * for a named prefix, though: several may share the default lock, which then belongs to none.
 */
static bool file_leads(struct job *job, const struct lock *installed, const struct lock *on_file)
{
	const bool asks_more = job->operands.count || json_get(job->options, "requirement") ||
			       json_get(job->options, "editable");
	const bool names_prefix = json_get(job->options, "prefix");

	if (!installed)
		return !asks_more || !names_prefix;
	return !asks_more && (!names_prefix || json_get(job->options, "lock")) &&
	       !text_equal(lock_text(job->arena, installed), lock_text(job->arena, on_file));
}

static void warn_of_overwriting(struct job *job, const struct lock *installed,
				const struct lock *on_file, const struct request *request)
{
	struct strings lost = {0};

	VEC_EACH(text, &on_file->request.requirements)
		if (!strings_contain(&request->requirements, *text) &&
		    !(installed && strings_contain(&installed->request.requirements, *text)))
			VEC_PUSH(job->arena, &lost, *text);
	if (lost.count)
		report_warning(job->reporter, "lock-replaced",
			       "'%s' was made for another request, and no longer asks for %s; "
			       "--lock names another file",
			       job_lock_path(job), strings_in_words(job->arena, &lost, "or"));
}

int op_install(struct job *job, struct error *err)
{
	const struct lock *installed, *on_file, *earlier;
	struct env_transaction *transaction;
	struct project_needs asked;
	struct request more, request = {0};

	if (asking_read(job, &asked, err) < 0 || job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    read_prefix_lock(job, false, &installed, err) < 0 ||
	    read_lock_file(job, job_lock_path(job), &on_file, err) < 0 ||
	    job_choose_host(job, installed, err) < 0 ||
	    asking_to_request(job, &asked, &more, err) < 0)
		return -1;
	earlier = installed ? installed : on_file;
	ask_for_upgrades(job, earlier, &more);
	if (installed)
		request = installed->request;
	if (on_file && file_leads(job, installed, on_file)) {
		request_merge(job->arena, job->matrix, &request, &on_file->request);
		earlier = on_file;
	}
	if (!earlier && !more.requirements.count && !json_get(job->options, "requirement"))
		VEC_PUSH(job->arena, &more.requirements, TORCH);
	if (json_get(job->options, "constraint"))
		request.constraints = (struct strings){0};
	request_merge(job->arena, job->matrix, &request, &more);
	if (plan_and_realise(job, transaction, &request, installed, earlier, err) < 0)
		return -1;
	if (on_file)
		warn_of_overwriting(job, installed, on_file, &request);
	return 0;
}

/* Whether the prefix asked for it until its last change. */
static bool was_just_removed(struct job *job, const char *name)
{
	const struct lock *previous;
	struct error unusable;
	struct request request;

	if (read_prefix_lock(job, true, &previous, &unusable) < 0 || !previous)
		return false;
	request = previous->request;
	return request_remove(job->arena, job->matrix, &request, name);
}

int op_remove(struct job *job, struct error *err)
{
	/* A removal that was killed may have got far enough to be kept. */
	const bool resumes = env_recover(job_prefix(job), job->reporter);
	const struct lock *installed, *on_file;
	struct env_transaction *transaction;
	struct request request;

	if (job_open(job, err) < 0 ||
	    env_begin(job->arena, job_prefix(job), job->reporter, &transaction, err) < 0 ||
	    require_prefix_lock(job, &installed, err) < 0 ||
	    read_lock_file(job, job_lock_path(job), &on_file, err) < 0 ||
	    job_choose_host(job, installed, err) < 0)
		return -1;
	request = installed->request;
	VEC_EACH(name, &job->operands) {
		if (request_remove(job->arena, job->matrix, &request, *name) ||
		    (resumes && was_just_removed(job, *name)))
			continue;
		error_input(err, "'%s' is not one of the packages that you asked for", *name);
		error_advice(err, "If it is installed, another package needs it:");
		return error_fix(err, "envd why %s", text_shell_word(job->arena, *name));
	}
	if (plan_and_realise(job, transaction, &request, installed, installed, err) < 0)
		return -1;
	if (on_file)
		warn_of_overwriting(job, installed, on_file, &request);
	return 0;
}
