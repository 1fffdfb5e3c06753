/* From a wheel or conda package of torch to its row. */
#include <fnmatch.h>

#include "base/file.h"
#include "commands/job.h"
#include "formats/python/metadata.h"
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "inspect/torch_files.h"
#include "lock/lock.h"

/* Old wheels claim less and their symbols ask for less, but they were built on this one. */
#define OLDEST_GLIBC "2.17"

static void raise_glibc(struct torch_build *build, const char *glibc)
{
	if (glibc && version_text_compare(glibc, build->glibc_min) > 0)
		build->glibc_min = glibc;
}

static void add_python(struct arena *arena, struct torch_build *build, const char *tag)
{
	if (fnmatch("cp[23]+([0-9])*([a-z])", tag, FNM_EXTMATCH) == 0)
		VEC_PUSH(arena, &build->pythons,
			 arena_printf(arena, "%c.%ld%s", tag[2], strtol(tag + 3, NULL, 10),
				      text_ends(tag, "t") ? "t" : ""));
}

static int describe_wheel(struct job *job, const char *name, struct torch_build *build,
			  struct error *err)
{
	static const char *const machines[] = {"x86_64", "aarch64"};
	struct arena *arena = job->arena;
	struct wheel_name wheel;
	int major, minor;

	if (wheel_name_parse(arena, name, &wheel, err) < 0)
		return -1;
	if (!text_equal(wheel.name, TORCH))
		return error_input(err, "it is a wheel of %s, not of torch", wheel.name);
	build->version = version_public(arena, &wheel.version);
	build->origin = wheel.version.local ? SOURCE_PYTORCH : SOURCE_INDEX;
	build->variant = wheel.version.local;
	add_python(arena, build, wheel.tags.abi);
	for (size_t i = 0; i < COUNT_OF(machines); i++) {
		if (!wheel_platform_fits(&wheel.tags, machines[i], &major, &minor))
			continue;
		build->machine = machines[i];
		raise_glibc(build, arena_printf(arena, "%d.%d", major, minor));
		return 0;
	}
	return error_input(err, "it is not for Linux on x86_64 or aarch64");
}

/* The cuDNN that the wheel pins is the one that runs, whichever it was compiled with. */
static int read_pins(struct job *job, const struct store_entry *entry, struct torch_build *build,
		     struct error *err)
{
	const struct marker_environment environment =
		marker_environment("3.12.0", build->machine, NULL);
	struct metadata metadata = {0};
	struct slice text;

	VEC_EACH(file, &entry->files)
		if (fnmatch("*.dist-info/METADATA", file->path, FNM_PATHNAME) == 0 &&
		    (store_entry_read(job->arena, entry, file->path, &text, err) < 0 ||
		     metadata_parse(job->arena, text, &metadata, err) < 0))
			return -1;
	VEC_EACH(written, &metadata.requires_dist) {
		struct requirement requirement;
		const struct version *pin;

		if (requirement_parse(job->arena, *written, PARSE_LENIENT, &requirement, err) < 0)
			return -1;
		pin = specifiers_pin(&requirement.specifiers);
		if (pin && marker_evaluate(requirement.marker, &environment) &&
		    matrix_wheel_role(job->context->matrix, requirement.name) == ROLE_CUDNN)
			build->cudnn = pin->text;
	}
	return 0;
}

/* The major alone says the same, unless the package rules out that major's first series. */
static const char *lowest_series(struct job *job, const char *cudnn, const char *cuda)
{
	const long major = strtol(cudnn, NULL, 10);
	size_t reached = 0;

	VEC_EACH(row, &job->context->matrix->cudnn)
		reached += row->cuda_major == strtol(cuda, NULL, 10) &&
			   strtol(row->cudnn, NULL, 10) == major &&
			   version_text_compare(row->cudnn, cudnn) <= 0;
	return reached > 1 ? version_minor(job->arena, cudnn)
			   : arena_printf(job->arena, "%ld", major);
}

/* `words` are those of a spec: "cudnn", ">=8.2.1.32,<9.0a0". */
static void note_dependency(struct job *job, const struct strings *words, struct torch_build *build)
{
	const struct conda_name *row = matrix_conda_name(job->context->matrix, words->items[0]);
	const char *start = words->items[1] + strspn(words->items[1], ">=");
	const char *lowest = arena_strndup(job->arena, start, strspn(start, "0123456789."));

	if (text_equal(words->items[0], "python_abi"))
		add_python(job->arena, build,
			   words->items[words->count - 1] +
				   strspn(words->items[words->count - 1], "*_"));
	else if (*lowest && text_equal(words->items[0], "__glibc"))
		raise_glibc(build, version_minor(job->arena, lowest));
	else if (*lowest && build->cuda && row && row->role == ROLE_CUDNN)
		build->cudnn = lowest_series(job, lowest, build->cuda);
}

static int describe_conda(struct job *job, const struct store_entry *entry,
			  struct torch_build *build, struct error *err)
{
	struct arena *arena = job->arena;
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
			note_dependency(job, &words, build);
	}
	return 0;
}

static int read_files(struct job *job, const struct store_entry *entry, struct torch_build *build,
		      struct torch_files *files, struct error *err)
{
	struct arena *arena = job->arena;
	const char *label = build->variant;
	struct strings paths = {0};

