/* From the solver's choices to a lock. */
#include "db/recipe.h"
#include "formats/text/units.h"
#include "plan/packages/packages.h"
#include "plan/solve.h"

static enum locked_kind kind_of(const struct graph *graph, const struct package *package)
{
	if (graph->problem->scope == SCOPE_TOOLCHAIN)
		return LOCKED_TOOLCHAIN;
	return package->kind == PACKAGE_PYTHON ||
			       (package->kind == PACKAGE_CONDA && !package->is_distribution)
		       ? LOCKED_NATIVE
		       : LOCKED_PYTHON;
}

static const char *name_of(const struct package *package)
{
	return package->kind == PACKAGE_PYTHON ? PYTHON : package->name;
}

static struct locked_build *lock_build(struct graph *graph, const struct source_code *source)
{
	const struct candidate *torch = graph_chosen(graph, graph->framework);
	struct locked_build *build = NEW(graph->arena, struct locked_build);

	*build = (struct locked_build){
		.recipe = json_string(source->recipe, "name"),
		.label = json_string(source->recipe_source, "label"),
		.subdirectory = source->subdirectory,

		.uses_torch = source_uses_torch(source),
		.uses_cuda = source_compiles_cuda(source, torch ? torch->verdict.build : NULL,
						  graph->host),
	};
	return build;
}

/* False for a choice whose files are another package's, which then stands for it. */
static bool describe_package(struct graph *graph, const struct package *package,
			     const struct candidate *chosen, struct locked_package *out)
{
	const bool is_stack = graph->problem->scope == SCOPE_STACK;

	*out = (struct locked_package){.name = name_of(package),
				       .version = chosen->version.text,
				       .kind = kind_of(graph, package)};
	switch (package->kind) {
	case PACKAGE_PYTHON:
		if (!chosen->python.interpreter) {
			out->version = version_minor(graph->arena, out->version);
			out->artifact.source = SOURCE_CONDA;
			return is_stack;
		}
		out->artifact = (struct artifact){.source = SOURCE_SYSTEM,
						  .path = chosen->python.target.abi};
		return true;
	case PACKAGE_GPU:
	case PACKAGE_COMPANION:
		out->artifact.source = chosen->verdict.build->origin;
		return is_stack;
	case PACKAGE_FILES:
		if (chosen->file.prebuilt) {
			out->artifact.source = SOURCE_PREBUILT;
			return is_stack;
		}
		out->artifact = chosen->file.wheel ? chosen->file.wheel->artifact
						   : chosen->file.source->artifact;
		out->build = chosen->file.wheel ? NULL : lock_build(graph, chosen->file.source);
		return true;
	case PACKAGE_CONDA:
		out->artifact = chosen->record->artifact;
		return true;
	default:
		return false;
	}
}

static void add_needs(struct graph *graph, struct locked_set *set)
{
	VEC_EACH(each, &graph->facts) {
		const struct fact *fact = *each;
		struct locked_package *subject, *target;

		if (fact->kind != FACT_NEEDS || !fact->subject || !fact_is_in_force(graph, fact) ||
		    fact->target == graph->python)
			continue;
		subject = locked_find(&set->packages, name_of(fact->subject),
				      kind_of(graph, fact->subject));
		target = locked_find(&set->packages, fact->target->name,
				     kind_of(graph, fact->target));
		if (!target && fact->target->kind == PACKAGE_CHOICE)
			target = locked_provider(graph->matrix, &set->packages, fact->target->name);
		if (subject && target && subject != target && subject->kind != LOCKED_TOOLCHAIN)
			strings_add_once(
				graph->arena, &subject->needs,
				locked_reference(graph->arena, target->name, target->kind));
	}
	VEC_EACH(package, &set->packages)
		strings_sort(&package->needs);
}

