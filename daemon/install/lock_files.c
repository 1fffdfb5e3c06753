#include "install/lock_files.h"

#include "base/file.h"
#include "formats/text/encoding.h"

/* `folder` is where its relative paths start; a prefix's own lock has none. */
static int parse_set(struct arena *arena, const char *text, const char *folder,
		     const struct locked_set **out, struct error *err)
{
	struct lock lock;

	if (lock_parse(arena, text, &lock, err) < 0)
		return -1;
	if (folder)
		lock.items[0] = locked_set_placed_in(arena, &lock.items[0], folder);
	*out = &lock.items[0];
	return 0;
}

const char *lock_file_folder(struct arena *arena, const char *path)
{
	return path_absolute(arena, path_parent(arena, path));
}

int read_lock_file(struct arena *arena, const char *path, const struct locked_set **out,
		   struct error *err)
{
	struct slice bytes;
	const char *text;

	*out = NULL;
	if (!path_exists(path))
		return 0;
	if (file_read(arena, path, LOCK_LIMIT, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (!bytes.length || (text_from_file(arena, bytes, &text, err) == 0 &&
			      parse_set(arena, text, lock_file_folder(arena, path), out, err) == 0))
		return 0;
	if (!*err->advice)
		error_advice(err, "Restore or remove it, or name another file with --lock.");
	return error_context(err, "cannot use the lock '%s'", path);
}

int read_prefix_lock(struct arena *arena, const char *prefix, enum env_lock which,
		     const struct locked_set **out, struct error *err)
{
	const char *text;

	*out = NULL;
	if (env_read_lock(arena, prefix, which, &text, err) < 0)
		return -1;
	if (text && parse_set(arena, text, NULL, out, err) < 0)
		return error_context(err, "cannot use the lock kept in '%s'", prefix);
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

int require_lock(struct context *context, struct locked_set *out, struct error *err)
{
	const struct locked_set *set;

	if (read_lock_file(context->arena, context_lock_path(context), &set, err) < 0 ||
	    (!set && !context->options.lock &&
	     read_prefix_lock(context->arena, context_prefix(context), ENV_LOCK_CURRENT, &set,
			      err) < 0))
		return -1;
	if (set) {
		*out = *set;
		return 0;
	}
	error_input(err, "there is no lock at '%s'", context_lock_path(context));
	return error_advice(err, "Write one with 'envd install' or 'envd resolve -o FILE', or name "
				 "another with --lock.");
}

int write_lock_file(struct arena *arena, const char *path, const struct locked_set *set,
		    struct error *err)
{
	const struct locked_set portable =
		locked_set_relative_to(arena, set, lock_file_folder(arena, path));
	const char *text = locked_set_text(arena, &portable);
	struct slice present;

	if (file_read(arena, path, LOCK_LIMIT, &present, err) == 0 && slice_is(present, text))
		return 0;
	return file_publish(path_absolute(arena, path), slice_of(text), err);
}
