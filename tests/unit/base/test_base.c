#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/map.h"
#include "base/process.h"
#include "base/thread.h"
#include "support.h"

static void map_keeps_every_key_as_it_grows(void **state)
{
	struct map map = {0};

	for (int i = 0; i < 1000; i++)
		map_put(*state, &map, arena_printf(*state, "key%d", i),
			arena_printf(*state, "%d", i * i));
	assert_string_equal(map_get(&map, "key0"), "0");
	assert_string_equal(map_get(&map, "key999"), "998001");
	assert_null(map_get(&map, "key1000"));
}

static void text_helpers(void **state)
{
	const struct strings list = strings_split(*state, ",a, b,,c ", ", ");

	assert_string_equal(strings_in_words(*state, &list, "or"), "a, b or c");
	assert_string_equal(text_shell_word(*state, "torch==1.8.1"), "torch==1.8.1");
	assert_string_equal(text_shell_word(*state, "it's <2"), "'it'\\''s <2'");
	assert_int_equal(text_distance("troch", "torch"), 1);
	assert_int_equal(text_distance("numpy", "nun"), 3);
}

static void paths_cannot_climb(void **state)
{
	assert_true(path_stays_inside("a/..b/c"));
	assert_false(path_stays_inside("a/../../c"));
	assert_false(path_stays_inside("/etc"));
	assert_string_equal(path_absolute(*state, "/no-such/a/../b/"), "/no-such/b");
}

static void writing_leaves_a_hard_link_alone(void **state)
{
	const char *folder = scratch_folder(*state);
	const char *stored = put_file(*state, folder, "deep/stored", "old");

	assert_int_equal(link(stored, path_join(*state, folder, "linked")), 0);
	assert_string_equal(file_text(*state, put_file(*state, folder, "linked", "new")), "new");
	assert_string_equal(file_text(*state, stored), "old");
}

static void a_lock_excludes_a_second_holder(void **state)
{
	const char *path = path_join(*state, scratch_folder(*state), "lock");
	struct error err;
	const int held = file_lock(path, false, &err);

	assert_ok(held, &err);
	assert_int_equal(file_lock(path, false, &err), -1);
	assert_string_equal(cause_name(err.cause), "busy");
	close(held);
	AUTO_CLOSE int again = file_lock(path, false, &err);
	assert_ok(again, &err);
}

static void sha256_matches_the_standard_vector(void **state)
{
	assert_string_equal(sha256_of(*state, slice_of("abc")),
			    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

static void canonical_json_sorts_keys(void **state)
{
	struct error err;
	cJSON *value;

	assert_ok(json_parse(*state, slice_of("{\"b\":[1,2],\"a\":{}}"), &value, &err), &err);
	assert_string_equal(json_canonical(*state, value), "{\n  \"a\": {},\n  \"b\": [1, 2]\n}\n");
	assert_int_equal(json_parse(*state, slice_of("{}\n,"), &value, &err), -1);
}

static struct process shell(struct arena *arena, const char *script)
{
	struct process process = {.arguments = strings_split(arena, "/bin/sh -c", " ")};

	VEC_PUSH(arena, &process.arguments, script);
	return process;
}

static void process_gives_output_and_status(void **state)
{
	const struct process process = shell(*state, "echo out; echo err >&2; exit 3");
	struct process_result result;
	struct error err;

	assert_ok(process_run(*state, &process, &result, &err), &err);
	assert_string_equal(result.output, "out\nerr\n");
	assert_int_equal(result.exit_status, 3);
}

static void process_is_stopped_at_its_time_limit(void **state)
{
	struct process process = shell(*state, "sleep 60");
	struct process_result result;
	struct error err;

	process.timeout_seconds = 1;
	assert_ok(process_run(*state, &process, &result, &err), &err);
	assert_true(result.timed_out);
}

static int fail_on_seven(void *context, size_t index, struct error *err)
{
	(void)context;
	return index == 7 ? error_input(err, "seven") : 0;
}

static void parallel_for_returns_the_failure(void **state)
{
	struct error err;

	assert_int_equal(parallel_for(7, 4, fail_on_seven, *state, &err), 0);
	assert_int_equal(parallel_for(100, 4, fail_on_seven, *state, &err), -1);
	assert_string_equal(err.message, "seven");
}

static void parallel_spread_gives_each_index_once(void **state)
{
	(void)state;
	for (size_t threads = 1; threads <= 9; threads++) {
		for (size_t count = 1; count <= 30; count++) {
			unsigned long seen = 0;

			for (size_t i = 0; i < count; i++)
				seen |= 1UL << parallel_spread(i, count, threads);
			assert_int_equal(seen, (1UL << count) - 1);
		}
	}
	assert_int_equal(parallel_spread(1, 100, 2), 50);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(map_keeps_every_key_as_it_grows),
		TEST(text_helpers),
		TEST(paths_cannot_climb),
		TEST(writing_leaves_a_hard_link_alone),
		TEST(a_lock_excludes_a_second_holder),
		TEST(sha256_matches_the_standard_vector),
		TEST(canonical_json_sorts_keys),
		TEST(process_gives_output_and_status),
		TEST(process_is_stopped_at_its_time_limit),
		TEST(parallel_for_returns_the_failure),
		TEST(parallel_spread_gives_each_index_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
