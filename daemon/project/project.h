/*
 * The project in the current folder, as a whole: all its evidence read together, and weighed into
 * one answer for each package. Nothing of it is run. Everything lives in the arena.
 */
#pragma once

#include "base/text.h"
#include "formats/python/requirement.h"
#include "project/code.h"
#include "project/documents.h"
#include "project/extensions.h"
#include "project/manifests.h"
#include "project/needs.h"
#include "project/package_info.h"
#include "project/submodules.h"

/* The first in which "async" is a keyword. */
#define ASYNC_KEYWORD_PYTHON "3.7"

/* How much a package is wanted, in ascending order. */
enum demand {
	DEMAND_NONE,     /* something only limits it, or says how to get it */
	DEMAND_OPTIONAL, /* documents name it, or code that may not run imports it */
	DEMAND_IMPORTED, /* the main code imports it */
	DEMAND_DECLARED, /* a manifest or a lock asks for it */
};

/* A need of a package, parsed. */
struct claim {
	struct project_need need;
	struct requirement requirement;
};

struct parsed_needs VEC(struct claim);

struct project_package {
	const char *name; /* normalised, and a recipe's own for an alias */
	enum demand demand;
	struct parsed_needs said;      /* everything, the strongest first once it is weighed */
	struct parsed_needs binding;   /* what goes into a request */
	const struct claim *preferred; /* a version that only ranks; or NULL */
	const struct code_use *import; /* the one with the highest reach; or NULL */
	bool is_own;                   /* a folder of the project itself */
	bool is_out_of_reach;          /* its source is, and no other may stand in */
	struct strings variables;      /* NAME=VALUE, for its build */
};

/* An extension that is built where it lies, after the environment is there. */
struct in_place_build {
	const struct project_extension *extension;
	struct strings variables;
	enum reach reach;
};

struct project {
	/* From project_read(). */
	struct project_tree tree;
	struct project_choice choice;
	struct documents documents;
	struct manifests manifests;
	struct project_needs declared; /* by manifests and locks */
	struct package_info package;   /* zeroed unless the root has setup.py or pyproject.toml */
	struct project_extensions extensions;
	struct submodules submodules;
	bool wants_all_submodules; /* since its files could not be read without them */
	struct project_code code;

	/* From project_weigh(). */
	struct VEC(struct project_package *) packages; /* in the order that they were first named */
	struct map by_name;
	struct VEC(struct project_need)
		interpreter;                    /* those about Python and CUDA, strongest first */
	struct VEC(struct project_need) bounds; /* from the names that the code uses */
	struct VEC(struct in_place_build) in_place;
	struct map
		installed_modules; /* dotted names that its extensions supply by being installed */
	struct code_uses unknown;  /* imports of the main code that no row or file explains */
	struct project_gaps
		left_out;           /* packages, which only matter if the main code imports them */
	struct project_gaps faults; /* of the project's own: it cannot start */
};

/* The date whose versions its authors most likely used. Dates are YYYY-MM-DD, or NULL. */
struct project_era {
	const char *date;
	const char *origin; /* completes "from ...", such as "its commits" */
	const char *latest; /* when it was last worked on */
};

/* False for a folder that only has projects somewhere below it, such as a home. */
bool project_is_here(const struct project_tree *tree);
/* The caller has listed the tree, and said which extras and groups it wants. */
int project_read(struct arena *arena, const struct matrix *matrix, bool has_gpu,
		 struct project *project, struct error *err);
/* The empty submodules that the project's needs, builds or imports lead into. */
struct submodules project_wanted_submodules(struct arena *arena, const struct project *project);
/* Without `asks_sources`, needs that only a source could name or translate are passed over. */
int project_weigh(struct catalog *catalog, bool asks_sources, struct project *project,
		  struct error *err);
/* project/era.c, after project_weigh(). */
struct project_era project_era(struct arena *arena, const struct name_tables *names,
			       const struct project *project);
/* The compiled or generated file that now stands for an absent module, as an absolute path; or
 * NULL. */
const char *project_module_file(struct arena *arena, const struct project *project,
				const struct code_use *module);
/* Once all is built: adds the main code's modules that are still absent, and that no gap explains.
 */
void project_find_unmade(struct arena *arena, const struct project *project,
			 struct project_gaps *all_missing);
/* "python train.py", or NULL. *folder is where to run it, from the root. */
const char *project_first_command(struct arena *arena, const struct project *project,
				  const char **folder);

/* history.c */

/* Author dates of the commits that touch a .py file, as YYYY-MM-DD; NULL where there is none. */
struct project_history {
	const char *median; /* NULL in a shallow clone */
	const char *latest;
	bool is_shallow;
};

/* `root` is absolute. One of which git tracks nothing has no history. */
struct project_history project_history_read(struct arena *arena, const char *root);
