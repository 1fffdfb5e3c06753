#include "plan/toolchain.h"

#include "base/file.h"
#include "plan/solve.h"
#include "sources/locate.h"
#include "sources/toolkits.h"

#define CCACHE_SPEC "ccache>=4.14"

struct nvcc_option {
	const struct toolchain_offer *offer; /* NULL for a toolkit of this machine */
	const char *nvcc, *origin;
	const char *home; /* of that toolkit */
	struct capabilities targets;
	int rank;
};

struct nvcc_options VEC(struct nvcc_option);

static bool is_turned_on(const struct settings *settings, const char *origin)
{
	if (text_equal(origin, SOURCE_DEBIAN))
		return settings->debian_mirrors.count;
	return text_equal(origin, SOURCE_NVIDIA) ? settings->nvidia_redist.url
						 : settings->conda_channel.url;
}

static void consider(const struct problem *problem, const struct torch_build *build,
		     struct nvcc_option option, struct nvcc_options *out)
{
	const struct toolchain *locked = problem->locked ? &problem->locked->toolchain : NULL;
	const bool avoids_local =
		problem->is_portable && !problem->catalog->settings->names_cuda_homes;
	struct arena *arena = problem->catalog->arena;

	if (!nvcc_fits(problem->catalog->matrix, build, option.nvcc) ||
	    extension_targets(arena, problem->catalog->matrix, build->version, option.nvcc,
			      problem->host, &option.targets, IGNORE_ERROR) < 0)
		return;
	/*
	 * The locked one, then this machine's, then by version, the tried before the untried. For a
	 * portable set this machine's comes last, unless a setting names it.
	 */
	if (locked && text_equal(locked->nvcc, option.nvcc) &&
	    text_equal(locked->nvcc_origin, option.origin))
		option.rank = INT32_MIN;
	else
		option.rank = nvcc_rank(build, option.nvcc) * 4 +
			      (option.offer ? option.offer->never_installed * 2 +
						      text_equal(option.origin, SOURCE_NVIDIA)
			       : avoids_local ? INT32_MAX / 2
					      : INT32_MIN / 2);
	VEC_PUSH(arena, out, option);
}

static int lowest_rank_first(const void *left, const void *right)
{
	const struct nvcc_option *a = left, *b = right;

	return (a->rank > b->rank) - (a->rank < b->rank);
}

static struct nvcc_options list_options(const struct problem *problem,
					const struct torch_build *build, size_t enough)
{
	struct nvcc_options options = {0};

	VEC_EACH(offer, &problem->catalog->matrix->toolchains)
		if (options.count < enough && text_equal(offer->machine, problem->host->machine) &&
		    is_turned_on(problem->catalog->settings, offer->origin))
			consider(problem, build,
				 (struct nvcc_option){.offer = offer,
						      .nvcc = offer->nvcc,
						      .origin = offer->origin},
				 &options);
	if (options.count < enough)
		VEC_EACH(toolkit, local_toolkits_find(problem->catalog))
			consider(problem, build,
				 (struct nvcc_option){.home = toolkit->home,
						      .nvcc = toolkit->nvcc,
						      .origin = SOURCE_SYSTEM},
				 &options);
	VEC_SORT(&options, lowest_rank_first);
	return options;
}

bool toolchain_has_nvcc(const struct problem *problem, const struct torch_build *build)
{
	return list_options(problem, build, 1).count;
}

/* "NAME_VERSION_ARCH.deb" */
static struct locked_package debian_package(struct arena *arena, const struct toolchain_file *file)
{
	const struct strings parts = strings_split(arena, path_name(file->path), "_");

	return (struct locked_package){.name = parts.items[0],
				       .version = parts.items[parts.count > 1],
				       .kind = LOCKED_TOOLCHAIN,
				       .artifact = {.source = SOURCE_DEBIAN,
						    .path = file->path,
						    .sha256 = file->sha256,
						    .size = file->size,
						    .prefix_bytes = file->prefix_bytes}};
}

