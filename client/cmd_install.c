#include "show.h"

const struct command install_command = {
	.name = "install",
	.operands = "[REQUIREMENT...]",
	.summary = "Install this folder's project, or add packages to an environment",
	.description = "Makes the environment if need be, and writes the lock. What is locked "
		       "stays unless --upgrade says otherwise, and a name that is given again "
		       "replaces its old requirement. A failure leaves the environment as it was.\n"
		       "A requirement is PEP 508, an extension's name, a folder, an archive, a "
		       "wheel, a URL or git+URL. With none, envd installs the whole project in "
		       "this folder: "
		       "what its files, documents and imports need, in the versions of its date, "
		       "with its extensions built and its imports checked. With no project, it "
		       "repeats the earlier request or asks for torch.\n"
		       "Use the environment with 'envd run', or with '. .venv/bin/activate' "
		       "(activate.fish in fish).",
	.example = "envd install\n"
		   "envd install torch==1.11 dcn_v2\n"
		   "envd install -r requirements.txt --relax\n"
		   "envd install --upgrade numpy",
	.most_operands = ANY_NUMBER,
	.option_groups = OPTIONS_REQUEST | OPTIONS_HOST | OPTIONS_PLACES | OPTIONS_SOURCES |
			 OPTIONS_COMPILING | OPTIONS_RUNNING | OPTIONS_LAB,
	.show = show_installed,
};
