/* `envd matrix measure`: the row for an archive with GPU code, and how the matrix's own differs. */
#include "base/file.h"
#include "commands/job.h"
#include "formats/python/wheel.h"
#include "inspect/torch_files.h"
#include "inspect/wheel_code.h"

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

/*
 * One file shows one Python at most, and an old one does not name its cuDNN, so those come from the
 * known row. Returns a remark on that for the new row's source.
 */
static const char *complete_from(struct arena *arena, const struct torch_build *known,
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
	const char *remark = known ? complete_from(arena, known, build) : "";
	cJSON *tables = cJSON_AddObjectToObject(job->result, "tables");
	cJSON *row =
		fill_row(arena, build, json_append(cJSON_AddArrayToObject(tables, "torch_builds")));
	cJSON *measured = cJSON_AddObjectToObject(job->result, "measured");
	cJSON *differences = cJSON_AddArrayToObject(measured, "differences");

	cJSON_AddBoolToObject(measured, "known", known != NULL);
	put_gpu_code(arena, measured, &files->found);
	if (known)
		add_differences(arena, fill_row(arena, known, json_new(arena)), row, differences);
	else
		report_warning(job->reporter, "unverified",
			       "one file shows one Python at most: add the others to 'pythons'");
	json_put(row, "source", arena_printf(arena, "%s%s", name, remark));
	json_put(row, "confidence", "measured");
}

static cJSON *fill_wheel_row(const struct gpu_wheel *wheel, cJSON *row)
{
	const struct strings *lists[] = {&wheel->cubins, &wheel->ptx, &wheel->libraries};
	static const char *const keys[] = {"cubins", "ptx", "libraries"};

	json_put(row, "cuda", wheel->cuda);
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (lists[i]->count)
			json_put_strings(row, keys[i], lists[i]);
	return row;
}

/* The version of the PTX tells the minor too, which decides whether a driver can compile it. */
static const char *cuda_of_wheel(struct arena *arena, const struct wheel_code *wheel)
{
	const char *by_ptx = cuda_of_ptx(arena, wheel->code.ptx_language);

	if (by_ptx && wheel->cuda && strtol(by_ptx, NULL, 10) != strtol(wheel->cuda, NULL, 10))
		return wheel->cuda;
	return by_ptx ? by_ptx : wheel->cuda;
}

static int measure_other_wheel(struct job *job, const char *path, const struct wheel_name *name,
			       struct error *err)
{
	struct arena *arena = job->arena;
	const struct matrix *matrix = job->context->matrix;
	const char *version = version_public(arena, &name->version);
	const struct wheel_verdict known =
		wheel_judge(arena, matrix, name->name, version, &(struct host){0});
	const struct store_entry *entry;
	struct gpu_wheel found, earlier;
	struct wheel_code wheel;
	cJSON *row, *measured;

	if (unpack_aside(job, path, &entry, err) < 0)
		return -1;
	wheel = wheel_code_read(arena, matrix, entry, "x86_64");
	if (wheel_code_is_empty(&wheel))
		return error_input(err,
				   "it has no GPU code for x86_64, and links no library of CUDA's");
	found = (struct gpu_wheel){.cuda = cuda_of_wheel(arena, &wheel),
				   .cubins = gpu_targets_spell(arena, &wheel.code.cubins),
				   .ptx = gpu_targets_spell(arena, &wheel.code.ptx),
				   .libraries = wheel.libraries};
	row = json_append(cJSON_AddArrayToObject(cJSON_AddObjectToObject(job->result, "tables"),
						 "gpu_wheels"));
	json_put(row, "pattern", name->name);
	json_put(row, "versions", arena_printf(arena, "==%s", version));
	fill_wheel_row(&found, row);
	json_put(row, "source", path_name(path));
	json_put(row, "confidence", "measured");
	measured = cJSON_AddObjectToObject(job->result, "measured");
	cJSON_AddBoolToObject(measured, "known", known.row != NULL);
	put_gpu_code(arena, measured, &wheel.code);
	cJSON_AddArrayToObject(measured, "differences");
	if (!known.row)
		return 0;
	earlier = *known.row;
	earlier.cuda = known.cuda;
	earlier.libraries = (struct strings){0};
	strings_extend(arena, &earlier.libraries, &known.row->libraries);
	strings_sort(&earlier.libraries);
	add_differences(arena, fill_wheel_row(&earlier, json_new(arena)),
			fill_wheel_row(&found, json_new(arena)), json_get(measured, "differences"));
	return 0;
}

static int measure(struct job *job, const char *path, struct error *err)
{
	const char *name = path_name(path);
	const bool is_wheel = text_ends(name, ".whl");
	struct torch_measurement measured = {
		.arena = job->arena, .matrix = job->context->matrix, .reporter = job->reporter};
	const struct store_entry *entry;
	struct wheel_name wheel;

	if (!is_wheel && !text_ends(name, ".conda") && !text_ends(name, ".tar.bz2"))
		return error_input(err, "its name does not end in .whl, .conda or .tar.bz2");
	if (!path_exists(path) || path_is_folder(path))
		return error_input(err, "there is no such file");
	if (is_wheel && wheel_name_parse(job->arena, name, &wheel, err) < 0)
		return -1;
	if (is_wheel && !matrix_gpu_package(job->context->matrix, wheel.name))
		return measure_other_wheel(job, path, &wheel, err);
	if ((is_wheel && torch_measure_wheel_name(&measured, name, err) < 0) ||
	    unpack_aside(job, path, &entry, err) < 0 ||
	    torch_measure_files(&measured, entry, err) < 0)
		return -1;
	show_row(job, name, &measured.build, &measured.files);
	return 0;
}

int matrix_measure(struct job *job, const char *path, struct error *err)
{
	if (matrix_open(job->arena, job->context->settings.home, &job->context->matrix, err) < 0)
		return -1;
	return measure(job, path, err) < 0 ? error_context(err, "cannot measure '%s'", path) : 0;
}
