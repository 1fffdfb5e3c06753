#include "support.h"

#include "formats/python/index_page.h"

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define PAGE_URL "https://user:secret@example.org/simple/a/"

static struct index_files files_of(struct arena *arena, const char *page, size_t count)
{
	struct index_files files = {0};
	struct error err;

	assert_ok(index_page_parse(arena, slice_of(page), "https://example.org/simple/a/", &files,
				   &err),
		  &err);
	assert_int_equal(files.count, count);
	return files;
}

static void html_gives_every_attribute(void **state)
{
	const struct index_file *files =
		files_of(
			*state,
			"<!DOCTYPE html><!-- <a href='no-1.zip'> --><script>'<a "
			"href=no-2.zip>'</script>\n"
			"<a href=\"/whl/a-1%2Bcu113-py3-none-any.whl#sha256=" HASH "\"\n"
			" data-requires-python=\"&gt;=3.7,&#60;4\" data-core-metadata='sha256=" HASH
			"'\n"
			" data-dist-info-metadata=true>text</a><br/>\n"
			"<A title='a > b' HREF = ../a-2.zip?x=1&amp;y=2#md5=00 data-yanked>a</A>\n"
			"<a data-yanked='it&#x27;s broken' data-dist-info-metadata=true href='a "
			"3.zip'>",
			3)
			.items;

	assert_string_equal(files[0].filename, "a-1+cu113-py3-none-any.whl");
	assert_string_equal(files[0].url, "https://example.org/whl/a-1%2Bcu113-py3-none-any.whl");
	assert_string_equal(files[0].sha256, HASH);
	assert_string_equal(files[0].requires_python, ">=3.7,<4");
	assert_string_equal(files[0].metadata_sha256, HASH);
	assert_null(files[0].yanked);
	assert_string_equal(files[1].filename, "a-2.zip");
	assert_string_equal(files[1].url, "https://example.org/simple/a-2.zip?x=1&y=2");
	assert_string_equal(files[1].yanked, "");
	assert_null(files[1].sha256);
	assert_false(files[1].has_metadata);
	assert_string_equal(files[2].url, "https://example.org/simple/a/a%203.zip");
	assert_string_equal(files[2].yanked, "it's broken");
	assert_true(files[2].has_metadata);
}

static void html_follows_its_base_and_drops_bad_names(void **state)
{
	const struct index_file *files = files_of(*state,
						  "<base href='//files.example.org/x/'><a "
						  "href=../><a name=top><a href='#top'>"
						  "<a href='..%2Fa-1.zip'><a href='a%0A-1.zip'><a "
						  "href=a-1.zip><a href='a-2.zip",
						  1)
						 .items;

	assert_string_equal(files[0].url, "https://files.example.org/x/a-1.zip");
	files_of(*state, "", 0);
}

static void json_gives_every_field(void **state)
{
	const struct index_file *files =
		files_of(*state,
			 " {\"versions\": [\"1\"], \"other\": [{\"url\": \"no-1.zip\"}], "
			 "\"files\": ["
			 "{\"filename\": \"a-1.whl\", \"url\": \"../x/1\", \"size\": 5000000000,"
			 " \"hashes\": {\"md5\": \"00\", \"sha256\": \"" HASH
			 "\"}, \"yanked\": false,"
			 " \"requires-python\": \"\\u003e=3\", \"core-metadata\": {\"sha256\": "
			 "\"" HASH "\"},"
			 " \"extra\": {\"url\": \"no\", \"deep\": [[{\"size\": 1}]]}},"
			 "{\"filename\": \"../a-2.zip\", \"url\": \"x\"}, {\"filename\": "
			 "\"a\\u0000\", \"url\": \"x\"},"
			 "{\"filename\": \"a-3.zip\", \"url\": \"a-3.zip\", \"hashes\": {}, "
			 "\"yanked\": \"why\","
			 " \"requires-python\": null, \"core-metadata\": false},"
			 "{\"filename\": \"a-4.zip\", \"url\": \"a-4.zip\", \"yanked\": true, "
			 "\"dist-info-metadata\": true}"
			 "], \"meta\": {\"api-version\": \"1.4\"}}",
			 3)
			.items;

	assert_string_equal(files[0].filename, "a-1.whl");
	assert_string_equal(files[0].url, "https://example.org/simple/x/1");
	assert_true(files[0].size == 5000000000);
	assert_string_equal(files[0].sha256, HASH);
	assert_string_equal(files[0].metadata_sha256, HASH);
	assert_string_equal(files[0].requires_python, ">=3");
	assert_true(files[0].has_metadata && !files[0].yanked);
	assert_string_equal(files[1].yanked, "why");
	assert_true(!files[1].has_metadata && !files[1].sha256 && !files[1].requires_python);
	assert_string_equal(files[2].yanked, "");
	assert_true(files[2].has_metadata);
}

static void bad_json_is_the_sources_fault(void **state)
{
	static const char *const pages[][2] = {
		{"{\"files\": [{\"url\": \"a-1.zip\"}, {", "cut short"},
		{"{\"message\": \"try later\"}", "no list of 'files'"},
		{"{\"files\": [], \"meta\": {\"api-version\": \"2.0\"}}", "api-version"},
	};
	struct index_files files = {0};
	struct error err;

	for (size_t i = 0; i < COUNT_OF(pages); i++) {
		assert_int_equal(
			index_page_parse(*state, slice_of(pages[i][0]), PAGE_URL, &files, &err),
			-1);
		assert_int_equal(err.status, STATUS_SOURCE);
		assert_contains(err.message, pages[i][1]);
		assert_contains(err.message, "'https://example.org/simple/a/'");
		assert_int_equal(files.count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(html_gives_every_attribute),
		TEST(html_follows_its_base_and_drops_bad_names),
		TEST(json_gives_every_field),
		TEST(bad_json_is_the_sources_fault),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
