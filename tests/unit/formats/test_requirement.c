/* What the comparison with packaging cannot show: leniency, advice, and envd's own questions. */
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "support.h"

static struct requirement parsed(struct arena *arena, const char *text, enum strictness strictness)
{
	struct requirement requirement;
	struct error err;

	assert_ok(requirement_parse(arena, text, strictness, &requirement, &err), &err);
	return requirement;
}

static void matrix_versions_compare_by_number(void **state)
{
	(void)state;
	assert_true(version_text_compare("470.82.01", "470.103.01") < 0);
	assert_true(version_text_compare("8.5.0.96", "8.5") > 0);
	assert_int_equal(version_text_compare("11.3", "11.3.0"), 0);
	assert_true(version_text_compare("unknown", "0") < 0);
	assert_true(version_in("470.82.01", ">=450.80.02,<495"));
	assert_true(version_in("1.11.0+cu113", "==1.11.*"));
	assert_true(version_in("11.3", ""));
	assert_false(version_in("12.0", ">=11.1,<12"));
	assert_false(version_in("", ""));
}

static void a_number_too_large_is_refused(void **state)
{
	struct version version;
	struct error err;

	assert_ok(version_parse(*state, "1.9223372036854775807", &version, &err), &err);
	assert_true(version_part(&version, 1) == INT64_MAX);
	assert_int_equal(version_parse(*state, "1.9223372036854775808", &version, IGNORE_ERROR),
			 -1);
	assert_int_equal(version_parse(*state, "99999999999999999999!1", &version, IGNORE_ERROR),
			 -1);
}

static void old_metadata_is_read_leniently(void **state)
{
	static const struct {
		const char *specifiers, *inside, *outside;
	} cases[] = {
		{">=3.6.*", "3.10", "3.5.9"},
		{">=2.7,!=3.0*,", "3.1", "3.0.1"},
		{">=2.7 !=3.0.*!=3.1.*", "3.2", "3.1.1"},
		{">=3.6<4", "3.9", "4.0"},
		{">=1.0+cpu", "1.0", "0.9"},
		{"~=3", "3.9", "4.0"},
		{"=>2", "2", "1"},
		{">='3.7'", "3.7", "3.6"},
		{">=3.", "3.1", "2.7"},
		{">=2011k", "2018.5", "2010"},
	};
	struct specifiers set;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_true(version_in(cases[i].inside, cases[i].specifiers));
		assert_false(version_in(cases[i].outside, cases[i].specifiers));
		assert_int_equal(specifiers_parse(*state, cases[i].specifiers, PARSE_STRICT, &set,
						  IGNORE_ERROR),
				 -1);
	}
	assert_null(parsed(*state, "six (>=1.0dev) ;", PARSE_LENIENT).marker);
}

static void pins_are_recognised(void **state)
{
	const struct specifiers exact =
		parsed(*state, "torch >1, ==1.11.0+CU113 ", PARSE_STRICT).specifiers;
	const struct specifiers loose =
		parsed(*state, "torch==1.*,!=1.2+cpu", PARSE_STRICT).specifiers;

	assert_string_equal(exact.text, ">1, ==1.11.0+CU113");
	assert_string_equal(specifiers_pin(&exact)->text, "1.11.0+cu113");
	assert_string_equal(specifiers_local(&exact), "cu113");
	assert_null(specifiers_pin(&loose));
	assert_null(specifiers_local(&loose));
}

static void slips_get_advice(void **state)
{
	static const struct {
		const char *text, *message, *advice;
	} cases[] = {
		{"torch=1.11", "'torch=1.11': '=' is not an operator", "write 'torch==1.11'"},
		{"torch 1.11", "expected an operator such as '==' before '1.11'",
		 "write 'torch==1.11'"},
		{"torch=>1", "'=>' is not an operator", "write 'torch>=1'"},
		{"a[b]>=1 <2; os_name=='nt'", "comma before '<2'",
		 "write 'a[b]>=1,<2; os_name=='nt''"},
		{"a>=3.6.*", "'.*' goes with '==' and '!='", "write 'a>=3.6'"},
		{"torch>=1.11+cu113", "'+cu113' goes with", "write 'torch>=1.11'"},
		{"mkl=2022.1=h1_0", "'=' is not",
		 "NAME=VERSION=BUILD is conda's form; write 'mkl==2022.1'"},
		{"pip install torch", "before 'install torch'", "leave out 'pip install'"},
		{"torch numpy", "before 'numpy'", "give each requirement its own line or argument"},
		{"a==1[b]", "'1[b]' is not a version",
		 "extras go before the version: 'NAME[EXTRA]==1.0'"},
		{"a; python_verison<'3'", "not a marker variable",
		 "did you mean 'python_version'?"},
		{"a; os_name==nt", "'nt' is not", "if it is a value, put it in quotes: \"nt\""},
		{"a[b", "expected ',' or ']'", ""},
		{"torch==", "expected a version after '=='", ""},
		{"", "expected the name of a package", ""},
	};
	struct requirement requirement;
	struct error err;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(
			requirement_parse(*state, cases[i].text, PARSE_STRICT, &requirement, &err),
			-1);
		assert_int_equal(err.status, STATUS_USAGE);
		assert_contains(err.message, cases[i].message);
		assert_string_equal(err.advice, cases[i].advice);
	}
}

