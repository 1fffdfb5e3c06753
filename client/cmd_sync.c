#include "show.h"

const struct command sync_command = {
	.name = "sync",
	.operands = "",
	.summary = "Install exactly what a lock holds",
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_RUNNING | OPTIONS_LAB | OPTIONS_BUNDLE | OPTIONS_MACHINE |
			 OPTIONS_CHANGE,
	.show = show_installed,
};