/* These return 1 when the files can be had, 0 when they cannot, and -1 on an error. */

static int find_debian_files(struct catalog *catalog, const struct toolchain_offer *offer,
			     struct locked_packages *out, struct error *err)
{
	VEC_EACH(file, &offer->files) {
		struct locked_package package = debian_package(catalog->arena, file);

		if (!store_lookup(catalog->arena, &catalog->store, file->sha256) &&
		    artifact_locate(catalog, &package.artifact, err) < 0)
			return err->cause == CAUSE_NOT_FOUND ||
					       catalog_skipped(catalog, SOURCE_DEBIAN)
				       ? 0
				       : -1;
		VEC_PUSH(catalog->arena, out, package);
	}
	return 1;
}

static int find_redist_files(struct catalog *catalog, const char *manifest,
			     const struct strings *names, struct locked_packages *out,
			     struct error *err)
{
	struct redist_components components;

	if (redist_components(catalog, manifest, names, &components, err) < 0)
		return -1;
	VEC_EACH(component, &components)
		VEC_PUSH(catalog->arena, out,
			 (struct locked_package){
				 .name = text_replace(catalog->arena, component->name, "_", "-"),
				 .version = component->version,
				 .kind = LOCKED_TOOLCHAIN,
				 .artifact = component->artifact});
	return components.count > 0;
}

static int find_conda_files(const struct problem *problem, struct strings specs,
			    struct locked_packages *out, struct error *err)
{
	struct problem nested = *problem;
	struct locked_set solved = {0};
	struct graph *graph;
	int found;

	nested.scope = SCOPE_TOOLCHAIN;
	nested.conda_specs = specs;
	if (problem->scope == SCOPE_STACK || !specs.count)
		return 1;
	found = problem_solve(&nested, &graph, err);
	if (found == 1)
		solution_read(graph, &solved);
	VEC_EACH(package, &solved.packages)
		VEC_PUSH(problem->catalog->arena, out, *package);
	return found;
}

/*
 * The compiler with the oldest sysroot that nvcc takes, so that what it builds runs on old
 * machines.
 */
static bool add_gcc_specs(const struct problem *problem, int gcc, const char *nvcc,
			  struct strings *specs)
{
	struct arena *arena = problem->catalog->arena;
	const char *machine = problem->host->machine;
	bool found = false;

	VEC_EACH(compiler, &problem->catalog->matrix->host_compilers) {
		if (compiler->gcc == gcc && text_equal(compiler->machine, machine)) {
			strings_extend(arena, specs, &compiler->specs);
			found = true;
		}
	}
	VEC_EACH(sysroot, &problem->catalog->matrix->sysroots)
		if (text_equal(sysroot->machine, machine) &&
		    range_holds(sysroot->nvcc, nvcc ? nvcc : "0"))
			strings_extend(arena, specs, &sysroot->specs);
	return found && problem->catalog->settings->conda_channel.url;
}

static bool can_be_had(struct catalog *catalog, const struct locked_packages *packages)
{
	VEC_EACH(package, packages)
		if (catalog->settings->offline &&
		    !(package->artifact.sha256 &&
		      store_lookup(catalog->arena, &catalog->store, package->artifact.sha256)))
			return false;
	return true;
}

/*
 * ccache comes along where one that fits can be had. A toolchain that was locked without it stays
 * so, since every package of a toolchain is in the keys of its builds.
 */
static int find_conda_compilers(const struct problem *problem, struct strings specs,
				struct locked_packages *out, struct error *err)
{
	const struct locked_packages *locked =
		problem->locked ? &problem->locked->toolchain.packages : NULL;
	const bool is_locked = locked && locked_find(locked, "ccache", LOCKED_TOOLCHAIN);
	struct arena *arena = problem->catalog->arena;
	struct locked_packages packages = {0};
	struct strings with_cache = {0};
	int found;

