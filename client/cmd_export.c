#include "client.h"

const struct command export_command = {
	.name = "export",
	.operands = "",
	.summary = "Write a lock as pylock.toml or as a hashed requirements.txt",
	.description = "For installers other than envd. The result goes to the standard output, or "
		       "to the file that -o names. A warning says what the format cannot carry.",
	.example = "envd export --format pylock -o pylock.toml\n"
		   "envd export --format requirements -o pins.txt",
	.option_groups = OPTIONS_EXPORT | OPTIONS_OUTPUT | OPTIONS_PLACES | OPTIONS_SOURCES,
	.show = print_text,
};
