/*
 * Each binary's GPU code against each GPU. Many healthy files hold kernels for one chip only, so an
 * extension is at fault only if none of its package's files serves the GPU. gpu_wheels.c judges
 * the other packages.
 */
#include "compat/host.h"
#include "compat/rules_wheel.h"
#include "db/recipe.h"
#include "doctor/doctor.h"
#include "formats/python/version.h"

/* What a source's CPU-only branch says when it is handed a CUDA tensor. */
#define CPU_BRANCH "(not (compiled|built) with|(compiled|built) without) (gpu|cuda)"

static struct gpu_targets configured_only(struct arena *arena, const struct gpu_targets *found,
					  const struct capabilities *configured)
{
	struct gpu_targets kept = {0};

	VEC_EACH(target, found)
		if (capabilities_contain(configured, target->capability))
			VEC_PUSH(arena, &kept, *target);
	return kept;
}

/* Beside its own kernels, a library of torch's may hold those of a cuDNN that was linked in. */
static struct gpu_code code_of(const struct doctor *doctor, const struct scanned_binary *each)
{
	const struct installed_torch *torch = doctor->environment->torch;
	const struct gpu_code *code = &each->binary.code;

	if (each->role != BINARY_TORCH || !torch || !torch_files_is_own(each->label))
		return *code;
	return (struct gpu_code){
		.cubins = configured_only(doctor->arena, &code->cubins, &torch->build.cubins),
		.ptx = configured_only(doctor->arena, &code->ptx, &torch->build.ptx)};
}

enum gpu_support doctor_gpu_support(const struct doctor *doctor, const struct gpu_code *code,
				    int gpu)
{
	const struct installed_torch *torch = doctor->environment->torch;

	return gpu_code_support(doctor->matrix, code, torch ? torch->build.cuda : NULL, gpu);
}

static void note_code(struct doctor *doctor, const struct scanned_package *package,
		      struct strings *evidence)
{
	struct arena *arena = doctor->arena;

	VEC_EACH(each, &package->binaries) {
		const struct strings cubins =
			gpu_targets_spell(arena, &(*each)->binary.code.cubins);
		const struct strings ptx = gpu_targets_spell(arena, &(*each)->binary.code.ptx);

		if (binary_has_gpu_code(&(*each)->binary))
			add_evidence(doctor, evidence, "%s holds code for %s, and PTX for %s",
				     (*each)->label,
				     cubins.count ? strings_in_words(arena, &cubins, "and")
						  : "no GPU",
				     ptx.count ? strings_in_words(arena, &ptx, "and") : "none");
	}
}

/* The CUDA that a driver has to cover to compile the package's PTX; NULL if any does. */
static const char *cuda_for_ptx(struct arena *arena, const struct scanned_package *package)
{
	int language = 0;

	VEC_EACH(each, &package->binaries)
		if ((*each)->binary.code.ptx_language > language)
			language = (*each)->binary.code.ptx_language;
	return cuda_of_ptx(arena, language);
}

static void check_architectures(struct doctor *doctor, const struct scanned_package *package)
{
	struct arena *arena = doctor->arena;
	const char *cuda = cuda_for_ptx(arena, package);
	const bool ptx_loads =
		!cuda || driver_fit(doctor->matrix, cuda, doctor->host) == DRIVER_COVERS;
	struct strings unserved = {0};
	struct finding *finding;
	bool ptx_cannot_load = false;

	VEC_EACH(gpu, &doctor->host->gpus) {
		enum gpu_support best = SUPPORT_NONE;

		VEC_EACH(each, &package->binaries) {
			const enum gpu_support support =
				doctor_gpu_support(doctor, &(*each)->binary.code, gpu->capability);

			best = support > best ? support : best;
		}
		if (best == SUPPORT_PTX && ptx_loads)
			report_warning(doctor->reporter, "ptx-only",
				       "%s has only PTX for the %s, which the driver compiles at "
				       "first use",
				       package_title(doctor, package), gpu_label(arena, gpu));
		else if (best != SUPPORT_CUBIN)
			VEC_PUSH(arena, &unserved,
				 arena_printf(arena, "the %s (%s)", gpu_label(arena, gpu),
					      capability_sm(arena, gpu->capability)));
		ptx_cannot_load |= best == SUPPORT_PTX && !ptx_loads;
	}
	if (!unserved.count)
		return;
	finding = add_finding(doctor, "extension-arch", WEIGHT_EXTENSION_CODE,
			      "%s has no code for %s", package_title(doctor, package),
			      strings_in_words(arena, &unserved, "or"));
	note_code(doctor, package, &finding->evidence);
	if (ptx_cannot_load)
		add_evidence(doctor, &finding->evidence,
			     "the driver is too old to compile PTX of CUDA %s", cuda);
	finding->advice = "Its kernels fail with \"no kernel image is available\". Build it again:";
	finding->fix = fix_rebuild(doctor, package);
}

