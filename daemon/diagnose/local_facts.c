/* The facts of the place where the command runs, for a report that may come from there. */
#include "base/file.h"
#include "compat/rules_wheel.h"
#include "diagnose/diagnosis.h"
#include "formats/python/version.h"
#include "lock/lock.h"

enum {
	MOST_PATHS = 200
};

enum source_of_paths {
	PATHS_UNKNOWN,
	PATHS_HERE,
	PATHS_ELSEWHERE,
};

/* Without an environment to compare with, a folder that exists is at least on this machine. */
static bool is_local_folder(struct arena *arena, const struct place *place, const char *folder)
{
	if (text_starts(folder, "~/") && getenv("HOME"))
		folder = path_join(arena, getenv("HOME"), folder + strlen("~/"));
	if (!place->environment)
		return path_is_folder(folder);
	return strings_contain(&place->environment->import_path, path_absolute(arena, folder));
}

static enum source_of_paths source_of_paths(const struct bug_report *report,
					    const struct place *place)
{
	const struct hits hits = search_kind(report, "packages_folder", MOST_PATHS);

	/* The form ends a path at a space, which the environment's own may hold. */
	if (place->environment && strstr(report->text, place->environment->site_packages))
		return PATHS_HERE;
	VEC_EACH(hit, &hits)
		if (is_local_folder(report->arena, place,
				    slice_dup(report->arena, hit->match.groups[0])))
			return PATHS_HERE;
	VEC_EACH(hit, &hits)
		if (!strstr(hit_quote(report, hit), "build-env"))
			return PATHS_ELSEWHERE;
	return PATHS_UNKNOWN;
}

static void add(struct arena *arena, struct facts *facts, const char *name, const char *value,
		const char *origin)
{
	if (value)
		VEC_PUSH(arena, facts,
			 (struct fact){.name = name,
				       .value = value,
				       .trust = TRUST_PRINTED,
				       .origin = origin});
}

/* Only the packages that a rule may ask about, since all facts are shown. */
static bool matters(const struct bug_report *report, const char *name)
{
	VEC_EACH(row, &report->matrix->bounds)
		if (text_equal(row->package, name))
			return true;
	return strings_contain(&report->packages, name) || fact_find(report, name) ||
	       matrix_is_companion(report->matrix, name);
}

static void add_environment(const struct bug_report *report, const struct environment *environment,
			    struct facts *facts)
{
	struct arena *arena = report->arena;
	const struct torch_build *torch = environment->torch ? &environment->torch->build : NULL;

	add(arena, facts, PYTHON, environment->version, "environment");
	if (torch) {
		add(arena, facts, TORCH, torch->version, "environment");
		add(arena, facts, "torch-cuda", torch->cuda ? torch->cuda : NO_CUDA, "environment");
	}
	VEC_EACH(each, &environment->distributions) {
		const struct gpu_family *family = family_of_variant(report->matrix, each->name);

		if (environment_distribution(environment, each->name) != each)
			continue;
		if (family && text_equal(family->name, report->gpu_package))
			add(arena, facts, "gpu-variant", each->name, "environment");
		else if (!text_equal(each->name, TORCH) && matters(report, each->name))
			add(arena, facts, each->name, each->version, "environment");
	}
}

static bool has_capability(const struct gpus *gpus, int capability)
{
	VEC_EACH(gpu, gpus)
		if (gpu->capability == capability)
			return true;
	return false;
}

/* The title of a fact in which the report and the place differ; or NULL. */
static const char *difference(const struct bug_report *report, const struct place *place,
			      const struct facts *local)
{
	VEC_EACH(gpu, &report->gpus)
		if (place->host.gpus.count && !has_capability(&place->host.gpus, gpu->capability))
			return fact_title("gpu");
	VEC_EACH(fact, local) {
		const struct fact *said = fact_find(report, fact->name);

		if (said && said->line && said->trust > TRUST_IMPLIED &&
		    !version_may_be(said->value, fact->value) &&
		    !version_may_be(fact->value, said->value))
			return fact_title(fact->name);
	}
	return NULL;
}

/* What an option gives, or a program printed when it failed, stays. */
static void take(struct bug_report *report, const struct fact *local)
{
	VEC_EACH(fact, &report->facts) {
		if (!text_equal(fact->name, local->name))
			continue;
		if (fact->line && fact->trust < TRUST_PRINTED)
			*fact = *local;
		return;
	}
	VEC_PUSH(report->arena, &report->facts, *local);
}

static void take_gpus(struct bug_report *report, const struct gpus *gpus)
{
	const size_t known = report->facts.count;

	VEC_EACH(gpu, gpus)
		if (gpu->capability)
			fact_add_gpu(report, gpu, NULL);
	for (size_t i = known; i < report->facts.count; i++)
		report->facts.items[i].origin = "machine";
}

bool take_local_facts(struct bug_report *report, const struct place *place,
		      const struct reporter *reporter)
{
	const enum source_of_paths paths = source_of_paths(report, place);
	const bool takes_machine = !report->gpus.count && !report->wants_cpu;
	struct facts local = {0};
	const char *differing;

	if (place->environment)
		add_environment(report, place->environment, &local);
	if (takes_machine) {
		add(report->arena, &local, "driver", place->host.driver, "machine");
		add(report->arena, &local, "glibc", place->host.glibc, "machine");
	}
	add(report->arena, &local, "project-torch", place->project_torch, "project");
	differing = paths == PATHS_ELSEWHERE ? "the folder of its packages"
		    : paths == PATHS_HERE    ? NULL
					     : difference(report, place, &local);
	if (differing) {
		report_note(reporter,
			    "nothing is taken from this machine, since the report differs in %s",
			    differing);
		return false;
	}
	VEC_EACH(fact, &local)
		take(report, fact);
	if (takes_machine)
		take_gpus(report, &place->host.gpus);
	return true;
}
