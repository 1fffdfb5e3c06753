/*
 * Prints as JSON what the manifests, the package and the extensions of the current folder say.
 * Its arguments are "cpu", "extra=NAME", "group=NAME", "file=PATH" as for -r, or a documented file.
 */
#include <stdio.h>

#include "base/json.h"
#include "formats/text/scan.h"
#include "project/extensions.h"
#include "project/manifests.h"
#include "project/package_info.h"

static void put_needs(cJSON *answer, const struct project_needs *needs)
{
	static const char *const kinds[] = {"package", "constraint", "override", "python-range",
					    "python",  "cuda",       "conda",    "native"};
	cJSON *list = cJSON_AddArrayToObject(answer, "needs");

	VEC_EACH(need, &needs->entries) {
		cJSON *item = json_append(list);

		json_put(item, "kind", kinds[need->kind]);
		json_put(item, "text", need->text);
		json_put(item, "origin", need->origin);
		json_put(item, "strength", strength_name(need->strength));
		json_put_strings(item, "hashes", &need->hashes);
		cJSON_AddBoolToObject(item, "editable", need->editable);
		cJSON_AddBoolToObject(item, "optional", need->is_optional);
		cJSON_AddBoolToObject(item, "only_limits", need->only_limits);
	}
	json_put_strings(answer, "read", &needs->paths);
	json_put_strings(answer, "unmet", &needs->unmet);
	json_put_strings(answer, "extra_indexes", &needs->extra_index_urls);
}

static void put_package(struct arena *arena, cJSON *answer, const struct project_tree *tree)
{
	struct strings modules = {0};
	struct package_info info;
	struct error err;
	cJSON *package;

	if (package_info_read(arena, ".", &tree->files, &info, &err) < 0)
		return;
	package = cJSON_AddObjectToObject(answer, "package");
	json_put_or_null(package, "name", info.metadata.name);
	json_put_or_null(package, "version", info.metadata.version);
	json_put_strings(package, "imports", &info.imports);
	VEC_EACH(script, &info.scripts)
		VEC_PUSH(arena, &modules, script->module);
	json_put_strings(package, "scripts", &modules);
	cJSON_AddBoolToObject(package, "is_package", info.is_package);
}

static void put_extensions(struct arena *arena, cJSON *answer, const struct project_tree *tree)
{
	static const char *const kinds[] = {"setup", "cmake", "cython"};
	const struct project_extensions extensions = project_extensions_find(arena, tree);
	cJSON *list = cJSON_AddArrayToObject(answer, "extensions");

	VEC_EACH(extension, &extensions) {
		cJSON *item = json_append(list);

		json_put(item, "kind", kinds[extension->kind]);
		json_put(item, "folder", extension->folder);
		json_put(item, "origin", extension->origin);
		json_put_or_null(item, "name", extension->name);
		json_put_strings(item, "modules", &extension->modules);
		json_put_strings(item, "switches", &extension->switches);
	}
}

static int read_project(struct arena *arena, char **arguments, cJSON *answer, struct error *err)
{
	struct strings documented = {0};
	bool has_gpu = true;
	struct project_choice choice = {0};
	struct project_needs needs = {0};
	struct manifests manifests = {0};
	struct project_tree tree;
	const char *file = NULL;
	cJSON *passed = cJSON_AddObjectToObject(answer, "passed");

	for (; *arguments; arguments++) {
		const char *at = *arguments;

		if (text_equal(at, "cpu"))
			has_gpu = false;
		else if (scan_text(&at, "extra="))
			VEC_PUSH(arena, &choice.extras.wanted, at);
		else if (scan_text(&at, "group="))
			VEC_PUSH(arena, &choice.groups.wanted, at);
		else if (scan_text(&at, "file="))
			file = at;
		else
			VEC_PUSH(arena, &documented, at);
	}
	if (project_tree_list(arena, &tree, err) < 0 ||
	    (file ? project_file_read(arena, file, &choice, &needs, err)
		  : manifests_read(arena, &tree, &documented, has_gpu, &choice, &needs, &manifests,
				   err)) < 0)
		return -1;
	put_needs(answer, &needs);
	VEC_EACH(each, &manifests.passed)
		json_put(passed, each->path, each->reason);
	json_put_or_null(answer, "lock_date", manifests.lock_date);
	json_put_strings(answer, "notes", &manifests.notes);
	put_package(arena, answer, &tree);
	put_extensions(arena, answer, &tree);
	return 0;
}

int main(int count, char **arguments)
{
	AUTO_ARENA struct arena *arena = arena_new();
	cJSON *answer = json_new(arena);
	struct error err = {0};

	if (count && read_project(arena, arguments + 1, answer, &err) < 0)
		json_put(answer, "error", err.message);
	puts(json_compact(arena, answer));
	return 0;
}
