#include "show.h"

const struct command resolve_command = {
	.name = "resolve",
	.operands = "[REQUIREMENT...]",
	.summary = "Show the set that fits this machine, changing nothing",
	.description =
		"Solves the GPU, driver, CUDA, torch, Python, compilers and packages as one "
		"problem, and prints each choice with its reason. -o writes the lock.\n"
		"With no requirement it reads the project in this folder, or else asks for torch.",
	.example = "envd resolve torch==1.11 dcn_v2 --stack --gpu \"RTX A5000\" --driver 470.82\n"
		   "envd resolve -r requirements.txt --host node1.json -o envd.lock",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_REQUEST | OPTIONS_RESOLVE | OPTIONS_OUTPUT | OPTIONS_HOST |
			 OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_COMPILING,
	.show = show_plan,
};
