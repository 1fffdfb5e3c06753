#include "client.h"

static const char *listed(struct arena *arena, const cJSON *object, const char *key)
{
	const struct strings items = json_strings(arena, object, key);

	return items.count ? strings_join(arena, &items, " ") : "none";
}

static bool has_gpu_code(const cJSON *object)
{
	return cJSON_GetArraySize(json_get(object, "cubins")) ||
	       cJSON_GetArraySize(json_get(object, "ptx"));
}

static void show_members(struct arena *arena, const cJSON *files)
{
	struct table table = {.arena = arena};
	const cJSON *file;

	table_add(&table, "file", "cubins", "PTX");
	cJSON_ArrayForEach(file, files)
		if (has_gpu_code(file))
			table_add(&table, json_string(file, "path"), listed(arena, file, "cubins"),
				  listed(arena, file, "ptx"));
	if (table.rows.count > 1) {
		putchar('\n');
		table_print(&table);
	}
}

static void show_inspection(struct arena *arena, const cJSON *result)
{
	const char *libstdcxx = json_string(result, "libstdcxx");
	struct table table = {.arena = arena};

	if (!json_string(result, "file"))
		return;
	table_add(&table, "machine", json_string_or(result, "machine", "any: it holds no binary"),
		  NULL);
	table_add(&table, "cubins", listed(arena, result, "cubins"), NULL);
	table_add(&table, "PTX", listed(arena, result, "ptx"), NULL);
	table_add(
		&table, "CUDA runtime",
		json_string_or(result, "cuda_runtime", has_gpu_code(result) ? "linked in" : "none"),
		NULL);
	table_add(&table, "C++ ABI", json_string_or(result, "cxx_abi", "either"), NULL);
	table_add(&table, "glibc", json_string_or(result, "glibc", "any"), NULL);
	table_add(&table, "libstdc++",
		  libstdcxx ? arena_printf(arena, "GLIBCXX_%s", libstdcxx) : "any", NULL);
	table_add(&table, "calls torch", json_flag(result, "uses_torch") ? "yes" : "no", NULL);
	table_add(&table, "needs", listed(arena, result, "needed"), NULL);
	table_print(&table);
	show_members(arena, json_get(result, "files"));
}

const struct command inspect_command = {
	.name = "inspect",
	.operands = "FILE",
	.summary = "Show the GPU code of a library or wheel, and what it needs",
	.fewest_operands = 1,
	.most_operands = 1,
	.show = show_inspection,
};
