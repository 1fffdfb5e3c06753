#include "show.h"

const struct command rollback_command = {
	.name = "rollback",
	.operands = "",
	.summary = "Undo an environment's last change",
	.description = "Syncs the lock that the environment had before. A second rollback undoes "
		       "the first.",
	.example = "envd rollback",
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_RUNNING,
	.show = show_installed,
};
