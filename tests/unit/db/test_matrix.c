#include "support.h"

#include <sys/wait.h>

#include "base/file.h"
#include "base/hash.h"
#include "db/check.h"
#include "formats/python/specifier.h"

static const struct matrix *opened(struct arena *arena, const char *home)
{
	const struct matrix *matrix;
	struct error err;

	assert_ok(matrix_open(arena, home, &matrix, &err), &err);
	return matrix;
}

static const char *filled_home(struct arena *arena)
{
	AUTO_ARENA struct arena *first_use = arena_new();
	const char *home = path_join(arena, scratch_folder(arena), "not yet/there");

	opened(first_use, home);
	return home;
}

static void edit(const char *home, const char *sql)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct error err;
	sqlite3 *database;

	assert_ok(sql_open(scratch, path_join(scratch, home, "matrix.db"), SQLITE_OPEN_READWRITE,
			   &database, &err),
		  &err);
	assert_ok(sql_run(database, sql, &err), &err);
}

static bool was_set_aside(struct arena *arena, const char *home)
{
	return path_exists(path_join(arena, home, "matrix.db.damaged"));
}

static void assert_complete(struct arena *arena, const struct matrix *matrix)
{
	const struct matrix *reference = opened(arena, NULL);

	assert_int_equal(matrix->torch_builds.count, reference->torch_builds.count);
	assert_int_equal(matrix->bounds.count, reference->bounds.count);
	assert_string_equal(matrix->revision, reference->revision);
}

static void capabilities_are_read_and_written(void **state)
{
	static const char *const malformed[] = {"",    "86",    "8.",  ".6",     "8.66",
						"sm_", "sm_8x", "0.5", "1234.5", "8.6.1"};
	struct capabilities list = {0};
	struct strings texts;

	assert_int_equal(capability_parse("8.6"), 86);
	assert_int_equal(capability_parse("SM_120"), 120);
	assert_int_equal(capability_parse("sm75"), 75);
	assert_int_equal(capability_parse("compute_50"), 50);
	for (size_t i = 0; i < COUNT_OF(malformed); i++)
		assert_int_equal(capability_parse(malformed[i]), 0);
	assert_string_equal(capability_sm(*state, 86), "sm_86");
	for (const int *item = (const int[]){86, 120, 37, 86, 0}; *item; item++)
		capabilities_add(*state, &list, *item);
	texts = capabilities_texts(*state, &list);
	assert_string_equal(strings_join(*state, &texts, " "), "3.7 8.6 12.0");
}

static void rows_come_back_as_structs(void **state)
{
	const struct matrix *matrix = opened(*state, filled_home(*state));
	const struct torch_build *build =
		matrix_torch_build(matrix, "1.11", "x86_64", "pytorch", "cu113");
	const struct strings cubins = capabilities_texts(*state, &build->cubins);

	assert_string_equal(strings_join(*state, &cubins, " "), "3.7 5.0 6.0 7.0 7.5 8.0 8.6");
	assert_string_equal(strings_join(*state, &build->pythons, " "), "3.7 3.8 3.9 3.10");
	assert_string_equal(build->cudnn, "8.2.0");
	assert_false(build->cxx11_abi);
	assert_ptr_equal(build->package, matrix_gpu_package(matrix, "torch"));
	assert_ptr_equal(build->package, matrix_framework(matrix));
	assert_null(matrix_gpu_package(matrix, "torchvision"));
	assert_string_equal(matrix_torch_build(matrix, "1.11.0", "x86_64", "pypi", NULL)->cuda,
			    "10.2");
	assert_null(matrix_torch_build(matrix, "1.11.0", "x86_64", "conda-forge", "cpu")->cuda);
	assert_null(matrix_torch_build(matrix, "1.8.2", "x86_64", "pytorch", NULL));
	assert_string_equal(matrix_conda_name(matrix, "pytorch")->distribution, "torch");
	assert_int_equal(matrix_conda_name(matrix, "pip")->role, ROLE_IGNORED);
	assert_int_equal(matrix_wheel_role(matrix, "nvidia-cudnn-cu11"), ROLE_CUDNN);
	assert_int_equal(matrix_wheel_role(matrix, "nvidia-cuda-runtime"), ROLE_CUDA_RUNTIME);
	assert_int_equal(matrix_wheel_role(matrix, "nvidia-cublas"), ROLE_PART_OF_TORCH);
	assert_int_equal(matrix_wheel_role(matrix, "nvidia-ml-py"), ROLE_NONE);
}

/* Loading takes them on trust, and a malformed range would silently match nothing. */
static void shipped_rows_pass_what_a_lab_s_must(void **state)
{
	const struct layers none = {0};
	cJSON *root = json_new(*state), *tables = cJSON_AddObjectToObject(root, "tables");
	struct document document;
	struct error err;

	for (const struct table *table = matrix_tables; table->name; table++) {
		cJSON *array = cJSON_AddArrayToObject(tables, table->name);
		const struct layered_rows rows = layers_rows(*state, &none, table->name);

		assert_true(rows.count > 0);
		VEC_EACH(row, &rows) {
			assert_true(table->members || (json_string(row->json, "source") &&
						       json_string(row->json, "confidence")));
			cJSON_AddItemToArray(array, cJSON_Duplicate(row->json, true));
		}
	}
	assert_ok(document_parse(*state, slice_of(document_text(*state, root)), &document, &err),
		  &err);
	assert_ok(check_document(&document, &err), &err);
	assert_ok(check_references(&document, &none, &err), &err);
}

