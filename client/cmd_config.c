#include "client.h"

/* A list's items are the rows. */
static struct strings values_of_setting(struct arena *arena, const cJSON *setting)
{
	struct strings values = json_strings(arena, setting, "value");

	if (json_string(setting, "value"))
		VEC_PUSH(arena, &values, json_string(setting, "value"));
	return values;
}

static const char *origin_of(struct arena *arena, const cJSON *setting)
{
	const char *from = json_string_or(setting, "from", "the default");
	const char *program = json_string_or(setting, "program", "envd");

	return text_equal(program, "envd") ? from : arena_printf(arena, "%s (%s's)", from, program);
}

static void show_table(struct arena *arena, const cJSON *settings)
{
	struct table table = {.arena = arena};
	const cJSON *setting;

	table_add(&table, "SETTING", "FROM", "VALUE");
	cJSON_ArrayForEach(setting, settings) {
		const struct strings values = values_of_setting(arena, setting);

		table_add(&table, json_string(setting, "name"), origin_of(arena, setting),
			  values.count ? values.items[0] : "none");
		for (size_t i = 1; i < values.count; i++)
			table_add(&table, "", "", values.items[i]);
	}
	table_print(&table);
}

static void show_config(struct arena *arena, const cJSON *result)
{
	const cJSON *settings = json_get(result, "settings");

	if (json_string(result, "file"))
		printf("%s %s.\n",
		       json_flag(result, "changed") ? "Changed" : "Nothing had to change in",
		       text_at(arena, result, "file"));
	if (settings && text_equal(json_string(result, "action"), "get")) {
		const struct strings values = values_of_setting(arena, settings->child);

		VEC_EACH(value, &values)
			puts(printable(arena, *value));
	} else if (cJSON_GetArraySize(settings)) {
		show_table(arena, settings);
	}
}

static const struct verb verbs[] = {
	{"list", "", "every setting, its value and where that came from (the default)"},
	{"get", "SETTING", "the value in force; a list has a line for each item"},
	{"set", "SETTING VALUE...", "write it into your config file"},
	{"unset", "SETTING", "take it out of your config file"},
	{0},
};

const struct command config_command = {
	.name = "config",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "Show each setting and where it came from, or change one",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_CONFIG | OPTIONS_SOURCES | OPTIONS_COMPILING | OPTIONS_LAB,
	.skips_daemon = true,
	.show = show_config,
};
