/*
 * The graph that a problem is solved in: packages with ranked candidates, and facts about them.
 * Each fact becomes one of the solver's incompatibilities, and is kept as its reason, so that a
 * failure can be explained. A graph is built for one solve, and lives in the catalog's arena.
 * Private to plan/.
 *
 * Python, a GPU package such as torch, and its companions are chosen in two steps. Their own
 * candidates come from the matrix, with no network: an interpreter, or a build. Each of those then
 * needs a second package that holds the real files, so a source is asked only about a build that
 * the solver actually tries.
 *
 * The framework is the GPU package that extensions are compiled against (db/matrix.h). It is torch.
 */
#pragma once

#include "compat/rules_wheel.h"
#include "formats/conda/conda_spec.h"
#include "plan/problem.h"
#include "project/package_info.h"
#include "solver/solver.h"
#include "sources/conda_channel.h"
#include "sources/index/python_index.h"
#include "sources/interpreter.h"

struct graph;
struct place;

enum package_kind {
	PACKAGE_PYTHON,
	PACKAGE_GPU,       /* a row of the matrix's gpu_packages; its candidates are builds */
	PACKAGE_COMPANION, /* compiled against one build of the framework, as torchvision is */
	PACKAGE_FILES,     /* its candidates are wheels and sources */
	PACKAGE_CONDA,     /* its candidates are conda-forge's records */
	PACKAGE_EXTRA,     /* present when someone asks for this extra of a distribution */
	PACKAGE_CHOICE,    /* never installed: a page of prebuilt wheels, a family, or a switch */
};

/* Which of two needed packages is decided first, and so gets its way. */
enum order {
	/* These two are to stay near a version or a date, so they go before a recipe's wishes. */
	ORDER_ANCHORED_GPU,
	ORDER_ANCHORED_PYTHON,
	ORDER_SOFT_CONSTRAINT,
	ORDER_RECIPE,
	ORDER_GPU,
	ORDER_RELAXED,
	ORDER_PYTHON,
	ORDER_COMPANION,
	ORDER_SUPPLIER,
	ORDER_CUDA_RUNTIME,
	ORDER_ASKED, /* plus the place in the request */
	ORDER_OTHER = 1 << 24,
	ORDER_LAST, /* what is added only if it changes no other choice */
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
		/* Of a GPU package. A companion has only `build`: the one that it goes with. */
		struct verdict verdict;
		struct { /* one of the three is set */
			struct offer *wheel;
			struct source_code *source;
			const cJSON *prebuilt; /* the recipe that says where to look */
		} file;
		const struct place *place;
		const char *variant; /* of a family: the distribution that has this version */
		const struct conda_record *record;
	};
};

struct candidates VEC(struct candidate);

struct package {
	size_t id;
	enum package_kind kind;
	const char *name;
	bool is_distribution; /* a conda package that holds a Python distribution of this name */
	bool has_any_version; /* a source meets every range until its backend has been asked */
	struct candidates candidates; /* best first */
	/* Adds a candidate's facts, when the solver first tries it. It may be NULL. */
	int (*expand)(struct graph *graph, struct package *package, size_t index,
		      struct error *err);
	const struct bitset *preferred; /* what graph_prefer() was last given, or NULL */
	struct map handled; /* notes of what has been added for many candidates at once */
};

enum fact_kind {
	FACT_NEEDS,    /* with no subject, it is the request that does */
	FACT_PYTHON,   /* the subjects work only with the allowed Pythons */
	FACT_LINK,     /* like FACT_NEEDS, but too obvious to mention in a refusal */
	FACT_UNUSABLE, /* the text says why */
	FACT_HARDWARE, /* a build of a GPU package cannot run on the host */
	FACT_WITHHELD, /* sources that are only built if nothing else will do */
};

/*
 * How readily a fact gives way. When there is no set, problem_solve() drops the weakest fact of the
 * proof and solves again. After FIRM, which never gives way, they go from the weakest to the
 * strongest.
 */
enum firmness {
	FIRM,
	YIELDS_KNOWN_BOUND, /* from the matrix, where a package's metadata is silent */
	YIELDS_OPTIONAL,    /* a package that the main code starts without */
	YIELDS_USED_NAME,   /* a bound that follows from a name in the project's code */
	YIELDS_DECLARED,    /* by the project's own metadata, or asked of a package's substitute */
	YIELDS_IMPORTED,    /* a package that the main code imports, and no file declares */
};

/* A fact that was dropped, so that there could be a set. */
struct dropped_fact {
	const char *key;      /* from fact_key() */
	const char *name;     /* of its target */
	const char *obstacle; /* why a requirement of the request cannot be met; else NULL */
};

struct dropped_facts VEC(struct dropped_fact);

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
struct named_fact {
	struct fact fact;
	const struct specifiers *specifiers; /* at most one of the three */
	const struct conda_spec *conda_spec;
	const char
		*cuda; /* a range, for a GPU package. A CPU build that was asked for meets any. */
};

/* A line of metadata. Most are the same in many versions, and are read once for all. */
struct dependency {
	struct requirement requirement;
	const struct bitset *pythons; /* for which it holds with no extra */
};

struct dependencies VEC(const struct dependency *);

/* The requirements of a candidate that has been tried, kept for extras that are asked for later. */
struct expansion {
	const struct package *package;
	const struct bitset *subjects;
	struct dependencies dependencies;
	struct strings provided; /* extras */
};

