/*
 * A bare `install` or `resolve`: the project in this folder, as a request. What the user has typed,
 * now or for an earlier lock, stays in it and outranks the project's files. Private to ops/.
 */
#pragma once

#include "doctor/project_check.h"
#include "ops/job.h"

struct project_plan {
	struct project project;
	struct project_era era;
	struct request request;
	struct leeway leeway;
	cJSON *record; /* ops/project_record.h; the request has it too */
};

/* Whether the command names nothing, and so is for the project here. Lists its files in *tree. */
int project_is_meant(struct job *job, struct project_tree *tree, bool *out, struct error *err);
enum project_purpose {
	PROJECT_TO_READ,    /* no source is asked */
	PROJECT_TO_RESOLVE, /* sources name what the project gives by path or URL */
	PROJECT_TO_INSTALL, /* the submodules that it needs are filled too */
};

/* With a catalog: reads and weighs the project, with the extras that `earlier` has, if not NULL. */
int project_plan_read(struct job *job, const struct project_tree *tree, const struct lock *earlier,
		      enum project_purpose purpose, struct project *out, struct error *err);
/* False for one that neither asks for anything nor has anything to build, and never had. */
bool project_has_needs(const struct project *project, const struct lock *earlier);
/* For such a one: fails if it has a manifest and no lock, since nobody then means torch alone. */
int project_check_empty(struct job *job, const struct project *project, struct error *err);
/*
 * Fills in the rest for plan->project. `earlier` is the lock that leads, and `other` one whose
 * typed requirements stay too. Either may be NULL.
 */
int project_plan_request(struct job *job, const struct lock *earlier, const struct lock *other,
			 struct project_plan *plan, struct error *err);

/* project_report.c */

/*
 * Adds "project" to the result, and the cause "project-incomplete" if the main code lacks
 * something. `check` is NULL where nothing was installed. `unbuilt` are the packages and extensions
 * that failed to build.
 */
void project_report(struct job *job, const struct project_plan *plan, const struct lock *lock,
		    const struct project_check *check, const struct project_gaps *unbuilt);
/* For doctor: the same cause, from a check alone. */
void project_report_check(struct job *job, const struct project *project,
			  const struct project_check *check);

/* project_install.c: returns 1 once it has installed, or 0 if the project needs nothing. */
int project_install(struct job *job, const struct project_tree *tree, struct error *err);
