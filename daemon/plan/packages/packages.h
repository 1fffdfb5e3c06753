/*
 * The kinds of package in the graph. Each lists its candidates when it is first needed, and adds a
 * candidate's facts when the solver first tries it. distribution_load() decides which kind a name
 * is. Private to plan/.
 */
#pragma once

#include "plan/graph.h"

/* Reasons to rule a candidate out, which the planner also recognises in facts. */
#define FAILED_TO_BUILD "has no wheel that fits, and does not build"
#define MAY_NOT_BUILD "has no wheel that fits, and may not be built from source"
#define MAY_NOT_BUILD_LOCATION "has no wheel, and may not be built from source"
#define TOO_NEW "is newer than --exclude-newer allows"

/* python.c: the interpreter. */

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

/* requirements.c: from requirements to facts. */

/* The distribution's package, of whatever kind, loaded if need be. */
int distribution_load(struct graph *graph, struct distribution *distribution, struct error *err);
/* Reads the index pages of those that are not loaded yet, side by side. */
void distributions_prefetch(struct graph *graph, const struct strings *names);
int named_fact_add(struct graph *graph, const char *name, struct named_fact need,
		   struct error *err);
/* `fact` has the subject and the conditions; the requirement's marker is added to them. */
int requirement_add(struct graph *graph, struct fact fact, const struct requirement *requirement,
		    struct error *err);
/* Adds what a candidate's metadata says it needs, now and for extras asked for later. */
int metadata_add(struct graph *graph, const struct package *package, size_t index,
		 const struct metadata *metadata, struct error *err);

/* Appends the names that the metadata would have loaded, extras aside. */
void metadata_list_needs(struct graph *graph, const struct metadata *metadata, struct strings *out);

/* prefetch.c */

/*
 * For a wheel whose metadata has to be fetched: fetches that of the wheels likely to be tried next
 * along with it, and then the pages that they name. It changes speed, never the answer.
 */
void prefetch_metadata(struct graph *graph, const struct package *package, size_t index);

/* listing.c: which files the sources have under a name. Each is a struct offer. */

/* What the distribution's location names: the locked commit or file if any, or else today's. */
int distribution_pin(struct graph *graph, const struct distribution *distribution,
		     struct artifact *out, const char **subdirectory, struct error *err);

/* What the distribution's location has, or else the indexes. */
int distribution_offers(struct graph *graph, struct distribution *distribution, struct offers *out,
			struct error *err);

/* Adds the locked file if the store has it. */
bool offer_from_store(struct graph *graph, const struct locked_package *locked,
		      struct offers *offers);

/* files.c: from those files to a package of wheels and sdists. */

/* A candidate of a package that has not been added yet, with the facts to add about it then. */
struct pending_candidate {
	struct candidate candidate;
	const struct bitset *pythons; /* those that it is for */
	const char *problem;          /* why it is ruled out, or NULL */
	enum cause cause;
	bool withheld; /* a source that the graph's source_policy keeps out */
};

struct pending_candidates VEC(struct pending_candidate);

/* The best file of each version for each Python, newest first. */
struct pending_candidates files_select(struct graph *graph, const struct distribution *distribution,
				       struct offers offers);
/* Adds a package of these candidates, and their facts. */
NEVER_NULL struct package *files_add(struct graph *graph, const char *name,
				     const struct pending_candidates *list, int order);
/* Both steps at once. */
NEVER_NULL struct package *files_package(struct graph *graph, struct distribution *distribution,
					 struct offers offers, int order);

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

/* recipes.c, recipe_facts.c and prebuilt.c: an extension that the matrix has a recipe for. */

/* For a distribution that has a recipe and no location. */
int recipe_package(struct graph *graph, struct distribution *distribution, struct error *err);
/* A GPU of the plan that is outside the row's range of capabilities, or NULL. */
const struct gpu *recipe_unfit_gpu(struct graph *graph, const cJSON *row);
/*
 * Adds what a source's recipe asks of the GPUs, CUDA and Python. False if it rules the source out.
 */
bool recipe_add_limits(struct graph *graph, const struct package *package, size_t index);
/* Adds the requirements that the recipe knows of and the package's metadata lacks. */
int recipe_add_requirements(struct graph *graph, const struct package *package, size_t index,
			    const cJSON *recipe, const cJSON *row, struct error *err);
int prebuilt_expand(struct graph *graph, struct package *package, size_t index, struct error *err);
/* The glibc that a recipe states for the chosen location of prebuilt wheels; otherwise NULL. */
const char *prebuilt_glibc(const struct package *package, const struct candidate *chosen);
/*
 * Adds what is known of an extension's wheel beyond its metadata: what it has failed to load with
 * and, if the user took it from its authors' page, the torch that the page is for.
 */
int wheel_add_known_limits(struct graph *graph, const struct package *package, size_t index,
			   struct error *err);

/* source_code.c and source_bounds.c: candidates that have to be built. */

