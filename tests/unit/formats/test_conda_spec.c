#include "support.h"

#include "formats/conda/conda_spec.h"

static bool matches(struct arena *arena, const char *text, const char *version, const char *build)
{
	struct conda_spec spec;
	struct error err;

	assert_ok(conda_spec_parse(arena, text, &spec, &err), &err);
	return conda_spec_match(&spec, version, build);
}

static void versions_ascend(void **state)
{
	const struct strings versions = strings_split(
		*state,
		"1.1dev1 1.1_ 1.1a1 1.1.0rc1 1.1+cuda 1.1 1.1+1 1.1.post1 1.1_3 1.1post1 1.10 "
		"99999999999999999999998 99999999999999999999999 1!0",
		" ");

	for (size_t i = 0; i < versions.count; i++)
		for (size_t j = 0; j < versions.count; j++)
			assert_int_equal(
				conda_version_compare(versions.items[i], versions.items[j]),
				(i > j) - (i < j));
	assert_int_equal(conda_version_compare("0!1.01.RC1+0", "1.1.0rc1.0"), 0);
}

static void a_comma_binds_tighter_than_a_bar(void **state)
{
	assert_true(matches(*state, "a >=1,<2.0a0|3.*", "3.1", "0"));
	assert_false(matches(*state, "a >=1,<2.0a0|3.*", "2.0rc1", "0"));
	assert_true(matches(*state, "python ==2.7.*|>=3.5,<3.7", "2.7.15", "0"));
	assert_true(matches(*state, "click >=8.1,=8.*", "8.2", "0"));
	assert_false(matches(*state, "click >=8.1,=8.*", "9.0", "0"));
}

static void repodata_forms(void **state)
{
	assert_true(matches(*state, "mkl 2022.*", "2022.1.0", "h84fe81f_915"));
	assert_true(matches(*state, "libblas * *_mkl", "3.9.0", "16_linux64_mkl"));
	assert_false(matches(*state, "pytorch =*=cuda*", "1.11.0", "cpu_py38_1"));
	assert_true(matches(*state, "pytorch-gpu = 1.11.0", "1.11.0", "cuda112_1"));
	assert_true(matches(*state, "x=1.2", "1.2.5", "0"));
	assert_false(matches(*state, "x=1.2", "1.20", "0"));
	assert_false(matches(*state, "x 1.2", "1.2.5", "0"));
	assert_false(matches(*state, "x 1.2.3 build", "1.2.3", "build_1"));
}

static void malformed_specs_are_refused(void **state)
{
	static const char *const texts[] = {"",     ">=1",     "a >=",   "a 1,",
					    "a (1", "a 1 b c", "a[b=1]", "a <>1"};
	struct conda_spec spec;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		assert_int_equal(conda_spec_parse(*state, texts[i], &spec, &err), -1);
		assert_contains(err.message, "is not a conda match spec");
	}
	assert_int_equal(
		conda_spec_parse(*state, "a (((((((((((((((((((((((((((((((((1", &spec, &err), -1);
	assert_contains(err.message, "nested too deeply; the limit is 32");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(versions_ascend),
		TEST(a_comma_binds_tighter_than_a_bar),
		TEST(repodata_forms),
		TEST(malformed_specs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
