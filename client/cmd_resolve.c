#include "show.h"

const struct command resolve_command = {
	.name = "resolve",
	.operands = "[REQUIREMENT...]",
	.summary = "Show the set that fits this machine, changing nothing",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_REQUEST | OPTIONS_RESOLVE | OPTIONS_OUTPUT | OPTIONS_HOST |
			 OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING | OPTIONS_EACH |
			 OPTIONS_MACHINE,
	.show = show_plan,
};
