#include "support.h"

#include "base/file.h"
#include "base/process.h"
#include "project/submodules.h"

/* `clone` is a plain clone of a project whose submodule has one of its own, and has moved on. */
static const char repositories[] =
	"make() { git init -q $1 && echo $1 >$1/$1.py && git -C $1 add . && git -C $1 commit -qm "
	"a; }\n"
	"add() { git -C $1 submodule -q add ../$2 \"$3\" && git -C $1 commit -qm b; }\n"
	"make inner && make library && make project && add library inner inner &&\n"
	"add project library 'third party/library' && git clone -q project clone &&\n"
	"echo later >library/library.py && git -C library commit -qam c";

static const char *shell(struct arena *arena, const char *folder, const char *script)
{
	const char *words[] = {"/bin/sh", "-c", script};
	const char *variables[] = {"PATH=/usr/bin:/bin", arena_printf(arena, "HOME=%s", folder)};
	const struct process process = {
		.arguments = {.items = words, .count = COUNT_OF(words)},
		.environment = &(struct strings){.items = variables, .count = COUNT_OF(variables)},
		.folder = folder};
	struct process_result result;
	struct error err;

	put_file(arena, folder, ".gitconfig",
		 "[user]\nname = T\nemail = t@envd.test\n[protocol \"file\"]\nallow = always\n");
	assert_ok(process_run(arena, &process, &result, &err), &err);
	if (result.exit_status)
		fail_msg("%s: %s", script, result.output);
	return result.output;
}

static struct catalog *offline_catalog(struct arena *arena)
{
	struct settings *settings = NEW(arena, struct settings);

	*settings = (struct settings){.home = scratch_folder(arena), .offline = true};
	return catalog_new(arena, settings, NULL, "x86_64", NULL);
}

static void git_takes_a_filled_submodule_for_its_own(void **state)
{
	const char *folder = scratch_folder(*state), *root = path_join(*state, folder, "clone");
	struct submodules found;
	struct error err;

	shell(*state, folder, repositories);
	found = submodules_list(*state, root);
	assert_int_equal(found.count, 1);
	assert_string_equal(found.items[0].path, "third party/library");
	assert_true(found.items[0].is_empty);
	assert_ok(submodule_fill(offline_catalog(*state), root, found.items, &err), &err);
	assert_false(submodules_list(*state, root).items[0].is_empty);
	assert_string_equal(shell(*state, folder,
				  "cd clone && git status --porcelain --ignored &&"
				  "git submodule -q update --init --recursive &&"
				  "git status --porcelain && cd third*/library && git fsck &&"
				  "cat library.py inner/inner.py"),
			    "library\ninner\n");
}

static void outside_git_the_default_branch_is_taken(void **state)
{
	const char *folder = scratch_folder(*state), *root = path_join(*state, folder, "clone");
	struct submodules found;
	struct error err;

	shell(*state, folder, repositories);
	shell(*state, folder, "rm -rf clone/.git clone/third*");
	found = submodules_list(*state, root);
	assert_int_equal(found.count, 1);
	assert_null(found.items[0].commit);
	assert_ok(submodule_fill(offline_catalog(*state), root, found.items, &err), &err);
	assert_string_equal(shell(*state, folder, "cat clone/third*/library/library.py"),
			    "later\n");
}

static void a_failure_leaves_nothing(void **state)
{
	const char *folder = scratch_folder(*state), *root = path_join(*state, folder, "clone");
	struct error err;

	shell(*state, folder, repositories);
	shell(*state, folder, "rm -rf inner");
	assert_int_equal(submodule_fill(offline_catalog(*state), root,
					submodules_list(*state, root).items, &err),
			 -1);
	assert_contains(err.message, "in the submodule 'inner'");
	assert_string_equal(shell(*state, folder, "cd clone/third* && find ."), ".\n./library\n");
}

static void places_outside_the_project_are_left_out(void **state)
{
	static const char *const paths[] = {"../out", "link/out", ".git/hooks", ".", "fine/"};
	const char *root = scratch_folder(*state);
	struct buffer text = {.arena = *state};
	struct submodules found;

	buffer_puts(&text, "\xEF\xBB\xBF");
	for (size_t i = 0; i < COUNT_OF(paths); i++)
		buffer_printf(&text,
			      "[submodule \"%zu\"]\r\npath = %s\r\nurl = git@127.0.0.1:a/b\r\n", i,
			      paths[i]);
	put_file(*state, root, ".gitmodules", buffer_text(&text));
	assert_int_equal(symlink(scratch_folder(*state), path_join(*state, root, "link")), 0);
	found = submodules_list(*state, root);
	assert_int_equal(found.count, 1);
	assert_string_equal(found.items[0].path, "fine");
	assert_string_equal(found.items[0].url, "ssh://git@127.0.0.1/a/b");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(git_takes_a_filled_submodule_for_its_own),
		TEST(outside_git_the_default_branch_is_taken),
		TEST(a_failure_leaves_nothing),
		TEST(places_outside_the_project_are_left_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