struct specifier_sets VEC(struct specifiers);

/* A package that needs a distribution, and the date of its version that was tried last. */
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
	struct specifier_sets anchors; /* relaxed pins, which it is to stay near */
	struct specifier_sets preferences;
	int64_t era; /* the time whose versions come first; 0 for the newest */
	struct VEC(struct dependant) dependants; /* whose dates may put the era later */
	struct strings hashes;
	struct VEC(struct named_fact) waiting; /* constraints on a package that is not there yet */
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

/* The switch that chooses among a family's variants. Its last candidate is for the CPU. */
struct family_switch {
	const struct gpu_family *family;
	const struct package *package;
};

struct graph {
	struct arena *arena;
	const struct problem *problem;
	struct catalog *catalog;
	const struct matrix *matrix;
	const struct host *host;
	enum source_policy source_policy;
	struct dropped_facts dropped_facts;
	struct solver *solver;
	struct VEC(struct package *) packages;
	struct VEC(const struct fact *) facts;
	struct VEC(struct fact) proof; /* after a solve that found no set: the facts to blame */
	struct map distributions, conda_packages;
	struct map python_ranges, tag_fits, dependencies; /* caches, by the text that was read */
	struct VEC(struct family_switch) family_switches;
	struct package *python;
	struct package *framework; /* NULL until something needs it */
};

/* It has an arena of its own, which lasts as long as the catalog's unless it is freed earlier. */
NEVER_NULL struct graph *graph_new(const struct problem *problem, enum source_policy policy);
/* For a graph that nothing points into. Moving a project's pins may take hundreds of them. */
void graph_free(struct graph *graph);
/* Adds a package whose candidates are final. */
NEVER_NULL struct package *graph_add_package(struct graph *graph, struct package package,
					     int order);
/* How the request names the fact's target: "numpy", or "conda:ffmpeg". */
NEVER_NULL const char *fact_target_name(const struct graph *graph, const struct fact *fact);
/* Adds nothing if the fact is among the dropped ones. */
void graph_add_fact(struct graph *graph, struct fact fact);
/* What identifies a fact that can give way, in every graph of one problem. */
NEVER_NULL const char *fact_key(struct arena *arena, const struct fact *fact);
void graph_rule_out(struct graph *graph, const struct package *package, const struct bitset *which,
		    enum cause cause, const char *text);
/* Adds a FACT_LINK: these candidates of the subject need one of those of the target. */
void graph_link(struct graph *graph, const struct package *subject, const struct bitset *subjects,
		const struct package *target, const struct bitset *allowed);
/*
 * Adds a package of `count` candidates that mean nothing by themselves, and that these subjects
 * need. The solver takes the first whose facts it can meet, given the choices of a lower order.
 */
NEVER_NULL struct package *graph_add_switch(struct graph *graph, const struct package *subject,
					    const struct bitset *subjects, size_t count, int order);
/*
 * While the subject is in the set, the target is one of `allowed` (NULL for any), unless no set
 * permits that. Earlier soft constraints outweigh later ones.
 */
void graph_add_soft_constraint(struct graph *graph, const struct package *subject,
			       const struct package *target, const struct bitset *allowed);
/* These candidates come first. With `insist`, in a build's scope, no others will do. */
void graph_prefer(struct graph *graph, const struct package *package, const struct bitset *which,
		  bool insist);
void graph_prefer_locked_version(struct graph *graph, const struct package *package);

/* Returns 1 with a solution, 0 with graph->proof, or -1. */
int graph_solve(struct graph *graph, struct error *err);

/* Sets of a package's candidates. */
NEVER_NULL struct bitset *set_of_none(struct graph *graph, const struct package *package);
NEVER_NULL struct bitset *set_of_all(struct graph *graph, const struct package *package);
NEVER_NULL struct bitset *set_of_one(struct graph *graph, const struct package *package,
				     size_t index);
NEVER_NULL struct bitset *set_of_others(struct graph *graph, const struct package *package,
					const struct bitset *which);
/* The candidates for which the condition holds, with `candidate` pointing at each in turn. */
#define SET_WHERE(graph, package, candidate, condition)                                            \
	({                                                                                         \
		struct bitset *set_ = set_of_none(graph, package);                                 \
		VEC_EACH(candidate, &(package)->candidates)                                        \
			if (condition)                                                             \
				bitset_add(set_,                                                   \
					   (size_t)((candidate) - (package)->candidates.items));   \
		set_;                                                                              \
	})

/* A recipe's aliases all lead to one distribution. */
NEVER_NULL struct distribution *graph_distribution(struct graph *graph, const char *name);
/* Whether the request pins exactly this version. */
bool distribution_is_pinned(const struct distribution *distribution, const struct version *version);
/* What the earlier lock chose, unless there is none or the name is to be upgraded. */
const struct locked_package *graph_locked(const struct graph *graph, const char *name,
					  enum locked_kind kind);
/* The version that the lock's other sets have of it, or NULL. */
const char *graph_agreed(const struct graph *graph, const char *name);

/* After a solution: the package's candidate, or NULL when it is absent. */
const struct candidate *graph_chosen(const struct graph *graph, const struct package *package);
/* After a solution: whether the fact is why its target is there. */
bool fact_is_in_force(const struct graph *graph, const struct fact *fact);
