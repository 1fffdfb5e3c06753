/* What plan_make() is asked to solve. The caller owns all that it points to. */
#pragma once

#include "db/matrix.h"
#include "formats/python/requirement.h"
#include "lock/lock.h"
#include "sources/interpreter.h"

enum scope {
	SCOPE_ENVIRONMENT,
	SCOPE_STACK,     /* torch, its companions, recipes and Python, from the matrix alone */
	SCOPE_BUILD,     /* a build's requirements, beside the Python and torch of `locked` */
	SCOPE_TOOLCHAIN, /* conda packages with no Python */
};

/* The packages of an environment that envd did not make. A build imports them where they are. */
struct foreign_packages {
	const char *prefix;
	const char *base;       /* its interpreter's own prefix */
	struct strings folders; /* of its import path */
};

/* An environment that is there already. Its Python and its torch are then the only ones. */
struct existing {
	const char *prefix;
	const struct locked_set *set;
	struct interpreter python;
	const struct torch_build *torch; /* NULL when it has none */
	/* Where the set's SOURCE_SYSTEM packages are. NULL if envd made the environment. */
	const struct foreign_packages *foreign;
};

/*
 * What the planner may change or leave out to find a set. A project's files allow some of that by
 * themselves, since nobody typed them; otherwise it takes --relax.
 */
struct relax_policy {
	/* Names whose pins may move, and that may be left out if no version can be had. */
	struct strings movable;
	struct strings optional; /* left out before any used name's bound or any pin gives way */
	struct strings imported; /* only imported by the main code: left out before a pin moves */
	struct strings unbuildable; /* "NAME" or "NAME<VERSION": sources that failed to build */
	struct strings unloadable;  /* names whose prebuilt wheels have failed too often */
	bool moves_all;             /* --relax */
};

/* A package's need for a program or a library that this machine lacks. */
struct supplied_need {
	const struct native_need *row;
	const char *supplier; /* the conda package */
	const char *python;   /* the minor version that the set has without it, and keeps */
};

struct supplied_needs VEC(struct supplied_need);

/* A library of CUDA's that a release's binaries need, and that an earlier plan lacked. */
struct lacking_library {
	const char *name, *version;
	const struct library_wheel *supplier;
	bool is_required; /* otherwise it is added only if that changes nothing else */
};

/* What reading the binaries of this command's earlier plans has shown. */
struct binary_findings {
	struct strings
		avoided; /* "NAME==VERSION": they come last, since their GPU code cannot run */
	struct VEC(struct lacking_library) lacking;
};

struct problem {
	enum scope scope;
	struct catalog *catalog;
	const struct host *host;
	const struct request *request;
	struct strings conda_specs;      /* what a toolchain asks for */
	struct supplied_needs supplied;  /* from native_needs.c */
	const struct locked_set *locked; /* choices that stay if they can; NULL for none */
	struct strings upgrades;         /* names to choose anew all the same */
	struct strings relaxed;          /* names whose asked versions only say what to stay near */
	struct relax_policy relax_policy;
	struct binary_findings findings;
	const struct existing *existing; /* what a source is built for; else NULL */
	/*
	 * For one of a lock's several sets: from a package's name to the version that the others
	 * have, as agreed_version() spells it. NULL for a lock of one set.
	 */
	const struct map *agreed;
	/* Other machines will use the set, so this one's Python and compilers come last. */
	bool is_portable;
	bool with_compilers; /* the environment itself has to be able to compile */
};

/* The part of a version that sets can share: no label such as "+cu128", and Python's minor. */
NEVER_NULL const char *agreed_version(struct arena *arena, const char *name, const char *version);

static inline const char *framework_name(const struct matrix *matrix)
{
	return matrix_framework(matrix)->name;
}

/*
 * Whether a dependency on this name is part of the problem. A wheel for an existing environment is
 * built whatever else that environment holds, so there only the framework counts.
 */
static inline bool problem_follows(const struct problem *problem, const char *requirement)
{
	return !problem->existing || problem->scope == SCOPE_BUILD ||
	       (problem->existing->torch &&
		text_equal(requirement, framework_name(problem->catalog->matrix)));
}
