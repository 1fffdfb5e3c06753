#include "client.h"

static void print_host(struct arena *arena, const cJSON *result, int indent)
{
	const cJSON *host = json_get(result, "host"), *gpus = json_get(host, "gpus"), *gpu;
	struct table table = {.arena = arena, .indent = indent};

	if (!host)
		return;
	table_add(&table, "machine", json_string_or(host, "machine", "unknown"), NULL);
	table_add(&table, "glibc", json_string_or(host, "glibc", "unknown"), NULL);
	table_add(&table, "driver", json_string_or(host, "driver", "none"), NULL);
	cJSON_ArrayForEach(gpu, gpus)
		table_add(&table, "GPU",
			  arena_printf(arena, "%s (capability %s)",
				       json_string_or(gpu, "name", "unnamed"),
				       json_string_or(gpu, "capability", "unknown")),
			  NULL);
	if (!cJSON_GetArraySize(gpus))
		table_add(&table, "GPU", "none", NULL);
	table_print(&table);
}

static void show_host(struct arena *arena, const cJSON *result)
{
	const cJSON *nodes = json_get(result, "nodes"), *kind;

	if (!nodes)
		print_host(arena, result, 0);
	cJSON_ArrayForEach(kind, nodes) {
		printf("%s:\n", line_at(arena, kind, "machine"));
		print_host(arena, kind, 2);
	}
}

const struct command detect_command = {
	.name = "detect",
	.operands = "",
	.summary = "Show this machine's GPUs, driver and glibc",
	.option_groups = OPTIONS_HOST,
	.show = show_host,
};
