/* Which prefix a lock file belongs to, and which of the two locks a change starts from. */
#include "base/file.h"
#include "install/lock_files.h"

static bool is_same_place(struct context *context, const char *a, const char *b)
{
	return text_equal(path_absolute(context->arena, a), path_absolute(context->arena, b));
}

static bool is_default_prefix(struct context *context)
{
	return !context->options.prefix ||
	       is_same_place(context, context_prefix(context), DEFAULT_PREFIX);
}

bool install_names_lock(struct context *context)
{
	return context->options.lock || is_default_prefix(context);
}

bool install_locks_disagree(struct context *context, const struct install_locks *locks)
{
	struct locked_set same_but_for_request;

	if (!locks->on_file || !locks->installed)
		return locks->on_file;
	same_but_for_request = *locks->installed;
	same_but_for_request.request = locks->on_file->request;
	return !text_equal(locked_set_text(context->arena, locks->installed),
			   locked_set_text(context->arena, &same_but_for_request));
}

/*
 * The lock file belongs to .venv, or to the prefix that --lock pairs it with. Where there is no
 * .venv, it belongs to the prefix that made it, for as long as the two ask for the same.
 */
static bool owns_file(struct context *context, const struct env_transaction *transaction,
		      const struct install_locks *locks)
{
	const char *adopted = env_lock_file(transaction);

	if (install_names_lock(context))
		return true;
	if (env_is_prefix(DEFAULT_PREFIX))
		return false;
	return !locks->file.count ||
	       (adopted && is_same_place(context, adopted, context_lock_path(context)) &&
		locks->on_file && !install_locks_disagree(context, locks));
}

/*
 * Whether the file's request is taken in. A file that this prefix will overwrite is taken in
 * whenever it differs, as after a `git pull`, so that nothing of it is lost. Another prefix's file
 * only serves to start a new prefix for which nothing else is asked.
 */
static bool file_leads(struct context *context, const struct install_locks *locks)
{
	if (!locks->installed)
		return locks->path_to_write || locks->has_lost_own ||
		       !options_name_packages(&context->options);
	return locks->path_to_write &&
	       !text_equal(locked_set_text(context->arena, locks->installed),
			   locked_set_text(context->arena, locks->on_file));
}

void install_locks_use(struct context *context, const struct locked_set *on_file,
		       struct install_locks *locks)
{
	struct locked_set *own =
		on_file ? arena_memdup(context->arena, on_file, sizeof(*on_file)) : NULL;

	/* Only a prefix's lock records --cpu, so that is no difference between the two. */
	if (own && locks->installed && !own->host.gpus.count)
		own->host.is_cpu_by_choice = locks->installed->host.is_cpu_by_choice;
	locks->on_file = own;
	locks->file_leads = own && file_leads(context, locks);
	locks->earlier = locks->installed && !locks->file_leads ? locks->installed : own;
}

int install_locks_read(struct context *context, struct env_transaction *transaction,
		       struct install_locks *out, struct error *err)
{
	*out = (struct install_locks){0};
	out->has_lost_own = read_prefix_lock(context->arena, context_prefix(context),
					     ENV_LOCK_CURRENT, &out->installed, err) < 0;
	if ((out->has_lost_own && err->cause != CAUSE_DAMAGED_PREFIX) ||
	    read_lock_file(context->arena, context_lock_path(context), &out->file, err) < 0)
		return -1;
	if (out->file.count == 1)
		out->on_file = out->file.items;
	else if (out->installed)
		out->on_file = lock_find_for(&out->file, &out->installed->host);
	out->path_to_write =
		owns_file(context, transaction, out) ? context_lock_path(context) : NULL;
	install_locks_use(context, out->on_file, out);
	if (out->path_to_write && !is_default_prefix(context) &&
	    is_same_place(context, out->path_to_write, DEFAULT_LOCK))
		env_adopt_lock_file(transaction, out->path_to_write);
	return 0;
}

struct request install_locks_request(struct context *context, const struct install_locks *locks)
{
	struct request request = locks->installed ? locks->installed->request : (struct request){0};

	if (locks->file_leads)
		request_merge(context->arena, context->matrix, &request, &locks->on_file->request);
	return request;
}

void install_locks_report(struct context *context, const struct install_locks *locks,
			  const struct request *request)
{
	const struct locked_set *installed = locks->installed, *on_file = locks->on_file;
	struct strings lost = {0};

	if (!locks->path_to_write && on_file && !env_is_prefix(DEFAULT_PREFIX))
		report_note(context->reporter,
			    "'%s' was left as it is; to make it the lock of '%s', add --lock %s",
			    context_lock_path(context), context_prefix(context),
			    context_lock_path(context));
	if (!locks->path_to_write || !on_file || (locks->file_leads && request->project))
		return;
	VEC_EACH(text, &on_file->request.requirements)
		if (!strings_contain(&request->requirements, *text) &&
		    !(installed && strings_contain(&installed->request.requirements, *text)))
			VEC_PUSH(context->arena, &lost, *text);
	if (lost.count)
		report_warning(context->reporter, "lock-replaced",
			       "'%s' was made for another request, and no longer asks for %s; "
			       "--lock names another file",
			       context_lock_path(context),
			       strings_in_words(context->arena, &lost, "or"));
}
