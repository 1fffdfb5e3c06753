/*
 * What planning or installing has found and done. It is filled in as the work goes on, so some of
 * it is there after a failure too. commands/result_json.c turns it into the JSON output.
 */
#pragma once

#include "check/gpu_run.h"
#include "check/project_check.h"
#include "env/outside_changes.h"
#include "install/build_run.h"
#include "plan/plan.h"

/* What the folders around the requested files and packages hold. Each text may be NULL. */
struct nearby_code {
	const char *compiles_at_import; /* the first file that does */
	const char *root;               /* a folder with extensions that no requirement builds... */
	struct strings extensions;      /* ...and their folders */
};

/* One of two machines for which there is no common set, and the stack that it could have alone. */
struct lone_stack {
	const char *machine; /* as --host or --gpu named it */
	struct locked_set set;
};

struct gpu_results {
	bool was_considered; /* false where the set has no CUDA, or the prefix did not change */
	struct gpu_steps steps;
	const char *not_run; /* why nothing was tried, or NULL */
};

/* One of a project's own extensions, built among its source. Paths start at the project's root. */
struct built_extension {
	const char *folder, *key;
	bool reused;
	struct strings modules;
	struct strings generated; /* Python files that its setup.py writes */
};

struct built_extensions VEC(struct built_extension);

struct project_report {
	const struct project *project;
	const struct locked_set *set;      /* NULL in doctor's report */
	struct missing_needs missing;      /* the main code cannot start without these */
	struct missing_needs doubts;       /* only some of the project needs these */
	const struct project_check *check; /* NULL where nothing was installed */
	const char *era, *era_origin;      /* NULL without a date */
	const char *command;               /* one to try, or NULL */
	struct built_extensions extensions;
};

struct install_result {
	struct plan plan;
	bool could_move_pins; /* by --relax, or because they are a project's */
	struct moved_pins moved;
	struct nearby_code nearby;
	struct VEC(struct lone_stack) conflict; /* after a refusal for several machines */

	struct lock lock;            /* every set, with the plan's among them; may be empty */
	struct source_builds builds; /* those of the plan that are for compute nodes to make */

	const char *prefix; /* absolute; NULL until a change, or a dry run, has ended */
	const struct locked_set *before; /* what the prefix held, or NULL */
	bool changed;
	struct gpu_results gpu;
	struct outside_changes outside; /* what `sync` found */

	/* For a whole project, one of these two is set. */
	const struct project_report *project;
	const cJSON *unchanged_project; /* what was last given to project_memo_save() */
};
