/* What the loader would bring into the process: libraries that are missing, or too old. */
#include "base/file.h"
#include "doctor/remedy.h"
#include "formats/python/version.h"
#include "inspect/torch_process.h"
#include "lock/lock.h"

enum {
	HEADER_LIMIT = 1 << 20
};

bool library_is_cudnn(const char *name)
{
	return text_starts(name, "libcudnn");
}

bool library_is_imposed(const struct library *library)
{
	return library->found_by == FOUND_BY_LIBRARY_PATH || library->found_by == FOUND_BY_PRELOAD;
}

bool library_lacks_version(const struct elf_info *elf, const char *version)
{
	return elf->versions.count && !strings_contain(&elf->versions, version);
}

static const char *cudnn_header_version(struct arena *arena, const char *folder)
{
	static const char *const macros[] = {"#define CUDNN_MAJOR", "#define CUDNN_MINOR",
					     "#define CUDNN_PATCHLEVEL"};
	struct strings numbers = {0};
	struct slice text;

	if (file_read(arena, path_join(arena, folder, "../include/cudnn_version.h"), HEADER_LIMIT,
		      &text, IGNORE_ERROR) < 0)
		return NULL;
	for (size_t i = 0; i < COUNT_OF(macros); i++) {
		const char *line = strstr(text.data, macros[i]);

		if (!line)
			return NULL;
		VEC_PUSH(arena, &numbers,
			 arena_printf(arena, "%ld", strtol(line + strlen(macros[i]), NULL, 10)));
	}
	return strings_join(arena, &numbers, ".");
}

const char *library_version(struct arena *arena, const char *path)
{
	const char *real = path_absolute(arena, path), *suffix = strstr(path_name(real), ".so.");

	if (suffix && strchr(suffix + strlen(".so."), '.'))
		return suffix + strlen(".so.");
	return library_is_cudnn(path_name(real))
		       ? cudnn_header_version(arena, path_parent(arena, real))
		       : NULL;
}

/* The file at the head of the chain that needed it; NULL if a link in it is optional. */
static const struct library *needed_for(const struct library *library)
{
	while (library->asker && !library->is_late)
		library = library->asker;
	return library->is_late ? NULL : library;
}

static void check_absent(struct exam *exam)
{
	const struct absent_libraries libraries =
		torch_absent_libraries(exam->loader, exam->environment, exam->host->gpus.count);
	struct strings names = {0}, evidence = {0};
	struct finding *finding;

	VEC_EACH(absent, &libraries) {
		VEC_PUSH(exam->arena, &names, absent->name);
		exam_note(exam, &evidence, "%s needs %s, which is nowhere that the loader looks",
			  path_name(absent->asker->path), absent->name);
	}
	if (!names.count)
		return;
	finding = exam_find(exam, "library-missing", WEIGHT_TORCH, "%s cannot work without %s",
			    exam_torch_name(exam), strings_in_words(exam->arena, &names, "and"));
	finding->evidence = evidence;
	finding->advice = "Install what torch depends on:";
	finding->fix =
		exam->environment->kind == ENVIRONMENT_ENVD
			? remedy_restore(exam, TORCH, NULL)
			: remedy_require(exam, TORCH,
					 arena_printf(exam->arena, "==%s",
						      exam->environment->torch->build.version));
	exam->torch_cannot_run = true;
}

/* A library that lies elsewhere in the environment may be loaded by the package beforehand. */
static bool note_absent_needs(struct exam *exam, const struct surveyed_binary *extension,
			      struct strings *evidence)
{
	bool any = false;

	VEC_EACH(absent, &exam->loader->absent) {
		const struct library *head = needed_for(absent->asker);

		if (!head || !text_equal(head->path, extension->binary.path) ||
		    library_is_of_driver(absent->name) || loader_find(exam->loader, absent->name) ||
		    map_get(&exam->survey.by_name, absent->name))
			continue;
		exam_note(exam, evidence, "%s needs %s, which is nowhere that the loader looks",
			  extension->label, absent->name);
		any = true;
	}
	return any;
}

/* Some of a package's modules may be optional, as torchaudio's for FFmpeg are. A recipe's are not.
 */
