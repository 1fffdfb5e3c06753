/*
 * drive_build JOB.json builds a wheel, or imports modules, as the file says, and prints what
 * happened as JSON. drive_build --inspect FILE prints a binary's GPU code.
 */
#include <stdio.h>

#include "base/file.h"
#include "base/json.h"
#include "build/import_check.h"
#include "build/wheel_build.h"
#include "inspect/binary.h"

static void keep_event(void *context, const struct event *event)
{
	cJSON *kept = json_append(context);

	json_put(kept, event->kind == EVENT_PROGRESS ? "progress" : "note", event->text);
	cJSON_AddNumberToObject(kept, "done", (double)event->done);
	cJSON_AddNumberToObject(kept, "total", (double)event->total);
}

static const struct cuda_toolkit *read_toolkit(struct arena *arena, const cJSON *input)
{
	static const char *const layouts[] = {[TOOLKIT_DEBIAN] = "debian",
					      [TOOLKIT_REDIST] = "redist",
					      [TOOLKIT_CONDA] = "conda",
					      [TOOLKIT_LOCAL] = "local"};

	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		const struct cuda_toolkit toolkit = {(enum toolkit_layout)i,
						     json_strings(arena, input, layouts[i])};

		if (toolkit.trees.count)
			return arena_memdup(arena, &toolkit, sizeof(toolkit));
	}
	return NULL;
}

static int build(struct arena *arena, const cJSON *input, cJSON *output, struct error *err)
{
	const struct reporter reporter = {keep_event, cJSON_AddArrayToObject(output, "events")};
	const struct strings modules = json_strings(arena, input, "modules");
	struct build_spec job = {
		.name = json_string(input, "name"),
		.source = json_string(input, "source"),
		.subdirectory = json_string(input, "subdirectory"),
		.backend = json_string(input, "backend"),
		.backend_path = json_strings(arena, input, "backend_path"),
		.prefix = json_string(input, "prefix"),
		.toolkit = read_toolkit(arena, input),
		.compiler_prefix = json_string(input, "compiler"),
		.torch_version = json_string(input, "torch"),
		.needs_cuda = json_flag(input, "needs_cuda"),
		.variables = json_strings(arena, input, "variables"),
		.recipe_source = json_get(input, "recipe_source"),
		.output_folder = json_string(input, "output"),
		.log_path = json_string(input, "log"),
		.reporter = &reporter,
	};
	const cJSON *target;
	const char *wheel;

	cJSON_ArrayForEach(target, json_get(input, "targets"))
		VEC_PUSH(arena, &job.targets, target->valueint);
	VEC_EACH(name, &modules)
		VEC_PUSH(arena, &job.modules,
			 (struct recipe_module){*name, matrix_recipe_file(job.name, *name)});
	if (((job.needs_cuda || job.torch_version) &&
	     matrix_open(arena, json_string(input, "home"), &job.matrix, err) < 0) ||
	    build_wheel(arena, &job, &wheel, err) < 0)
		return -1;
	json_put(output, "wheel", wheel);
	return 0;
}

static int run_job(struct arena *arena, const char *path, cJSON *output, struct error *err)
{
	struct import_result result;
	struct import_check check;
	struct slice text;
	cJSON *input;

	if (file_read(arena, path, 1 << 20, &text, err) < 0 ||
	    json_parse(arena, text, &input, err) < 0)
		return -1;
	check = (struct import_check){.confinement.prefix = json_string(input, "prefix"),
				      .modules = json_strings(arena, input, "imports"),
				      .torch_first = json_string(input, "torch"),
				      .timeout_seconds = (int)json_integer(input, "timeout"),
				      .subject = "the package"};
	if (!check.modules.count)
		return build(arena, input, output, err);
	if (import_check_run(&check, &result, err) < 0)
		return -1;
	return result.outcome == IMPORT_WORKS ? 0 : error_input(err, "the check decided nothing");
}

static int inspect(struct arena *arena, const char *path, cJSON *output, struct error *err)
{
	struct gpu_code code = {0};
	struct strings names;

	if (binaries_read(arena, &(struct strings){&path, 1, 1}, &code, NULL, err) < 0)
		return -1;
	names = gpu_targets_spell(arena, &code.cubins);
	json_put_strings(output, "cubins", &names);
	names = gpu_targets_spell(arena, &code.ptx);
	json_put_strings(output, "ptx", &names);
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena *arena = arena_new();
	cJSON *output = json_new(arena);
	struct error err = {0};
	int result;

	if (argc < 2)
		return STATUS_USAGE;
	result = argc > 2 ? inspect(arena, argv[2], output, &err)
			  : run_job(arena, argv[1], output, &err);
	if (result < 0) {
		json_put(output, "code", cause_name(err.cause));
		json_put(output, "message", err.message);
		json_put(output, "advice", err.advice);
	}
	fputs(json_canonical(arena, output), stdout);
	return result < 0 ? (int)err.status : 0;
}