	VEC_EACH(file, &entry->files)
		if (file->kind == STORE_FILE)
			VEC_PUSH(arena, &paths, file->path);
	if (torch_files_read(arena, entry->tree, &paths, files, err) < 0)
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
			job->reporter, "unverified",
			"it does not say which GPUs it was configured for, so the cubins may "
			"include those of NVIDIA's libraries");
	build->cudnn = build->cudnn || !build->cuda ? build->cudnn : files->cudnn;
	build->cubins = files->cubins;
	build->ptx = files->ptx;
	build->cxx11_abi = files->cxx11_abi;
	raise_glibc(build, files->glibc);
	return 0;
}

static void put_capabilities(struct arena *arena, cJSON *row, const char *key,
			     const struct capabilities *list)
{
	const struct strings texts = capabilities_texts(arena, list);

	if (texts.count)
		json_put_strings(row, key, &texts);
}

static cJSON *fill_row(struct arena *arena, const struct torch_build *build, cJSON *row)
{
	json_put(row, "version", build->version);
	json_put(row, "machine", build->machine);
	json_put(row, "origin", build->origin);
	json_put(row, "variant", build->variant);
	json_put(row, "cuda", build->cuda);
	put_capabilities(arena, row, "cubins", &build->cubins);
	put_capabilities(arena, row, "ptx", &build->ptx);
	json_put(row, "cudnn", build->cudnn);
	json_put_strings(row, "pythons", &build->pythons);
	json_put(row, "glibc_min", build->glibc_min);
	if (build->cxx11_abi)
		cJSON_AddTrueToObject(row, "cxx11_abi");
	return row;
}

/* One file shows one Python at most, and an old one does not name its cuDNN. */
static const char *borrow(struct arena *arena, const struct torch_build *known,
			  struct torch_build *build)
{
	const struct strings own = build->pythons;

	build->pythons = (struct strings){0};
	strings_extend(arena, &build->pythons, &known->pythons);
	VEC_EACH(python, &own)
		strings_add_once(arena, &build->pythons, *python);
	if (build->cudnn || !build->cuda || !known->cudnn)
		return build->pythons.count > own.count ? "; other Pythons from the earlier row"
							: "";
	build->cudnn = known->cudnn;
	return "; cuDNN and other Pythons from the earlier row";
}

static void add_differences(struct arena *arena, const cJSON *before, const cJSON *after,
			    cJSON *array)
{
	struct strings fields = {0};
	const cJSON *member;

	cJSON_ArrayForEach(member, after)
		strings_add_once(arena, &fields, member->string);
	cJSON_ArrayForEach(member, before)
		strings_add_once(arena, &fields, member->string);
	VEC_EACH(field, &fields) {
		const cJSON *was = json_get(before, *field), *is = json_get(after, *field);
		cJSON *item;

		if (cJSON_Compare(was, is, true))
			continue;
		item = json_append(array);
		json_put(item, "field", *field);
		cJSON_AddItemToObject(item, "matrix",
				      was ? cJSON_Duplicate(was, true) : cJSON_CreateNull());
		cJSON_AddItemToObject(item, "file",
				      is ? cJSON_Duplicate(is, true) : cJSON_CreateNull());
	}
}

static void show_row(struct job *job, const char *name, struct torch_build *build,
		     const struct torch_files *files)
{
	struct arena *arena = job->arena;
	const struct torch_build *known = matrix_torch_build(
		job->context->matrix, build->version, build->machine, build->origin,
		text_equal(build->origin, SOURCE_INDEX) ? NULL : build->variant);
	const char *borrowed = known ? borrow(arena, known, build) : "";
	const struct strings cubins = gpu_targets_spell(arena, &files->found.cubins);
	const struct strings ptx = gpu_targets_spell(arena, &files->found.ptx);
	cJSON *tables = cJSON_AddObjectToObject(job->result, "tables");
	cJSON *row =
		fill_row(arena, build, json_append(cJSON_AddArrayToObject(tables, "torch_builds")));
	cJSON *measured = cJSON_AddObjectToObject(job->result, "measured");
	cJSON *differences = cJSON_AddArrayToObject(measured, "differences");

	cJSON_AddBoolToObject(measured, "known", known != NULL);
	json_put_strings(measured, "cubins", &cubins);
	json_put_strings(measured, "ptx", &ptx);
	if (known)
		add_differences(arena, fill_row(arena, known, json_new(arena)), row, differences);
	else
		report_warning(job->reporter, "unverified",
			       "one file shows one Python at most: add the others to 'pythons'");
	json_put(row, "source", arena_printf(arena, "%s%s", name, borrowed));
	json_put(row, "confidence", "measured");
}

static int measure(struct job *job, const char *path, struct error *err)
{
	const char *name = path_name(path);
	const bool is_wheel = text_ends(name, ".whl");
	struct torch_build build = {.glibc_min = OLDEST_GLIBC};
	const struct store_entry *entry;
	struct torch_files files;

	if (!is_wheel && !text_ends(name, ".conda") && !text_ends(name, ".tar.bz2"))
		return error_input(err, "its name does not end in .whl, .conda or .tar.bz2");
	if (!path_exists(path) || path_is_folder(path))
		return error_input(err, "there is no such file");
	if ((is_wheel && describe_wheel(job, name, &build, err) < 0) ||
	    unpack_aside(job, path, &entry, err) < 0 ||
	    (is_wheel ? read_pins : describe_conda)(job, entry, &build, err) < 0 ||
	    read_files(job, entry, &build, &files, err) < 0)
		return -1;
	show_row(job, name, &build, &files);
	return 0;
}

int matrix_measure(struct job *job, const char *path, struct error *err)
{
	if (matrix_open(job->arena, job->context->settings.home, &job->context->matrix, err) < 0)
		return -1;
	return measure(job, path, err) < 0 ? error_context(err, "cannot measure '%s'", path) : 0;
}
