/*
 * A bare `install` or `resolve`: the project in this folder, as a request. What the user has typed,
 * now or for an earlier lock, stays in it and outranks the project's files.
 */
#pragma once

#include "install/context.h"
#include "install/result.h"
#include "project/project.h"

struct project_plan {
	struct project project;
	struct project_era era;
	struct request request;
	struct relax_policy relax_policy;
	cJSON *record; /* install/project_request.h; the request has it too */
};

/* Whether the command names nothing, and so is for the project here. Lists its files in *tree. */
int project_is_meant(struct context *context, struct project_tree *tree, bool *out,
		     struct error *err);
enum project_purpose {
	PROJECT_TO_READ,    /* no source is asked */
	PROJECT_TO_RESOLVE, /* sources name what the project gives by path or URL */
	PROJECT_TO_INSTALL, /* the submodules that it needs are filled too */
};

/* With a catalog: reads and weighs the project, with the extras that `earlier` has, if not NULL. */
int project_plan_read(struct context *context, const struct project_tree *tree,
		      const struct locked_set *earlier, enum project_purpose purpose,
		      struct project *out, struct error *err);
/* False for one that neither asks for anything nor has anything to build, and never had. */
bool project_has_needs(const struct project *project, const struct locked_set *earlier);
/*
 * A project without needs gets what a folder without a project does: torch, or its lock again. This
 * fails if it has a manifest and no lock, since torch alone is then hardly what was meant.
 */
int project_check_empty(struct context *context, const struct project *project, struct error *err);
/*
 * Makes the request and the relax policy of plan->project, whose era is set. `earlier` is the set
 * whose choices stay, and `other` one whose typed requirements stay too. Either may be NULL.
 */
int project_plan_request(struct context *context, const struct locked_set *earlier,
			 const struct locked_set *other, struct project_plan *plan,
			 struct nearby_code *nearby, struct error *err);

/*
 * project_record.c: what a lock keeps of a project's files: each need, with its origin and
 * strength. It tells which of a request's entries came from those files, and which pins have been
 * changed since.
 */

/* A list of needs, each with "name", "requirement", "origin" and "strength". */
NEVER_NULL cJSON *record_needs(struct arena *arena, const struct project *project);
/* Whether two such lists differ in more than line numbers. */
bool record_needs_differ(struct arena *arena, const cJSON *a, const cJSON *b);
/* The names of which `needs` has a stated requirement that the earlier request had not seen. */
struct strings record_changed_names(struct context *context, const cJSON *needs,
				    const struct request *earlier);
/* The request without what the project's files, or a check, put into it. */
struct request record_typed_part(struct context *context, const struct request *request);
/* An empty list is left out. */
void record_put_list(cJSON *record, const char *key, const struct strings *list);