static bool recipe_wants_cuda(const struct doctor *doctor, const struct scanned_package *package)
{
	const cJSON *recipe = matrix_find_recipe(doctor->matrix, package->name);

	return json_flag(recipe, "cuda") &&
	       (!package->distribution || recipe_covers(recipe, package->distribution->version));
}

static bool is_release_for_cpu(const struct doctor *doctor, const struct scanned_package *package)
{
	const cJSON *recipe = matrix_find_recipe(doctor->matrix, package->name);

	return package->distribution &&
	       json_flag(recipe_index_source(recipe, package->distribution->version), "cpu_only");
}

/* Some extensions are meant for the CPU, so it takes evidence that this one should use a GPU. */
static void check_cpu_only(struct doctor *doctor, const struct scanned_package *package)
{
	const struct pattern *cpu_branch = pattern_compile(doctor->arena, CPU_BRANCH, true);
	struct strings evidence = {0};
	struct finding *finding;

	if (package->distribution && text_ends(package->distribution->version, "cpu"))
		add_evidence(doctor, &evidence, "its version names a CPU build");
	VEC_EACH(conda, &doctor->environment->conda_packages)
		if (package->distribution && package->distribution->from_conda &&
		    text_equal(conda->name, package->name) && strstr(conda->build, "cpu"))
			add_evidence(doctor, &evidence, "conda installed the build %s",
				     conda->build);
	if (recipe_wants_cuda(doctor, package))
		add_evidence(doctor, &evidence, "its recipe says that it has CUDA kernels");
	VEC_EACH(each, &package->binaries) {
		const char *text =
			(*each)->role == BINARY_EXTENSION
				? binary_find_text(doctor->arena, &(*each)->binary, cpu_branch)
				: NULL;

		if (text)
			add_evidence(doctor, &evidence, "%s holds the message \"%.100s\"",
				     (*each)->label, text);
	}
	if (!evidence.count)
		return;
	finding = add_finding(doctor, "cpu-build", WEIGHT_EXTENSION_CODE,
			      "%s was built without its GPU code", package_title(doctor, package));
	finding->evidence = evidence;
	add_evidence(doctor, &finding->evidence, "none of its binaries holds any");
	if (is_release_for_cpu(doctor, package)) {
		finding->advice =
			"The index has only its build for the CPU. Its authors' wheel for this "
			"torch has the GPU code, and 'envd install' takes that where it can be "
			"reached.";
		return;
	}
	finding->advice = "A setup script that sees no GPU or no nvcc builds only the CPU part. "
			  "Build it again:";
	finding->fix = fix_rebuild(doctor, package);
}

static void check_glibc(struct doctor *doctor, const struct scanned_package *package)
{
	const char *glibc = doctor->host->glibc;
	struct strings evidence = {0};
	struct finding *finding;

	VEC_EACH(each, &package->binaries) {
		const char *needed = binary_version_needed(&(*each)->binary.elf, "GLIBC_");

		if (glibc && needed && version_text_compare(needed, glibc) > 0)
			add_evidence(doctor, &evidence, "%s asks for GLIBC_%s", (*each)->label,
				     needed);
	}
	if (!evidence.count)
		return;
	finding = add_finding(doctor, "glibc-too-old", WEIGHT_PAIRING,
			      "%s needs a newer glibc than %s", package_title(doctor, package),
			      glibc);
	finding->evidence = evidence;
	finding->advice = "It was built on a newer system. Build it again:";
	finding->fix = fix_rebuild(doctor, package);
}

/* gpu_wheels.c judges those, which are replaced and not built again. */
static bool has_row(const struct doctor *doctor, const struct scanned_package *package)
{
	const struct distribution *distribution = package->distribution;

	return distribution && wheel_judge(doctor->arena, doctor->matrix, distribution->name,
					   distribution->version, doctor->host)
				       .row;
}

void check_extension_code(struct doctor *doctor)
{
	VEC_EACH(slot, &doctor->scan.packages) {
		const struct scanned_package *package = *slot;
		bool has_code = false, is_torch = false;

		VEC_EACH(each, &package->binaries) {
			has_code |= binary_has_gpu_code(&(*each)->binary);
			is_torch |= (*each)->role == BINARY_TORCH;
		}
		VEC_EACH(each, &package->binaries)
			if (binary_has_gpu_code(&(*each)->binary) ||
			    (!has_code && (*each)->role == BINARY_EXTENSION))
				VEC_PUSH(doctor->arena, &doctor->binaries,
					 (struct shown_binary){package, *each,
							       code_of(doctor, *each)});
		if (!package->is_extension || is_torch)
			continue;
		check_glibc(doctor, package);
		if (has_row(doctor, package))
			continue;
		if (has_code)
			check_architectures(doctor, package);
		else if (doctor->host->gpus.count)
			check_cpu_only(doctor, package);
	}
}