	if (!specs.count || (locked && locked->count && !is_locked))
		return find_conda_files(problem, specs, out, err);
	strings_extend(arena, &with_cache, &specs);
	VEC_PUSH(arena, &with_cache, CCACHE_SPEC);
	found = find_conda_files(problem, with_cache, &packages, err);
	if (found == 0 || (found == 1 && !is_locked && !can_be_had(problem->catalog, &packages)))
		return find_conda_files(problem, specs, out, err);
	VEC_EACH(package, &packages)
		VEC_PUSH(arena, out, *package);
	return found;
}

/* conda-forge's gcc comes before this machine's, since a lock should build the same everywhere. */
static int find_gcc(const struct problem *problem, const struct torch_build *build,
		    const struct strings *nvcc_specs, struct toolchain *toolchain,
		    struct error *err)
{
	struct arena *arena = problem->catalog->arena;
	const struct gcc_majors majors =
		gcc_choices(arena, problem->catalog->matrix, build, toolchain->nvcc);

	for (int local = 0; local < 2; local++) {
		const int here = local ? local_gcc_major(arena) : 0;

		VEC_EACH(major, &majors.best_first) {
			struct strings specs = {0};
			int found;

			strings_extend(arena, &specs, nvcc_specs);
			if (local ? *major != here
				  : !add_gcc_specs(problem, *major, toolchain->nvcc, &specs))
				continue;
			found = find_conda_compilers(problem, specs, &toolchain->packages, err);
			if (found == 0)
				continue;
			toolchain->gcc = arena_printf(arena, "%d", *major);
			toolchain->gcc_origin = local ? SOURCE_SYSTEM : SOURCE_CONDA;
			return found;
		}
	}
	return 0;
}

static int find_with_nvcc(const struct problem *problem, const struct torch_build *build,
			  const struct nvcc_option *option, struct toolchain *out,
			  struct error *err)
{
	const struct toolchain_offer *offer = option->offer;
	int found = 1;

	*out = (struct toolchain){.nvcc = option->nvcc, .nvcc_origin = option->origin};
	if (offer && offer->files.count && problem->scope != SCOPE_STACK)
		found = find_debian_files(problem->catalog, offer, &out->packages, err);
	if (offer && offer->manifest && problem->scope != SCOPE_STACK)
		found = find_redist_files(problem->catalog, offer->manifest, &offer->components,
					  &out->packages, err);
	if (found != 1)
		return found;
	return find_gcc(problem, build, offer ? &offer->specs : &(struct strings){0}, out, err);
}

/* What the toolchain has stays as it is, and so does what the earlier lock gave this build. */
static int find_conda_headers(const struct problem *problem, const struct toolchain *toolchain,
			      const struct header_need *need, struct locked_packages *out,
			      struct error *err)
{
	const struct locked_package *before =
		problem->locked ? locked_find(&problem->locked->packages, need->package->name,
					      LOCKED_PYTHON)
				: NULL;
	struct arena *arena = problem->catalog->arena;
	const char *specs[] = {arena_printf(arena, "cuda-version=%s", toolchain->nvcc),
			       need->library->conda};
	struct problem nested = *problem;
	struct locked_set kept = {0};

	VEC_EACH(package, &toolchain->packages)
		locked_add(arena, &kept.toolchain.packages, *package);
	if (before && before->build)
		VEC_EACH(package, &before->build->requires)
			locked_add(arena, &kept.toolchain.packages, *package);
	nested.locked = &kept;
	return find_conda_files(&nested, (struct strings){.items = specs, .count = COUNT_OF(specs)},
				out, err);
}

static int find_headers(const struct problem *problem, const struct nvcc_option *option,
			const struct toolchain *toolchain, const struct header_need *need,
			struct locked_packages *out, struct error *err)
{
	const struct cuda_library *library = need->library;
	const char *component = library->component;