static void shipped_rows_ascend_and_are_whole(void **state)
{
	const struct matrix *matrix = opened(*state, NULL);

	VEC_EACH(row, &matrix->toolkits)
		assert_true(row == matrix->toolkits.items ||
			    version_text_compare(row[-1].cuda, row->cuda) < 0);
	VEC_EACH(row, &matrix->drivers)
		assert_true(row == matrix->drivers.items || row[-1].branch < row->branch);
	VEC_EACH(row, &matrix->cudnn)
		assert_true(row == matrix->cudnn.items ||
			    version_text_compare(row[-1].cudnn, row->cudnn) <= 0);
	VEC_EACH(row, &matrix->torch_builds) {
		assert_true(row == matrix->torch_builds.items ||
			    version_text_compare(row[-1].version, row->version) <= 0);
		assert_int_equal(row->cuda != NULL, row->cubins.count > 0);
	}
	VEC_EACH(row, &matrix->toolchains) {
		assert_int_equal(text_equal(row->origin, "debian"), row->files.count > 0);
		assert_int_equal(text_equal(row->origin, "conda-forge"), row->specs.count > 0);
		assert_int_equal(text_equal(row->origin, "nvidia"), row->manifest != NULL);
		VEC_EACH(file, &row->files)
			assert_true(sha256_is_valid(file->sha256) &&
				    file->size > file->prefix_bytes);
	}
}

static void recipes_are_found_by_name_or_alias(void **state)
{
	const struct matrix *matrix = opened(*state, NULL);

	for (const char *const *name = (const char *[]){"dcn-v2", "dcnv2", NULL}; *name; name++)
		assert_string_equal(json_string(matrix_find_recipe(matrix, *name), "name"),
				    "dcn_v2");
	assert_null(matrix_find_recipe(matrix, "numpy"));
	assert_contains(matrix_recipe_file("dcn_v2", "dcn_v2.py").data, "import");
	assert_null(matrix_recipe_file("dcn_v2", "absent.py").data);
}

static void import(struct arena *arena, const char *home, const char *tables)
{
	const char *text = arena_printf(arena, "{\"tables\": {%s}}", tables);
	struct layer_change change;
	struct error err;

	assert_ok(layers_import(arena, home, slice_of(text), home, &change, &err), &err);
}

static void a_value_s_line_is_found(void **state)
{
	const char *text = "\n{\"a\": [ ], \"b\": \"[,{\\\"\\\\\",\n\"c\": [{},\n\n2],\n\"d\":\n0}";
	struct document document;
	struct error err;

	assert_ok(document_parse(*state, slice_of(text), &document, &err), &err);
	assert_int_equal(document_line(&document, document.root), 2);
	assert_int_equal(document_line(&document, json_get(document.root, "b")), 2);
	assert_int_equal(document_line(&document, json_get(document.root, "c")), 3);
	assert_int_equal(
		document_line(&document, cJSON_GetArrayItem(json_get(document.root, "c"), 1)), 5);
	assert_int_equal(document_line(&document, json_get(document.root, "d")), 6);
}

static void only_a_new_revision_reloads_and_the_lab_s_rows_stay(void **state)
{
	const size_t shipped = opened(*state, NULL)->pythons.count;
	const char *home = filled_home(*state);

	import(*state, home, "\"pythons\": [{\"version\": \"3.99\"}, {\"version\": \"3.5\"}]");
	assert_string_equal(opened(*state, home)->pythons.items[0].version, "3.5");
	assert_string_equal(opened(*state, home)->pythons.items[shipped + 1].version, "3.99");
	edit(home, "DELETE FROM pythons");
	assert_int_equal(opened(*state, home)->pythons.count, 0);
	edit(home, "UPDATE loaded SET revision = 'older'");
	assert_int_equal(opened(*state, home)->pythons.count, shipped + 2);
	assert_false(was_set_aside(*state, home));
}

static void the_lab_s_rows_outlast_damage(void **state)
{
	const char *home = scratch_folder(*state);

	import(*state, home, "\"gpus\": [{\"name\": \"Ours\", \"capability\": \"8.6\"}]");
	opened(*state, home);
	edit(home, "DROP TABLE gpus");
	assert_string_equal(opened(*state, home)->gpus.items[0].name, "Ours");
}

static void an_empty_file_is_filled_in_a_version_that_releases_take(void **state)
{
	const char *home = scratch_folder(*state);
	const char *path = put_file(*state, home, "matrix.db", "");
	const struct matrix *matrix = opened(*state, home);
	sqlite3 *database;
	struct error err;
	int version;

	assert_string_equal(matrix->path, path);
	assert_ok(sql_open(*state, path, SQLITE_OPEN_READONLY, &database, &err), &err);
	assert_ok(sql_user_version(database, &version, &err), &err);
	assert_int_equal(version, 4);
	assert_false(was_set_aside(*state, home));
}

