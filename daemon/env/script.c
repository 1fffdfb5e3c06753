/* Scripts that start the prefix's own programs, whatever its path holds. */
#include <ctype.h>

#include "base/file.h"
#include "env/fileset.h"

enum {
	SHEBANG_MAX_BYTES = 127 /* before Linux 5.1 */
};

static bool is_plain(char c)
{
	return c >= ' ' && c <= '~';
}

static bool is_all_plain(const char *text)
{
	while (is_plain(*text))
		text++;
	return !*text;
}

/* A shell word in printable ASCII, since Python will read it as part of a comment. */
static const char *plain_shell_word(struct arena *arena, const char *text)
{
	struct buffer word = {.arena = arena};

	if (is_all_plain(text))
		return text_shell_word(arena, text);
	buffer_puts(&word, "\"$(printf '");
	for (; *text; text++)
		buffer_printf(&word, is_plain(*text) && !strchr("%\\'", *text) ? "%c" : "\\%03o",
			      (unsigned char)*text);
	buffer_puts(&word, "')\"");
	return buffer_text(&word);
}

/*
 * Makes a script that is both shell and Python. Python skips a form feed, so to it the added line
 * is a comment, and the script keeps its docstring and its __future__ imports. To the shell the
 * line is a command that fails, and then an exec of the interpreter.
 */
static void start_through_shell(struct buffer *script, const char *interpreter, const char *option,
				struct slice *body)
{
	struct slice rest = *body, line;

	buffer_puts(script, "#!/bin/sh\n");
	/* An encoding can be declared no later than on the second line. */
	if (slice_next(&rest, '\n', &line) && line.length && *line.data == '#') {
		buffer_add(script, line.data, line.length);
		buffer_puts(script, "\n");
		*body = rest;
	}
	buffer_printf(script, "\f#/ 2>/dev/null; exec %s %s%s\"$0\" \"$@\"\n",
		      plain_shell_word(script->arena, interpreter),
		      *option ? plain_shell_word(script->arena, option) : "", *option ? " " : "");
}

struct slice script_with_interpreter(struct arena *arena, const char *interpreter,
				     const char *option, struct slice body)
{
	const char *direct =
		arena_printf(arena, "#!%s%s%s\n", interpreter, *option ? " " : "", option);
	struct buffer script = {.arena = arena};

	if (strlen(direct) <= SHEBANG_MAX_BYTES && is_all_plain(interpreter) &&
	    !strchr(interpreter, ' '))
		buffer_puts(&script, direct);
	else if (text_starts(path_name(interpreter), "python"))
		start_through_shell(&script, interpreter, option, &body);
	else
		buffer_printf(&script, "#!/usr/bin/env %s%s%s%s\n", *option ? "-S " : "",
			      path_name(interpreter), *option ? " " : "", option);
	buffer_add(&script, body.data, body.length);
	return buffer_slice(&script);
}

static bool is_dotted_name(const char *text)
{
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (!isalnum(*c) && *c < 0x80 && *c != '_' && *c != '.')
			return false;
	return *text && *text != '.';
}

int script_add_entry_point(const struct target *target, struct fileset *fileset, const char *name,
			   const char *reference, struct error *err)
{
	struct arena *arena = target->arena;
	const struct strings words = strings_split(
		arena, arena_strndup(arena, reference, strcspn(reference, "[")), ": \t");
	struct item item = {.kind = ITEM_TEXT, .executable = true};
	const char *body, *object;

	item.path = prefix_relative(arena, "bin", name);
	if (!item.path || !text_starts(item.path, "bin/"))
		return error_input(err, "the entry point '%s' would lie outside bin/", name);
	if (words.count != 2 || !is_dotted_name(words.items[0]) || !is_dotted_name(words.items[1]))
		return error_input(err, "the entry point '%s' is '%s', and not 'module:function'",
				   name, reference);
	object = words.items[1];
	body = arena_printf(arena,
			    "import sys\n\n"
			    "from %s import %.*s\n\n"
			    "if __name__ == \"__main__\":\n"
			    "    sys.exit(%s())\n",
			    words.items[0], (int)strcspn(object, "."), object, object);
	item.content = script_with_interpreter(arena, target->python, "", slice_of(body));
	VEC_PUSH(arena, &fileset->items, item);
	return 0;
}
