/* From a fault's remedy to a command that suits the report's machine, and the place it is run in.
 */
#include "base/file.h"
#include "diagnose/nearest_torch.h"
#include "doctor/doctor.h"
#include "formats/web/url.h"

/* An `envd install` in the making. */
struct install {
	const struct diagnosis *diagnosis;
	const struct settings *settings;
	struct arena *arena;
	struct torch_search search;
	const char *source; /* to build, unless it is the project's own */
	struct strings options;
	bool is_about_torch, names_recipe, needs_project;
	const char *torch, *cuda; /* what the solver chose; NULL to leave torch to the install */
};

/* The version in the range that is nearest to what it rules out. */
static const char *python_within(const struct matrix *matrix, const char *range)
{
	const char *found = NULL;

	VEC_EACH(row, &matrix->pythons)
		if (version_in(row->version, range))
			found = *range == '<' ? version_newer(found, row->version)
					      : version_older(found, row->version);
	return found;
}

static bool is_location(const char *requirement)
{
	return strchr(requirement, '/');
}

static void add_requirement(struct install *install, const char *text)
{
	const struct matrix *matrix = install->diagnosis->report->matrix;
	const char *name = request_entry_name(install->arena, matrix, text);
	const char *range = text + strcspn(text, "<>=!");

	if (is_location(text)) {
		install->source = text;
	} else if (text_equal(name, TORCH)) {
		install->search.range = *range ? range : NULL;
		install->is_about_torch = true;
	} else if (text_equal(name, PYTHON)) {
		install->search.python = python_within(matrix, range);
	} else {
		const bool is_recipe = matrix_find_recipe(matrix, name) != NULL;

		install->names_recipe |= is_recipe;
		install->is_about_torch |= is_recipe || matrix_is_companion(matrix, name);
		VEC_PUSH(install->arena, &install->search.others, text);
	}
}

/* A companion has to move with torch. Where one is at fault, a mention is enough to name it. */
static void add_companions(struct install *install, bool are_at_fault)
{
	const struct bug_report *report = install->diagnosis->report;

	VEC_EACH(row, &report->matrix->companions) {
		const struct request asked = {.requirements = install->search.others};

		if (row->same_build &&
		    (fact_find(report, row->package) ||
		     (are_at_fault && strcasestr(report->text, row->package))) &&
		    !request_asks_for(install->arena, report->matrix, &asked, row->package))
			VEC_PUSH(install->arena, &install->search.others, row->package);
	}
}

/*
 * A recipe stays in the report's major version, since mmcv 2 is no use to code for mmcv 1. Before
 * 1.0 it stays in the minor version, for the same reason.
 */
static const char *source_to_build(const struct bug_report *report)
{
	const char *version = report->recipe ? fact_value(report, report->recipe) : NULL;
	const long major = version ? strtol(version, NULL, 10) : 0;

	if (report->failed_source)
		return report->failed_source;
	if (!version)
		return report->recipe;
	return major ? arena_printf(report->arena, "%s==%ld.*", report->recipe, major)
		     : arena_printf(report->arena, "%s==%s.*", report->recipe,
				    version_minor(report->arena, version));
}

static void add_build(struct install *install, const char *code, bool names_source)
{
	const struct bug_report *report = install->diagnosis->report;
	const char *source = names_source ? source_to_build(report) : NULL;

	install->search.compiles =
		!report->wants_cpu &&
		(is_fault_of_compiling(code) || text_equal(code, "cpu-build")) &&
		(report->mentions_torch || report->recipe || fact_find(report, TORCH));
	if (source)
		add_requirement(install, source);
	else
		install->needs_project = true;
	if (report->compiles_at_import)
		VEC_PUSH(install->arena, &install->options, "--compilers always");
}

/* An extension that only runs on a GPU solves only as one that is compiled for a GPU. */
static bool find_set(struct install *install, struct locked_set *out)
{
	const struct diagnosis *diagnosis = install->diagnosis;

	if (nearest_torch(diagnosis, install->settings, &install->search, out))
		return true;
	if (!install->names_recipe || install->search.compiles || diagnosis->report->wants_cpu)
		return false;
	install->search.compiles = install->search.needs_cuda = true;
	return nearest_torch(diagnosis, install->settings, &install->search, out);
}

/* In its own environment a torch stays where it is without being named. */
static bool choose_torch(struct install *install)
{
	const struct diagnosis *diagnosis = install->diagnosis;
	const bool has_environment = diagnosis->place && diagnosis->place->environment;
	const bool matters = install->is_about_torch || install->search.compiles;
	struct locked_set set;

	if (!matters && (has_environment || !fact_find(diagnosis->report, TORCH)))
		return true;
	if (!find_set(install, &set))
		return !matters;
	/* With no version to stay near, any that is named here would be a guess. */
	if (!torch_to_stay_near(diagnosis) && !install->search.range) {
		install->needs_project |= !install->search.others.count && !install->source;
		return true;
	}
	install->torch = set.stack.torch;
	install->cuda = set.stack.cuda;
	return true;
}