static void another_envd_s_tables_are_replaced(void **state)
{
	const char *home = filled_home(*state);

	edit(home, "DROP TABLE gpus; DROP TABLE bounds; CREATE TABLE bounds (other);"
		   "UPDATE loaded SET revision = 'other'; PRAGMA user_version = 1");
	assert_complete(*state, opened(*state, home));
	assert_false(was_set_aside(*state, home));
}

static void assert_rebuilt(struct arena *arena, const char *home)
{
	const struct matrix *matrix = opened(arena, home);

	assert_non_null(matrix->path);
	assert_complete(arena, matrix);
	assert_true(was_set_aside(arena, home));
}

static void a_damaged_file_is_set_aside(void **state)
{
	static const char *const edits[] = {
		"DROP TABLE bounds",
		"UPDATE torch_builds SET version = NULL",
		"UPDATE defects SET severity = 'mild'",
		"UPDATE toolchains SET files = '[{'",
		"DELETE FROM gpu_packages",
		"UPDATE gpu_packages SET builds = 'none'",
		"DROP TABLE gpus",
		"UPDATE recipes SET document = '{'",
	};
	const char *home = filled_home(*state);

	put_file(*state, home, "matrix.db", "These are not the pages of a database.");
	assert_rebuilt(*state, home);
	home = filled_home(*state);
	assert_int_equal(truncate(path_join(*state, home, "matrix.db"), 20000), 0);
	assert_rebuilt(*state, home);
	for (size_t i = 0; i < COUNT_OF(edits); i++) {
		home = filled_home(*state);
		edit(home, edits[i]);
		assert_rebuilt(*state, home);
	}
}

static void a_job_keeps_its_rows_when_another_envd_loads_its_own(void **state)
{
	const char *home = filled_home(*state);
	const struct matrix *matrix = opened(*state, home);

	edit(home, "DELETE FROM recipes; DELETE FROM gpus; UPDATE loaded SET revision = 'other'");
	assert_string_equal(json_string_or(matrix_find_recipe(matrix, "dcnv2"), "name", ""),
			    "dcn_v2");
	assert_true(matrix->gpus.count);
}

/* What is preloaded stays for the whole process, so it has a revision that no other test has. */
static void preloaded_rows_serve_until_a_layer_changes(void **state)
{
	const char *home = scratch_folder(*state);

	import(*state, home, "\"gpus\": [{\"name\": \"Early\", \"capability\": \"8.6\"}]");
	matrix_preload(home);
	assert_false(path_exists(path_join(*state, home, "matrix.db")));
	assert_ptr_not_equal(opened(*state, home), opened(*state, home));

	matrix_preload(home);
	assert_ptr_equal(opened(*state, home), opened(*state, home));
	assert_string_equal(opened(*state, home)->gpus.items[0].name, "Early");

	import(*state, home, "\"gpus\": [{\"name\": \"Late\", \"capability\": \"8.6\"}]");
	assert_string_equal(opened(*state, home)->gpus.items[0].name, "Late");
}

static void an_unusable_home_gives_memory(void **state)
{
	const char *file = put_file(*state, scratch_folder(*state), "file", "");
	const struct matrix *matrix = opened(*state, path_join(*state, file, "home"));

	assert_null(matrix->path);
	assert_complete(*state, matrix);
}

static void first_uses_may_race(void **state)
{
	const size_t expected = opened(*state, NULL)->torch_builds.count;
	const char *home = scratch_folder(*state);
	int status;

	for (int i = 0; i < 6; i++) {
		const struct matrix *matrix;
		struct error err;

		if (fork() == 0)
			_exit(matrix_open(*state, home, &matrix, &err) < 0 || !matrix->path ||
			      matrix->torch_builds.count != expected);
	}
	for (int i = 0; i < 6; i++) {
		assert_true(wait(&status) > 0);
		assert_int_equal(status, 0);
	}
	assert_false(was_set_aside(*state, home));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(capabilities_are_read_and_written),
		TEST(rows_come_back_as_structs),
		TEST(shipped_rows_pass_what_a_lab_s_must),
		TEST(shipped_rows_ascend_and_are_whole),
		TEST(recipes_are_found_by_name_or_alias),
		TEST(a_value_s_line_is_found),
		TEST(only_a_new_revision_reloads_and_the_lab_s_rows_stay),
		TEST(the_lab_s_rows_outlast_damage),
		TEST(an_empty_file_is_filled_in_a_version_that_releases_take),
		TEST(another_envd_s_tables_are_replaced),
		TEST(a_damaged_file_is_set_aside),
		TEST(a_job_keeps_its_rows_when_another_envd_loads_its_own),
		TEST(preloaded_rows_serve_until_a_layer_changes),
		TEST(an_unusable_home_gives_memory),
		TEST(first_uses_may_race),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
