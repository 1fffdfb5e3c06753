/* From a wheel or conda package of torch to its row in the matrix. */
#include <fnmatch.h>

#include "base/file.h"
#include "formats/python/metadata.h"
#include "formats/python/requirement.h"
#include "formats/python/version.h"
#include "formats/python/wheel.h"
#include "inspect/torch_files.h"
#include "sources/catalog.h"

/* The tags and symbols of old wheels claim an older glibc, but they were built on this one. */
#define OLDEST_GLIBC "2.17"

static void add_python(struct arena *arena, struct torch_build *build, const char *tag)
{
	if (path_matches("cp[23]+([0-9])*([a-z])", tag))
		VEC_PUSH(arena, &build->pythons,
			 arena_printf(arena, "%c.%ld%s", tag[2], strtol(tag + 3, NULL, 10),
				      text_ends(tag, "t") ? "t" : ""));
}

int torch_measure_wheel_name(struct torch_measurement *measured, const char *name,
			     struct error *err)
{
	static const char *const machines[] = {"x86_64", "aarch64"};
	struct arena *arena = measured->arena;
	struct torch_build *build = &measured->build;
	struct wheel_name wheel;
	int major, minor;

	if (wheel_name_parse(arena, name, &wheel, err) < 0)
		return -1;
	build->version = version_public(arena, &wheel.version);
	build->origin = wheel.version.local ? SOURCE_PYTORCH : SOURCE_INDEX;
	build->variant = wheel.version.local;
	add_python(arena, build, wheel.tags.abi);
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		if (!wheel_platform_fits(&wheel.tags, machines[i], &major, &minor))
			continue;
		build->machine = machines[i];
		build->glibc_min =
			version_newer(build->glibc_min, arena_printf(arena, "%d.%d", major, minor));
		return 0;
	}
	return error_input(err, "it is not for Linux on x86_64 or aarch64");
}

/* The cuDNN that the wheel pins is the one that runs, whichever it was compiled with. */
static int read_pins(struct torch_measurement *measured, const struct store_entry *entry,
		     struct torch_build *build, struct error *err)
{
	const struct marker_environment environment =
		marker_environment("3.12.0", build->machine, NULL);
	struct metadata metadata = {0};
	struct slice text;

	VEC_EACH(file, &entry->files)
		if (fnmatch("*.dist-info/METADATA", file->path, FNM_PATHNAME) == 0 &&
		    (store_entry_read(measured->arena, entry, file->path, &text, err) < 0 ||
		     metadata_parse(measured->arena, text, &metadata, err) < 0))
			return -1;
	VEC_EACH(written, &metadata.requires_dist) {
		struct requirement requirement;
		const struct version *pin;

		if (requirement_parse(measured->arena, *written, PARSE_LENIENT, &requirement, err) <
		    0)
			return -1;
		pin = specifiers_pin(&requirement.specifiers);
		if (pin && marker_evaluate(requirement.marker, &environment) &&
		    matrix_wheel_role(measured->matrix, requirement.name) == ROLE_CUDNN)
			build->cudnn = pin->text;
	}
	return 0;
}

/* The matrix writes only cuDNN's major, unless the package needs more than its first series. */
static const char *lowest_series(struct torch_measurement *measured, const char *cudnn,
				 const char *cuda)
{
	const long major = strtol(cudnn, NULL, 10);
	size_t reached = 0;

	VEC_EACH(row, &measured->matrix->cudnn)
		reached += row->cuda_major == strtol(cuda, NULL, 10) &&
			   strtol(row->cudnn, NULL, 10) == major &&
			   version_text_compare(row->cudnn, cudnn) <= 0;
	return reached > 1 ? version_minor(measured->arena, cudnn)
			   : arena_printf(measured->arena, "%ld", major);
}

/* `words` are those of a spec: "cudnn", ">=8.2.1.32,<9.0a0". */
static void note_dependency(struct torch_measurement *measured, const struct strings *words,
			    struct torch_build *build)
{
	const struct conda_name *row = matrix_conda_name(measured->matrix, words->items[0]);
	const char *start = words->items[1] + strspn(words->items[1], ">=");
	const char *lowest = arena_strndup(measured->arena, start, strspn(start, "0123456789."));

