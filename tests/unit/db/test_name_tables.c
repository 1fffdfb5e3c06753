/* The tables on names: their look-ups, and what has to hold for the shipped rows as a whole. */
#include "support.h"

#include "base/file.h"
#include "db/matrix.h"
#include "db/tables.h"
#include "formats/python/specifier.h"

static const struct matrix *opened(struct arena *arena, const char *home)
{
	const struct matrix *matrix;
	struct error err;

	assert_ok(matrix_open(arena, home, &matrix, &err), &err);
	return matrix;
}

static const struct name_tables *shipped(struct arena *arena)
{
	return &opened(arena, NULL)->names;
}

static const char *installed_for(const struct name_tables *names, const char *module)
{
	const struct import_name *row = names_import(names, module);

	return row && row->distributions.count ? row->distributions.items[0] : "";
}

static void import(struct arena *arena, const char *home, const char *tables)
{
	const char *text = arena_printf(arena, "{\"tables\": {%s}}", tables);
	struct layer_change change;
	struct error err;

	assert_ok(layers_import(arena, home, slice_of(text), home, &change, &err), &err);
}

static void the_longest_module_that_starts_an_import_applies(void **state)
{
	const struct name_tables *names = shipped(*state);

	assert_string_equal(installed_for(names, "PIL.Image"), "pillow");
	assert_string_equal(installed_for(names, "torch.utils.data"), "torch");
	assert_string_equal(installed_for(names, "torch.utils.tensorboard.writer"), "tensorboard");
	assert_string_equal(installed_for(names, "torch.utils.tensorboard_x"), "torch");
	assert_string_equal(installed_for(names, "google.protobuf.message"), "protobuf");
	assert_string_equal(installed_for(names, arena_printf(*state, "numpy.x%05000d", 0)),
			    "numpy");
	assert_true(names_import(names, "cv2")->shares_files);
	assert_true(names_import(names, "tensorflow.keras")->is_large);
	assert_contains(names_import(names, "isaacgym.gymapi")->advice, "NVIDIA");
	for (const char *const *module =
		     (const char *[]){"google", "pil", "numpy2", "utils", "", ".", NULL};
	     *module; module++)
		assert_null(names_import(names, *module));
}

static void written_names_are_found(void **state)
{
	const struct name_tables *names = shipped(*state);

	assert_string_equal(names_package(names, "pytorch")->means, "torch");
	assert_true(names_package(names, "pytorch")->keeps_version);
	/* sklearn's own versions are 0.0 and its post-releases. */
	assert_false(names_package(names, "sklearn")->keeps_version);
	assert_contains(names_package(names, "clip")->git, "openai/CLIP");
	assert_int_equal(names_package(names, "ffmpeg")->kind, NAME_NAMESAKE);
	assert_int_equal(names_package(names, "pywin32")->kind, NAME_WINDOWS);
	assert_int_equal(names_package(names, "mkl-fft")->kind, NAME_CONDA);
	assert_int_equal(names_package(names, "argparse")->kind, NAME_STANDARD);
	assert_null(names_package(names, "numpy"));
}

static const char *bounds_of_use(struct arena *arena, const struct name_tables *names,
				 const char *name)
{
	const struct used_names rows = names_used(arena, names, name);
	struct strings bounds = {0};

	VEC_EACH(row, &rows)
		VEC_PUSH(arena, &bounds,
			 arena_printf(arena, "%s %s..%s", row->package,
				      row->first ? row->first : "", row->gone ? row->gone : ""));
	return strings_join(arena, &bounds, ", ");
}

static void a_used_name_has_its_own_rows_and_its_parents(void **state)
{
	static const char *const cases[][2] = {
		{"numpy.float", "numpy ..1.24"},
		{"numpy.float32", ""},
		{"numpy.float()/1", "numpy ..1.24"},
		{"yaml.load()/1", "pyyaml ..6.0"},
		{"yaml.load()/2", ""},
		{"yaml.load", ""},
		{"torch._six.container_abcs.Iterable", "torch ..1.9, torch ..2.0"},
		{"mmcv.runner.Hook", "mmcv ..2.0, mmcv-full ..2.0"},
		{"tomllib.load", "python 3.11.."},
	};
	const struct name_tables *names = shipped(*state);

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(bounds_of_use(*state, names, cases[i][0]), cases[i][1]);
}

static void every_bound_is_found_under_its_package(void **state)
{
	const struct name_tables *names = shipped(*state);

	VEC_EACH(row, &names->bounds) {
		const struct dependency_bounds found = names_bounds(names, row->package);
		size_t copies = 0;

		VEC_EACH(each, &found) {
			assert_string_equal(each->package, row->package);
			copies += each->reason == row->reason;
		}
		assert_int_equal(copies, 1);
		assert_false(text_ends(row->reason, "."));
	}
	assert_int_equal(names_bounds(names, "absent").count, 0);
}

