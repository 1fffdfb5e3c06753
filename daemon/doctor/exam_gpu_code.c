/*
 * Each binary's GPU code against each GPU. Many healthy files hold kernels for one chip only, so an
 * extension is at fault only if none of its package's files serves the GPU, and a library never.
 */
#include "compat/gpu_name.h"
#include "compat/rules.h"
#include "db/recipe.h"
#include "doctor/remedy.h"
#include "formats/python/version.h"

/* What a source's CPU-only branch says when it is handed a CUDA tensor. */
#define CPU_BRANCH "(not (compiled|built) with|(compiled|built) without) (gpu|cuda)"

/* PTX 7.0 came with CUDA 11.0, and each later X.Y with CUDA (X + 4).Y or just after it. */
enum {
	FIRST_REGULAR_PTX = 70,
	CUDA_ABOVE_PTX = 4,
};

enum service {
	SERVED_NOT,
	SERVED_BY_PTX,
	SERVED_BY_CUBIN,
};

static const char *const service_names[] = {"none", "ptx", "cubin"};
static const char *const role_names[] = {
	[BINARY_TORCH] = "torch", [BINARY_EXTENSION] = "extension", [BINARY_LIBRARY] = "library"};

static const char *torch_cuda(const struct exam *exam)
{
	return exam->environment->torch ? exam->environment->torch->build.cuda : NULL;
}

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
static struct gpu_code code_of(const struct exam *exam, const struct surveyed_binary *each)
{
	const struct installed_torch *torch = exam->environment->torch;
	const struct gpu_code *code = &each->binary.code;

	if (each->role != BINARY_TORCH || !torch || !torch_files_is_own(each->label))
		return *code;
	return (struct gpu_code){
		.cubins = configured_only(exam->arena, &code->cubins, &torch->build.cubins),
		.ptx = configured_only(exam->arena, &code->ptx, &torch->build.ptx)};
}

static enum service service_of(const struct exam *exam, const struct gpu_code *code, int gpu)
{
	VEC_EACH(cubin, &code->cubins)
		if (cubin_runs_on(exam->matrix, cubin->capability, cubin->suffix, torch_cuda(exam),
				  gpu))
			return SERVED_BY_CUBIN;
	VEC_EACH(ptx, &code->ptx)
		if (ptx_runs_on(ptx->capability, ptx->suffix, gpu))
			return SERVED_BY_PTX;
	return SERVED_NOT;
}

static void add_row(const struct exam *exam, const struct surveyed_package *package,
		    const struct surveyed_binary *each, cJSON *row)
{
	struct arena *arena = exam->arena;
	const struct gpu_code code = code_of(exam, each);
	const struct strings cubins = gpu_targets_spell(arena, &code.cubins);
	const struct strings ptx = gpu_targets_spell(arena, &code.ptx);
	cJSON *gpus = cJSON_AddObjectToObject(row, "gpus");

	json_put(row, "path", each->label);
	json_put(row, "file", each->binary.path);
	json_put(row, "package", package->name);
	json_put(row, "role", role_names[each->role]);
	json_put_strings(row, "cubins", &cubins);
	json_put_strings(row, "ptx", &ptx);
	VEC_EACH(gpu, &exam->host->gpus)
		json_put(gpus, capability_text(arena, gpu->capability),
			 service_names[service_of(exam, &code, gpu->capability)]);
}

static void note_code(struct exam *exam, const struct surveyed_package *package,
		      struct strings *evidence)
{
	struct arena *arena = exam->arena;

	VEC_EACH(each, &package->binaries) {
		const struct strings cubins =
			gpu_targets_spell(arena, &(*each)->binary.code.cubins);
		const struct strings ptx = gpu_targets_spell(arena, &(*each)->binary.code.ptx);

		if (binary_has_gpu_code(&(*each)->binary))
			exam_note(exam, evidence, "%s holds code for %s, and PTX for %s",
				  (*each)->label,
				  cubins.count ? strings_in_words(arena, &cubins, "and") : "no GPU",
				  ptx.count ? strings_in_words(arena, &ptx, "and") : "none");
	}
}

/* The CUDA that a driver has to cover to compile the package's PTX; NULL if any does. */
static const char *cuda_for_ptx(struct arena *arena, const struct surveyed_package *package)
{
	int language = 0;

	VEC_EACH(each, &package->binaries)
		if ((*each)->binary.code.ptx_language > language)
			language = (*each)->binary.code.ptx_language;
	if (language < FIRST_REGULAR_PTX)
		return NULL;
	return arena_printf(arena, "%d.%d", language / 10 + CUDA_ABOVE_PTX, language % 10);
}

