#include "ops/install_locks.h"

#include "base/file.h"

#define DEFAULT_PREFIX ".venv"
#define DEFAULT_LOCK "envd.lock"

static bool is_same_place(struct job *job, const char *a, const char *b)
{
	return text_equal(path_absolute(job->arena, a), path_absolute(job->arena, b));
}

static bool is_default_prefix(struct job *job)
{
	return !json_get(job->options, "prefix") ||
	       is_same_place(job, job_prefix(job), DEFAULT_PREFIX);
}

static bool asks_more(const struct job *job)
{
	return job->operands.count || json_get(job->options, "requirement") ||
	       json_get(job->options, "editable");
}

bool install_names_lock(struct job *job)
{
	return json_get(job->options, "lock") || is_default_prefix(job);
}

bool install_locks_disagree(struct job *job, const struct install_locks *locks)
{
	struct lock same_but_for_request;

	if (!locks->on_file || !locks->installed)
		return locks->on_file;
	same_but_for_request = *locks->installed;
	same_but_for_request.request = locks->on_file->request;
	return !text_equal(lock_text(job->arena, locks->installed),
			   lock_text(job->arena, &same_but_for_request));
}

/*
 * A project with no .venv has its environment elsewhere, and the prefix that made its lock keeps it
 * up to date. A file that has since been made to ask for something else may be another prefix's.
 */
static bool owns_file(struct job *job, const struct env_transaction *transaction,
		      const struct install_locks *locks)
{
	const char *adopted = env_lock_file(transaction);

	if (install_names_lock(job))
		return true;
	if (env_is_prefix(DEFAULT_PREFIX))
		return false;
	return !locks->on_file || (adopted && is_same_place(job, adopted, job_lock_path(job)) &&
				   !install_locks_disagree(job, locks));
}

/*
 * A file that is about to be overwritten leads wherever it differs, as after a `git pull`, so that
 * nothing of it is lost. Another prefix's only starts off a new one, if nothing else is asked for.
 */
static bool file_leads(struct job *job, const struct install_locks *locks, bool lost_its_own)
{
	if (!locks->installed)
		return locks->path_to_write || lost_its_own || !asks_more(job);
	return locks->path_to_write && !text_equal(lock_text(job->arena, locks->installed),
						   lock_text(job->arena, locks->on_file));
}

int install_locks_read(struct job *job, struct env_transaction *transaction,
		       struct install_locks *out, struct error *err)
{
	bool lost_its_own;

	*out = (struct install_locks){0};
	lost_its_own = read_prefix_lock(job, false, &out->installed, err) < 0;
	if ((lost_its_own && err->cause != CAUSE_DAMAGED_PREFIX) ||
	    read_lock_file(job, job_lock_path(job), &out->on_file, err) < 0)
		return -1;
	out->path_to_write = owns_file(job, transaction, out) ? job_lock_path(job) : NULL;
	out->file_leads = out->on_file && file_leads(job, out, lost_its_own);
	out->earlier = out->installed && !out->file_leads ? out->installed : out->on_file;
	if (out->path_to_write && !is_default_prefix(job) &&
	    is_same_place(job, out->path_to_write, DEFAULT_LOCK))
		env_adopt_lock_file(transaction, out->path_to_write);
	return 0;
}

struct request install_locks_request(struct job *job, const struct install_locks *locks)
{
	struct request request = locks->installed ? locks->installed->request : (struct request){0};

	if (locks->file_leads)
		request_merge(job->arena, job->matrix, &request, &locks->on_file->request);
	return request;
}

void install_locks_report(struct job *job, const struct install_locks *locks,
			  const struct request *request)
{
	const struct lock *installed = locks->installed, *on_file = locks->on_file;
	struct strings lost = {0};

	if (!locks->path_to_write && on_file && !env_is_prefix(DEFAULT_PREFIX))
		report_note(job->reporter,
			    "'%s' was left as it is; to make it the lock of '%s', add --lock %s",
			    job_lock_path(job), job_prefix(job), job_lock_path(job));
	if (!locks->path_to_write || !on_file || (locks->file_leads && request->project))
		return;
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
