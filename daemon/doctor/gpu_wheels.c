/* Packages with GPU code besides torch and its extensions, by the resolver's rules. */
#include "base/file.h"
#include "doctor/doctor.h"
#include "formats/python/requirement.h"
#include "inspect/machine_files.h"
#include "inspect/wheel_code.h"

/* One such package. */
struct examined {
	const struct distribution *distribution;
	struct wheel_verdict by_row;
	struct wheel_code code;
	bool is_extension; /* gpu_code.c and libraries.c then judge its binaries, unless it has a
			      row */
};

static struct wheel_verdict judge(const struct doctor *doctor,
				  const struct distribution *distribution)
{
	return wheel_judge(doctor->arena, doctor->matrix, distribution->name, distribution->version,
			   doctor->host);
}

/* Markers are not evaluated, since the extras that were asked for are not recorded. */
static bool names_in_requirements(struct arena *arena, const struct distribution *user,
				  const char *name)
{
	VEC_EACH(text, &user->requires)
		if (text_equal(name_normalise(arena, arena_strndup(arena, *text,
								   strcspn(*text, " <>=!~;@[("))),
			       name))
			return true;
	return false;
}

static bool loads_library(const struct doctor *doctor, const struct distribution *user,
			  const struct wheel_verdict *own, const char *library)
{
	VEC_EACH(soname, &own->row->libraries) {
		const struct library_wheel *supplier =
			matrix_cuda_library(doctor->matrix, *soname, own->cuda);

		if (supplier && text_equal(supplier->package, library))
			return true;
	}
	return names_in_requirements(doctor->arena, user, library);
}

/*
 * A package that loads the library, other than torch and those that are reported themselves; or
 * NULL. pip leaves an earlier torch's libraries behind, and those do no harm.
 */
static const struct distribution *user_of(const struct doctor *doctor,
					  const struct examined *library)
{
	VEC_EACH(each, &doctor->environment->distributions) {
		const struct wheel_verdict own = judge(doctor, each);

		if (own.cuda && library->by_row.cuda && !own.row->is_library && !own.cause &&
		    strtol(own.cuda, NULL, 10) == strtol(library->by_row.cuda, NULL, 10) &&
		    loads_library(doctor, each, &own, library->distribution->name))
			return each;
	}
	return NULL;
}

const struct distribution *dependant_of(const struct doctor *doctor, const char *name)
{
	VEC_EACH(each, &doctor->environment->distributions)
		if (!text_equal(each->name, name) &&
		    names_in_requirements(doctor->arena, each, name))
			return each;
	return NULL;
}

/* The newest series of cuDNN before this release that has code for every GPU, as a specifier. */
static const char *cudnn_that_fits(const struct doctor *doctor, const struct distribution *cudnn)
{
	const char *above = NULL;
	bool below_fits = false;

	VEC_EACH(row, &doctor->matrix->cudnn) {
		const bool fits = !wheel_judge(doctor->arena, doctor->matrix, cudnn->name,
					       row->cudnn, doctor->host)
					   .cause;

		if (below_fits && !fits)
			above = row->cudnn;
		below_fits = fits;
	}
	return above ? arena_printf(doctor->arena, "<%s", above) : NULL;
}

static bool suits_torch(const struct doctor *doctor, const struct gpu_wheel *row)
{
	const struct installed_torch *torch = doctor->environment->torch;

	return !torch || !torch->build.cuda || range_holds(row->torch_cuda, torch->build.cuda);
}

/* The versions of the name's first row that runs here: "" for all, or NULL if none does. */
static const char *releases_that_run(const struct doctor *doctor, const char *name)
{
	bool has_own_rows = false;

	VEC_EACH(row, &doctor->matrix->gpu_wheels) {
		if (!text_equal(row->pattern, name))
			continue;
		has_own_rows = true;
		if (!wheel_row_judge(doctor->arena, doctor->matrix, row, row->cuda, doctor->host)
			     .cause &&
		    suits_torch(doctor, row))
			return row->versions ? row->versions : "";
	}
	if (has_own_rows)
		return NULL;
	return wheel_judge(doctor->arena, doctor->matrix, name, NULL, doctor->host).cause ? NULL
											  : "";
}