void exam_extension_libraries(struct exam *exam, const struct surveyed_package *package)
{
	const char *name = matrix_canonical_name(exam->matrix, package->name);
	struct strings evidence = {0};
	struct finding *finding;
	bool any_loads = false;

	VEC_EACH(each, &package->binaries)
		if ((*each)->role == BINARY_EXTENSION && (*each)->binary.torch_symbols.count)
			any_loads |= !note_absent_needs(exam, *each, &evidence);
	if (!evidence.count || (any_loads && !matrix_has_recipe(exam->matrix, name)))
		return;
	finding =
		exam_find(exam, "library-missing", WEIGHT_PAIRING,
			  "%s needs a library that is not there", exam_package_name(exam, package));
	finding->evidence = evidence;
	finding->advice = "Install that library, or build the package again:";
	finding->fix = remedy_rebuild(exam, package);
}

static void advise_newer(struct exam *exam, const struct library *old, const char *version,
			 struct finding *finding)
{
	struct arena *arena = exam->arena;
	const char *own = arena_printf(arena, "%s/lib/%s", exam->environment->base, old->name);
	const struct listed_file *listed =
		map_get(&exam->listing.files, path_absolute(arena, old->path));
	struct elf_info elf;

	if (elf_read(arena, own, &elf, IGNORE_ERROR) == 0 &&
	    strings_contain(&elf.versions, version)) {
		finding->advice = "The environment's own copy has it. Load that one first:";
		finding->fix =
			arena_printf(arena, "export LD_PRELOAD=%s", text_shell_word(arena, own));
	} else if (listed && !listed->package->distribution) {
		finding->advice = "Update the environment's copy:";
		finding->fix = remedy_conda_update(exam, listed->package->name);
	} else {
		finding->advice = "Install a newer one, or compile what needs it on this machine.";
	}
}

/* glibc is judged against the host, which need not be this machine. */
static void check_versions(struct exam *exam)
{
	struct strings reported = {0};

	VEC_EACH(each, &exam->loader->libraries) {
		VEC_EACH(need, &(*each)->elf.version_needs) {
			const struct library *old = loader_find(exam->loader, need->library);
			struct finding *finding;

			if (!old || !library_lacks_version(&old->elf, need->version) ||
			    text_starts(need->version, "GLIBC_") || library_is_imposed(old) ||
			    strings_contain(&reported, old->path))
				continue;
			VEC_PUSH(exam->arena, &reported, old->path);
			finding = exam_find(exam, "library-too-old", WEIGHT_LIBRARY,
					    "the %s that gets loaded is too old for %s",
					    need->library, path_name((*each)->path));
			exam_note(exam, &finding->evidence, "%s needs %s", (*each)->path,
				  need->version);
			exam_note(exam, &finding->evidence, "%s, found through %s, lacks it",
				  old->path, found_by_name(old->found_by));
			advise_newer(exam, old, need->version, finding);
		}
	}
}

static void check_cudnn(struct exam *exam, const struct library *library)
{
	struct arena *arena = exam->arena;
	const char *expected = exam->environment->torch->build.cudnn;
	const char *version = library_version(arena, library->path);
	const struct listed_file *listed =
		map_get(&exam->listing.files, path_absolute(arena, library->path));
	struct finding *finding;

	if (!version)
		return;
	exam->cudnn = version;
	if (!expected || library_is_imposed(library) ||
	    version_text_compare(version, version_minor(arena, expected)) >= 0)
		return;
	finding = exam_find(exam, "cudnn-mismatch", WEIGHT_LIBRARY,
			    "%s expects cuDNN %s, and would load the older %s",
			    exam_torch_name(exam), expected, version);
	exam_note(exam, &finding->evidence, "%s is found through %s", library->path,
		  found_by_name(library->found_by));
	finding->advice = "Within a major, only a newer cuDNN can replace an older one.";
	if (listed && listed->package->distribution)
		finding->fix = remedy_require(
			exam, listed->package->name,
			arena_printf(arena, ">=%s,<%ld", expected, strtol(expected, NULL, 10) + 1));
	else if (listed)
		finding->fix = remedy_conda_update(exam, listed->package->name);
}

void exam_libraries(struct exam *exam, cJSON *result)
{
	cJSON *rows = cJSON_AddArrayToObject(result, "libraries");
	const struct library *cudnn = NULL;

	for (size_t i = 1; i < exam->loader->libraries.count; i++) {
		const struct library *library = exam->loader->libraries.items[i];
		cJSON *row = json_append(rows);

		json_put(row, "name", path_name(library->name));
		json_put(row, "path", path_absolute(exam->arena, library->path));
		json_put(row, "found_by", found_by_name(library->found_by));
		cJSON_AddBoolToObject(row, "on_first_use", !needed_for(library));
		if (!cudnn && library_is_cudnn(path_name(library->name)))
			cudnn = library;
	}
	check_absent(exam);
	check_versions(exam);
	if (cudnn)
		check_cudnn(exam, cudnn);
}
