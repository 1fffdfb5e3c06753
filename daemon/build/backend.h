/* Runs a source's PEP 517 backend in its workspace, keeping the log and reporting progress. */
#pragma once

#include "build/workspace.h"

/* Sets *wheel to the wheel as the backend made it, inside the workspace. */
int backend_run(struct arena *arena, const struct build_job *job, const struct workspace *space,
		const char **wheel, struct error *err);

/* See build_ask(). */
int backend_ask(struct arena *arena, const struct build_job *job, const struct workspace *space,
		const char *question, struct slice *answer, struct error *err);

/* Fails with STATUS_BUILD: "NAME HEADLINE", the lines of `detail`, and where the log is. */
int backend_failure(const struct build_job *job, enum cause cause, const char *headline,
		    const char *detail, struct error *err);
