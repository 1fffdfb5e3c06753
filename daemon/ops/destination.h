/* The environment that `envd build` is for, whoever made it. It is only read. Private to ops/. */
#pragma once

#include "inspect/environment.h"
#include "ops/stock.h"

struct destination {
	struct environment environment;
	struct existing existing; /* as the planner sees it */
};

/* Takes --prefix, else .venv, else the active one. It also opens the job and chooses its host. */
int destination_open(struct job *job, struct destination *out, struct error *err);
/* The job's own prefix, which is envd's, for a job that is open and has its host. */
int destination_of_prefix(struct job *job, struct destination *out, struct error *err);
/* The lock of a build of the request's one source, and that source within it. */
int destination_plan(struct job *job, const struct destination *destination,
		     const struct request *request, struct lock *lock, struct stocked *source,
		     struct error *err);
/* Gives the source its key, and its entry if it has been built before. */
int destination_look_up(struct job *job, struct lock *lock, struct stocked *source,
			struct error *err);
/* Loads the compiled modules of a source's wheel there. Fails if they cannot be linked. */
int destination_try(struct job *job, const struct destination *destination,
		    const struct stocked *source, struct error *err);
/* Copies a result, unless it is there. By a rename: a program may have the old file mapped. */
int destination_deliver(struct arena *arena, const char *from, const char *to, struct error *err);
/* Puts the environment and what is built with into the job's result. */
void destination_show(struct job *job, const struct destination *destination,
		      const struct lock *lock);
