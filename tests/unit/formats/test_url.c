#include "support.h"

#include "formats/web/url.h"

static void links_resolve_against_their_page(void **state)
{
	static const char page[] = "https://lab.test/simple/torch/?page=2#top";
	static const char *const cases[][2] = {
		{"a.whl#sha256=0f", "https://lab.test/simple/torch/a.whl#sha256=0f"},
		{"../../files/t-1%2Bcu113.whl", "https://lab.test/files/t-1%2Bcu113.whl"},
		{"../../../../a", "https://lab.test/a"},
		{"/whl/./cu113/../a", "https://lab.test/whl/a"},
		{"//cdn.test/a", "https://cdn.test/a"},
		{"http://cdn.test/a/../b?x=/../y", "http://cdn.test/b?x=/../y"},
		{"", "https://lab.test/simple/torch/?page=2"},
		{"?page=3", "https://lab.test/simple/torch/?page=3"},
		{".", "https://lab.test/simple/torch/"},
		{"..", "https://lab.test/simple/"},
		{"..a/.b", "https://lab.test/simple/torch/..a/.b"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(url_join(*state, page, cases[i][0]), cases[i][1]);
	assert_string_equal(url_join(*state, "http://lab.test", "a"), "http://lab.test/a");
	assert_string_equal(url_join(*state, "file:///w/index.html", "a"), "file:///w/a");
}

static void a_url_comes_apart(void **state)
{
	static const char url[] =
		"HTTPS://me:p@ss@Lab.Test:443/a@b/t%2B1.whl?k=v#egg=t&subdirectory=a%20b";

	assert_string_equal(url_scheme(*state, url), "https");
	assert_string_equal(url_host(*state, url), "lab.test");
	assert_string_equal(url_origin(*state, url), "https://lab.test");
	assert_string_equal(url_credentials(*state, url), "me:p@ss");
	assert_string_equal(url_file_name(*state, url), "t+1.whl");
	assert_string_equal(url_fragment_value(*state, url, "subdirectory"), "a b");
	assert_null(url_fragment_value(*state, url, "sha256"));
	assert_string_equal(url_without_fragment(*state, url_without_credentials(*state, url)),
			    "HTTPS://Lab.Test:443/a@b/t%2B1.whl?k=v");
	assert_string_equal(url_host(*state, "http://[::1]:8080/"), "::1");
	assert_null(url_credentials(*state, "http://lab.test/a@b"));
	assert_string_equal(url_without_credentials(*state, "http://lab.test?token=a b@other.test"),
			    "http://lab.test? b@other.test");
	assert_null(url_scheme(*state, "lab.test:8080/simple"));
}

static void paths_survive_being_urls(void **state)
{
	static const char path[] = "/w/a b#c?d%41+\xc3\xa9";

	assert_string_equal(url_from_path(*state, path), "file:///w/a%20b%23c%3Fd%2541%2B%C3%A9");
	assert_string_equal(url_to_path(*state, url_from_path(*state, path)), path);
	assert_string_equal(url_to_path(*state, "file://localhost/w#sha256=0"), "/w");
	assert_string_equal(url_to_path(*state, "file:/w"), "/w");
	assert_null(url_to_path(*state, "file://other/w"));
	assert_string_equal(url_decode(*state, "%41%4%00%"), "A%4%00%");
}

static void a_malformed_url_is_named_without_its_password(void **state)
{
	struct error err;

	(void)state;
	assert_ok(url_check("http://[::1]:80/a", &err), &err);
	assert_int_equal(url_check("http:///a", &err), -1);
	assert_int_equal(url_check("https://me:se/cret@lab.test/a", &err), -1);
	assert_string_equal(err.message, "'...@lab.test/a' is not a valid URL");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(links_resolve_against_their_page),
		TEST(a_url_comes_apart),
		TEST(paths_survive_being_urls),
		TEST(a_malformed_url_is_named_without_its_password),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