static bool plan_install(struct install *install, const struct fault *fault,
			 const struct remedy *remedy, bool names_source)
{
	const struct diagnosis *diagnosis = install->diagnosis;
	const char *code = fault->finding.code;
	const struct strings words = strings_split(
		install->arena, remedy->requirements ? remedy->requirements : "", " ");

	*install = (struct install){.diagnosis = diagnosis,
				    .settings = install->settings,
				    .arena = install->arena,
				    .needs_project = remedy->takes_project};
	VEC_EACH(word, &words)
		add_requirement(install, *word);
	if (remedy->rebuilds)
		add_build(install, code, names_source);
	if (remedy->options)
		VEC_PUSH(install->arena, &install->options, remedy->options);
	if (install->is_about_torch || install->search.compiles)
		add_companions(install, text_equal(code, "companion-mismatch"));
	install->search.needs_cuda = remedy->depends_on_gpu || install->search.compiles;
	install->search.must_know_gpus = text_equal(fault->subject, "gpu-is-newer");
	if (!choose_torch(install))
		return false;
	/* The install sees the GPU that the report does not name, and moves torch if it must. */
	if (install->torch && install->search.needs_cuda && !install->search.range &&
	    !diagnosis->host.gpus.count)
		VEC_PUSH(install->arena, &install->options, "--relax");
	return true;
}

static struct strings words_of(const struct install *install)
{
	struct arena *arena = install->arena;
	struct strings words = {0};

	if (install->torch)
		VEC_PUSH(arena, &words, arena_printf(arena, TORCH "==%s", install->torch));
	VEC_EACH(other, &install->search.others)
		VEC_PUSH(arena, &words, text_shell_word(arena, *other));
	if (install->source)
		VEC_PUSH(arena, &words,
			 text_shell_word(arena, text_without_credentials(arena, install->source)));
	if (install->search.python)
		VEC_PUSH(arena, &words, arena_printf(arena, "--python %s", install->search.python));
	strings_extend(arena, &words, &install->options);
	return words;
}

static struct doctor doctor_of(const struct install *install, const struct environment *environment)
{
	return (struct doctor){.arena = install->arena,
			       .matrix = install->diagnosis->report->matrix,
			       .settings = install->settings,
			       .environment = environment,
			       .host_options = ""};
}

/* A command that changes the environment which is there, where that is less than a new plan. */
static const char *command_in_place(const struct install *install, const struct remedy *remedy)
{
	const struct place *place = install->diagnosis->place;
	const struct environment *environment = place ? place->environment : NULL;
	const struct doctor doctor = doctor_of(install, environment);
	const char *requirement =
		install->search.others.count ? install->search.others.items[0] : "";
	const size_t length = strcspn(requirement, "<>=!");

	if (!environment || install->diagnosis->report->compiles_at_import)
		return NULL;
	if (remedy->rebuilds && install->needs_project && environment->torch &&
	    text_equal(install->torch, environment->torch->build.version))
		return arena_printf(install->arena, "envd build --inplace --prefix %s",
				    text_shell_word(install->arena, environment->prefix));
	if (environment->kind == ENVIRONMENT_ENVD || remedy->rebuilds || install->is_about_torch ||
	    request_native_spec(requirement) || install->diagnosis->report->gpu_package ||
	    words_of(install).count != 1 || !length)
		return NULL;
	return fix_require(&doctor, arena_strndup(install->arena, requirement, length),
			   requirement + length);
}

/* What is typed stays in the lock, so a bare install after it keeps to that. */
static const char *install_command(const struct install *install)
{
	const struct place *place = install->diagnosis->place;
	const struct strings words = words_of(install);
	const char *prefix = place ? place->prefix_option : "";
	const char *bare = arena_printf(install->arena, "envd install%s", prefix);
	const bool adds_project = install->needs_project ||
				  (place && place->is_project && !place->has_project_installed);

	if (!words.count)
		return bare;
	/* Options alone already make it an install of the project. */
	return arena_printf(install->arena, "envd install %s%s%s",
			    strings_join(install->arena, &words, " "), prefix,
			    adds_project && *words.items[0] != '-'
				    ? arena_printf(install->arena, " && %s", bare)
				    : "");
}

static const char *lead_for(const struct install *install)
{
	if (install->needs_project && !install->diagnosis->place)
		return "In the project's folder, this installs and builds it for the GPU:";
	if (install->cuda && install->is_about_torch && install->diagnosis->host.gpus.count)
		return arena_printf(install->arena,
				    "A set that works there (CUDA %s):", install->cuda);
	return "To mend it:";
}

