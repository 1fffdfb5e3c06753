/* Follows what commands would do to the shell itself: its variables, its folder and its blocks. */
#include "base/error.h"
#include "base/file.h"
#include "formats/text/scan.h"
#include "project/documents/reader.h"

enum {
	DEEPEST_SCRIPT = 4,
	WORK_OF_A_WORD = 64,
	MOST_EXPORTED = 100,
};

struct block {
	struct passage outside;
	const char *folder; /* to return to after a subshell, or NULL */
};

struct blocks {
	struct block open[SHELL_MAX_DEPTH];
	size_t depth; /* may pass the size of the array */
};

struct terminal terminal_open(struct document_reader *reader, const char *file, enum rank rank)
{
	return (struct terminal){.reader = reader,
				 .passage = {.file = file, .line = 1, .rank = rank},
				 .folder = PROJECT_PATH,
				 .previous_folder = PROJECT_PATH,
				 .clones = NEW(reader->arena, struct clones)};
}

void terminal_need(const struct terminal *terminal, enum need_kind kind, const char *text)
{
	document_need(terminal->reader, &terminal->passage, document_rank(&terminal->passage), kind,
		      text);
}

static void expand(struct terminal *terminal, const char *word, bool splits, struct strings *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct document_reader *reader = terminal->reader;
	struct strings words = {0};

	if (!document_spend(reader, strlen(word) + WORK_OF_A_WORD))
		return;
	map_put(reader->arena, &terminal->variables, "PWD", terminal->folder);
	shell_expand(scratch, word, &terminal->variables, splits, &words);
	VEC_EACH(one, &words)
		if (out->count < SHELL_MAX_WORDS &&
		    document_spend(reader, strlen(*one) + WORK_OF_A_WORD))
			VEC_PUSH(reader->arena, out, arena_strdup(reader->arena, *one));
}

void terminal_assign(struct terminal *terminal, const char *word, bool exports)
{
	struct arena *arena = terminal->reader->arena;
	const size_t length = shell_assigned_name(word);
	const char *name = length ? arena_strndup(arena, word, length) : word;
	struct strings value = {0};

	if (length)
		expand(terminal, word + length + 1, false, &value);
	if (value.count)
		map_put(arena, &terminal->variables, name, value.items[0]);
	if (exports && terminal->exported.count < MOST_EXPORTED)
		strings_add_once(arena, &terminal->exported, name);
}

void terminal_read_script(struct terminal *terminal, const char *file, struct strings arguments)
{
	struct document_reader *reader = terminal->reader;
	struct arena *arena = reader->arena;
	const struct passage *earlier = map_get(&reader->scripts_read, file);
	const char *path = path_join(arena, PROJECT_PATH, file), *text;
	struct terminal inner = terminal_open(reader, file, RANK_SCRIPT);

	inner.passage.is_optional = terminal->passage.is_optional;
	inner.passage.is_for_other_platform = terminal->passage.is_for_other_platform;
	if (terminal->passage.rank == RANK_DOCKERFILE)
		inner.passage.rank = RANK_DOCKERFILE;
	if (terminal->depth >= DEEPEST_SCRIPT ||
	    (earlier && document_rank(earlier) <= document_rank(&inner.passage)))
		return;
	map_put(arena, &reader->scripts_read, file,
		arena_memdup(arena, &inner.passage, sizeof(inner.passage)));
	text = document_load(reader, file);
	if (!text)
		return;
	inner.folder = terminal->folder;
	inner.clones = terminal->clones;
	inner.depth = terminal->depth + 1;
	inner.arguments = arguments;
	/* The Python files that a build script runs are not ways to start the project. */
	inner.lists_runs = terminal->lists_runs &&
			   !text_mentions(path_name(file), "make|build|compile|install*|setup");
	VEC_EACH(name, &terminal->exported) {
		map_put(arena, &inner.variables, *name, map_get(&terminal->variables, *name));
		VEC_PUSH(arena, &inner.exported, *name);
	}
	VEC_EACH(word, &terminal->assigned)
		terminal_assign(&inner, *word, true);
	map_put(arena, &inner.variables, "0", path);
	map_put(arena, &inner.variables, "BASH_SOURCE", path);
	for (size_t i = 0; i < arguments.count && i < 9; i++)
		map_put(arena, &inner.variables, arena_printf(arena, "%zu", i + 1),
			arguments.items[i]);
	terminal_read(&inner, text, 1, SHELL_SCRIPT);
}

