#include "formats/text/units.h"
#include "support.h"

static void sizes_are_read_as_people_write_them(void **state)
{
	static const struct {
		const char *text;
		int64_t bytes;
	} good[] = {{"0", 0},         {"4096", 4096},      {"7b", 7},        {"1.5 KiB", 1536},
		    {"2mb", 2 << 20}, {"50G", 50LL << 30}, {"1T", 1LL << 40}};
	static const char *const bad[] = {"",    "G",    "-1G", "1.2.3", ".",
					  "1e3", "0x10", "5Gx", "5 P",   "99999999T"};
	struct error err;
	int64_t bytes;

	for (size_t i = 0; i < COUNT_OF(good); i++) {
		assert_ok(size_parse(good[i].text, &bytes, &err), &err);
		assert_int_equal(bytes, good[i].bytes);
	}
	for (size_t i = 0; i < COUNT_OF(bad); i++)
		assert_int_equal(size_parse(bad[i], &bytes, &err), -1);
	assert_string_equal(size_text(*state, 1023), "1023 B");
	assert_string_equal(size_text(*state, 3LL << 29), "1.5 GiB");
	assert_string_equal(size_text(*state, 1LL << 51), "2048.0 TiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {TEST(sizes_are_read_as_people_write_them)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
