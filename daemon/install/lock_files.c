#include "install/lock_files.h"

#include "base/file.h"
#include "formats/text/encoding.h"

const char *lock_file_folder(struct arena *arena, const char *path)
{
	return path_absolute(arena, path_parent(arena, path));
}

int read_lock_file(struct arena *arena, const char *path, struct lock *out, struct error *err)
{
	struct slice bytes;
	const char *text;

	*out = (struct lock){0};
	if (!path_exists(path))
		return 0;
	if (file_read(arena, path, LOCK_LIMIT, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (!bytes.length)
		return 0;
	if (text_from_file(arena, bytes, &text, err) == 0 &&
	    lock_parse(arena, text, out, err) == 0) {
		*out = lock_placed_in(arena, out, lock_file_folder(arena, path));
		return 0;
	}
	if (!*err->advice)
		error_advice(err, "Restore or remove it, or name another file with --lock.");
	return error_context(err, "cannot use the lock '%s'", path);
}

int read_lock_file_set(struct context *context, const struct locked_set **out, struct error *err)
{
	struct locked_set *set = NULL;
	struct lock lock;

	if (read_lock_file(context->arena, context_lock_path(context), &lock, err) < 0 ||
	    (lock.count &&
	     set_choose(context, &lock, &context->options.hosts, NULL, &set, err) < 0))
		return -1;
	*out = set;
	return 0;
}

int read_prefix_lock(struct arena *arena, const char *prefix, enum env_lock which,
		     const struct locked_set **out, struct error *err)
{
	struct lock lock = {0};
	const char *text;

	*out = NULL;
	if (env_read_lock(arena, prefix, which, &text, err) < 0)
		return -1;
	if (text && lock_parse(arena, text, &lock, err) < 0)
		return error_context(err, "cannot use the lock kept in '%s'", prefix);
	*out = lock.items;
	return 0;
}

int require_prefix_lock(struct context *context, const struct locked_set **out, struct error *err)
{
	if (read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_CURRENT, out, err) <
	    0)
		return -1;
	if (*out)
		return 0;
	error_input(err, "'%s' is not an environment of envd's", context_prefix(context));
	return error_advice(err, "Make one with 'envd install', or name another with --prefix.");
}

int require_lock(struct context *context, struct lock *out, struct error *err)
{
	const struct locked_set *own = NULL;

	if (read_lock_file(context->arena, context_lock_path(context), out, err) < 0 ||
	    (!out->count && !context->options.lock &&
	     read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_CURRENT, &own,
			      err) < 0))
		return -1;
	if (own)
		*out = lock_of(context->arena, own);
	if (out->count)
		return 0;
	error_input(err, "there is no lock at '%s'", context_lock_path(context));
	return error_advice(err, "Write one with 'envd install' or 'envd resolve -o FILE', or name "
				 "another with --lock.");
}

int write_lock_file(struct arena *arena, const char *path, const struct lock *lock,
		    struct error *err)
{
	const struct lock portable = lock_relative_to(arena, lock, lock_file_folder(arena, path));
	const char *text = lock_text(arena, &portable);
	struct slice present;

	if (file_read(arena, path, LOCK_LIMIT, &present, err) == 0 && slice_is(present, text))
		return 0;
	return file_publish(path_absolute(arena, path), slice_of(text), err);
}
