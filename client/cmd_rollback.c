#include "show.h"

const struct command rollback_command = {
	.name = "rollback",
	.operands = "",
	.summary = "Undo an environment's last change",
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_RUNNING | OPTIONS_CHANGE,
	.show = show_installed,
};