	if (!option->offer)
		return path_exists(arena_printf(problem->catalog->arena, "%s/include/%s",
						option->home, library->header));
	if (text_equal(option->origin, SOURCE_CONDA))
		return find_conda_headers(problem, toolchain, need, out, err);
	if (text_equal(option->origin, SOURCE_NVIDIA))
		return find_redist_files(problem->catalog, option->offer->manifest,
					 &(struct strings){.items = &component, .count = 1}, out,
					 err);
	/* Debian has the headers of all the libraries in one package. */
	return 1;
}

/* Nothing is added unless every certain need can be met. If not, *unmet is one that cannot. */
static int add_headers(const struct problem *problem, const struct nvcc_option *option,
		       const struct toolchain *toolchain, const struct header_needs *needs,
		       const struct header_need **unmet, struct error *err)
{
	struct arena *arena = problem->catalog->arena;
	struct locked_packages *packages = NEW_ARRAY(arena, struct locked_packages, needs->count);

	for (size_t i = 0; i < needs->count; i++) {
		const struct header_need *need = &needs->items[i];
		const int found = find_headers(problem, option, toolchain, need, &packages[i], err);

		if (found < 0)
			return -1;
		if (!found && need->is_certain) {
			*unmet = need;
			return 0;
		}
	}
	for (size_t i = 0; i < needs->count; i++) {
		struct locked_packages *requires = &needs->items[i].package->build->requires;

		VEC_EACH(package, &packages[i])
			if (!locked_find(&toolchain->packages, package->name, LOCKED_TOOLCHAIN) &&
			    !locked_find(requires, package->name, LOCKED_TOOLCHAIN))
				locked_add(arena, requires, *package);
	}
	return 1;
}

static int refuse_for_headers(const struct header_need *need, struct error *err)
{
	const struct locked_package *package = need->package;

	error_set(err, STATUS_PROBLEM, CAUSE_TOOLKIT_MISSING,
		  "cannot build %s %s: no toolchain within reach has the headers of %s\nIts %s.",
		  package->name, package->version, need->library->name, need->place);
	error_advice(err, "Make conda-forge or NVIDIA's archive reachable, or name a full toolkit "
			  "with --cuda-home.");
	return error_blame(err, package->name, package->version);
}

int toolchain_choose(const struct problem *problem, const struct torch_build *build, bool with_cuda,
		     const struct header_needs *headers, struct locked_set *set, struct error *err)
{
	const struct header_need *unmet = NULL;
	const struct nvcc_options options =
		with_cuda ? list_options(problem, build, SIZE_MAX) : (struct nvcc_options){0};
	int found = with_cuda
			    ? 0
			    : find_gcc(problem, build, &(struct strings){0}, &set->toolchain, err);

	for (size_t i = 0; found == 0 && i < options.count; i++) {
		found = find_with_nvcc(problem, build, &options.items[i], &set->toolchain, err);
		if (found == 1)
			found = add_headers(problem, &options.items[i], &set->toolchain, headers,
					    &unmet, err);
		set->stack.targets = options.items[i].targets;
	}
	locked_sort(&set->toolchain.packages);
	if (found != 0)
		return found < 0 ? -1 : 0;
	if (unmet)
		return refuse_for_headers(unmet, err);
	if (!with_cuda) {
		error_set(err, STATUS_PROBLEM, CAUSE_COMPILER_UNSUPPORTED,
			  "no gcc that fits is on this machine or on conda-forge");
		return error_advice(err, "Check that the conda channel is on and can be reached.");
	}
	error_set(err, STATUS_PROBLEM, CAUSE_TOOLKIT_MISSING,
		  "no source has an nvcc and a gcc for torch %s with CUDA %s\n"
		  "nvcc 11 comes from NVIDIA's archive or Debian's, and later ones from "
		  "conda-forge or "
		  "NVIDIA's; gcc comes from conda-forge.",
		  build->version, build->cuda);
	return error_advice(err,
			    "Make one of those reachable, or name a toolkit with --cuda-home.");
}
