/* Every parser gets damaged samples of every format, and must answer or say what is wrong. */
#include "support.h"

#include "formats/conda/conda_spec.h"
#include "formats/python/index_page.h"
#include "formats/python/metadata.h"
#include "formats/python/record.h"
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/text/ini.h"
#include "formats/text/toml.h"

static const char *const samples[] = {
	"a[b,c] (>=1!2.0rc1.post2,!=3.*,==1+x.01); (extra=='x' or python_version not in \"3\")",
	"a @ git+https://example.org/a#egg=a ; os_name>'p'",
	"a_b-1.0-2-py3.cp38-abi3.none-manylinux_2_17_x86_64.any.whl",
	"a-1.0.dev1.tar.gz",
	"a >=1!1.0a_,(<2.*|~=3.1+x)|1.*.2=*_b*",
	"<base href=/x/><!--c--><a href='a%2B.zip#sha256=0' data-yanked=\"&#x41;&lt;\">",
	"{\"files\":[{\"url\":\"a\",\"size\":1,\"hashes\":{\"sha256\":\"0\"},\"yanked\":true}]}",
	"[[a.b]]\nc.'d'={e=[0x1,-1e3,1979-05-27 07:32:00.1+01:00]}\nf=\"\"\"\\u00e9\\\n\"\"\"",
	"Name: a\nVersion: 1\n x\nRequires-Dist: b\n\n[x:y]\nk = v;w\n  more",
	"\"a\"\"b\",sha256=x,12\r\nc,,\n",
};

static struct slice damaged(struct arena *arena, uint64_t *seed)
{
	const char *sample = samples[random_below(seed, COUNT_OF(samples))];
	const uint32_t length = (uint32_t)strlen(sample);
	char *text = arena_strdup(arena, sample);
	size_t kept;

	for (uint32_t edits = random_below(seed, 4); edits > 0; edits--) {
		const int borrowed = (unsigned char)sample[random_below(seed, length)];

		text[random_below(seed, length)] =
			(char)(random_below(seed, 4) ? borrowed : (int)random_below(seed, 256));
	}
	kept = random_below(seed, 3) ? length : random_below(seed, length);
	/* With no terminator, so that the sanitizer sees any read past the end. */
	return (struct slice){arena_memdup(arena, text, kept), kept};
}

static void check(int result, struct error *err)
{
	assert_int_equal(result < 0, err->message[0] != '\0');
	err->message[0] = '\0';
}

static void parse_as_line(struct arena *arena, const char *text, struct error *err)
{
	const struct marker_environment environment = marker_environment("3.8.1", "x86_64", NULL);
	const struct wheel_target target = {3, 8, "cp38", "x86_64", 2, 31};
	struct requirement requirement;
	struct wheel_name wheel;
	struct conda_spec spec;

	check(requirement_parse(arena, text, PARSE_STRICT, &requirement, err), err);
	check(requirement_parse(arena, text, PARSE_LENIENT, &requirement, err), err);
	marker_evaluate(requirement.marker, &environment);
	check(conda_spec_parse(arena, text, &spec, err), err);
	conda_spec_match(&spec, text, text);
	assert_int_equal(conda_version_compare(text, "1.0"), -conda_version_compare("1.0", text));
	if (wheel_name_parse(arena, text, &wheel, IGNORE_ERROR) == 0)
		assert_true(wheel_rank(&wheel.tags, &target) >= -1);
	sdist_name_parse(arena, text, "a", &wheel.version);
}

static void parse_as_file(struct arena *arena, struct slice text, struct error *err)
{
	struct index_files files = {0};
	struct metadata metadata;
	struct record record;
	struct ini ini;
	cJSON *root;

	check(index_page_parse(arena, text, "http://example.org/", &files, err), err);
	check(toml_parse(arena, text, &root, err), err);
	check(ini_parse(arena, text, "=:", &ini, err), err);
	check(record_parse(arena, text, &record, err), err);
	check(metadata_parse(arena, text, &metadata, err), err);
	metadata_add_egg_requires(arena, text, &metadata);
}

static void damage_gives_an_answer_or_an_error(void **state)
{
	struct error *err = NEW(*state, struct error);
	uint64_t seed = 508;

	for (int round = 0; round < 10000; round++) {
		AUTO_ARENA struct arena *arena = arena_new();
		const struct slice text = damaged(arena, &seed);

		parse_as_line(arena, slice_dup(arena, text), err);
		parse_as_file(arena, text, err);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(damage_gives_an_answer_or_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