/* The minor of the oldest glibc 2 that the candidate runs on. */
static int glibc_needed(struct graph *graph, const struct package *package,
			const struct candidate *chosen)
{
	enum {
		NEWEST_CONCEIVABLE = 99
	};
	const char *stated = prebuilt_glibc(package, chosen);
	int major = 0, minor = 0;

	if (stated)
		return (int)strtol(strchr(stated, '.') + 1, NULL, 10);
	if (package->kind == PACKAGE_FILES && chosen->file.wheel)
		wheel_platform_fits(&chosen->file.wheel->wheel->tags, graph->host->machine, &major,
				    &minor);
	if (package->kind != PACKAGE_CONDA)
		return minor;
	VEC_EACH(text, &chosen->record->depends) {
		struct conda_spec spec;

		if (text_starts(*text, "__glibc") &&
		    conda_spec_parse(graph->arena, *text, &spec, IGNORE_ERROR) == 0)
			while (minor < NEWEST_CONCEIVABLE &&
			       !conda_spec_match(&spec, arena_printf(graph->arena, "2.%d", minor),
						 "0"))
				minor++;
	}
	return minor;
}

/* The runtime and cuDNN are those that get installed, where they are packages of their own. */
static void read_stack(struct graph *graph, const struct torch_build *build, struct locked_set *set)
{
	struct stack *stack = &set->stack;
	/* Another framework may bring the wheels of another CUDA, which say nothing of this one's.
	 */
	const struct strings needed =
		locked_closure(graph->arena, &set->packages, graph->framework->name);

	*stack = stack_of_build(build);
	VEC_EACH(package, &set->packages) {
		/* A wheel of torch does not use the CUDA that a native package has brought along.
		 */
		const struct conda_name *row =
			text_equal(build->origin, SOURCE_CONDA)
				? matrix_conda_name(graph->matrix, package->name)
				: NULL;
		const enum package_role role =
			package->kind == LOCKED_PYTHON
				? matrix_wheel_role(graph->matrix, package->name)
			: row ? row->role
			      : ROLE_NONE;

		if (!role || !build->cuda ||
		    (package->kind == LOCKED_PYTHON && !strings_contain(&needed, package->name)))
			continue;
		if (role == ROLE_CUDA_RUNTIME)
			stack->cuda_runtime = version_minor(graph->arena, package->version);
		if (role == ROLE_CUDNN)
			stack->cudnn = package->version;
	}
}

void solution_read(struct graph *graph, struct locked_set *set)
{
	const struct candidate *python = graph_chosen(graph, graph->python);
	const struct candidate *torch = graph_chosen(graph, graph->framework);
	int glibc = 0;

	VEC_EACH(package, &graph->packages) {
		const struct candidate *chosen = graph_chosen(graph, *package);
		struct locked_package locked;

		if (!chosen)
			continue;
		if (describe_package(graph, *package, chosen, &locked))
			VEC_PUSH(graph->arena, &set->packages, locked);
		if (glibc < glibc_needed(graph, *package, chosen))
			glibc = glibc_needed(graph, *package, chosen);
	}
	locked_sort(&set->packages);
	add_needs(graph, set);
	set->glibc = glibc ? arena_printf(graph->arena, "2.%d", glibc) : NULL;
	if (python)
		set->python = version_minor(graph->arena, python->version.text);
	if (torch)
		read_stack(graph, torch->verdict.build, set);
}

const struct source_code *solution_source(struct graph *graph, const char *name)
{
	const struct package *package = graph_distribution(graph, name)->package;
	const struct candidate *chosen = graph_chosen(graph, package);

	return chosen && package->kind == PACKAGE_FILES ? chosen->file.source : NULL;
}

struct strings solution_estimates(struct graph *graph, const struct locked_set *set)
{
	struct strings names = {0};

	VEC_EACH(package, &set->packages) {
		const struct source_code *source =
			package->build ? solution_source(graph, package->name) : NULL;

		if (source && !source->project.is_exact &&
		    !recipe_source_is_pinned(source->recipe_source))
			VEC_PUSH(graph->arena, &names, package->name);
	}
	return names;
}

struct map solution_upload_times(struct graph *graph)
{
	struct map times = {0};

	VEC_EACH(each, &graph->packages) {
		const struct candidate *chosen = graph_chosen(graph, *each);
		const struct offer *wheel =
			chosen && (*each)->kind == PACKAGE_FILES ? chosen->file.wheel : NULL;
		int64_t seconds = chosen ? chosen->released : 0;

		if (!seconds && wheel && wheel->listed)
			seconds = timestamp_parse(wheel->listed->upload_time);
		if (seconds)
			map_put(graph->arena, &times, (*each)->name,
				arena_memdup(graph->arena, &seconds, sizeof(seconds)));
	}
	return times;
}
