/* What the loader would bring into the process: libraries that are missing, or too old. */
#include "base/file.h"
#include "doctor/doctor.h"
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

bool library_is_override(const struct library *library)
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
	const struct slice text = file_read_or_empty(
		arena, path_join(arena, folder, "../include/cudnn_version.h"), HEADER_LIMIT);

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

static void check_absent(struct doctor *doctor)
{
	const struct absent_libraries libraries = torch_absent_libraries(
		doctor->loader, doctor->environment, doctor->host->gpus.count);
	struct strings names = {0}, evidence = {0};
	struct finding *finding;

	VEC_EACH(absent, &libraries) {
		VEC_PUSH(doctor->arena, &names, absent->name);
		add_evidence(doctor, &evidence,
			     "%s needs %s, which is nowhere that the loader looks",
			     path_name(absent->asker->path), absent->name);
	}
	if (!names.count)
		return;
	finding = add_finding(doctor, "library-missing", WEIGHT_TORCH, "%s cannot work without %s",
			      torch_title(doctor), strings_in_words(doctor->arena, &names, "and"));
	finding->evidence = evidence;
	finding->advice = "Install what torch depends on:";
	finding->fix =
		doctor->environment->kind == ENVIRONMENT_ENVD
			? fix_restore(doctor, TORCH, NULL)
			: fix_require(doctor, TORCH,
				      arena_printf(doctor->arena, "==%s",
						   doctor->environment->torch->build.version));
	doctor->torch_cannot_run = true;
}

/* A library that lies elsewhere in the environment may be loaded by the package beforehand. */
static bool note_absent_needs(struct doctor *doctor, const struct scanned_binary *extension,
			      struct strings *evidence)
{
	bool any = false;

	VEC_EACH(absent, &doctor->loader->absent) {
		const struct library *head = absent->asker->needed_for;

		if (!head || !text_equal(head->path, extension->binary.path) ||
		    library_is_of_driver(absent->name) ||
		    loader_find(doctor->loader, absent->name) ||
		    map_get(&doctor->scan.by_name, absent->name))
			continue;
		add_evidence(doctor, evidence,
			     "%s needs %s, which is nowhere that the loader looks",
			     extension->label, absent->name);
		any = true;
	}
	return any;
}

/*
 * Some of a package's modules may be optional, as torchaudio's for FFmpeg are, so one that loads is
 * enough. In a package that has a recipe, all have to load.
 */
void check_extension_libraries(struct doctor *doctor, const struct scanned_package *package)
{
	const char *name = matrix_canonical_name(doctor->matrix, package->name);
	struct strings evidence = {0};
	struct finding *finding;
	bool any_loads = false;

	VEC_EACH(each, &package->binaries)
		if ((*each)->role == BINARY_EXTENSION && (*each)->binary.torch_symbols.count)
			any_loads |= !note_absent_needs(doctor, *each, &evidence);
	if (!evidence.count || (any_loads && !matrix_find_recipe(doctor->matrix, name)))
		return;
	finding =
		add_finding(doctor, "library-missing", WEIGHT_PAIRING,
			    "%s needs a library that is not there", package_title(doctor, package));
	finding->evidence = evidence;
	finding->advice = "Install that library, or build the package again:";
	finding->fix = fix_rebuild(doctor, package);
}

static void advise_newer(struct doctor *doctor, const struct library *old, const char *version,
			 struct finding *finding)
{
	struct arena *arena = doctor->arena;
	const char *own = arena_printf(arena, "%s/lib/%s", doctor->environment->base, old->name);
	const struct recorded_file *recorded =
		map_get(&doctor->records.files, path_absolute(arena, old->path));
	struct elf_info elf;

	if (elf_read(arena, own, &elf, IGNORE_ERROR) == 0 &&
	    strings_contain(&elf.versions, version)) {
		finding->advice = "The environment's own copy has it. Load that one first:";
		finding->fix =
			arena_printf(arena, "export LD_PRELOAD=%s", text_shell_word(arena, own));
	} else if (recorded && !recorded->package->distribution) {
		finding->advice = "Update the environment's copy:";
		finding->fix = fix_conda_update(doctor, recorded->package->name);
	} else {
		finding->advice = "Install a newer one, or compile what needs it on this machine.";
	}
}

/* glibc's symbol versions are checked elsewhere, against a host that may be another machine. */
static void check_versions(struct doctor *doctor)
{
	struct strings reported = {0};

	VEC_EACH(each, &doctor->loader->libraries) {
		VEC_EACH(need, &(*each)->elf.version_needs) {
			const struct library *old = loader_find(doctor->loader, need->library);
			struct finding *finding;

			if (!old || !library_lacks_version(&old->elf, need->version) ||
			    text_starts(need->version, "GLIBC_") || library_is_override(old) ||
			    strings_contain(&reported, old->path))
				continue;
			VEC_PUSH(doctor->arena, &reported, old->path);
			finding = add_finding(doctor, "library-too-old", WEIGHT_LIBRARY,
					      "the %s that gets loaded is too old for %s",
					      need->library, path_name((*each)->path));
			add_evidence(doctor, &finding->evidence, "%s needs %s", (*each)->path,
				     need->version);
			add_evidence(doctor, &finding->evidence, "%s, found through %s, lacks it",
				     old->path, found_by_name(old->found_by));
			advise_newer(doctor, old, need->version, finding);
		}
	}
}

static void check_cudnn(struct doctor *doctor, const struct library *library)
{
	struct arena *arena = doctor->arena;
	const char *expected = doctor->environment->torch->build.cudnn;
	const char *version = library_version(arena, library->path);
	const struct recorded_file *recorded =
		map_get(&doctor->records.files, path_absolute(arena, library->path));
	struct finding *finding;

	if (!version)
		return;
	doctor->cudnn = version;
	if (!expected || library_is_override(library) ||
	    version_text_compare(version, version_minor(arena, expected)) >= 0)
		return;
	finding = add_finding(doctor, "cudnn-mismatch", WEIGHT_LIBRARY,
			      "%s expects cuDNN %s, and would load the older %s",
			      torch_title(doctor), expected, version);
	add_evidence(doctor, &finding->evidence, "%s is found through %s", library->path,
		     found_by_name(library->found_by));
	finding->advice = "Within a major, only a newer cuDNN can replace an older one.";
	if (recorded && recorded->package->distribution)
		finding->fix = fix_require(
			doctor, recorded->package->name,
			arena_printf(arena, ">=%s,<%ld", expected, strtol(expected, NULL, 10) + 1));
	else if (recorded)
		finding->fix = fix_conda_update(doctor, recorded->package->name);
}

void check_libraries(struct doctor *doctor)
{
	const struct library *cudnn = NULL;

	/* The count is taken now, since check_absent() opens more. */
	doctor->libraries_shown = doctor->loader->libraries.count;
	VEC_EACH(library, &doctor->loader->libraries)
		if (!cudnn && library_is_cudnn(path_name((*library)->name)))
			cudnn = *library;
	check_absent(doctor);
	check_versions(doctor);
	if (cudnn)
		check_cudnn(doctor, cudnn);
}
