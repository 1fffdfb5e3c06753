#include "formats/text/shell.h"
#include "support.h"

/* Each simple command as "LINE:WORD,WORD", with "?" around what is unknown. */
static const char *read_as(struct arena *arena, const char *text, enum shell_dialect dialect)
{
	const struct shell_commands commands = shell_parse(arena, text, 1, dialect);
	struct strings shown = {0};
	struct map variables = {0};

	map_put(arena, &variables, "TWO", "a b");
	map_put(arena, &variables, "0", "/p/tools/run.sh");
	map_put(arena, &variables, "PWD", "/p");
	VEC_EACH(command, &commands) {
		struct strings words = {0};

		VEC_EACH(word, &command->words)
			shell_expand(arena, *word, &variables, true, &words);
		if (command->kind == SHELL_SIMPLE)
			VEC_PUSH(arena, &shown,
				 arena_printf(arena, "%d:%s", command->line,
					      strings_join(arena, &words, ",")));
	}
	return text_replace(arena, strings_join(arena, &shown, " "), SHELL_UNKNOWN, "?");
}

static void scripts_are_split_as_a_shell_splits_them(void **state)
{
	static const char *const cases[][2] = {
		{"a 'b c' \"d\\\"e\" f\\ g", "1:a,b c,d\"e,f g"},
		{"a && b; c | d || e &\nf", "1:a 1:b 1:c 1:d 1:e 2:f"},
		{"a \\\n b # c\nd#e", "1:a,b 3:d#e"},
		{"a > log 2>&1 b < in", "1:a,b"},
		{"a x>=1.7 y<2 z >= 3", "1:a,x>=1.7,y<2,z,>=,3"},
		{"a $TWO \"$TWO\" '$TWO' ${TWO}c", "1:a,a,b,a b,$TWO,a,bc"},
		{"a $NO ${NO:-7} $(b; c) `d`", "1:a,?NO?,7,?output?,?output?"},
		{"a $(dirname \"$0\")/t.py ${0%/*}", "1:a,/p/tools/t.py,/p/tools"},
		{"a \"$(cd \"$(dirname $0)/..\" && pwd)\" $(pwd)", "1:a,/p/tools/..,/p"},
		{"cat <<-'END'\nb\n\tEND\nc", "1:cat 4:c"},
		{"if a; then b; elif c; then d; else e; fi", "1:b 1:d 1:e"},
		{"case $x in\n a|b) c;;\n (*) d\nesac\ne", "2:c 3:d 5:e"},
		{"for i in 1 2; do a; done; f() { b; }; (c)", "1:a 1:b 1:c"},
		{"a 'b\nc' d", "1:a,b\nc,d"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(read_as(*state, cases[i][0], SHELL_SCRIPT), cases[i][1]);
}

static void pages_have_prompts_placeholders_and_stray_quotes(void **state)
{
	static const char *const cases[][2] = {
		{"$ a\n(env) $ b\nme@box:~/x$ c\n!d\n> e", "1:a 2:b 3:c 4:d 5:e"},
		{"a==<your version> {GPU ID} b", "1:a==?placeholder?,?placeholder?,b"},
		{"it's here\nb", "1:its here 2:b"},
		{"a \\  \n b", "1:a,b"},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++)
		assert_string_equal(read_as(*state, cases[i][0], SHELL_PAGE), cases[i][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(scripts_are_split_as_a_shell_splits_them),
		TEST(pages_have_prompts_placeholders_and_stray_quotes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
