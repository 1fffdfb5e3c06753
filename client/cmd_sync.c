#include "show.h"

const struct command sync_command = {
	.name = "sync",
	.operands = "",
	.summary = "Install exactly what a lock holds",
	.description = "Solves nothing and substitutes nothing. A lock that this machine cannot "
		       "run is refused before anything is downloaded. Edited files are restored, "
		       "and the edits kept aside.",
	.example = "envd sync\n"
		   "envd sync --offline --bundle project.bundle",
	.option_groups = OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING |
			 OPTIONS_RUNNING | OPTIONS_LAB | OPTIONS_BUNDLE,
	.show = show_installed,
};
