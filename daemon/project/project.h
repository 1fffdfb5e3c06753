/*
 * The project in the current folder: what its files say it needs, merged into one answer for each
 * package. None of its code is run, and everything lives in the arena. The calling order is:
 *
 *   project_tree_list()  lists its files                            tree.c
 *   project_read()       reads the README, scripts and Dockerfiles  documents/
 *                        chooses and reads manifests and locks      manifests/, readers/
 *                        finds its own package and its extensions   package_info.c, extensions.c
 *                        follows imports from its entry points      code/, ffi.c
 *   project_merge_needs()  merges all that, by strength             merge/, needs/
 *   project_era()        dates it                                   era.c, history.c
 */
#pragma once

#include "formats/python/requirement.h"
#include "lock/lock.h"
#include "project/code.h"
#include "project/documents.h"
#include "project/extensions.h"
#include "project/ffi.h"
#include "project/manifests.h"
#include "project/needs.h"
#include "project/package_info.h"
#include "project/submodules.h"

/* The first Python in which "async" is a keyword. */
#define ASYNC_KEYWORD_PYTHON "3.7"

/* How much a package is wanted, in ascending order. */
enum demand {
	DEMAND_NONE,     /* something only limits it, or says how to get it */
	DEMAND_OPTIONAL, /* documents name it, or code that may not run imports it */
	DEMAND_IMPORTED, /* the main code imports it */
	DEMAND_DECLARED, /* a manifest or a lock asks for it */
};

/* One need of a package, with its text parsed. */
struct parsed_need {
	struct project_need need;
	struct requirement requirement;
};

struct parsed_needs VEC(struct parsed_need);

struct project_package {
	const char *name; /* normalised, and a recipe's own for an alias */
	enum demand demand;
	struct parsed_needs needs;           /* every need that names it, the strongest first */
	struct parsed_needs binding;         /* those of them that go into the request */
	const struct parsed_need *preferred; /* a version to try first; or NULL */
	const struct code_use *import;       /* the one with the highest reach; or NULL */
	bool is_own;                         /* a folder of the project itself */
	/* Its source cannot be had, and the index's package of that name must not replace it. */
	bool is_unavailable;
	struct strings variables; /* NAME=VALUE, for its build */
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
	bool wants_all_submodules; /* its manifests could not be read without them */
	struct project_code code;
	struct bridges bridges; /* all the matrix's rows */
	struct ffi_extensions ffi;

	/* From project_merge_needs(). */
	struct VEC(struct project_package *) packages; /* in the order that they were first named */
	struct map by_name;
	/* The needs that are about Python and CUDA, the strongest first. */
	struct VEC(struct project_need) interpreter;
	struct VEC(struct project_need) natives;
	/* Limits to the versions that have the names which the code uses. */
	struct VEC(struct project_need) bounds;
	struct strings unbridged_bounds; /* the texts of those that no bridge could stand in for */
	struct VEC(struct in_place_build) in_place;
	/* The dotted names of the modules that its extensions supply by being installed. */
	struct map installed_modules;
	struct code_uses unknown; /* imports that neither the matrix nor a manifest explains */
	/* Packages that cannot be supplied. One matters only if the main code imports it. */
	struct missing_needs left_out;
	struct missing_needs
		faults; /* defects of the project itself, which keep it from starting */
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
/*
 * Fills in the second half of *project. Without `asks_sources` no index, channel or repository is
 * asked, and the needs that only one of those could name or translate are skipped. `earlier` is the
 * set that was locked before, or NULL.
 */
int project_merge_needs(struct catalog *catalog, bool asks_sources,
			const struct locked_set *earlier, struct project *project,
			struct error *err);
/* Call it after project_merge_needs(). */
struct project_era project_era(struct arena *arena, const struct name_tables *names,
			       const struct project *project);
/*
 * Adds the bounds of the watched forms, given the project's own date or NULL. A method's name or a
 * missing keyword is weak evidence, so it counts only in a project from before the change.
 */
void project_bound_by_forms(struct arena *arena, const struct matrix *matrix, const char *era,
			    struct project *project);
/* The absolute path of the file that a build has made for an absent module, or NULL. */
const char *project_module_file(struct arena *arena, const struct project *project,
				const struct code_use *module);
/*
 * Call it after all builds. Adds each module that the main code imports and that still does not
 * exist, unless an entry of the list already explains why.
 */
void project_find_unbuilt(struct arena *arena, const struct project *project,
			  struct missing_needs *all_missing);
/* "python train.py", or NULL. *folder is where to run it, from the root. */
const char *project_first_command(struct arena *arena, const struct project *project,
				  const char **folder);

/*
 * When its Python code was written: the author dates, as YYYY-MM-DD, of the commits that touch a
 * .py file. They are NULL where there are no such commits.
 */
struct project_history {
	const char *median; /* NULL in a shallow clone */
	const char *latest;
	bool is_shallow;
};

/* `root` is absolute. A folder that git does not track has no history. Nothing is fetched. */
struct project_history project_history_read(struct arena *arena, const char *root);
