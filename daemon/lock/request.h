/* What a person asked for, in the words that the lock keeps. */
#pragma once

#include "base/map.h"
#include "compat/rules_wheel.h"
#include "formats/python/requirement.h"

/*
 * Starts an entry for a native package, which goes on with one of conda's match specs. It may stand
 * among the requirements, constraints, preferences and bounds, and is a part of the entry's name.
 */
#define REQUEST_NATIVE "conda:"
#define REQUEST_NO_CUDA "cpu"
#define REQUEST_NO_DATE "none"
/* In a list of names, as in pip's: everything, and a fresh start. */
#define REQUEST_ALL ":all:"
#define REQUEST_NONE ":none:"

/* Whether the environment gets compilers of its own. */
#define COMPILERS_AUTO "auto" /* if something in it compiles at import */
#define COMPILERS_ALWAYS "always"
#define COMPILERS_NEVER "never"

struct request {
	struct strings requirements, constraints; /* PEP 508 */
	struct strings hashes;                    /* "NAME=SHA256": the files that NAME may have */
	struct strings sources;                   /* "NAME=PATH or URL" */
	struct strings no_binary, only_binary;    /* normalised names, or ":all:" */
	struct strings editables;                 /* normalised names, of folders */
	struct strings build_variables; /* "NAME=VALUE" for every build, or "PACKAGE:NAME=VALUE" */
	struct strings variables;       /* "NAME=VALUE": what activation sets */
	const char *python;             /* a version, a path or NULL */
	const char *exclude_newer;      /* a date, or NULL */
	const char *python_range;       /* PEP 440: what the project accepts, or NULL */
	const char *cuda;               /* the same for torch's CUDA, or REQUEST_NO_CUDA */
	const char *compilers;          /* one of the three, or NULL for the first */
	struct strings bridges;         /* to install though no use of them has been seen */
	struct strings no_bridges;      /* never to install; it may hold REQUEST_ALL */
	bool compiles_at_import;        /* the project has been seen to */
	bool pre;
	bool prefer_binary;  /* any version with a wheel comes before those without */
	bool require_hashes; /* holds for one command: a later one that lacks it turns it off */

	/* These only rank. "python" may be among the names. */
	const char *era;            /* a date, whose versions come first; or NULL */
	struct strings dates;       /* "NAME=DATE" or "NAME=none": the era of one package */
	struct strings preferences; /* PEP 508: versions to stay near */
	const char *preferred_cuda; /* PEP 440, or NULL */
	/* PEP 508 constraints that give way where no set keeps to them. */
	struct strings bounds;

	struct strings overrides;   /* names of which other packages cannot ask a version */
	struct strings substitutes; /* "NAME=OTHER": OTHER has the same files, and stands in */
	struct strings own;         /* the project's own packages, whose needs were read already */
	/* For a project: the names that the user asked for, and "python" if its version was. */
	struct strings typed;
	const cJSON *project; /* the needs that the project's files gave, as JSON; or NULL */
};

/* Fills an empty object. Credentials in URLs are left out. */
void request_to_json(struct arena *arena, const struct request *request, cJSON *object);
struct request request_from_json(struct arena *arena, const cJSON *object);

/* "CUDA 11.3", "CUDA >=11" or "the CPU". */
NEVER_NULL const char *request_cuda_words(struct arena *arena, const char *cuda);

/*
 * The name that an entry of any of the lists starts with: normalised, and a recipe's own for an
 * alias.
 */
NEVER_NULL const char *request_entry_name(struct arena *arena, const struct matrix *matrix,
					  const char *entry);
/* The match spec of a native package's entry, or the plain name of its name; else NULL. */
const char *request_native_spec(const char *entry);
/* Why activation cannot set this "NAME=VALUE", as a clause; or NULL if it can. */
const char *request_variable_flaw(struct arena *arena, const char *entry);
/* What follows "NAME=" in a list of such entries, or NULL. */
const char *request_value(const struct strings *entries, const char *name);
/* The build variables that hold for this package, as "NAME=VALUE", each name once. */
struct strings request_build_variables(struct arena *arena, const struct request *request,
				       const char *package);
bool request_asks_for(struct arena *arena, const struct matrix *matrix,
		      const struct request *request, const char *name);
enum asker request_asker(struct arena *arena, const struct matrix *matrix,
			 const struct request *request, const char *name);
/* Drops a name's requirement, and leaves its constraints and its source. */
void request_forget_requirement(struct arena *arena, const struct matrix *matrix,
				struct request *request, const char *name);
/* Drops from one of a request's lists the entries of these names. Returns whether it had any. */
bool request_drop_names(struct arena *arena, const struct matrix *matrix, struct strings *list,
			const struct map *names);

/* Drops everything about one name. Returns whether it was a requirement. */
bool request_remove(struct arena *arena, const struct matrix *matrix, struct request *request,
		    const char *name);
/* Adds `more` to a request: a name given again replaces what was said of it. */
void request_merge(struct arena *arena, const struct matrix *matrix, struct request *request,
		   const struct request *more);
