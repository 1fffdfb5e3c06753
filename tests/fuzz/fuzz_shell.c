/* Any text, as shell commands in both dialects and as a page. */
#include "formats/text/markup.h"
#include "formats/text/shell.h"
#include "fuzz.h"

static int count_lines(const char *text)
{
	int lines = 1;

	for (; *text; text++)
		lines += *text == '\n';
	return lines;
}

static void check_commands(struct arena *arena, const char *text, enum shell_dialect dialect)
{
	const struct shell_commands commands = shell_parse(arena, text, 1, dialect);
	struct map variables = {0};
	const int lines = count_lines(text);
	int line = 1;

	map_put(arena, &variables, "A", "one two/three");
	VEC_EACH(command, &commands) {
		struct strings words = {0};

		REQUIRE(command->line >= line && command->line <= lines);
		line = command->line;
		VEC_EACH(word, &command->words)
			shell_expand(arena, *word, &variables, true, &words);
		REQUIRE(words.count <= SHELL_MAX_WORDS);
		VEC_EACH(word, &words)
			REQUIRE(**word && strlen(*word) <= SHELL_MAX_WORD);
	}
}

/* Whatever a text has in it, quoted it is one word that stands for itself. */
static void check_quoting(struct arena *arena, const char *text)
{
	const char *quoted = text_shell_word(arena, text);
	const struct shell_commands commands =
		shell_parse(arena, arena_printf(arena, "echo %s", quoted), 1, SHELL_SCRIPT);
	struct strings words = {0};

	REQUIRE(commands.count == 1 && commands.items[0].words.count == 2);
	shell_expand(arena, commands.items[0].words.items[1], &(struct map){0}, false, &words);
	REQUIRE(strlen(quoted) > SHELL_MAX_WORD || text_equal(words.items[0], text));
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const char *text = arena_strdup(arena, slice_dup(arena, input));
	const struct markup_blocks blocks = markup_parse(arena, text);
	int line = 0;

	(void)err;
	check_commands(arena, text, SHELL_SCRIPT);
	check_commands(arena, text, SHELL_PAGE);
	check_quoting(arena, text);
	VEC_EACH(block, &blocks) {
		REQUIRE(block->text && block->line >= line);
		REQUIRE(block->kind != MARKUP_HEADING ||
			(block->level >= 1 && block->level <= MARKUP_MINOR_LEVEL));
		line = block->line;
		markup_plain(arena, block->text, &(struct strings){0});
	}
}
