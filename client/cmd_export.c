#include "client.h"

const struct command export_command = {
	.name = "export",
	.operands = "",
	.summary = "Write a lock as pylock.toml or as a hashed requirements.txt",
	.option_groups = OPTIONS_EXPORT | OPTIONS_OUTPUT | OPTIONS_PLACES | OPTIONS_SOURCES,
	.show = print_text,
};