static void every_recipe_is_reached_by_an_import(void **state)
{
	const struct matrix *matrix = opened(*state, NULL);
	struct strings reached = {0};

	VEC_EACH(row, &matrix->names.imports)
		strings_extend(*state, &reached, &row->distributions);
	VEC_EACH(name, &matrix->recipes) {
		if (!json_get(name->document, "instead") && !strings_contain(&reached, name->name))
			fail_msg("no import leads to the recipe '%s'", name->name);
		assert_null(names_package(&matrix->names, name->name));
	}
}

static void assert_installable(const struct name_tables *names, const char *name)
{
	const struct package_name *row = names_package(names, name);

	if (row && row->kind != NAME_GIT)
		fail_msg("a row leads to '%s', which must not be installed", name);
}

static void no_row_leads_to_a_name_that_must_not_be_installed(void **state)
{
	const struct name_tables *names = shipped(*state);

	VEC_EACH(row, &names->imports)
		if (row->distributions.count)
			assert_installable(names, row->distributions.items[0]);
	VEC_EACH(row, &names->packages)
		if (row->means)
			assert_installable(names, row->means);
	VEC_EACH(row, &names->bounds)
		assert_installable(names, row->dependency);
}

/* A module that an early Python lacks has a backport, which that Python still needs. */
static void no_needed_backport_counts_as_standard(void **state)
{
	const struct name_tables *names = shipped(*state);

	VEC_EACH(row, &names->packages)
		if (row->kind == NAME_STANDARD)
			assert_string_equal(bounds_of_use(*state, names, row->name), "");
	assert_null(names_package(names, "dataclasses"));
}

static void a_used_name_bounds_the_package_that_its_import_means(void **state)
{
	const struct name_tables *names = shipped(*state);

	VEC_EACH(row, &names->used) {
		const char *top = arena_strndup(*state, row->name, strcspn(row->name, ".("));
		const struct import_name *import_row = names_import(names, top);

		/* A method's name says nothing of its module. */
		if (*row->name == '.')
			continue;
		if (text_equal(row->package, "python")
			    ? import_row != NULL
			    : !import_row ||
				      !strings_contain(&import_row->distributions, row->package))
			fail_msg("'%s' does not come from '%s'", row->name, row->package);
	}
}

static void every_torch_and_python_has_a_date_and_they_ascend(void **state)
{
	const struct matrix *matrix = opened(*state, NULL);
	const struct name_tables *names = &matrix->names;

	VEC_EACH(build, &matrix->torch_builds)
		assert_non_null(names_release_date(names, "torch", build->version));
	VEC_EACH(python, &matrix->pythons)
		assert_non_null(names_release_date(names, "python", python->version));
	VEC_EACH(row, &names->releases) {
		if (row == names->releases.items)
			continue;
		assert_true(version_text_compare(row[-1].version, row->version) < 0);
		if (text_equal(row[-1].package, row->package))
			assert_true(strcmp(row[-1].date, row->date) < 0);
	}
	assert_string_equal(names_release_date(names, "torch", "1.7"), "2020-10-27");
	assert_null(names_release_date(names, "torch", "3.8"));
	assert_null(names_release_date(names, "numpy", "1.7"));
}

static void a_lab_s_rows_add_and_override(void **state)
{
	const char *home = scratch_folder(*state);
	const struct name_tables *names;

	import(*state, home,
	       "\"import_names\": [{\"module\": \"cv2\", \"distributions\": [\"our-cv\"]}],"
	       "\"release_dates\": [{\"package\": \"torch\", \"version\": \"1.8.2\","
	       "\"date\": \"2021-08-17\"}]");
	names = &opened(*state, home)->names;
	assert_string_equal(installed_for(names, "cv2"), "our-cv");
	assert_string_equal(installed_for(names, "yaml"), "pyyaml");
	assert_string_equal(names_release_date(names, "torch", "1.8.2"), "2021-08-17");
}

static void a_damaged_table_is_survived(void **state)
{
	const char *home = scratch_folder(*state);
	const struct matrix *matrix = opened(*state, home);
	sqlite3 *database;
	struct error err;

	assert_ok(sql_open(*state, matrix->path, SQLITE_OPEN_READWRITE, &database, &err), &err);
	assert_ok(sql_run(database, "UPDATE package_names SET kind = 'odd'", &err), &err);
	assert_string_equal(names_package(&opened(*state, home)->names, "sklearn")->means,
			    "scikit-learn");
	assert_true(path_exists(path_join(*state, home, "matrix.db.damaged")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_longest_module_that_starts_an_import_applies),
		TEST(written_names_are_found),
		TEST(a_used_name_has_its_own_rows_and_its_parents),
		TEST(every_bound_is_found_under_its_package),
		TEST(every_recipe_is_reached_by_an_import),
		TEST(no_row_leads_to_a_name_that_must_not_be_installed),
		TEST(no_needed_backport_counts_as_standard),
		TEST(a_used_name_bounds_the_package_that_its_import_means),
		TEST(every_torch_and_python_has_a_date_and_they_ascend),
		TEST(a_lab_s_rows_add_and_override),
		TEST(a_damaged_table_is_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
