#include "support.h"

#include "base/hash.h"
#include "formats/python/metadata.h"
#include "formats/python/record.h"
#include "formats/text/encoding.h"
#include "formats/text/ini.h"
#include "formats/text/toml.h"

#define BYTES(literal) ((struct slice){literal, sizeof(literal) - 1})

static void a_mark_selects_the_encoding(void **state)
{
	const struct slice files[] = {
		BYTES("a \xC3\xA9\n"),
		BYTES("a \0\xC3\xA9\r"),
		BYTES("\xEF\xBB\xBF"
		      "a\xC2\xA0\xE2\x80\x8B\xC3\xA9\r\n"),
		BYTES("\xFF\xFE"
		      "a\0 \0\xE9\0\r\0\n\0"),
		BYTES("\xFE\xFF\0a\0 \0\xE9\0\n"),
		BYTES("\xFF\xFE\0\0a\0\0\0 \0\0\0\xE9\0\0\0\n\0\0\0"),
		BYTES("\0\0\xFE\xFF\0\0\0a\0\0\0 \0\0\0\xE9\0\0\0\n"),
	};

	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_string_equal(text_decode(*state, files[i]), "a \xC3\xA9\n");
	assert_string_equal(text_decode(*state, BYTES("\xFF\xFE\x3D\xD8\x00\xDE")),
			    "\xF0\x9F\x98\x80");
	assert_string_equal(text_decode(*state, BYTES("#\xD6\xD0\nsix")), "#\uFFFD\uFFFD\nsix");
	assert_string_equal(text_decode(*state, BYTES("")), "");
}

static void a_file_keeps_its_bytes_and_may_not_hold_nul(void **state)
{
	struct error err;
	const char *text;

	assert_ok(text_from_file(*state, BYTES("\uFEFF/\xD6\xD0\u3000\r\n"), &text, &err), &err);
	assert_string_equal(text, "/\xD6\xD0\u3000\r\n");
	assert_int_equal(text_from_file(*state, BYTES("s\0i\0x\0"), &text, &err), -1);
	assert_contains(err.advice, "byte order mark");
	assert_string_equal(text_plain_settings(*state, "a =\u00A0/b\u3000c\r\n"),
			    "a = /b\u3000c\n");
}

static void only_valid_utf8_comes_out(void **state)
{
	struct buffer text = {.arena = *state};

	/* Long enough for characters and faults to meet the end of a chunk. */
	for (int i = 0; i < 3000; i++)
		buffer_puts(&text, "\u4E2D\xFF\n");
	assert_string_equal(utf8_map(*state, text.data, NULL),
			    text_replace(*state, text.data, "\xFF", "\uFFFD"));
	assert_int_equal(utf8_invalid_line("\u4E2D\n\uFFFD"), 0);
	assert_int_equal(utf8_invalid_line("a\n\xEF\xBF"), 2);
	assert_int_equal(utf8_invalid_line("\xED\xA0\x80"), 1);
	assert_int_equal(utf8_invalid_line("\xF4\x90\x80\x80"), 1);
	assert_true(utf8_is_printable("RTX \u4E2D"));
	assert_false(utf8_is_printable("\xF8\x95\xA0\x81\x8E"));
	assert_false(utf8_is_printable("\xC2\x9B"));
}

static void settings_take_pasted_spaces_only_between_tokens(void **state)
{
	const struct slice file = BYTES("# caf\xE9\rhome\u00A0=\u200B \"/a-\u3000\xD6\"\u3000\r\n");
	struct error err;
	cJSON *root;

	assert_ok(toml_parse_settings(*state, file, &root, &err), &err);
	assert_string_equal(json_string(root, "home"), "/a-\u3000\xD6");
}

static void metadata_stops_at_the_description(void **state)
{
	const struct slice text = BYTES(
		"Metadata-Version: 2.2\r\nname: Pillow\r\nLicense: one\r\n  \r\n  Version: 0\r\n"
		"Version: 9.0\r\nRequires-Python: >=3.7\r\nRequires-Dist: a;\r\n extra == 'x'\r\n"
		"Requires-Dist: b\r\nProvides-Extra: Dev_Tools\r\nDynamic: Requires-Dist\r\n"
		"\r\nRequires-Dist: prose\r\n");
	struct metadata metadata;
	struct error err;

	assert_ok(metadata_parse(*state, text, &metadata, &err), &err);
	assert_string_equal(metadata.metadata_version, "2.2");
	assert_string_equal(metadata.name, "Pillow");
	assert_string_equal(metadata.version, "9.0");
	assert_string_equal(metadata.requires_python, ">=3.7");
	assert_string_equal(strings_join(*state, &metadata.requires_dist, "|"),
			    "a; extra == 'x'|b");
	assert_true(strings_contain(&metadata.provides_extra, "dev-tools"));
	assert_true(strings_contain(&metadata.dynamic, "requires-dist"));
	assert_string_equal(metadata_field(*state, text, "NAME"), "Pillow");
	assert_null(metadata_field(*state, text, "Author"));
	assert_int_equal(metadata_parse(*state, BYTES("Name: a"), &metadata, &err), -1);
	assert_contains(err.message, "no 'Version' field");
}