static void advise_replacing(const struct doctor *doctor, const struct examined *package,
			     struct finding *finding)
{
	const char *name = package->distribution->name;
	const struct gpu_family *family = family_of_variant(doctor->matrix, name);
	const char *range = package->by_row.cause == CAUSE_CUDNN_MISMATCH
				    ? cudnn_that_fits(doctor, package->distribution)
				    : releases_that_run(doctor, name);

	if (range && *range && !range_holds(range, package->distribution->version)) {
		finding->advice = "Install a release that runs here:";
		finding->fix = fix_require(doctor, name, range);
		return;
	}
	for (size_t i = 0; family && i < family->variants.count; i++) {
		const char *variant = family->variants.items[i];
		const char *other = variant_row_name(doctor->arena, variant);

		range = text_starts(name, other) && (!name[strlen(other)] || strchr(variant, '['))
				? NULL
				: releases_that_run(doctor, other);
		if (range) {
			finding->advice = "Put the variant that runs here in its place:";
			finding->fix = fix_swap(doctor, name, variant, range);
			return;
		}
	}
	finding->advice = "Replace it with a release or a build that this machine runs.";
}

static struct finding *report(struct doctor *doctor, const struct examined *package,
			      const struct wheel_verdict *verdict)
{
	const struct distribution *distribution = package->distribution;
	const struct strings cubins = gpu_targets_spell(doctor->arena, &package->code.code.cubins);
	struct finding *finding =
		add_finding(doctor, cause_name(verdict->cause), WEIGHT_LIBRARY, "%s %s %s",
			    distribution->name, distribution->version, verdict->reason);

	add_evidence(doctor, &finding->evidence, "it is in %s", distribution->folder);
	if (cubins.count && verdict->cause != CAUSE_DRIVER_TOO_OLD)
		add_evidence(doctor, &finding->evidence, "its binaries hold code for %s",
			     strings_in_words(doctor->arena, &cubins, "and"));
	advise_replacing(doctor, package, finding);
	return finding;
}

/* Of a library, or a placeholder: it harms only a package that uses it. */
static void report_if_used(struct doctor *doctor, const struct examined *package,
			   const struct wheel_verdict *verdict)
{
	const bool is_library = package->by_row.row->is_library;
	const struct distribution *user =
		is_library ? user_of(doctor, package)
			   : dependant_of(doctor, package->distribution->name);
	struct finding *finding;

	if (!user)
		return;
	finding = report(doctor, package, verdict);
	add_evidence(doctor, &finding->evidence, "%s %s loads it", user->name, user->version);
	if (is_library)
		return;
	finding->advice = "Install a release that does without it:";
	finding->fix =
		fix_require(doctor, user->name, arena_printf(doctor->arena, "<%s", user->version));
}

static void check_torch_cuda(struct doctor *doctor, const struct examined *package)
{
	const struct distribution *distribution = package->distribution;
	struct finding *finding;

	if (!package->by_row.row || suits_torch(doctor, package->by_row.row))
		return;
	finding = add_finding(doctor, "extension-abi", WEIGHT_PAIRING,
			      "%s %s has no library for the CUDA of %s", distribution->name,
			      distribution->version, torch_title(doctor));
	add_evidence(doctor, &finding->evidence, "it has those for CUDA %s",
		     package->by_row.row->torch_cuda);
	advise_replacing(doctor, package, finding);
}

/* In NVIDIA's wheels, a package finds it through envd, through torch or by its own means. */
static bool is_within_reach(const struct doctor *doctor, const char *soname)
{
	return map_get(&doctor->scan.by_name, soname) ||
	       path_exists(arena_printf(doctor->arena, "%s/lib/%s", doctor->environment->base,
					soname)) ||
	       machine_has_library(doctor->arena, soname);
}

