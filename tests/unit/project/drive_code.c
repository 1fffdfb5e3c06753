/*
 * Prints as JSON what the code of the project in the current folder needs. Each argument is a hint:
 * "package", "script=MODULE", or a documented "FILE" or "FILE@FOLDER".
 */
#include <stdio.h>

#include "base/json.h"
#include "project/code.h"

static const char *const reaches[] = {"other", "optional", "likely", "main"};

static struct code_hints hints_of(struct arena *arena, char **words)
{
	struct code_hints hints = {0};

	for (; *words; words++) {
		const char *at = strchr(*words, '@');

		if (text_equal(*words, "package"))
			hints.is_package = true;
		else if (text_starts(*words, "script="))
			VEC_PUSH(arena, &hints.scripts,
				 (struct console_script){"go", *words + strlen("script=")});
		else
			VEC_PUSH(arena, &hints.documented,
				 (struct documented_run){
					 .file = arena_strndup(arena, *words, strcspn(*words, "@")),
					 .folder = at ? at + 1 : ""});
	}
	return hints;
}

static void put_uses(cJSON *out, const char *key, const struct code_uses *uses)
{
	cJSON *all = cJSON_AddObjectToObject(out, key);

	VEC_EACH(use, uses) {
		cJSON *entry = cJSON_AddObjectToObject(all, use->name);

		json_put(entry, "origin", use->origin);
		json_put(entry, "reach", reaches[use->reach]);
		cJSON_AddBoolToObject(entry, "is_standard", use->is_standard);
		cJSON_AddBoolToObject(entry, "in_function", use->in_function);
	}
}

int main(int count, char **words)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct code_hints hints = hints_of(arena, words + (count > 0));
	cJSON *out = json_new(arena), *absent = cJSON_AddObjectToObject(out, "absent");
	struct project_tree tree;
	struct project_code code;
	struct error err;

	if (project_tree_list(arena, &tree, &err) < 0 ||
	    project_code_read(arena, &tree, &hints, &code, &err) < 0) {
		fprintf(stderr, "%s\n", err.message);
		return 1;
	}
	VEC_EACH(module, &code.absent) {
		cJSON *entry = cJSON_AddObjectToObject(absent, module->name);

		json_put(entry, "path", module->path);
		json_put(entry, "origin", module->origin);
		json_put(entry, "reach", reaches[module->reach]);
	}
	put_uses(out, "imports", &code.imports);
	put_uses(out, "names", &code.names);
	put_uses(out, "loaders", &code.loaders);
	json_put_strings(out, "entry_points", &code.entry_points);
	json_put_strings(out, "import_roots", &code.import_roots);
	json_put_strings(out, "assumed_roots", &code.assumed_roots);
	json_put_or_null(out, "python_2_origin", code.python_2_origin);
	json_put_or_null(out, "async_name_origin", code.async_name_origin);
	json_put_or_null(out, "oldest_python", code.oldest_python);
	json_put_or_null(out, "oldest_python_origin", code.oldest_python_origin);
	cJSON_AddNumberToObject(out, "files_read", (double)code.files_read);
	puts(json_compact(arena, out));
	return 0;
}
