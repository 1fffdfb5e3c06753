/* drive_documents HOME: prints, as JSON, what the documents and the history here say. */
#include <stdio.h>

#include "base/json.h"
#include "project/documents.h"
#include "project/project.h"

static void put_documents(cJSON *root, const struct documents *documents)
{
	static const char *const kinds[] = {
		[NEED_PACKAGE] = "package",       [NEED_PYTHON_RANGE] = "python-range",
		[NEED_PYTHON_VERSION] = "python", [NEED_CUDA] = "cuda",
		[NEED_CONDA] = "conda",
	};
	cJSON *needs = cJSON_AddArrayToObject(root, "needs");
	cJSON *runs = cJSON_AddArrayToObject(root, "runs");
	cJSON *builds = cJSON_AddArrayToObject(root, "builds");

	VEC_EACH(need, &documents->needs.entries) {
		cJSON *item = json_append(needs);

		json_put(item, "kind", kinds[need->kind]);
		json_put(item, "text", need->text);
		json_put(item, "origin", need->origin);
		cJSON_AddBoolToObject(item, "optional", need->is_optional);
	}
	VEC_EACH(run, &documents->runs) {
		cJSON *item = json_append(runs);

		json_put(item, "file", run->file);
		json_put(item, "command", run->command);
		json_put(item, "folder", run->folder);
		json_put(item, "origin", run->origin);
	}
	VEC_EACH(build, &documents->builds) {
		cJSON *item = json_append(builds);

		json_put(item, "folder", build->folder);
		json_put(item, "origin", build->origin);
		json_put_strings(item, "variables", &build->variables);
		json_put_strings(item, "extras", &build->extras);
		cJSON_AddBoolToObject(item, "in_place", build->in_place);
		cJSON_AddBoolToObject(item, "optional", build->is_optional);
	}
	json_put_strings(root, "manifests", &documents->manifests);
	json_put_strings(root, "paths", &documents->needs.paths);
	json_put_strings(root, "unmet", &documents->needs.unmet);
	json_put_or_null(root, "date", documents->date);
	json_put_or_null(root, "date_origin", documents->date_origin);
}

int main(int count, char **arguments)
{
	AUTO_ARENA struct arena *arena = arena_new();
	cJSON *root = json_new(arena), *dates = cJSON_AddObjectToObject(root, "history");
	const struct matrix *matrix;
	struct project_history history;
	struct project_tree tree;
	struct documents documents;
	struct error err = {.message = "usage: drive_documents HOME"};

	if (count != 2 || matrix_open(arena, arguments[1], &matrix, &err) < 0 ||
	    project_tree_list(arena, &tree, &err) < 0 ||
	    documents_read(arena, matrix, &tree, &documents, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return 1;
	}
	put_documents(root, &documents);
	history = project_history_read(arena, tree.root);
	json_put_or_null(dates, "median", history.median);
	json_put_or_null(dates, "latest", history.latest);
	cJSON_AddBoolToObject(dates, "shallow", history.is_shallow);
	fputs(json_canonical(arena, root), stdout);
	return 0;
}
