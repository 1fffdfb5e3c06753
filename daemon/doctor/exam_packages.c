/* Python packages that hide the environment's own, or that are too new for its torch. */
#include "base/file.h"
#include "doctor/remedy.h"
#include "formats/python/specifier.h"
#include "lock/lock.h"

static const struct distribution *own_distribution(const struct environment *environment,
						   const char *name)
{
	VEC_EACH(distribution, &environment->distributions)
		if (text_equal(distribution->name, name) &&
		    text_equal(distribution->folder, environment->site_packages))
			return distribution;
	return NULL;
}

static void report_hidden_torch(struct exam *exam)
{
	struct arena *arena = exam->arena;
	const struct environment *environment = exam->environment;
	const struct distribution *own = own_distribution(environment, TORCH);
	const char *folder = environment->torch->folder, *variable = getenv("PYTHONPATH");
	const bool is_users = text_equal(folder, environment->user_site);
	struct finding *finding =
		exam_find(exam, "library-shadowed", WEIGHT_WRONG_TORCH,
			  "a torch in %s hides this environment's own",
			  is_users ? "the user site" : "another folder of the import path");

	exam_note(exam, &finding->evidence, "`import torch` finds %s in %s", exam_torch_name(exam),
		  folder);
	exam_note(exam, &finding->evidence, "the environment has torch %s%sin %s",
		  own ? own->version : "", own ? " " : "", environment->site_packages);
	if (is_users) {
		finding->advice =
			"The other checks are of the torch that is found. Turn the user site off:";
		finding->fix = "export PYTHONNOUSERSITE=1";
	} else if (variable && *variable) {
		exam_note(exam, &finding->evidence, "PYTHONPATH is %s", variable);
		finding->advice =
			"The other checks are of the torch that is found. Take its folder off:";
		finding->fix = "unset PYTHONPATH";
	} else {
		finding->advice = "A .pth file puts that folder first. To find it:";
		finding->fix =
			arena_printf(arena, "grep -lF %s %s/*.pth", text_shell_word(arena, folder),
				     text_shell_word(arena, environment->site_packages));
	}
}

void exam_shadowed_packages(struct exam *exam)
{
	const struct environment *environment = exam->environment;
	const struct installed_torch *torch = environment->torch;
	struct strings others = {0};

	if (torch && !text_equal(torch->folder, environment->site_packages) &&
	    path_exists(path_join(exam->arena, environment->site_packages, "torch/__init__.py")))
		report_hidden_torch(exam);
	else if (torch && text_equal(torch->folder, environment->user_site) &&
		 environment->kind != ENVIRONMENT_SYSTEM)
		report_warning(
			exam->reporter, "library-shadowed",
			"this environment has no torch of its own, and takes the one in '%s'",
			torch->folder);
	VEC_EACH(found, &environment->distributions) {
		const struct distribution *own =
			text_equal(found->folder, environment->user_site)
				? own_distribution(environment, found->name)
				: NULL;

		if (own && own > found && !text_equal(own->version, found->version) &&
		    !text_equal(found->name, TORCH))
			VEC_PUSH(exam->arena, &others, found->name);
	}
	if (others.count && environment->kind != ENVIRONMENT_SYSTEM)
		report_warning(
			exam->reporter, "library-shadowed",
			"the user site's %s %s this environment's own; PYTHONNOUSERSITE=1 turns "
			"it off",
			strings_in_words(exam->arena, &others, "and"),
			others.count == 1 ? "hides" : "hide");
}

/* A line of evidence if torch's bindings import a compiled module of the package; else NULL. */
static const char *compiled_against(struct exam *exam, const char *package)
{
	const struct surveyed_binary *bindings =
		map_get(&exam->survey.by_name, "libtorch_python.so");
	const struct pattern *module = pattern_compile(
		exam->arena, arena_printf(exam->arena, "^%s(\\.\\w+)*\\._\\w+$", package), false);
	const char *name = bindings && module
				   ? binary_find_text(exam->arena, &bindings->binary, module)
				   : NULL;

	return name ? arena_printf(exam->arena, "%s imports %s", bindings->label, name) : NULL;
}

/*
 * A plan keeps to every bound, since that costs nothing. Most concern a corner of torch that a
 * working project never reaches, so here only a broken binary interface is a finding.
 */
static void check_bound(struct exam *exam, const struct bound *bound)
{
	const struct distribution *installed =
		environment_distribution(exam->environment, bound->package);
	const char *fix = remedy_require(exam, bound->package, bound->specifier), *interface;
	struct finding *finding;

	if (!installed && bound->when == BOUND_REQUIRED)
		report_warning(exam->reporter, "not-found", "%s is missing: %s\nTo mend it: %s",
			       bound->package, bound->reason, fix);
	if (!installed || bound->when != BOUND_ALWAYS ||
	    version_in(installed->version, bound->specifier))
		return;
	interface = compiled_against(exam, bound->package);
	if (!interface) {
		report_warning(exam->reporter, "dependency-too-new",
			       "%s %s is outside %s: %s\nIf you meet that: %s", bound->package,
			       installed->version, bound->specifier, bound->reason, fix);
		return;
	}
	finding =
		exam_find(exam, "dependency-too-new", WEIGHT_DEPENDENCY, "%s %s is too new for %s",
			  bound->package, installed->version, exam_torch_name(exam));
	exam_note(exam, &finding->evidence, "%s", bound->reason);
	exam_note(exam, &finding->evidence, "%s", interface);
	exam_note(exam, &finding->evidence, "this %s is in %s", bound->package, installed->folder);
	finding->advice = "Install an older one:";
	finding->fix = fix;
}

void exam_bounds(struct exam *exam)
{
	VEC_EACH(bound, &exam->matrix->bounds)
		if (range_holds(bound->torch, exam->environment->torch->build.version))
			check_bound(exam, bound);
}