/* For a distribution with a location that is no wheel. */
int source_package(struct graph *graph, struct distribution *distribution, struct error *err);
int source_expand(struct graph *graph, struct package *package, size_t index, struct error *err);
/* Adds a fact for each API of the candidate's source that some torch lacks and envd cannot port. */
void source_bound_framework(struct graph *graph, const struct package *package, size_t index);
bool source_uses_torch(const struct source_code *source);
/* `build` is the chosen torch, or NULL. */
bool source_compiles_cuda(const struct source_code *source, const struct torch_build *build,
			  const struct host *host);

/* gpu_package.c and companions.c: packages whose candidates are builds in the matrix. */

int gpu_package_load(struct graph *graph, struct distribution *distribution, struct error *err);
/* Loads graph->framework, if that has not happened yet. */
int framework_load(struct graph *graph, struct error *err);
/* The candidates of a GPU package whose versions are in the range, which may be NULL. */
NEVER_NULL struct bitset *builds_in_range(struct graph *graph, const struct package *package,
					  const char *range);
/* Whether the build is from its package's own index, whose versions have labels like "+cu113". */
bool build_is_labelled(const struct graph *graph, const struct torch_build *build);
/* A version as requirements see it: with the build's label, if it has one. */
NEVER_NULL const char *build_version_text(struct graph *graph, const struct torch_build *build,
					  const char *version);
int companion_load(struct graph *graph, struct distribution *distribution, struct error *err);

/* gpu_files.c: the packages that hold the real files of those builds. */

/* Ties a candidate of torch or of a companion to the files that its build's source has. */
int gpu_files_link(struct graph *graph, struct package *package, size_t index, struct error *err);
/* Rules out the candidates whose source is turned off. */
void gpu_files_rule_out_disabled(struct graph *graph, const struct package *package);

/* gpu_wheels.c: holding other packages with GPU code to the host. */

/* Adds what the matrix's rows say of the package's releases, or of an extra of theirs. */
int gpu_wheels_add_rules(struct graph *graph, const struct package *package,
			 const struct package *extra, struct error *err);
/*
 * Rules out a release that lacks an extra such as jax[cuda12], and returns whether it has.
 * Otherwise the solver would escape a conflict by going back to one that brings no GPU code at all.
 */
bool gpu_wheels_rule_out_lack(struct graph *graph, const struct expansion *expansion,
			      const struct package *extra);
/* Rules out a wheel whose binaries have been read, and cannot run. Returns whether it has. */
bool gpu_wheels_rule_out_read(struct graph *graph, const struct package *package, size_t index);
/* Keeps a library from its builds for other CUDAs, which have the same paths, if any set allows. */
void gpu_wheels_keep_apart(struct graph *graph, const struct package *package);
/* Keeps the framework, if it is in the set, to that major of CUDA. `fact` has the subjects. */
int framework_keep_to_major(struct graph *graph, struct fact fact, const char *cuda,
			    struct error *err);

/* gpu_libraries.c */

/* Adds the wheels of the libraries of CUDA's that a release loads and does not declare. */
int gpu_libraries_add(struct graph *graph, const struct expansion *expansion,
		      const struct package *extra, struct error *err);

/* gpu_families.c: choosing the variant of cupy, jax and the like that fits. */

/* Whether the name stands for other distributions, as cupy does for cupy-cuda12x. */
bool family_is_renamed(const struct graph *graph, const struct distribution *distribution);
int family_load(struct graph *graph, struct distribution *distribution, struct error *err);
/* For a package that has just been loaded: asks for its extra for this host, if it has those. */
int family_add_extras(struct graph *graph, const struct package *package, struct error *err);
/* After a solution: warns of each family that has had to do without the GPUs. */
void families_warn_of_cpu(struct graph *graph);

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

/* exclude_newer.c */

/* Whether --exclude-newer rules out a file uploaded at this time, in seconds; 0 is unknown. */
bool is_too_new(struct graph *graph, int64_t uploaded, const char *source);
/*
 * PyTorch's index gives no dates, so a release's date on the Python index holds for all its builds.
 */
void rule_out_later_releases(struct graph *graph, const struct package *package,
			     const struct offers *offers);
void rule_out_later_records(struct graph *graph, const struct package *package);

/* conda.c: conda-forge's packages. */

int conda_package_load(struct graph *graph, const char *name, struct package **out,
		       struct error *err);
/* `fact` has the subject; the match spec gives the target. */
int conda_spec_add(struct graph *graph, struct fact fact, const char *text, struct error *err);

/* natives.c: the conda packages that a request names, as "conda:SPEC". */

/* `fact` has the conditions and the firmness. */
int native_entry_add(struct graph *graph, struct fact fact, const char *entry, struct error *err);
/* These three are for a conda package that is being loaded, whether or not the request names it. */
void native_rank(struct graph *graph, struct package *package);
int native_order(struct graph *graph, const char *name);
/* Whether its locked version no longer counts, since it is upgraded or another is now preferred. */
bool native_is_chosen_anew(struct graph *graph, const char *name);
/* After a solution: the entry with the version that was chosen if that fails it, or else NULL. */
const char *native_entry_moved(struct graph *graph, const char *entry);
/* After a solution: warns of each version that a project's file states and the set does not have.
 */
void natives_warn_of_moves(struct graph *graph);
