/*
 * Whether an environment has what a project's code imports, and the names that it takes from there.
 * The modules are imported in a confined child process. If they pass, another such process runs the
 * opening lines of the first entry point, to find what reading the project's files could not.
 */
#pragma once

#include "config/settings.h"
#include "project/project.h"

struct check_failure {
	const char *name, *origin; /* what the code imports or uses, and where */
	bool is_fatal;             /* the main code cannot start; else some later step may fail */
	bool in_function;
	bool is_unforeseen; /* only running the project's own modules showed it */
	const char *message;
	/* Each of these may be NULL. Packages are normalised names, or "python". */
	const char *absent;  /* a module that nothing installed has */
	const char *lacking; /* the package that lacks a name, or in which the error arose */
	const char *user;    /* the package that was using it; NULL for the project's own code */
	const char *library; /* a shared library that this machine lacks */
};

struct project_check {
	struct VEC(struct check_failure) failures; /* the fatal first, and each cause once */
	size_t imports, names;                     /* that passed */
	struct strings unchecked; /* imports that need a GPU, the network or somewhere to write */
	const char *not_run;      /* why modules were only looked for; NULL if they were imported */
};

/* `prefix` is absolute. A failed import is no error here, but one of the failures. */
int project_check_run(struct arena *arena, const struct settings *settings,
		      const struct matrix *matrix, const struct project *project,
		      const char *prefix, struct project_check *out, struct error *err);
