#include "client.h"

const struct command jobs_command = {
	.name = "jobs",
	.operands = "[list|follow [ID]|cancel ID]",
	.summary = "List, follow or cancel the daemon's jobs",
	.example = "envd jobs follow",
	.most_operands = 2,
};