static void read_simple(struct terminal *terminal, const struct shell_command *command)
{
	struct strings words = {0}, rest = command->words;
	const char *program;

	terminal->assigned = (struct strings){0};
	for (; shell_assigned_name(word_at(rest, 0)); rest = words_after(rest, 1))
		expand(terminal, word_at(rest, 0), false, &terminal->assigned);
	if (!rest.count || text_equal(word_at(rest, 0), "export") ||
	    path_matches("@(local|readonly|declare)", word_at(rest, 0))) {
		VEC_EACH(word, &command->words)
			if (!rest.count || word > rest.items)
				terminal_assign(terminal, *word,
						text_equal(word_at(rest, 0), "export"));
		return;
	}
	VEC_EACH(word, &rest)
		expand(terminal, *word, true, &words);
	program = word_at(words, 0);
	if (text_equal(program, "cd") || text_equal(program, "pushd"))
		terminal_change_folder(terminal, words.count > 1 ? words.items[1] : "~");
	else if (text_equal(program, "popd"))
		terminal_change_folder(terminal, "-");
	else
		terminal_program(terminal, words);
}

static const char *letters_of(struct arena *arena, const char *text)
{
	struct buffer letters = {.arena = arena};

	for (; *text; text++)
		if (is_alnum(*text))
			buffer_add(&letters, (char[]){to_lower(*text)}, 1);
	return buffer_text(&letters);
}

/* Whether the README's "setup.sh --new-env" asks for `[ "$NEW_ENV" = true ]` or "--new-env)". */
static bool is_asked_for(struct terminal *terminal, const struct strings *condition)
{
	struct arena *arena = terminal->reader->arena;

	VEC_EACH(word, condition)
		if (path_matches("?([\"'])@(!|!=|-z|-ne|false|0)?([\"'])", *word))
			return false;
	VEC_EACH(argument, &terminal->arguments) {
		const char *flag = letters_of(arena, *argument);

		VEC_EACH(word, condition)
			if (text_starts(*argument, "--") && *flag &&
			    document_spend(terminal->reader, strlen(*word) + WORK_OF_A_WORD) &&
			    text_equal(flag, letters_of(arena, *word)))
				return true;
	}
	return false;
}

/* The body is read once, with the variable standing for all its values. */
static void read_loop(struct terminal *terminal, struct strings words)
{
	struct arena *arena = terminal->reader->arena;
	struct strings values = {0};

	for (size_t i = 2; i < words.count; i++)
		expand(terminal, words.items[i], true, &values);
	map_put(arena, &terminal->variables, words.items[0], strings_join(arena, &values, " "));
}

static void read_structure(struct terminal *terminal, const struct shell_command *command,
			   struct blocks *blocks)
{
	const bool is_open = blocks->depth && blocks->depth <= SHELL_MAX_DEPTH;
	const struct block *last = is_open ? &blocks->open[blocks->depth - 1] : NULL;
	const char *condition = strings_join(terminal->reader->arena, &command->words, " ");

	if (command->kind == SHELL_END || command->kind == SHELL_BRANCH) {
		if (last)
			terminal->passage = last->outside;
		if (last && last->folder)
			terminal->folder = last->folder;
		blocks->depth -= command->kind == SHELL_END && blocks->depth;
	} else if (blocks->depth++ < SHELL_MAX_DEPTH) {
		blocks->open[blocks->depth - 1] =
			(struct block){terminal->passage,
				       command->kind == SHELL_SUBSHELL ? terminal->folder : NULL};
	}
	if (command->kind == SHELL_IF || command->kind == SHELL_BRANCH) {
		terminal->passage.is_optional |= !is_asked_for(terminal, &command->words);
		terminal->passage.is_for_other_platform |=
			!strchr(condition, '!') && document_names_other_platform(condition);
	} else if (command->kind == SHELL_LOOP && text_equal(word_at(command->words, 1), "in")) {
		read_loop(terminal, command->words);
	}
}

static void apply_comment(struct terminal *terminal, const char *comment)
{
	if (!comment || !document_spend(terminal->reader, strlen(comment)))
		return;
	/* A command that is commented out says nothing about the next. */
	if (text_mentions(comment, "# pip install|# conda install|# git|# python setup.py"))
		return;
	terminal->passage.is_optional |=
		text_mentions(comment, "optional*|if you want|if you need|if you wish|if needed|"
				       "alternatively|only needed|only required");
	terminal->passage.is_for_other_platform |= document_names_other_platform(comment);
}

void terminal_read(struct terminal *terminal, const char *text, int line,
		   enum shell_dialect dialect)
{
	const struct shell_commands commands =
		shell_parse(terminal->reader->arena, text, line, dialect);
	const struct passage start = terminal->passage;
	struct blocks blocks = {0};

	VEC_EACH(command, &commands) {
		const struct passage outside = terminal->passage;

		if (!document_spend(terminal->reader, WORK_OF_A_WORD) ||
		    cancel_check(IGNORE_ERROR) < 0)
			break;
		if (command->kind != SHELL_SIMPLE) {
			read_structure(terminal, command, &blocks);
			continue;
		}
		terminal->passage.line = command->line;
		terminal->passage.is_optional |= command->is_fallback;
		apply_comment(terminal, command->comment);
		apply_comment(terminal, command->remark);
		read_simple(terminal, command);
		terminal->passage = outside;
	}
	terminal->passage = start;
}
