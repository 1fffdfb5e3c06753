/* A lock in the formats of other tools. */
#pragma once

#include "commands/job.h"

/* The part of a lock that Python's own installers can take. */
struct export
{
	struct job *job;
	const struct locked_set *set;
	struct locked_packages packages; /* copies; every file among them has its hash */
	struct strings caveats;          /* what is lost, each as a clause */
};

/* Each writes what follows the header, and may add caveats. */
int export_pylock(struct export *export, struct buffer *out, struct error *err);
int export_requirements(struct export *export, struct buffer *out, struct error *err);

/* Writes the image that the options describe, and the whole result. The sources must be open. */
int export_image(struct job *job, const struct locked_set *set, struct error *err);

/* Whether it is a folder or a git commit, and so not a file with a hash. */
bool export_is_tree(const struct locked_package *package);
/* Whether it was named by path or URL, and so not found in an index. */
bool export_is_direct(const struct locked_package *package);
/* Adds "CLAUSE: a, b", unless there are no names. */
void export_add_caveat(struct export *export, const char *clause, const struct strings *names);