static void egg_sections_become_markers(void **state)
{
	struct metadata metadata = {0};

	metadata_add_egg_requires(
		*state,
		BYTES("a>=1\n\n[:os_name==\"nt\"]\nb\n[Dev]\nc@ git+https://example.org/c\n"
		      "[x:os_name==\"a\" or os_name==\"b\"]\r\nd\r\n[empty]\n"),
		&metadata);
	assert_string_equal(
		strings_join(*state, &metadata.requires_dist, "\n"),
		"a>=1\nb ; os_name==\"nt\"\nc@ git+https://example.org/c ; extra == \"dev\"\n"
		"d ; (os_name==\"a\" or os_name==\"b\") and (extra == \"x\")");
	assert_string_equal(strings_join(*state, &metadata.provides_extra, ","), "dev,x,empty");
}

static void an_absurd_egg_adds_nothing(void **state)
{
	struct metadata metadata = {0};

	metadata_add_egg_requires(*state, slice_of(arena_printf(*state, "[:%5000s]\na\n", "b")),
				  &metadata);
	assert_int_equal(metadata.requires_dist.count, 0);
}

static void ini_values_continue(void **state)
{
	const struct slice text =
		BYTES("; note\n[global]\nIndex_URL: http://a/?b=c\nfind-links =\n  one\n"
		      "# note\n\n  two\n[scripts]\n  a:b = m:f\n  C = m:g\n");
	struct error err;
	struct ini ini;

	assert_ok(ini_parse(*state, text, "=:", &ini, &err), &err);
	assert_string_equal(ini_get(&ini, "global", "index-url"), "http://a/?b=c");
	assert_string_equal(ini_get(&ini, "global", "find-links"), "one\ntwo");
	assert_null(ini_get(&ini, "install", "index-url"));
	assert_ok(ini_parse(*state, text, "=", &ini, &err), &err);
	assert_string_equal(ini.items[2].key, "a:b");
	assert_string_equal(ini.items[3].key, "C");
	assert_int_equal(ini_parse(*state, BYTES("[a]\n\nword\n"), "=", &ini, &err), -1);
	assert_contains(err.message, "line 3: expected 'KEY = VALUE'");
}

static void a_record_hash_reads_back_or_not_at_all(void **state)
{
	static const char *const others[] = {
		"",
		"sha256=",
		"md5=1B2M2Y8AsgTpgAmY7PhCfg",
		"sha256=47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU",
		"sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU=",
		"sha256=e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"};

	assert_string_equal(
		record_sha256(*state, "sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU"),
		sha256_of(*state, BYTES("")));
	for (size_t i = 0; i < COUNT_OF(others); i++)
		assert_null(record_sha256(*state, others[i]));
}

static void record_rows_survive_a_round_trip(void **state)
{
	const struct record_row row = {"a,\"b\"\n.py",
				       record_hash(*state, sha256_of(*state, BYTES(""))), 0};
	struct buffer text = {.arena = *state};
	struct record record;
	struct error err;

	record_write_row(&text, &row);
	record_write_row(&text, &(struct record_row){"RECORD", NULL, -1});
	assert_string_equal(
		buffer_text(&text),
		"\"a,\"\"b\"\"\n.py\",sha256=47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU,0\n"
		"RECORD,,\n");
	buffer_puts(&text, "\r\nbig,,5000000000\r\n");
	assert_ok(record_parse(*state, buffer_slice(&text), &record, &err), &err);
	assert_int_equal(record.count, 3);
	assert_string_equal(record.items[0].path, row.path);
	assert_string_equal(record.items[0].hash, row.hash);
	assert_true(record.items[1].size == -1 && record.items[2].size == 5000000000);
	assert_int_equal(record_parse(*state, BYTES("a,,\n\"b,,\n"), &record, &err), -1);
	assert_contains(err.message, "row 2");
}

static void toml_reads_as_json(void **state)
{
	const struct slice text =
		BYTES("[project]\nname = 'a'\nx.y = [0x10, 1.5, true, 5_000_000_000]\n"
		      "[[tool.index]]\nsince = 2020-02-29\n");
	struct error err;
	cJSON *root;

	assert_ok(toml_parse(*state, text, &root, &err), &err);
	assert_string_equal(json_compact(*state, root),
			    "{\"project\":{\"name\":\"a\",\"x\":{\"y\":[16,1.5,true,5000000000]}},"
			    "\"tool\":{\"index\":[{\"since\":\"2020-02-29\"}]}}");
}

static void toml_errors_name_the_line(void **state)
{
	const char *brackets = memset(arena_alloc(*state, 100001, 1), '[', 100000);
	const char *const cases[][2] = {
		{"a = 1\r\n\r\na = 2", "line 3: 'a' is already defined"},
		{"\na = \"\"\"\n\n", "line 2: the string has no closing quote"},
		{"a = torch", "line 1: 'torch' is not a value"},
		{"\n# \xE9", "line 2: the text is not UTF-8"},
		{arena_printf(*state, "a = %s", brackets), "nested too deeply"},
		{arena_printf(*state, "%sa = 1", text_replace(*state, brackets, "[", "a.")),
		 "nested too deeply"},
	};
	struct error err;
	cJSON *root;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		assert_int_equal(toml_parse(*state, slice_of(cases[i][0]), &root, &err), -1);
		assert_contains(err.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_mark_selects_the_encoding),
		TEST(a_file_keeps_its_bytes_and_may_not_hold_nul),
		TEST(only_valid_utf8_comes_out),
		TEST(settings_take_pasted_spaces_only_between_tokens),
		TEST(metadata_stops_at_the_description),
		TEST(egg_sections_become_markers),
		TEST(ini_values_continue),
		TEST(a_record_hash_reads_back_or_not_at_all),
		TEST(record_rows_survive_a_round_trip),
		TEST(toml_reads_as_json),
		TEST(toml_errors_name_the_line),
		TEST(an_absurd_egg_adds_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
