#include "support.h"

#include "base/file.h"
#include "project/manifests.h"

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

static struct project_needs read_in(struct arena *arena, const char *folder, const char *text)
{
	struct project_needs file = {0};
	struct error err;

	assert_ok(requirements_file_read(arena, put_file(arena, folder, "r.txt", text), false,
					 &file, &err),
		  &err);
	return file;
}

/* One line each: "ORIGIN TEXT", with its flags, and without the folder. */
static const char *listed(struct arena *arena, const struct project_needs *file)
{
	struct buffer text = {.arena = arena};

	VEC_EACH(entry, &file->entries)
		buffer_printf(&text, "%s %s%s%s\n", path_name(entry->origin),
			      entry->editable ? "-e " : "",
			      entry->kind == NEED_CONSTRAINT ? "-c " : "", entry->text);
	return buffer_text(&text);
}

static void lines_lose_comments_and_options(void **state)
{
	struct project_needs file;

	setenv("ENVD_TEST_PIN", "1.11", 1);
	file = read_in(*state, scratch_folder(*state),
		       "\xEF\xBB\xBF# note \\\r\ntorch==${ENVD_TEST_PIN}  # why\r\n\r\n"
		       "a-b==1 ; os_name == 'posix' \\\n  --hash=sha256:" HASH " \\\n  # via c\n"
		       "-e '.[dev]'\n./dist/${UNSET_HERE}.whl\n"
		       "-e git+https://example.org/a.git@v1#egg=A[x]&subdirectory=py\n"
		       "https://example.org/b.zip#egg=b==1; os_name == 'nt'\nlast\\");
	assert_string_equal(
		listed(*state, &file),
		"r.txt:2 torch==1.11\nr.txt:4 a-b==1 ; os_name == 'posix'\nr.txt:7 -e .[dev]\n"
		"r.txt:8 ./dist/${UNSET_HERE}.whl\n"
		"r.txt:9 -e A[x] @ git+https://example.org/a.git@v1#subdirectory=py\n"
		"r.txt:10 b @ https://example.org/b.zip ; os_name == 'nt'\nr.txt:11 last\n");
	assert_true(strings_contain(&file.entries.items[1].hashes, HASH));
}

static void options_are_collected(void **state)
{
	const char *folder = scratch_folder(*state);
	const char *wheel = put_file(*state, folder, "wheels/a.whl", "");
	const struct project_needs file = read_in(
		*state, folder,
		"-ihttp://a/ --pre\n--index-url=http://b/\n--extra-index http://c/\n-f wheels\n"
		"-f http://d/\n--no-index\n--only-binary :all:\n--only-binary c\n--no-binary "
		"A_b,c\n"
		"--use-feature b\nsix -i http://e/\n");

	assert_string_equal(file.index_url, "http://b/");
	assert_string_equal(strings_join(*state, &file.extra_index_urls, " "), "http://c/");
	assert_string_equal(file.find_links.items[0],
			    path_absolute(*state, path_parent(*state, wheel)));
	assert_string_equal(file.find_links.items[1], "http://d/");
	assert_true(file.pre && file.no_index);
	assert_string_equal(strings_join(*state, &file.only_binary, " "), ":all:");
	assert_string_equal(strings_join(*state, &file.no_binary, " "), "a-b c");
	assert_contains(file.ignored.items[0], "r.txt:10: --use-feature");
	assert_contains(file.ignored.items[1],
			"r.txt:11: --index-url (it needs a line of its own)");
}

static void includes_are_relative_to_their_file(void **state)
{
	const char *folder = scratch_folder(*state);
	struct project_needs file;

	put_file(*state, folder, "sub/base.txt", "b\n-c pins.txt\n");
	put_file(*state, folder, "sub/pins.txt", "b<2\n");
	file = read_in(*state, folder, "a\n-r sub/base.txt\nc\n--constraint sub/pins.txt");
	assert_string_equal(
		listed(*state, &file),
		"r.txt:1 a\nbase.txt:1 b\npins.txt:1 -c b<2\nr.txt:3 c\npins.txt:1 -c b<2\n");
}

static void errors_name_file_and_line(void **state)
{
	static const char *const cases[][2] = {
		{"a\n--frobnicate=1", "r.txt:2: unknown option '--frobnicate'"},
		{"--no", "r.txt:1: unknown option '--no'"},
		{"-", "r.txt:1: unknown option '-'"},
		{"-i", "r.txt:1: '-i' needs a value"},
		{"--pre=1", "'--pre' takes no value"},
		{"-e a b", "unexpected 'b'"},
		{"-f 'a", "a quote is not closed"},
		{"a --hash=md5:00", "expected 'sha256:' and 64 hex digits"},
		{"a\n--hash=sha256:" HASH, "r.txt:2: '--hash' has no requirement"},
		{"-r absent.txt", "absent.txt"},
		{"-r https://u:secret@example.org/r.txt", "the URL 'https://example.org/r.txt'"},
		{"-r loop.txt", "files include each other: r.txt -> loop.txt -> ./r.txt"},
	};
	const char *folder = scratch_folder(*state);
	const char *prefix = arena_printf(*state, "%s/", folder);
	struct project_needs file = {0};
	struct error err;

	put_file(*state, folder, "loop.txt", "-r ./r.txt");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *path = put_file(*state, folder, "r.txt", cases[i][0]);

		assert_int_equal(requirements_file_read(*state, path, false, &file, &err), -1);
		assert_int_equal(err.status, STATUS_USAGE);
		assert_contains(text_replace(*state, err.message, prefix, ""), cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(lines_lose_comments_and_options),
		TEST(options_are_collected),
		TEST(includes_are_relative_to_their_file),
		TEST(errors_name_file_and_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
