#include "show.h"

static void show_list(struct arena *arena, const cJSON *result)
{
	show_sets(arena, result);
	show_packages(arena, result);
	show_bridges(arena, result);
}

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "List what envd put into an environment",
	.option_groups = OPTIONS_PLACES | OPTIONS_MACHINE,
	.show = show_list,
};
