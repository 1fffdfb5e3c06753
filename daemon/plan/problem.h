/* One question for the solver. The caller owns all that it points to. */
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
	const struct foreign_packages
		*foreign; /* the set's SOURCE_SYSTEM packages; NULL if envd made it */
};

/* What a project's files may be made to give up, without anyone having asked for --relax. */
struct leeway {
	/* Names whose pins may move, and that may be left out if no version can be had. */
	struct strings movable;
	struct strings
		optional; /* requirements that are left out before any bound or pin gives way */
	struct strings imported; /* those that only the main code asks for, which go before a pin */
	struct strings unbuildable; /* PEP 508: sources that have failed to build */
	struct strings unloadable;  /* names whose prebuilt wheels have failed too often */
	bool moves_all;             /* --relax */
};

struct problem {
	enum scope scope;
	struct catalog *catalog;
	const struct matrix *matrix;
	const struct host *host;
	const struct request *request;
	struct strings conda_specs;      /* what a toolchain asks for */
	const struct locked_set *locked; /* choices that stay if they can; NULL for none */
	struct strings upgrades;         /* names to choose anew all the same */
	struct strings relaxed;          /* names whose asked versions only say what to stay near */
	struct leeway leeway;
	const struct existing
		*existing;   /* what a source is built for; NULL to plan an environment */
	bool with_compilers; /* the environment itself has to be able to compile */
};

/* A wheel for an existing environment is made whatever else that holds, so only torch counts. */
static inline bool problem_follows(const struct problem *problem, const char *requirement)
{
	return !problem->existing || problem->scope == SCOPE_BUILD ||
	       (problem->existing->torch && text_equal(requirement, TORCH));
}
