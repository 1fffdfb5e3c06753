#include "show.h"

const struct command remove_command = {
	.name = "remove",
	.operands = "PACKAGE...",
	.summary = "Take packages out of an environment's request, with what only they need",
	.fewest_operands = 1,
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_RUNNING | OPTIONS_MACHINE | OPTIONS_CHANGE,
	.show = show_installed,
};
