#include "client.h"

static const char *outcome_of(const cJSON *build)
{
	return json_flag(build, "reused") ? "built before" : "built now";
}

static void show_stack(struct arena *arena, const cJSON *result)
{
	const cJSON *stack = json_get(result, "stack");
	const struct strings targets = json_strings(arena, stack, "targets");
	struct buffer line = {.arena = arena};

	buffer_printf(&line, "For %s", json_string_or(result, "prefix", ""));
	if (json_string(stack, "torch"))
		buffer_printf(&line, ": Python %s, torch %s (%s)",
			      json_string_or(stack, "python", ""), json_string(stack, "torch"),
			      json_string_or(stack, "variant", ""));
	if (json_string(stack, "nvcc"))
		buffer_printf(&line, ", compute capability %s by nvcc %s",
			      strings_in_words(arena, &targets, "and"), json_string(stack, "nvcc"));
	printf("%s.\n", printable(arena, buffer_text(&line)));
}

static void show_modules(struct arena *arena, const cJSON *extensions)
{
	struct table table = {.arena = arena};
	const cJSON *extension;

	cJSON_ArrayForEach(extension, extensions) {
		const struct strings modules = json_strings(arena, extension, "modules");

		VEC_EACH(module, &modules)
			table_add(&table, *module, outcome_of(extension), NULL);
	}
	table_print(&table);
}

static void show_build(struct arena *arena, const cJSON *result)
{
	if (!json_flag(result, "ok"))
		return;
	show_stack(arena, result);
	if (json_get(result, "extensions"))
		show_modules(arena, json_get(result, "extensions"));
	else
		printf("The wheel, %s:\n  %s\nTo install it:\n  %s\n", outcome_of(result),
		       text_at(arena, result, "wheel"), text_at(arena, result, "install"));
}

const struct command build_command = {
	.name = "build",
	.operands = "[SOURCE]",
	.summary = "Build a wheel for any environment, or a project's extensions in place",
	.most_operands = 1,
	.option_groups = OPTIONS_BUILD | OPTIONS_OUTPUT | OPTIONS_HOST | OPTIONS_PLACES |
			 OPTIONS_SOURCES | OPTIONS_COMPILING | OPTIONS_LAB,
	.show = show_build,
};
