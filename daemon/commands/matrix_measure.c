/* `envd matrix measure`: the row for an archive of torch, and how the matrix's own row differs. */
#include "base/file.h"
#include "commands/job.h"
#include "inspect/torch_files.h"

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

static int measure(struct job *job, const char *path, struct error *err)
{
	const char *name = path_name(path);
	const bool is_wheel = text_ends(name, ".whl");
	struct torch_measurement measured = {
		.arena = job->arena, .matrix = job->context->matrix, .reporter = job->reporter};
	const struct store_entry *entry;

	if (!is_wheel && !text_ends(name, ".conda") && !text_ends(name, ".tar.bz2"))
		return error_input(err, "its name does not end in .whl, .conda or .tar.bz2");
	if (!path_exists(path) || path_is_folder(path))
		return error_input(err, "there is no such file");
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