static void check_architectures(struct exam *exam, const struct surveyed_package *package)
{
	struct arena *arena = exam->arena;
	const char *cuda = cuda_for_ptx(arena, package);
	const bool ptx_loads = !cuda || driver_fit(exam->matrix, cuda, exam->host) == DRIVER_COVERS;
	struct strings unserved = {0};
	struct finding *finding;
	bool ptx_is_stuck = false;

	VEC_EACH(gpu, &exam->host->gpus) {
		enum service best = SERVED_NOT;

		VEC_EACH(each, &package->binaries) {
			const enum service service =
				service_of(exam, &(*each)->binary.code, gpu->capability);

			best = service > best ? service : best;
		}
		if (best == SERVED_BY_PTX && ptx_loads)
			report_warning(exam->reporter, "ptx-only",
				       "%s has only PTX for the %s, which the driver compiles at "
				       "first use",
				       exam_package_name(exam, package), gpu_label(arena, gpu));
		else if (best != SERVED_BY_CUBIN)
			VEC_PUSH(arena, &unserved,
				 arena_printf(arena, "the %s (%s)", gpu_label(arena, gpu),
					      capability_sm(arena, gpu->capability)));
		ptx_is_stuck |= best == SERVED_BY_PTX && !ptx_loads;
	}
	if (!unserved.count)
		return;
	finding = exam_find(exam, "extension-arch", WEIGHT_EXTENSION_CODE, "%s has no code for %s",
			    exam_package_name(exam, package),
			    strings_in_words(arena, &unserved, "or"));
	note_code(exam, package, &finding->evidence);
	if (ptx_is_stuck)
		exam_note(exam, &finding->evidence,
			  "the driver is too old to compile PTX of CUDA %s", cuda);
	finding->advice = "Its kernels fail with \"no kernel image is available\". Build it again:";
	finding->fix = remedy_rebuild(exam, package);
}

static bool recipe_wants_cuda(const struct exam *exam, const struct surveyed_package *package)
{
	const cJSON *recipe = NULL;

	return matrix_recipe(exam->arena, exam->matrix, package->name, &recipe, IGNORE_ERROR) ==
		       0 &&
	       json_flag(recipe, "cuda") &&
	       (!package->distribution || recipe_covers(recipe, package->distribution->version));
}

/* Some extensions are meant for the CPU, so it takes a sign that this one is not. */
static void check_cpu_only(struct exam *exam, const struct surveyed_package *package)
{
	const struct pattern *cpu_branch = pattern_compile(exam->arena, CPU_BRANCH, true);
	struct strings evidence = {0};
	struct finding *finding;

	if (package->distribution && text_ends(package->distribution->version, "cpu"))
		exam_note(exam, &evidence, "its version names a CPU build");
	VEC_EACH(conda, &exam->environment->conda_packages)
		if (package->distribution && package->distribution->from_conda &&
		    text_equal(conda->name, package->name) && strstr(conda->build, "cpu"))
			exam_note(exam, &evidence, "conda installed the build %s", conda->build);
	if (recipe_wants_cuda(exam, package))
		exam_note(exam, &evidence, "its recipe says that it has CUDA kernels");
	VEC_EACH(each, &package->binaries) {
		const char *text =
			(*each)->role == BINARY_EXTENSION
				? binary_find_text(exam->arena, &(*each)->binary, cpu_branch)
				: NULL;

		if (text)
			exam_note(exam, &evidence, "%s holds the message \"%.100s\"",
				  (*each)->label, text);
	}
	if (!evidence.count)
		return;
	finding = exam_find(exam, "cpu-build", WEIGHT_EXTENSION_CODE,
			    "%s was built without its GPU code", exam_package_name(exam, package));
	finding->evidence = evidence;
	exam_note(exam, &finding->evidence, "none of its binaries holds any");
	finding->advice = "A setup script that sees no GPU or no nvcc builds only the CPU part. "
			  "Build it again:";
	finding->fix = remedy_rebuild(exam, package);
}

static void check_glibc(struct exam *exam, const struct surveyed_package *package)
{
	const char *glibc = exam->host->glibc;
	struct strings evidence = {0};
	struct finding *finding;

	VEC_EACH(each, &package->binaries) {
		const char *needed = binary_version_needed(&(*each)->binary.elf, "GLIBC_");

		if (glibc && needed && version_text_compare(needed, glibc) > 0)
			exam_note(exam, &evidence, "%s asks for GLIBC_%s", (*each)->label, needed);
	}
	if (!evidence.count)
		return;
	finding = exam_find(exam, "glibc-too-old", WEIGHT_PAIRING, "%s needs a newer glibc than %s",
			    exam_package_name(exam, package), glibc);
	finding->evidence = evidence;
	finding->advice = "It was built on a newer system. Build it again:";
	finding->fix = remedy_rebuild(exam, package);
}

void exam_gpu_code(struct exam *exam, cJSON *result)
{
	cJSON *rows = cJSON_AddArrayToObject(result, "binaries");

	VEC_EACH(slot, &exam->survey.packages) {
		const struct surveyed_package *package = *slot;
		bool has_code = false, is_torch = false;

		VEC_EACH(each, &package->binaries) {
			has_code |= binary_has_gpu_code(&(*each)->binary);
			is_torch |= (*each)->role == BINARY_TORCH;
		}
		VEC_EACH(each, &package->binaries)
			if (binary_has_gpu_code(&(*each)->binary) ||
			    (!has_code && (*each)->role == BINARY_EXTENSION))
				add_row(exam, package, *each, json_append(rows));
		if (!package->is_extension || is_torch)
			continue;
		check_glibc(exam, package);
		if (has_code)
			check_architectures(exam, package);
		else if (exam->host->gpus.count)
			check_cpu_only(exam, package);
	}
}
