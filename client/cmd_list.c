#include "show.h"

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "List what envd put into an environment",
	.description = "With --lock alone, it lists what that lock holds.",
	.example = "envd list\n"
		   "envd list --lock envd.lock --json",
	.option_groups = OPTIONS_PLACES,
	.show = show_packages,
};
