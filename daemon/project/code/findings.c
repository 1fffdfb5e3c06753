#include "project/code/modules.h"

void findings_add(struct code_findings *findings, struct finding_set *set, struct finding finding)
{
	struct arena *arena = findings->arena;
	const char *key = finding.path ? finding.path : finding.name;
	struct finding *known = map_get(&set->by_name, key);

	if (!known) {
		known = arena_memdup(arena, &finding, sizeof(finding));
		known->name = arena_strdup(arena, finding.name);
		known->path = arena_strdup(arena, finding.path);
		map_put(arena, &set->by_name, known->path ? known->path : known->name, known);
		VEC_PUSH(arena, &set->all, known);
	} else if (finding.reach > known->reach ||
		   (finding.reach == known->reach && known->in_function && !finding.in_function)) {
		finding.name = known->name;
		finding.path = known->path;
		*known = finding;
	}
}

/* After `np.float = float`, no version of the library needs to have that name. */
static bool is_assigned(const struct code_findings *findings, const char *name)
{
	char *prefix = arena_strndup(findings->arena, name, strcspn(name, "("));

	for (char *dot; (dot = strrchr(prefix, '.')); *dot = '\0')
		if (map_get(&findings->assigned_names, prefix))
			return true;
	return false;
}

static const char *origin_of(struct arena *arena, const struct finding *finding)
{
	return arena_printf(arena, "%s:%u", finding->file->path, finding->line);
}

static int compare_uses(const void *a, const void *b)
{
	return strcmp(((const struct code_use *)a)->name, ((const struct code_use *)b)->name);
}

static int compare_absent(const void *a, const void *b)
{
	return strcmp(((const struct absent_module *)a)->path,
		      ((const struct absent_module *)b)->path);
}

static struct code_uses uses_of(const struct code_findings *findings, const struct finding_set *set,
				struct arena *arena)
{
	struct code_uses uses = {0};

	VEC_EACH(each, &set->all) {
		const struct finding *finding = *each;

		if (set == &findings->names && is_assigned(findings, finding->name))
			continue;
		VEC_PUSH(arena, &uses,
			 (struct code_use){
				 .name = arena_strdup(arena, finding->name),
				 .origin = origin_of(arena, finding),
				 .reach = finding->reach,
				 .is_standard = set != &findings->loaders &&
						module_is_standard(finding->name),
				 .in_function = finding->in_function,
			 });
	}
	VEC_SORT(&uses, compare_uses);
	return uses;
}

void findings_report(const struct code_findings *findings, struct arena *arena,
		     struct project_code *out)
{
	out->imports = uses_of(findings, &findings->imports, arena);
	out->names = uses_of(findings, &findings->names, arena);
	out->loaders = uses_of(findings, &findings->loaders, arena);
	VEC_EACH(finding, &findings->absent.all)
		VEC_PUSH(arena, &out->absent,
			 (struct absent_module){.name = arena_strdup(arena, (*finding)->name),
						.path = arena_strdup(arena, (*finding)->path),
						.origin = origin_of(arena, *finding),
						.reach = (*finding)->reach});
	VEC_SORT(&out->absent, compare_absent);
	VEC_EACH(root, &findings->import_roots)
		VEC_PUSH(arena, &out->import_roots, arena_strdup(arena, *root));
	VEC_EACH(root, &findings->assumed_roots)
		if (!strings_contain(&findings->import_roots, *root))
			VEC_PUSH(arena, &out->assumed_roots, arena_strdup(arena, *root));
}