	if (text_equal(words->items[0], "python_abi"))
		add_python(measured->arena, build,
			   words->items[words->count - 1] +
				   strspn(words->items[words->count - 1], "*_"));
	else if (*lowest && text_equal(words->items[0], "__glibc"))
		build->glibc_min =
			version_newer(build->glibc_min, version_minor(measured->arena, lowest));
	else if (*lowest && build->cuda && row && row->role == ROLE_CUDNN)
		build->cudnn = lowest_series(measured, lowest, build->cuda);
}

static int describe_conda(struct torch_measurement *measured, const struct store_entry *entry,
			  struct torch_build *build, struct error *err)
{
	struct arena *arena = measured->arena;
	const char *name, *subdir, *label;
	struct strings depends;
	struct slice text;
	cJSON *index;
	long digits;

	if (store_entry_read(arena, entry, "info/index.json", &text, err) < 0 ||
	    json_parse(arena, text, &index, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	name = json_string_or(index, "name", "");
	subdir = json_string_or(index, "subdir", "");
	if (!text_equal(name, "pytorch") && !text_equal(name, "libtorch"))
		return error_input(err, "it is a package of '%s', not of pytorch or libtorch",
				   name);
	if (!text_equal(subdir, "linux-64") && !text_equal(subdir, "linux-aarch64"))
		return error_input(err, "it is not for Linux on x86_64 or aarch64");
	build->version = json_string_or(index, "version", "");
	build->machine = text_equal(subdir, "linux-64") ? "x86_64" : "aarch64";
	build->origin = SOURCE_CONDA;
	label = strstr(json_string_or(index, "build", ""), "cuda");
	digits = label ? strtol(label + strlen("cuda"), NULL, 10) : 0;
	if (digits > 0)
		build->cuda = arena_printf(arena, "%ld.%ld", digits / 10, digits % 10);
	depends = json_strings(arena, index, "depends");
	VEC_EACH(spec, &depends) {
		const struct strings words = strings_split(arena, *spec, " ");

		if (words.count > 1)
			note_dependency(measured, &words, build);
	}
	return 0;
}

int torch_measure_files(struct torch_measurement *measured, const struct store_entry *entry,
			struct error *err)
{
	struct arena *arena = measured->arena;
	struct torch_build *build = &measured->build;
	struct torch_files *files = &measured->files;
	const char *label = build->variant;
	struct strings paths = {0};

	build->glibc_min = version_newer(build->glibc_min, OLDEST_GLIBC);
	/* A wheel has its version already, from its name. */
	if ((build->version ? read_pins : describe_conda)(measured, entry, build, err) < 0)
		return -1;
	VEC_EACH(file, &entry->files)
		if (file->kind == STORE_FILE)
			VEC_PUSH(arena, &paths, file->path);
	if (torch_files_read(arena, entry->tree, &paths, files, err) < 0 ||
	    torch_files_read_abi(files, &build->cxx11_abi, err) < 0)
		return -1;
	if (!files->has_libraries) {
		error_input(err, "it holds none of torch's libraries");
		return error_advice(err, "On conda-forge, later releases keep them in libtorch.");
	}
	build->cuda = files->cuda ? version_minor(arena, files->cuda) : build->cuda;
	build->variant = cuda_variant(arena, build->cuda);
	if (label && !text_equal(label, build->variant))
		return error_input(err, "its name says '%s', but its files say '%s'", label,
				   build->variant);
	if (!build->cuda != !files->cubins.count)
		return error_input(err, "it is a '%s' build, but its libraries hold %s GPU code",
				   build->variant, build->cuda ? "no" : "some");
	if (build->cuda && !files->configuration_known)
		report_warning(
			measured->reporter, "unverified",
			"it does not say which GPUs it was configured for, so the cubins may "
			"include those of NVIDIA's libraries");
	build->cudnn = build->cudnn || !build->cuda ? build->cudnn : files->cudnn;
	build->cubins = files->cubins;
	build->ptx = files->ptx;
	build->glibc_min = version_newer(build->glibc_min, files->glibc);
	return 0;
}
