/*
 * The one graph that a problem is solved in: packages with ranked candidates, and the facts that
 * bind them. Each fact becomes one incompatibility, and is its reason. Private to plan/.
 *
 * `torch`, its companions and `python` stand for choices that the matrix can make with no network:
 * a build, or an interpreter. Each candidate of theirs then needs a package that holds real files,
 * so only the source of a build that is actually tried is ever asked.
 */
#pragma once

#include "compat/rules.h"
#include "db/names.h"
#include "formats/conda/conda_spec.h"
#include "plan/problem.h"
#include "project/package_info.h"
#include "solver/solver.h"
#include "sources/conda_channel.h"
#include "sources/interpreter.h"
#include "sources/python_index.h"

struct graph;
struct place;

enum package_kind {
	PACKAGE_PYTHON,
	PACKAGE_TORCH,
	PACKAGE_COMPANION,
	PACKAGE_FILES, /* wheels and sources */
	PACKAGE_NATIVE,
	PACKAGE_EXTRA,  /* present when someone asks for this extra of a distribution */
	PACKAGE_CHOICE, /* a step towards a file, or a leaning: nothing that is installed */
};

/* Which of two needed packages is decided first, and so gets its way. */
enum order {
	/* Those that are to stay near a version or a date, which a recipe's own order must not
	 * sway. */
	ORDER_ANCHORED_TORCH,
	ORDER_ANCHORED_PYTHON,
	ORDER_LEANING,
	ORDER_RECIPE,
	ORDER_TORCH,
	ORDER_RELAXED,
	ORDER_PYTHON,
	ORDER_COMPANION,
	ORDER_SUPPLIER,
	ORDER_CUDA_RUNTIME,
	ORDER_ASKED, /* plus the place in the request */
	ORDER_OTHER = 1 << 24,
};

/* Source code to build, in place of a wheel. */
struct source_code {
	struct artifact artifact;
	const char *subdirectory;
	const char *yanked;                  /* as in an index_file */
	const cJSON *recipe, *recipe_source; /* NULL without a recipe */
	const char *torch_range;             /* what a recipe's candidate is for; NULL for any */
	struct package_info project;
	bool has_compiled_wheels; /* the same release has, for other Pythons */
	bool is_known;            /* the project's metadata is more than an estimate */
	bool is_read;             /* the project is, once the candidate has been tried */
};

struct candidate {
	struct version version; /* of a conda record, only the text */
	int64_t released;       /* in seconds since 1970; 0 if unknown */
	union {
		struct {
			const struct interpreter *interpreter; /* NULL for one that envd supplies */
			struct wheel_target target;
		} python;
		struct verdict
			verdict; /* torch; for a companion only the build that it goes with */
		struct {
			struct offer *wheel;
			struct source_code *source;
			const cJSON *prebuilt; /* the recipe that says where to look */
		} file;
		const struct place *place;
		const struct conda_record *record;
	};
};

struct candidates VEC(struct candidate);

struct package {
	size_t id;
	enum package_kind kind;
	const char *name;
	bool is_distribution; /* a native package that holds a Python distribution, and is named as
				 it */
	bool has_any_version; /* a source meets every range until its backend has been asked */
	struct candidates candidates; /* best first */
	int (*expand)(struct graph *graph, struct package *package, size_t index,
		      struct error *err);
	const struct bitset *preferred; /* what graph_prefer() was last given, or NULL */
	struct map handled;             /* what was added for many candidates at once */
};

enum fact_kind {
	FACT_NEEDS,    /* with no subject, it is the request that does */
	FACT_PYTHON,   /* the subjects work only with the allowed Pythons */
	FACT_LINK,     /* ties a choice to its files, which goes without saying */
	FACT_UNUSABLE, /* the text says why */
	FACT_HARDWARE, /* builds of torch that cannot run */
	FACT_WITHHELD, /* sources that are only built if nothing else will do */
};

/* Where there is no set, the weakest fact of the proof that can give way is dropped. */
enum firmness {
	FIRM,
	YIELDS_KNOWN_BOUND, /* from the matrix, where a package's metadata is silent */
	YIELDS_OPTIONAL,    /* a package that the main code starts without */
	YIELDS_USED_NAME,
	YIELDS_DECLARED, /* by the project's own metadata, or asked of a package's substitute */
	YIELDS_IMPORTED,
};

/* A fact that was dropped, so that there could be a set. */
struct waiver {
	const char *key;
	const char *name; /* of its target */
	const char
		*obstacle; /* for a requirement of the request: why it cannot be met; else NULL */
};

struct waivers VEC(struct waiver);

/* "If the subject is one of these, and the conditions hold, the target is one of those." */
struct fact {
	enum fact_kind kind;
	const struct package *subject;
	const struct bitset *subjects;
	const struct bitset *pythons; /* a condition, or NULL */
	const struct package *extra;  /* a condition, or NULL */
	const struct package *target; /* NULL rules the subjects out */
	const struct bitset *allowed;
	bool only_constrains; /* the target may also be absent */
	const char *text;     /* "numpy<2", or "is yanked" */
	const char *why;      /* a sentence, or NULL */
	enum cause cause;     /* none for a plain conflict */
	enum firmness firmness;
};

