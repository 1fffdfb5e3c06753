/*
 * Which bridges a set gets. A bridge is needed where the set has a version in its range, and the
 * project or one of the set's packages uses something that it restores. The project's uses are in
 * the request. A package's are known only once its files are here, and may then change the plan.
 *
 * install/loop.c calls these in the order below. Everything lives in the context's arena.
 */
#pragma once

#include "db/bridges.h"
#include "install/context.h"
#include "install/fetch_list.h"
#include "install/result.h"

/* A use in one version of a package. */
struct found_use {
	struct locked_bridge bridge;
	const char *version;
};

/* What lasts from one plan to the next. */
struct bridge_choice {
	struct context *context;
	struct bridges rows;
	struct VEC(struct found_use) found;
	struct map searched; /* each package and version, with a bridge and version that it was read
				for */
	struct strings requires; /* what bridges have asked for, as PEP 508 */
	struct strings
		lifted; /* bounds on names that a bridge restores, which would take a build */
	struct strings refused; /* those of them with which there was no set */
};

struct bridge_choice bridge_choice_start(struct context *context);
/* Adds the uses that another set has recorded. That may be NULL. */
void bridges_recall_uses(struct bridge_choice *choice, const struct locked_set *set);
/* The request to plan for: the given one, with what bridges have asked for.
 */
struct request bridges_extend_request(const struct bridge_choice *choice,
				      const struct request *request);
/* For when there is a set only without what they have asked for. */
void bridges_give_up(struct bridge_choice *choice);
/*
 * After a plan: takes the additions out of its request again, and gives the set its bridges.
 * Returns whether they ask for a package that the plan did not allow for.
 */
bool bridges_choose(struct bridge_choice *choice, const struct request *request,
		    struct locked_set *set);

/* bridge_search.c. These return whether they have found a use of a further bridge. */

/* After the fetch: reads the packages that are older than a removal. */
bool bridges_search(struct bridge_choice *choice, const struct plan *plan,
		    const struct fetch_list *packages);
/* After a check: reads the packages in which an import has failed, whatever their age. */
bool bridges_search_failed(struct bridge_choice *choice, const struct plan *plan,
			   const struct fetch_list *packages, const struct project_check *check);

/* bridges.c again, for other callers. */

/* The set's version of a package or of "python"; NULL if it has none. */
const char *set_version_of(const struct locked_set *set, const char *package);
/* Whether the set could use the bridge, and does not have it, and its request allows it. */
bool bridge_is_open(const struct bridge_choice *choice, const struct bridge *bridge,
		    const struct locked_set *set);
/* Whether the bridge serves the use, and the set's version really lacks what is used. */
bool bridge_is_called_for(const struct context *context, const struct bridge *bridge,
			  const struct locked_set *set, const char *use);
/* A bridge that brings a package is installed only for code that surely runs. */
static inline bool bridge_brings_packages(const struct bridge *bridge)
{
	return bridge->requires.count;
}

/* The rows of a set's bridges. Fails if the matrix lacks one. */
int bridges_of_set(struct arena *arena, const struct matrix *matrix, const struct locked_set *set,
		   struct bridges *out, struct error *err);
/* Puts --bridge and --no-bridge into the request. Fails on a name that no row has. */
int request_add_bridges(struct context *context, struct request *out, struct error *err);
/* Adds the uses that any bridge serves to a project's record, whichever versions the set has. */
void record_bridged_uses(struct arena *arena, const struct project *project, cJSON *record);
