#include "client.h"

static void show_need(struct arena *arena, const cJSON *need)
{
	const char *origin = json_string_or(need, "origin", ""),
		   *strength = json_string(need, "strength");
	const char *requirement = json_string_or(need, "requirement", ""), *sentence;

	if (json_string(need, "uses"))
		sentence = arena_printf(arena, "%s uses %s, which takes %s", origin,
					json_string(need, "uses"), requirement);
	else if (text_equal(strength, "code"))
		sentence = arena_printf(arena, "%s imports it", origin);
	else
		sentence = arena_printf(arena, "%s %s %s", origin,
					text_equal(strength, "documentation") ? "suggests"
					: json_flag(need, "only_limits")      ? "allows only"
									      : "asks for",
					requirement);
	printf("  %s.\n", printable_line(arena, sentence));
}

static void show_why(struct arena *arena, const cJSON *result)
{
	const struct strings asked = json_strings(arena, result, "asked");
	const struct strings needed_by = json_strings(arena, result, "needed_by");
	const cJSON *needs = json_get(result, "needs"), *need;

	if (!json_flag(result, "ok"))
		return;
	printf("%s %s\n", text_at(arena, result, "name"), text_at(arena, result, "version"));
	VEC_EACH(text, &asked)
		printf("  You asked for %s.\n", printable(arena, *text));
	cJSON_ArrayForEach(need, needs)
		show_need(arena, need);
	if (needed_by.count)
		printf("  It is needed by %s.\n",
		       printable(arena, strings_in_words(arena, &needed_by, "and")));
	if (json_string(result, "why_not_newer"))
		printf("  %s\n", text_replace(arena, text_at(arena, result, "why_not_newer"), "\n",
					      "\n    "));
}

const struct command why_command = {
	.name = "why",
	.operands = "PACKAGE",
	.summary = "Say who needs a package, and why no newer version was taken",
	.fewest_operands = 1,
	.most_operands = 1,
	.option_groups = OPTIONS_PLACES | OPTIONS_MACHINE,
	.show = show_why,
};
