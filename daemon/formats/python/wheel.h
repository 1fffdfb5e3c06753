/*
 * The names of wheels and sdists, and which wheels suit which CPython on Linux (PEP 425, 427 and
 * 600). Results live as long as the arena.
 */
#pragma once

#include "formats/python/version.h"

/* Each is a set joined by dots, in lower case: "py2.py3". */
struct wheel_tags {
	const char *python, *abi, *platform;
};

struct wheel_name {
	const char *name; /* normalised */
	struct version version;
	const char *build; /* "" when there is none */
	struct wheel_tags tags;
};

int wheel_name_parse(struct arena *arena, const char *filename, struct wheel_name *out,
		     struct error *err);
/* Orders build tags as strcmp() would. Between wheels of equal rank, the greater is preferred. */
int wheel_build_compare(const char *a, const char *b);

/* Whether the name ends as a source archive's does: .tar.gz, .zip, .tar.bz2 and so on. */
bool sdist_has_suffix(const char *filename);
/*
 * False unless the file is an sdist of `project`, a normalised name. Old sdists have dashes in both
 * name and version, so only the project's name tells where one ends.
 */
bool sdist_name_parse(struct arena *arena, const char *filename, const char *project,
		      struct version *out);

struct wheel_target {
	int python_major, python_minor;
	const char *abi;     /* "cp37m", "cp311", "cp313t" */
	const char *machine; /* "x86_64" */
	int glibc_major, glibc_minor;
};

/* -1 if the wheel does not suit the target; else lower is better, in pip's order. */
int wheel_rank(const struct wheel_tags *tags, const struct wheel_target *target);

/*
 * The platform half alone: whether the wheel suits Linux on this machine, given a glibc new enough.
 * If so, gives the oldest glibc that will do, which is 0.0 for "any" and for "linux_MACHINE".
 */
bool wheel_platform_fits(const struct wheel_tags *tags, const char *machine, int *glibc_major,
			 int *glibc_minor);
