#include "plan/build_libraries.h"

#include "base/file.h"
#include "db/recipe.h"
#include "plan/solve.h"
#include "plan/toolchain.h"
#include "sources/learned.h"

/* conda-forge's gcc sees none of this machine's headers. */
static bool compiler_has(struct arena *arena, const struct locked_set *set,
			 const struct locked_build *build, const char *header)
{
	if (build->uses_toolchain && !text_equal(set->toolchain.gcc_origin, SOURCE_SYSTEM))
		return false;
	return path_exists(path_join(arena, "/usr/include", header)) ||
	       path_exists(path_join(arena, "/usr/local/include", header)) ||
	       path_exists(arena_printf(arena, "/usr/include/%s-linux-gnu/%s", set->host.machine,
					header));
}

/* Those that a build was seen to lack, then those of its recipe and of its files. */
static struct strings lacking_headers(struct graph *graph, const struct locked_set *set,
				      const struct locked_package *package)
{
	const struct source_code *source = solution_source(graph, package->name);
	struct arena *arena = graph->arena;
	struct strings named = recipe_list(arena, source->recipe, source->recipe_source, "headers");
	struct strings lacking =
		learned_lines(graph->catalog, (struct learned_key){.kind = LEARNED_MISSING_HEADERS,
								   &source->artifact,
								   source->subdirectory});

	system_headers_scan(arena, &graph->matrix->names, &source->project, &named);
	VEC_EACH(header, &named)
		if (!compiler_has(arena, set, package->build, *header))
			strings_add_once(arena, &lacking, *header);
	return lacking;
}

static void add_spec(struct arena *arena, const struct header_package *row, struct strings *specs)
{
	strings_add_once(arena, specs,
			 row->versions ? arena_printf(arena, "%s %s", row->package, row->versions)
				       : row->package);
}

/* The build is tried all the same: it may do without, or be given a folder by --build-env. */
static void warn_of_lack(struct graph *graph, const struct locked_package *package,
			 const char *header, const struct header_package *row)
{
	report_warning(
		graph->catalog->reporter, "header-missing",
		"%s includes %s, which its compiler lacks, and conda-forge's %s is out of reach",
		package->name, header, row->package);
}

static int list_specs(struct graph *graph, const struct locked_set *set,
		      const struct locked_package *package, struct strings *specs,
		      struct error *err)
{
	const struct strings headers = lacking_headers(graph, set, package);
	struct map seen = {0};

	VEC_EACH(header, &headers) {
		const struct header_package *row = names_header(&graph->matrix->names, *header);
		const struct conda_records *records;

		if (!row || !map_add_key(graph->arena, &seen, row->package))
			continue;
		if (conda_channel_records(graph->catalog, row->package, &records, err) < 0)
			return -1;
		if (records->count)
			add_spec(graph->arena, row, specs);
		else
			warn_of_lack(graph, package, *header, row);
	}
	return 0;
}

int build_libraries_plan(struct graph *graph, const struct locked_set *set,
			 const struct locked_package *package, const struct locked_build *earlier,
			 struct error *err)
{
	struct locked_set kept = {0}, solved = {0};
	struct problem problem = *graph->problem;
	struct graph *nested;
	int found;

	problem.scope = SCOPE_TOOLCHAIN;
	problem.locked = &kept;
	problem.conda_specs = (struct strings){0};
	if (list_specs(graph, set, package, &problem.conda_specs, err) < 0)
		return -1;
	/* The lock may come from a machine that lacks more, or whose build has shown more. */
	if (earlier && graph->catalog->settings->conda_channel.url)
		kept.toolchain.packages = earlier->libraries;
	VEC_EACH(row, &graph->matrix->names.headers)
		if (locked_find(&kept.toolchain.packages, row->package, LOCKED_TOOLCHAIN))
			add_spec(graph->arena, row, &problem.conda_specs);
	if (!problem.conda_specs.count)
		return 0;
	found = problem_solve(&problem, &nested, err);
	if (found < 0)
		return -1;
	if (found)
		solution_read(nested, &solved);
	else
		report_warning(graph->catalog->reporter, "header-missing",
			       "%s includes the headers of %s, of which conda-forge has no set for "
			       "this machine",
			       package->name,
			       strings_in_words(graph->arena, &problem.conda_specs, "and"));
	package->build->libraries = solved.packages;
	return 0;
}
