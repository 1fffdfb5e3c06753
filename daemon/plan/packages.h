/*
 * The kinds of package in the graph. Each lists its candidates when it is first needed, and adds a
 * candidate's facts when the solver first tries it. Private to plan/.
 */
#pragma once

#include "plan/graph.h"

/* python.c */

int python_load(struct graph *graph, struct error *err);
/* The Pythons within a Requires-Python; all of them for NULL or a malformed one. */
NEVER_NULL const struct bitset *pythons_in_range(struct graph *graph, const char *range);
/* The Pythons for which a marker holds. `extra` may be NULL. */
NEVER_NULL struct bitset *pythons_for_marker(struct graph *graph, const struct marker *marker,
					     const char *extra);
/* The Pythons that conda-forge would supply at this minor version, or at any for NULL. */
NEVER_NULL struct bitset *pythons_supplied(struct graph *graph, const char *minor);
void python_restrict(struct graph *graph, const struct package *package,
		     const struct bitset *subjects, const struct bitset *pythons);

/* requirements.c */

/* The distribution's package, of whatever kind, loaded if need be. */
int distribution_load(struct graph *graph, struct distribution *distribution, struct error *err);
/* Reads the index pages of those that are not loaded yet, side by side. */
void distributions_prefetch(struct graph *graph, const struct strings *names);
int need_add(struct graph *graph, const char *name, struct need need, struct error *err);
/* `fact` has the subject and the conditions; the requirement's marker is added to them. */
int requirement_add(struct graph *graph, struct fact fact, const struct requirement *requirement,
		    struct error *err);
/* Adds what a candidate's metadata says it needs, now and for extras asked for later. */
int metadata_add(struct graph *graph, const struct package *package, size_t index,
		 const struct metadata *metadata, struct error *err);

/* Appends the names that the metadata would have loaded, extras aside. */
void metadata_list_needs(struct graph *graph, const struct metadata *metadata, struct strings *out);

/* look_ahead.c */

/*
 * For a wheel whose metadata has to be fetched: fetches that of the wheels likely to be tried next
 * along with it, and then the pages that they name. It changes speed, never the answer.
 */
void look_ahead(struct graph *graph, const struct package *package, size_t index);

/* offers.c */

/*
 * What the distribution's location names: the locked commit or file if there is one, else today's.
 */
int distribution_pin(struct graph *graph, const struct distribution *distribution,
		     struct artifact *out, const char **subdirectory, struct error *err);

/* What the distribution's location has, or else the indexes. */
int distribution_offers(struct graph *graph, struct distribution *distribution, struct offers *out,
			struct error *err);

/* Adds the locked file if the store has it. */
bool offer_from_store(struct graph *graph, const struct locked_package *locked,
		      struct offers *offers);

/* files.c */

/* A candidate, with what is to be said of it once its package exists. */
struct draft {
	struct candidate candidate;
	const struct bitset *pythons;
	const char *problem;
	enum cause cause;
	bool withheld;
};

struct drafts VEC(struct draft);

/* The best file of each version for each Python, newest first. */
struct drafts files_draft(struct graph *graph, const struct distribution *distribution,
			  struct offers offers);
NEVER_NULL struct package *files_add(struct graph *graph, const char *name,
				     const struct drafts *drafts, int order);
/* Both steps at once. */
NEVER_NULL struct package *files_package(struct graph *graph, struct distribution *distribution,
					 struct offers offers, int order);
#define FAILED_TO_BUILD "has no wheel that fits, and does not build"

/* Whether this job, or the one that made its lock, has seen the source fail. */
bool has_failed_to_build(const struct graph *graph, const char *name,
			 const struct version *version);
/* Whether --no-binary lets this distribution come as a wheel. */
bool takes_wheels(const struct graph *graph, const char *name);
/* Whether --only-binary and the scope let this distribution be built from source. */
bool may_build(const struct graph *graph, const char *name);
/* After *err from reading a candidate: a malformed one is passed over, and 0 returned. */
int rule_out_if_malformed(struct graph *graph, const struct package *package, size_t index,
			  struct error *err);

/* recipes.c, recipe_terms.c and prebuilt.c */

/* For a distribution that has a recipe and no location. */
int recipe_package(struct graph *graph, struct distribution *distribution, struct error *err);
/* A GPU of the plan that is outside the row's range of capabilities, or NULL. */
const struct gpu *recipe_unfit_gpu(struct graph *graph, const cJSON *row);
/* Adds what a source's recipe asks of the GPUs, CUDA and Python. False if it rules the source out.
 */
bool recipe_add_limits(struct graph *graph, const struct package *package, size_t index);
/* Adds the requirements that the recipe knows of and the package's metadata lacks. */
int recipe_add_requirements(struct graph *graph, const struct package *package, size_t index,
			    const cJSON *recipe, const cJSON *row, struct error *err);
int prebuilt_expand(struct graph *graph, struct package *package, size_t index, struct error *err);
/* Ties a wheel that the user took from its authors' page to the torch that the page is for. */
int prebuilt_recognise(struct graph *graph, const struct package *package, size_t index,
		       struct error *err);

/* source_code.c */

/* For a distribution with a location that is no wheel. */
int source_package(struct graph *graph, struct distribution *distribution, struct error *err);
int source_expand(struct graph *graph, struct package *package, size_t index, struct error *err);
bool source_uses_torch(const struct source_code *source);
/* `build` is the chosen torch, or NULL. */
bool source_compiles_cuda(const struct source_code *source, const struct torch_build *build,
			  const struct host *host);

/* torch.c and companions.c */

int torch_load(struct graph *graph, struct distribution *distribution, struct error *err);
/* A version as requirements see it: with "+cu113" if the build is from PyTorch's index. */
NEVER_NULL const char *build_version_text(struct arena *arena, const struct torch_build *build,
					  const char *version);
int companion_load(struct graph *graph, struct distribution *distribution, struct error *err);

/* suppliers.c */

/* Ties a candidate of torch or of a companion to the files that its build's source has. */
int supplier_link(struct graph *graph, struct package *package, size_t index, struct error *err);
/* Rules out the candidates whose source is turned off. */
void suppliers_rule_out_disabled(struct graph *graph, const struct package *package);

/* ranking.c */

/*
 * Ranks the candidates by their distance from a relaxed pin or a preferred version, and then from
 * the distribution's era. With none of those, the order stays as it is.
 */
void rank_candidates(struct graph *graph, const struct package *package,
		     const struct distribution *distribution);

/* known_bounds.c */

/* Adds what the matrix knows the package to need, beyond what its metadata says. */
int known_bounds_add(struct graph *graph, const struct package *package, struct error *err);
/* Adds the request's bounds. */
int request_bounds_add(struct graph *graph, struct error *err);

/* dates.c */

#define TOO_NEW "is newer than --exclude-newer allows"

/* Whether --exclude-newer rules out a file uploaded at this time, in seconds; 0 is unknown. */
bool is_too_new(struct graph *graph, int64_t uploaded, const char *source);
/*
 * PyTorch's index gives no dates, so a release's date on the Python index holds for all its builds.
 */
void rule_out_later_releases(struct graph *graph, const struct package *package,
			     const struct offers *offers);
void rule_out_later_records(struct graph *graph, const struct package *package);

/* natives.c */

int native_load(struct graph *graph, const char *name, struct package **out, struct error *err);
/* `fact` has the subject; the match spec gives the target. */
int conda_spec_add(struct graph *graph, struct fact fact, const char *text, struct error *err);
