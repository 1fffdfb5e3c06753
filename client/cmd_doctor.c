#include "doctor_fix.h"
#include "show.h"

enum {
	CELL_WIDTH = 8
};

static const char *in_brackets(struct arena *arena, const char *text, const char *label,
			       const char *value)
{
	return value ? arena_printf(arena, "%s (%s%s)", text, label, value) : text;
}

/* The three CUDA versions stand together, since people take one for another. */
static void show_stack(struct arena *arena, const cJSON *result)
{
	const cJSON *environment = json_get(result, "environment"),
		    *torch = json_get(result, "torch");
	const cJSON *host = json_get(result, "host"), *versions = json_get(result, "versions");
	const cJSON *gpus = json_get(host, "gpus"), *gpu;
	const char *cuda = json_string(torch, "cuda"), *nvcc = json_string(versions, "nvcc");
	struct table table = {.arena = arena};

	table_add(&table, "environment",
		  arena_printf(arena, "%s (%s, Python %s)",
			       json_string_or(environment, "prefix", ""),
			       json_string_or(environment, "kind", ""),
			       json_string_or(environment, "python", "")),
		  NULL);
	cJSON_ArrayForEach(gpu, gpus)
		table_add(&table, "GPU",
			  in_brackets(arena, json_string_or(gpu, "name", "unnamed"), "",
				      json_string(gpu, "capability")),
			  NULL);
	table_add(&table, "torch",
		  in_brackets(arena, json_string_or(torch, "version", "none"), "",
			      json_string(torch, "origin")),
		  NULL);
	if (json_string(torch, "version"))
		table_add(&table, "torch's CUDA",
			  cuda ? in_brackets(arena, cuda, "cuDNN ", json_string(torch, "cudnn"))
			       : "none: a CPU build",
			  NULL);
	if (json_string(host, "driver"))
		table_add(&table, "driver",
			  in_brackets(arena, json_string(host, "driver"), "for CUDA up to ",
				      json_string(versions, "driver_cuda")),
			  NULL);
	if (nvcc)
		table_add(&table, "nvcc's CUDA",
			  arena_printf(arena, "%s (only for compiling)", nvcc), NULL);
	table_print(&table);
}

static const char *cell_of(const cJSON *binary, const char *capability)
{
	const char *service = json_string(json_get(binary, "gpus"), capability);

	if (text_equal(service, "cubin"))
		return "yes";
	if (text_equal(service, "ptx"))
		return "PTX";
	return text_equal(json_string(binary, "role"), "library") ? "-" : "NO";
}

/* With no binary, the heading. */
static const char *cells_of(struct arena *arena, const cJSON *gpus, const cJSON *binary)
{
	struct buffer line = {.arena = arena};
	const cJSON *gpu;

	cJSON_ArrayForEach(gpu, gpus) {
		const char *capability = json_string_or(gpu, "capability", "");

		buffer_printf(&line, "%-*s", CELL_WIDTH - (gpu->next ? 0 : 4),
			      binary ? cell_of(binary, capability) : capability);
	}
	return buffer_text(&line);
}

static const char *code_of(struct arena *arena, const cJSON *binary)
{
	const struct strings cubins = json_strings(arena, binary, "cubins");
	const struct strings ptx = json_strings(arena, binary, "ptx");

	if (!cubins.count && !ptx.count)
		return "no GPU code";
	return arena_printf(arena, "%s%s%s%s", strings_join(arena, &cubins, " "),
			    cubins.count && ptx.count ? ", " : "", ptx.count ? "PTX " : "",
			    strings_join(arena, &ptx, " "));
}

static void show_binaries(struct arena *arena, const cJSON *result)
{
	static const char *const roles[] = {"torch", "extension", "library"};
	const cJSON *gpus = json_get(json_get(result, "host"), "gpus"), *binary;
	const cJSON *binaries = json_get(result, "binaries");
	struct table table = {.arena = arena, .indent = 2};
	bool library_lacks_code = false;

	printf("\nRead from the binaries (%lld files):\n",
	       (long long)json_integer(result, "binaries_read"));
	if (!cJSON_GetArraySize(binaries)) {
		puts("  none holds GPU code");
		return;
	}
	table_add(&table, "", cells_of(arena, gpus, NULL), "built for");
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		cJSON_ArrayForEach(binary, binaries) {
			const char *cells = cells_of(arena, gpus, binary);

			if (!text_equal(json_string(binary, "role"), roles[i]))
				continue;
			table_add(&table, json_string(binary, "path"), cells,
				  code_of(arena, binary));
			library_lacks_code |= strchr(cells, '-') != NULL;
		}
	}
	table_print(&table);
	if (library_lacks_code)
		puts("  A dash means no code for that GPU, which is harmless where the kernels "
		     "are in another file.");
}

static void show_imposed_libraries(struct arena *arena, const cJSON *libraries)
{
	struct table table = {.arena = arena, .indent = 2};
	const cJSON *library;

	cJSON_ArrayForEach(library, libraries)
		if (text_starts(json_string_or(library, "found_by", ""), "LD_"))
			table_add(&table, json_string(library, "name"),
				  json_string(library, "found_by"), json_string(library, "path"));
	if (table.rows.count) {
		puts("\nLibraries that your variables choose:");
		table_print(&table);
	}
}

static void show_runs(struct arena *arena, const cJSON *result)
{
	const cJSON *runs = json_get(result, "runs"), *run;
	struct table table = {.arena = arena, .indent = 2};

	if (!cJSON_GetArraySize(runs)) {
		printf("\nNothing ran on a GPU: %s.\n",
		       printable(arena,
				 json_string_or(result, "not_run", "the run did not start")));
		return;
	}
	puts("\nRan on the GPU:");
	cJSON_ArrayForEach(run, runs)
		table_add(&table, json_string(run, "gpu"), json_string(run, "step"),
			  json_string(run, "outcome"));
	table_print(&table);
}

static void show_exam(struct arena *arena, const cJSON *result)
{
	show_fixes(arena, result);
	if (!json_get(result, "binaries"))
		return;
	show_stack(arena, result);
	show_binaries(arena, result);
	show_imposed_libraries(arena, json_get(result, "libraries"));
	show_bridges(arena, result);
	show_runs(arena, result);
	show_project_check(arena, result);
	if (json_flag(result, "ok"))
		puts("\nNo problem was found.");
}

static int run_doctor(struct invocation *invocation, struct outcome *out, struct error *err)
{
	if (json_flag(invocation->options, "fix"))
		return doctor_fix(invocation, out, err);
	if (json_get(invocation->options, "copy"))
		return error_input(err, "'--copy' goes with '--fix'");
	return invocation_submit(invocation, out, err);
}

const struct command doctor_command = {
	.name = "doctor",
	.operands = "",
	.summary = "Check any environment against the GPUs, and say what is wrong",
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_RUNNING | OPTIONS_DOCTOR,
	.lists_causes = true,
	.run = run_doctor,
	.show = show_exam,
};
