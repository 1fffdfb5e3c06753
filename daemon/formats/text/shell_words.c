/* What the words of a shell command stand for. */
#include "formats/text/scan.h"
#include "formats/text/shell.h"

#define NAME_CHARACTERS LETTERS DIGITS "_"

enum {
	/* Real scripts nest three substitutions to find their own folder. */
	DEEPEST_EVALUATION = 6
};

struct expansion {
	struct arena *arena;
	const struct map *variables;
	int depth;
	struct strings *words; /* NULL where the result is one word */
	struct buffer word;
};

/* What ends the construct that opens at *at, which then moves past the opening; or 0. */
static char open_construct(const char **at, char inside)
{
	if (scan_text(at, "$(") || (inside == ')' && scan_text(at, "(")))
		return ')';
	if (scan_text(at, "${"))
		return '}';
	if (**at == '`' || (inside != '"' && is_one_of(**at, "'\"")))
		return *(*at)++;
	return 0;
}

const char *shell_skip(const char *at, enum shell_dialect dialect)
{
	char closers[SHELL_MAX_DEPTH + 1] = {0};
	size_t depth = 0;

	do {
		const char inside = closers[depth];
		char closer;

		if (!*at || (depth && *at == '\n' && dialect == SHELL_PAGE))
			break;
		if (*at == inside) {
			depth--;
			at++;
		} else if (*at == '\\' && at[1] && inside != '\'') {
			at += 2;
		} else if (inside != '\'' && depth < SHELL_MAX_DEPTH &&
			   (closer = open_construct(&at, inside))) {
			closers[++depth] = closer;
		} else {
			at++;
		}
	} while (depth);
	return at;
}

size_t shell_assigned_name(const char *word)
{
	const size_t length = strspn(word, NAME_CHARACTERS);

	return word[length] == '=' && word[length + 1] != '=' && !is_digit(*word) ? length : 0;
}

static const char *expand_whole(const struct expansion *outer, const char *text);

static const char *unknown(const struct expansion *expansion, const char *name)
{
	return arena_printf(expansion->arena, SHELL_UNKNOWN "%s" SHELL_UNKNOWN, name);
}

static const char *variable(const struct expansion *expansion, const char *name)
{
	const char *value = map_get(expansion->variables, name);

	return value && strnlen(value, SHELL_MAX_WORD + 1) <= SHELL_MAX_WORD
		       ? value
		       : unknown(expansion, name);
}

static const char *folder_of(struct arena *arena, const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slice_dup(arena, slice_between(path, slash)) : ".";
}

/* What stands between "${" and "}". */
static const char *braced_value(const struct expansion *expansion, const char *at)
{
	const char *name = slice_dup(expansion->arena, scan_while(&at, NAME_CHARACTERS));
	const char *value = map_get(expansion->variables, name);

	scan_text(&at, "[0]");
	if (!*at)
		return variable(expansion, name);
	if (value && text_equal(at, "%/*"))
		return folder_of(expansion->arena, value);
	scan_text(&at, ":");
	if (is_one_of(*at, "-="))
		return value && *value ? value : expand_whole(expansion, at + 1);
	return unknown(expansion, name);
}

/* The ways in which a script finds a folder. */
static const char *command_value(const struct expansion *expansion, const char *text)
{
	const struct shell_commands commands = shell_parse(expansion->arena, text, 1, SHELL_SCRIPT);
	const struct strings *words = commands.count ? &commands.items[0].words : NULL;
	const char *here = variable(expansion, "PWD"), *program, *path;

	if (!words || !words->count)
		return unknown(expansion, "output");
	program = words->items[0];
	if (text_equal(program, "pwd"))
		return here;
	if (!text_equal(program, "dirname") && !text_equal(program, "cd") &&
	    !text_equal(program, "realpath") && !text_equal(program, "readlink"))
		return unknown(expansion, "output");
	path = expand_whole(expansion, words->items[words->count - 1]);
	if (text_equal(program, "dirname"))
		return folder_of(expansion->arena, path);
	return is_one_of(*path, "/" SHELL_UNKNOWN)
		       ? path
		       : arena_printf(expansion->arena, "%s/%s", here, path);
}

/* NULL unless a substitution starts at *at. */
static const char *take_substitution(const struct expansion *expansion, const char **at)
{
	const char *start = *at, *inner;

	if (*start == '`' || text_starts(start, "$(") || text_starts(start, "${")) {
		*at = shell_skip(start, SHELL_SCRIPT);
		inner = start + (*start == '`' ? 1 : 2);
		if (*at <= inner || expansion->depth >= DEEPEST_EVALUATION)
			return unknown(expansion, "output");
		inner = slice_dup(expansion->arena, slice_between(inner, *at - 1));
		return text_starts(start, "${") ? braced_value(expansion, inner)
						: command_value(expansion, inner);
	}
	if (*start != '$' || !is_one_of(start[1], NAME_CHARACTERS "@*#?!$"))
		return NULL;
	*at += 2;
	if (is_one_of(start[1], LETTERS "_"))
		scan_while(at, NAME_CHARACTERS);
	return variable(expansion, slice_dup(expansion->arena, slice_between(start + 1, *at)));
}

static void end_word(struct expansion *expansion)
{
	if (expansion->word.length && expansion->words->count < SHELL_MAX_WORDS)
		VEC_PUSH(expansion->arena, expansion->words, buffer_text(&expansion->word));
	expansion->word = (struct buffer){.arena = expansion->arena};
}

static void expand(struct expansion *expansion, const char *at)
{
	size_t size = strlen(at);
	char quote = 0;

	while (*at && size <= SHELL_MAX_WORD) {
		const char *value = quote == '\'' ? NULL : take_substitution(expansion, &at);

		if (value) {
			size += strlen(value);
			for (; *value; value++)
				if (!quote && expansion->words && is_space(*value))
					end_word(expansion);
				else
					buffer_add(&expansion->word, value, 1);
		} else if (*at == quote) {
			quote = 0;
			at++;
		} else if (!quote && is_one_of(*at, "'\"")) {
			quote = *at++;
		} else if (quote != '\'' && scan_text(&at, "\\\n")) {
			continue;
		} else {
			if (*at == '\\' && at[1] &&
			    (!quote || (quote == '"' && is_one_of(at[1], "$`\"\\"))))
				at++;
			buffer_add(&expansion->word, at++, 1);
		}
	}
	if (size <= SHELL_MAX_WORD)
		return;
	expansion->word = (struct buffer){.arena = expansion->arena};
	buffer_puts(&expansion->word, unknown(expansion, "long"));
}

static const char *expand_whole(const struct expansion *outer, const char *text)
{
	struct expansion inner = {.arena = outer->arena,
				  .variables = outer->variables,
				  .depth = outer->depth + 1,
				  .word = {.arena = outer->arena}};

	expand(&inner, text);
	return buffer_text(&inner.word);
}

void shell_expand(struct arena *arena, const char *word, const struct map *variables, bool splits,
		  struct strings *out)
{
	struct expansion expansion = {
		.arena = arena, .variables = variables, .words = out, .word = {.arena = arena}};

	if (!splits) {
		VEC_PUSH(arena, out, expand_whole(&expansion, word));
		return;
	}
	expand(&expansion, word);
	end_word(&expansion);
}