/* A fault of compiling is not torch's, so a command that moves torch has to say why. */
static const char *why_torch_moves(const struct install *install)
{
	const char *said = fact_value(install->diagnosis->report, TORCH);

	if (!install->search.compiles || !install->torch || !said ||
	    version_may_be(said, install->torch))
		return NULL;
	return arena_printf(
		install->arena,
		"envd cannot compile this for torch %s there, and %s is the nearest for "
		"which it can.",
		said, install->torch);
}

static void add_advice(struct arena *arena, struct finding *finding, const char *sentence)
{
	if (sentence)
		finding->advice = finding->advice
					  ? arena_printf(arena, "%s\n%s", finding->advice, sentence)
					  : sentence;
}

/* Another torch or Python is a large change, and worth it only if it is sure to suit the GPU. */
static bool prefers_bridge(const struct install *install)
{
	const struct diagnosis *diagnosis = install->diagnosis;

	return (install->is_about_torch || install->search.python) &&
	       (!diagnosis->host.gpus.count || (diagnosis->place && diagnosis->place->environment));
}

/* The faults that are torch's elsewhere are those of the package whose use of the GPU fails. */
static struct remedy remedy_of(const struct diagnosis *diagnosis, const struct fault *fault)
{
	const char *code = fault->finding.code;

	if (diagnosis->report->gpu_package && !diagnosis->report->failed_source &&
	    (is_fault_of_compiling(code) ||
	     path_matches("@(arch-unsupported|driver-too-old|cudnn-mismatch|cpu-build)", code)))
		return (struct remedy){.requirements = gpu_package_requirement(diagnosis)};
	return fault->remedy;
}

static bool plan_remedy(struct install *install, const struct fault *fault,
			const struct remedy *remedy)
{
	const bool asks_for_something = remedy->requirements || remedy->options ||
					remedy->rebuilds || remedy->takes_project;
	/* A recipe may refuse a GPU or a torch for which the project's own copy can be built. */
	const bool is_planned = asks_for_something &&
				(plan_install(install, fault, remedy, true) ||
				 (remedy->rebuilds && plan_install(install, fault, remedy, false)));

	if (!remedy->bridge || (is_planned && !prefers_bridge(install)))
		return is_planned;
	return plan_install(install, fault,
			    &(struct remedy){.options = arena_printf(install->arena, "--bridge %s",
								     remedy->bridge)},
			    true);
}

static struct finding with_fix(const struct diagnosis *diagnosis, const struct settings *settings,
			       const struct fault *fault)
{
	struct install install = {
		.diagnosis = diagnosis, .settings = settings, .arena = diagnosis->report->arena};
	const struct remedy remedy = remedy_of(diagnosis, fault);
	struct finding finding = fault->finding;

	finding.fix = remedy.command;
	if (remedy.restores) {
		const struct doctor doctor = doctor_of(&install, diagnosis->place->environment);

		finding.fix = fix_restore(&doctor, remedy.restores, NULL);
		return finding;
	}
	if (diagnosis->report->gpu_package && is_gpu_package_too_old(diagnosis) &&
	    remedy.requirements != fault->remedy.requirements) {
		finding.advice = "envd has no CUDA for a release as old as this, and a much later "
				 "one would not run the code. Install the build of it for a CUDA "
				 "that suits the GPU, with that CUDA.";
		return finding;
	}
	if (finding.fix || !plan_remedy(&install, fault, &remedy))
		return finding;
	finding.fix = command_in_place(&install, &remedy);
	if (!finding.fix)
		finding.fix = install_command(&install);
	/* The signatures' advice speaks of torch and its extensions. */
	if (diagnosis->report->gpu_package && remedy.requirements != fault->remedy.requirements)
		finding.advice = "envd takes a build that fits the GPU, with the CUDA libraries "
				 "that it needs.";
	add_advice(install.arena, &finding, why_torch_moves(&install));
	add_advice(install.arena, &finding, lead_for(&install));
	return finding;
}

struct findings diagnosis_causes(struct diagnosis *diagnosis, const struct settings *settings)
{
	struct findings causes = {0};

	VEC_EACH(fault, &diagnosis->faults)
		if (fault->finding.weight)
			VEC_PUSH(diagnosis->report->arena, &causes,
				 with_fix(diagnosis, settings, fault));
	return causes;
}

struct findings diagnosis_possibilities(struct diagnosis *diagnosis,
					const struct settings *settings)
{
	const bool is_settled = text_equal(diagnosis->verdict, "environment") ||
				text_equal(diagnosis->verdict, "elsewhere");
	struct findings possibilities = {0};

	VEC_EACH(fault, &diagnosis->faults)
		if (fault->is_possibility && !is_settled)
			VEC_PUSH(diagnosis->report->arena, &possibilities,
				 with_fix(diagnosis, settings, fault));
	return possibilities;
}