/* A fact about a Python distribution by name, whose candidates may not be known yet. */
struct need {
	struct fact fact;
	const struct specifiers *specifiers; /* one or the other */
	const struct conda_spec *conda_spec;
};

/* A line of metadata. Most are the same in many versions, and are read once for all. */
struct dependency {
	struct requirement requirement;
	const struct bitset *pythons; /* for which it holds with no extra */
};

struct dependencies VEC(const struct dependency *);

/* A candidate whose requirements are known, kept for extras that are asked for later. */
struct expansion {
	const struct package *package;
	const struct bitset *subjects;
	struct dependencies dependencies;
	struct strings provided; /* extras */
};

struct specifier_sets VEC(struct specifiers);

struct dependant {
	const char *name;
	int64_t released;
};

/* All that is known under one normalised name, whoever supplies it. */
struct distribution {
	const char *name;
	struct package *package; /* NULL until something needs it */
	int order;
	const char *location;         /* a path or URL in place of the indexes, or NULL */
	const char *written_location; /* the request's own, with its ${VARIABLES}; else NULL */
	struct specifier_sets asked;
	struct specifier_sets anchors; /* what was asked, where that has been relaxed */
	struct specifier_sets preferences;
	int64_t era; /* the time whose versions come first; 0 for the newest */
	struct VEC(struct dependant) dependants; /* whose dates may put the era later */
	struct strings hashes;
	struct VEC(struct need) waiting; /* constraints on a package that is not there yet */
	struct VEC(const struct package *) extras;
	struct VEC(const struct expansion *) expansions;
};

/*
 * When envd may choose the interpreter, an old sdist is a poor answer where another Python has a
 * wheel. So sources are let in by steps, each only if the one before found no set.
 */
enum source_policy {
	SOURCES_NEWER_THAN_WHEELS, /* or pinned, for a version that has no wheel */
	SOURCES_WITHOUT_WHEELS,
	SOURCES_ALL,
};

struct graph {
	struct arena *arena;
	const struct problem *problem;
	struct catalog *catalog;
	const struct matrix *matrix;
	const struct host *host;
	const struct name_tables *names;
	enum source_policy source_policy;
	struct waivers waivers;
	struct solver *solver;
	struct VEC(struct package *) packages;
	struct VEC(const struct fact *) facts;
	struct map distributions, natives;
	struct map python_ranges, tag_fits,
		dependencies; /* what has been worked out, by its text */
	struct package *python, *torch;
};

NEVER_NULL struct graph *graph_new(const struct problem *problem, enum source_policy policy);
/* Adds a package whose candidates are final. */
NEVER_NULL struct package *graph_add_package(struct graph *graph, struct package package,
					     int order);
/* Adds nothing for a fact that has been waived. */
void graph_add_fact(struct graph *graph, struct fact fact);
/* What identifies a fact that can give way, in every graph of one problem. */
NEVER_NULL const char *fact_waiver_key(struct arena *arena, const struct fact *fact);
void graph_rule_out(struct graph *graph, const struct package *package, const struct bitset *which,
		    enum cause cause, const char *text);
/* Ties these candidates to those of the target, which goes without saying in a refusal. */
void graph_link(struct graph *graph, const struct package *subject, const struct bitset *subjects,
		const struct package *target, const struct bitset *allowed);
/*
 * While the subject is there, the target is one of these (NULL for any) unless no set allows it.
 * Earlier leanings outweigh later ones.
 */
void graph_lean(struct graph *graph, const struct package *subject, const struct package *target,
		const struct bitset *allowed);
/* These candidates come first. With `insist`, in a build's scope, no others will do. */
void graph_prefer(struct graph *graph, const struct package *package, const struct bitset *which,
		  bool insist);

/* Sets of a package's candidates. */
NEVER_NULL struct bitset *set_of_none(struct graph *graph, const struct package *package);
NEVER_NULL struct bitset *set_of_all(struct graph *graph, const struct package *package);
NEVER_NULL struct bitset *set_of_one(struct graph *graph, const struct package *package,
				     size_t index);

/* A recipe's aliases all lead to one distribution. */
NEVER_NULL struct distribution *graph_distribution(struct graph *graph, const char *name);
/* Whether the request pins exactly this version. */
bool distribution_is_pinned(const struct distribution *distribution, const struct version *version);
/* What the earlier lock chose, unless there is none or the name is to be upgraded. */
const struct locked_package *graph_locked(const struct graph *graph, const char *name,
					  enum locked_kind kind);

/* After a solution: the package's candidate, or NULL when it is absent. */
const struct candidate *graph_chosen(const struct graph *graph, const struct package *package);
/* After a solution: whether the fact is why its target is there. */
bool fact_is_in_force(const struct graph *graph, const struct fact *fact);
