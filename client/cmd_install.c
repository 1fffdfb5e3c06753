#include "show.h"

const struct command install_command = {
	.name = "install",
	.operands = "[REQUIREMENT...]",
	.summary = "Install this folder's project, or add packages to an environment",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_REQUEST | OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES |
			 OPTIONS_COMPILING | OPTIONS_RUNNING | OPTIONS_LAB | OPTIONS_EACH |
			 OPTIONS_MACHINE | OPTIONS_CHANGE,
	.show = show_installed,
};