static void markers_say_what_they_depend_on(void **state)
{
	const struct requirement extra =
		parsed(*state, "a @ file:///a; os_name=='nt' or ('x'==extra)", PARSE_STRICT);
	const struct requirement python =
		parsed(*state, "a; python_version>'3' and os_name!='extra'", PARSE_STRICT);

	assert_string_equal(extra.url, "file:///a");
	assert_false(marker_mentions_python(extra.marker));
	assert_true(marker_mentions_python(python.marker));
	assert_false(marker_mentions_python(NULL));
}

static void marker_nesting_is_bounded(void **state)
{
	char *text = memset(arena_alloc(*state, 100001, 1), '(', 100000);
	const struct marker *marker;
	struct error err;

	assert_int_equal(marker_parse(*state, text, &marker, &err), -1);
	assert_contains(err.message, "nested too deeply");
}

static void file_names_give_name_and_version(void **state)
{
	struct wheel_name wheel;
	struct version version;
	struct error err;

	assert_ok(wheel_name_parse(*state, "Mmcv_Full-1.5.0+cu113-2b-cp38-cp38-linux_x86_64.whl",
				   &wheel, &err),
		  &err);
	assert_string_equal(wheel.name, "mmcv-full");
	assert_string_equal(wheel.version.text, "1.5.0+cu113");
	assert_string_equal(wheel.build, "2b");
	assert_true(wheel_build_compare("10", "2b") > 0);
	assert_true(wheel_build_compare("", "0") < 0);
	assert_int_equal(wheel_name_parse(*state, "a-1-py3-any.whl", &wheel, IGNORE_ERROR), -1);
	assert_int_equal(wheel_name_parse(*state, "a-1-2-3-py3-none-any.whl", &wheel, IGNORE_ERROR),
			 -1);

	assert_true(sdist_name_parse(*state, "Zope.A-b-1.0-1.tar.gz", "zope-a-b", &version));
	assert_string_equal(version.text, "1.0.post1");
	assert_false(sdist_name_parse(*state, "torch-scatter-2.0.zip", "torch", &version));
	assert_false(sdist_name_parse(*state, "torch-2.0.exe", "torch", &version));
	assert_false(sdist_name_parse(*state, "t.zip", "t-zip-x", &version));
	assert_false(name_is_valid("a_"));
}

static void a_platform_tells_the_oldest_glibc(void **state)
{
	struct wheel_tags tags = {"cp38", "cp38", "manylinux_2_28_x86_64.manylinux2014_x86_64"};
	int major, minor;

	(void)state;
	assert_true(wheel_platform_fits(&tags, "x86_64", &major, &minor));
	assert_true(major == 2 && minor == 17);
	assert_false(wheel_platform_fits(&tags, "aarch64", &major, &minor));
	tags.platform = "linux_x86_64";
	assert_true(wheel_platform_fits(&tags, "x86_64", &major, &minor));
	assert_true(major == 0 && minor == 0);
	tags.platform = "musllinux_1_2_x86_64";
	assert_false(wheel_platform_fits(&tags, "x86_64", &major, &minor));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(matrix_versions_compare_by_number),
		TEST(a_number_too_large_is_refused),
		TEST(old_metadata_is_read_leniently),
		TEST(pins_are_recognised),
		TEST(slips_get_advice),
		TEST(markers_say_what_they_depend_on),
		TEST(marker_nesting_is_bounded),
		TEST(file_names_give_name_and_version),
		TEST(a_platform_tells_the_oldest_glibc),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
