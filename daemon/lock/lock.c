#include "lock/lock.h"

#include <strings.h>

#define NATIVE_SUFFIX " (native)"

struct lock lock_of(struct arena *arena, const struct locked_set *set)
{
	struct lock lock = {0};

	VEC_PUSH(arena, &lock, *set);
	return lock;
}

const char *locked_set_name(struct arena *arena, const struct locked_set *set)
{
	return set->name ? set->name : host_name(arena, &set->host);
}

struct locked_set *lock_find_named(struct arena *arena, const struct lock *lock, const char *name)
{
	VEC_EACH(set, lock)
		if (strcasecmp(locked_set_name(arena, set), name) == 0)
			return set;
	return NULL;
}

struct locked_set *lock_find_for(const struct lock *lock, const struct host *host)
{
	VEC_EACH(set, lock)
		if (hosts_are_alike(&set->host, host))
			return set;
	return NULL;
}

const char *locked_kind_name(enum locked_kind kind)
{
	static const char *const names[] = {"python", "native", "toolchain"};

	return names[kind];
}

static int compare_packages(const void *left, const void *right)
{
	const struct locked_package *a = left, *b = right;
	const int order = strcmp(a->name, b->name);

	return order ? order : (int)a->kind - (int)b->kind;
}

struct locked_package *locked_find(const struct locked_packages *packages, const char *name,
				   enum locked_kind kind)
{
	const struct locked_package wanted = {.name = name, .kind = kind};
	struct locked_package *found = NULL;

	if (packages->sorted && name)
		found = bsearch(&wanted, packages->items, packages->sorted, sizeof(wanted),
				compare_packages);
	for (size_t i = packages->sorted; !found && i < packages->count; i++)
		if (packages->items[i].kind == kind && text_equal(packages->items[i].name, name))
			found = &packages->items[i];
	return found;
}

void locked_add(struct arena *arena, struct locked_packages *packages,
		struct locked_package package)
{
	const size_t count = packages->count;

	if (packages->sorted == count &&
	    (!count || compare_packages(&packages->items[count - 1], &package) < 0))
		packages->sorted++;
	VEC_PUSH(arena, packages, package);
}

void locked_sort(struct locked_packages *packages)
{
	VEC_SORT(packages, compare_packages);
	packages->sorted = packages->count;
}

const char *locked_reference(struct arena *arena, const char *name, enum locked_kind kind)
{
	return kind == LOCKED_PYTHON ? name : arena_printf(arena, "%s" NATIVE_SUFFIX, name);
}

struct locked_package *locked_dereference(const struct locked_packages *packages,
					  const char *reference)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct locked_package *native;
	const char *name;

	if (!text_ends(reference, NATIVE_SUFFIX))
		return locked_find(packages, reference, LOCKED_PYTHON);
	name = arena_strndup(scratch, reference, strlen(reference) - strlen(NATIVE_SUFFIX));
	native = locked_find(packages, name, LOCKED_NATIVE);
	return native ? native : locked_find(packages, name, LOCKED_TOOLCHAIN);
}

bool locked_set_lacks_hashes(const struct locked_set *set)
{
	VEC_EACH(package, &set->packages)
		if (!package->artifact.sha256 && !package->artifact.commit &&
		    !text_equal(package->artifact.source, SOURCE_SYSTEM))
			return true;
	return false;
}

struct stack stack_of_build(const struct torch_build *build)
{
	return (struct stack){.torch = build->version,
			      .origin = build->origin,
			      .variant = build->variant,
			      .cuda = build->cuda,
			      .cuda_runtime = build->cuda,
			      .cudnn = build->cudnn,
			      .archs = build->cubins};
}

const struct locked_bridge *locked_bridge(const struct locked_bridges *bridges, const char *name)
{
	VEC_EACH(bridge, bridges)
		if (text_equal(bridge->name, name))
			return bridge;
	return NULL;
}

struct strings locked_closure(struct arena *arena, const struct locked_packages *packages,
			      const char *name)
{
	struct strings needed = {0};

	VEC_PUSH(arena, &needed, name);
	for (size_t i = 0; i < needed.count; i++) {
		const struct locked_package *each =
			locked_find(packages, needed.items[i], LOCKED_PYTHON);

		for (size_t k = 0; each && k < each->needs.count; k++)
			strings_add_once(arena, &needed, each->needs.items[k]);
	}
	return needed;
}

struct locked_package *locked_provider(const struct matrix *matrix,
				       const struct locked_packages *packages, const char *name)
{
	struct locked_package *found = locked_find(packages, name, LOCKED_PYTHON);
	const struct gpu_family *family = found ? NULL : matrix_gpu_family(matrix, name);

	for (size_t i = 0; family && !found && i < family->variants.count; i++)
		found = locked_find(packages, family->variants.items[i], LOCKED_PYTHON);
	if (family && !found && family->for_cpu)
		found = locked_find(packages, family->for_cpu, LOCKED_PYTHON);
	return found;
}

struct wheel_verdict locked_judge(struct arena *arena, const struct matrix *matrix,
				  const struct locked_package *package, const struct host *host)
{
	const struct gpu_family *family = matrix_gpu_family(matrix, package->name);

	for (size_t i = 0; family && i < family->variants.count; i++) {
		const struct wheel_verdict verdict = wheel_judge(
			arena, matrix, variant_row_name(arena, family->variants.items[i]),
			package->version, host);
		const struct library_wheel *supplier =
			verdict.row && verdict.row->libraries.count
				? matrix_cuda_library(matrix, verdict.row->libraries.items[0],
						      verdict.cuda)
				: NULL;

		if (supplier && strings_contain(&package->needs, supplier->package))
			return verdict;
	}
	return wheel_judge(arena, matrix, package->name, package->version, host);
}
