#include "client.h"

const struct command slurm_job_command = {
	.name = "slurm-job",
	.operands = "DIR",
	.summary = "Do the work of a job that envd has submitted to Slurm",
	.fewest_operands = 1,
	.most_operands = 1,
	.option_groups = OPTIONS_HOST | OPTIONS_SOURCES | OPTIONS_COMPILING,
	.skips_daemon = true,
};
