/*
 * Local sources below a lock file's folder are stored relative to it, so that any checkout can use
 * it.
 */
#include "formats/web/url.h"
#include "lock/lock.h"

#define RELATIVE_URL "file:."

/*
 * Replaces `from` where it is a whole path or the start of one, in a path or in a request's entry.
 */
static const char *rebase(struct arena *arena, const char *text, const char *found,
			  const char *from, const char *to)
{
	if (!found || !text_starts(found, from) || !strchr("/# ", found[strlen(from)]))
		return text;
	return arena_printf(arena, "%.*s%s%s", (int)(found - text), text, to, found + strlen(from));
}

static struct strings rebase_entries(struct arena *arena, const struct strings *entries,
				     const char *from, const char *to)
{
	struct strings moved = {0};

	VEC_EACH(entry, entries)
		VEC_PUSH(arena, &moved, rebase(arena, *entry, strstr(*entry, "file:"), from, to));
	return moved;
}

static struct locked_set relocate(struct arena *arena, const struct locked_set *set,
				  const char *const paths[2], const char *const urls[2])
{
	struct locked_set moved = *set;

	/* That --cpu was given is for one prefix to remember, and not for all who share the file.
	 */
	moved.host.is_cpu_by_choice = false;
	moved.request.requirements =
		rebase_entries(arena, &set->request.requirements, urls[0], urls[1]);
	moved.request.constraints =
		rebase_entries(arena, &set->request.constraints, urls[0], urls[1]);
	moved.request.sources = rebase_entries(arena, &set->request.sources, urls[0], urls[1]);
	moved.packages = (struct locked_packages){0};
	VEC_EACH(each, &set->packages) {
		struct locked_package package = *each;
		struct artifact *artifact = &package.artifact;

		if (text_equal(artifact->source, SOURCE_PATH))
			artifact->path =
				rebase(arena, artifact->path, artifact->path, paths[0], paths[1]);
		/* An editable's key is for its place on this machine. */
		if (artifact->is_editable && package.build) {
			package.build = arena_memdup(arena, package.build, sizeof(*package.build));
			package.build->key = NULL;
		}
		locked_add(arena, &moved.packages, package);
	}
	return moved;
}

static struct lock relocate_all(struct arena *arena, const struct lock *lock,
				const char *const paths[2], const char *const urls[2])
{
	struct lock moved = {0};

	VEC_EACH(set, lock)
		VEC_PUSH(arena, &moved, relocate(arena, set, paths, urls));
	return moved;
}

struct lock lock_relative_to(struct arena *arena, const struct lock *lock, const char *folder)
{
	return relocate_all(arena, lock, (const char *[]){folder, "."},
			    (const char *[]){url_from_path(arena, folder), RELATIVE_URL});
}

struct lock lock_placed_in(struct arena *arena, const struct lock *lock, const char *folder)
{
	return relocate_all(arena, lock, (const char *[]){".", folder},
			    (const char *[]){RELATIVE_URL, url_from_path(arena, folder)});
}
