#include "lock/differences.h"

#include "base/file.h"

static void add_names(struct arena *arena, const struct locked_set *set,
		      struct locked_packages *all)
{
	VEC_EACH(package, &set->packages)
		if (!locked_find(all, package->name, package->kind))
			locked_add(arena, all, *package);
	locked_sort(all);
}

static bool both_known_and_differ(const char *a, const char *b)
{
	return a && b && !text_equal(a, b);
}

/* For two of one version. NULL if they are the same. */
static const char *other_change(struct arena *arena, const struct locked_package *old,
				const struct locked_package *new)
{
	if (!text_equal(old->artifact.source, new->artifact.source))
		return arena_printf(arena, "now from %s", source_title(new->artifact.source));
	if (both_known_and_differ(old->artifact.commit, new->artifact.commit))
		return arena_printf(arena, "now at commit %.10s", new->artifact.commit);
	if (old->build && new->build)
		return both_known_and_differ(old->build->key, new->build->key) ||
				       both_known_and_differ(old->artifact.sha256,
							     new->artifact.sha256)
			       ? "built anew"
			       : NULL;
	if (!text_equal(path_name(old->artifact.path), path_name(new->artifact.path)) ||
	    both_known_and_differ(old->artifact.sha256, new->artifact.sha256))
		return "another build";
	return NULL;
}

struct package_changes locked_set_changes(struct arena *arena, const struct locked_set *before,
					  const struct locked_set *after)
{
	struct package_changes changes = {0};
	struct locked_packages all = {0};

	add_names(arena, after, &all);
	if (before)
		add_names(arena, before, &all);
	VEC_EACH(each, &all) {
		const struct locked_package *old =
			before ? locked_find(&before->packages, each->name, each->kind) : NULL;
		const struct locked_package *new =
			locked_find(&after->packages, each->name, each->kind);
		struct package_change change = {each->name, each->kind, old ? old->version : NULL,
						new ? new->version : NULL, NULL};

		if (old && new &&text_equal(change.from, change.to))
			change.detail = other_change(arena, old, new);
		if (change.detail || !text_equal(change.from, change.to))
			VEC_PUSH(arena, &changes, change);
	}
	return changes;
}

struct package_differences lock_differences(struct arena *arena, const struct lock *lock)
{
	struct package_differences differences = {0};
	struct locked_packages all = {0};

	VEC_EACH(set, lock)
		add_names(arena, set, &all);
	VEC_EACH(each, &all) {
		struct package_difference difference = {each->name, each->kind, {0}};
		bool differs = false;

		VEC_EACH(set, lock) {
			const struct locked_package *own =
				locked_find(&set->packages, each->name, each->kind);

			VEC_PUSH(arena, &difference.versions, own ? own->version : NULL);
			differs |= !own || !text_equal(own->version, each->version);
		}
		if (differs)
			VEC_PUSH(arena, &differences, difference);
	}
	return differences;
}