static void check_cuda_libraries(struct doctor *doctor, const struct examined *package)
{
	const struct gpu_wheel *row = package->by_row.row;
	const bool by_row = row && row->libraries.count;
	const char *cuda = by_row ? package->by_row.cuda : package->code.cuda;
	struct strings absent = {0}, suppliers = {0};
	struct finding *finding;

	if (!by_row && package->code.uses_torch)
		return;
	VEC_EACH(soname, by_row ? &row->libraries : &package->code.libraries) {
		const struct library_wheel *supplier =
			matrix_cuda_library(doctor->matrix, *soname, cuda);

		/* CuPy's row also has what only some of its functions load. */
		if (!supplier || is_within_reach(doctor, *soname) ||
		    !strings_contain(&package->code.libraries, *soname))
			continue;
		VEC_PUSH(doctor->arena, &absent, *soname);
		strings_add_once(doctor->arena, &suppliers,
				 arena_printf(doctor->arena, "%s%s", supplier->package,
					      supplier->versions ? supplier->versions : ""));
	}
	if (!absent.count)
		return;
	finding = add_finding(doctor, "library-missing", WEIGHT_PAIRING,
			      "%s %s cannot use a GPU without %s", package->distribution->name,
			      package->distribution->version,
			      strings_in_words(doctor->arena, &absent, "and"));
	add_evidence(
		doctor, &finding->evidence,
		"its binaries need them, and they are neither in the environment nor where the "
		"loader looks");
	finding->advice =
		"Install NVIDIA's wheels of them. Outside a prefix of envd's, the package may "
		"also need their folders on LD_LIBRARY_PATH.";
	finding->fix = fix_require_all(doctor, &suppliers);
}

static struct examined examine(const struct doctor *doctor, const struct distribution *distribution)
{
	struct examined package = {.distribution = distribution,
				   .by_row = judge(doctor, distribution)};
	struct binaries binaries = {0};

	VEC_EACH(scanned, &doctor->scan.packages) {
		if ((*scanned)->distribution != distribution)
			continue;
		package.is_extension |= (*scanned)->is_extension;
		VEC_EACH(each, &(*scanned)->binaries)
			VEC_PUSH(doctor->arena, &binaries, &(*each)->binary);
	}
	package.code = wheel_code_of(doctor->arena, doctor->matrix, &binaries);
	return package;
}

static void check_package(struct doctor *doctor, const struct examined *package)
{
	const struct distribution *distribution = package->distribution;
	const struct gpu_wheel *row = package->by_row.row;
	/* Nothing records who asked for a package, so it is the user if no other package needs it.
	 */
	const enum asker asker =
		dependant_of(doctor, distribution->name) ? ASKED_BY_PACKAGES : ASKED_BY_USER;
	const enum gpu_code_need need = wheel_code_need(row, &package->code, asker);
	struct wheel_verdict verdict = package->by_row;

	if (row && !wheel_row_blocks(row, asker))
		return;
	if (!verdict.cause && (row || !package->is_extension))
		verdict = wheel_code_judge(doctor->arena, doctor->matrix, &package->code,
					   doctor->host);
	if (verdict.cause && row && (row->is_library || row->defect))
		report_if_used(doctor, package, &verdict);
	else if (verdict.cause && need == GPU_CODE_REQUIRED)
		report(doctor, package, &verdict);
	else if (verdict.cause)
		report_warning(doctor->reporter, "gpu-code-unfit", "%s %s %s", distribution->name,
			       distribution->version, verdict.reason);
	if (verdict.cause || need != GPU_CODE_REQUIRED || !doctor->host->gpus.count)
		return;
	check_torch_cuda(doctor, package);
	check_cuda_libraries(doctor, package);
}

void check_gpu_wheels(struct doctor *doctor)
{
	VEC_EACH(distribution, &doctor->environment->distributions) {
		struct examined package;

		if (environment_distribution(doctor->environment, distribution->name) !=
			    distribution ||
		    matrix_gpu_package(doctor->matrix, distribution->name))
			continue;
		package = examine(doctor, distribution);
		if (package.by_row.row || !wheel_code_is_empty(&package.code))
			check_package(doctor, &package);
	}
}
