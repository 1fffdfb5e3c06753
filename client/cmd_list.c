#include "show.h"

const struct command list_command = {
	.name = "list",
	.operands = "",
	.summary = "List what envd put into an environment",
	.option_groups = OPTIONS_PLACES,
	.show = show_packages,
};
