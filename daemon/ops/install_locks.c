#include "ops/install_locks.h"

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

int install_locks_read(struct job *job, struct install_locks *out, struct error *err)
{
	if (read_prefix_lock(job, false, &out->installed, err) < 0 ||
	    read_lock_file(job, job_lock_path(job), &out->on_file, err) < 0)
		return -1;
	out->file_leads = out->on_file && file_leads(job, out->installed, out->on_file);
	out->earlier = out->installed && !out->file_leads ? out->installed : out->on_file;
	return 0;
}

void install_warn_of_overwriting(struct job *job, const struct install_locks *locks,
				 const struct request *request)
{
	const struct lock *installed = locks->installed, *on_file = locks->on_file;
	struct strings lost = {0};

	if (!on_file || (locks->file_leads && request->project))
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
