/* Puts the prefix where a conda package has the path of its build. */
#include "base/file.h"
#include "env/fileset.h"

/* Each C string that has the placeholder is shortened in place, and padded with NULs. */
static void fill_binary(struct arena *arena, char *data, size_t size, const char *placeholder,
			const char *prefix)
{
	char *next = data, *found;

	while ((found = memmem(next, size - (size_t)(next - data), placeholder,
			       strlen(placeholder)))) {
		const size_t room = strlen(found);
		const char *filled = text_replace(arena, found, placeholder, prefix);

		strncpy(found, filled, room);
		next = found + room;
	}
}

/* In Python source the prefix stands inside string literals, of either kind of quote. */
static const char *as_python_literal(struct arena *arena, const char *text)
{
	static const char *const escapes[][2] = {
		{"\\", "\\\\"}, {"'", "\\'"}, {"\"", "\\\""}, {"\n", "\\n"}, {"\r", "\\r"}};

	for (size_t i = 0; i < COUNT_OF(escapes); i++)
		text = text_replace(arena, text, escapes[i][0], escapes[i][1]);
	return text;
}

/* GCC splits its specs at spaces, and gives '%' a meaning. Nothing escapes ';', '#' or a brace. */
static const char *as_gcc_spec(struct arena *arena, const char *text)
{
	struct buffer spec = {.arena = arena};

	for (; *text; text++)
		buffer_printf(&spec, strchr(" \t%|\\", *text) ? "\\%c" : "%c", *text);
	return buffer_text(&spec);
}

static const char *spelled_for(struct arena *arena, const char *path, const char *prefix)
{
	if (text_ends(path, ".py"))
		return as_python_literal(arena, prefix);
	return text_ends(path, "/specs") ? as_gcc_spec(arena, prefix) : prefix;
}

static struct slice fill_text(struct arena *arena, struct slice text, const struct item *item,
			      const char *prefix)
{
	const char *spelling = spelled_for(arena, item->path, prefix);
	const char *placeholder = item->placeholder, *command = "", *option;
	struct buffer filled = {.arena = arena};
	struct slice body = text, line;
	size_t length;

	if (text_starts(text.data, "#!") && slice_next(&body, '\n', &line))
		command = slice_dup(arena,
				    slice_trim((struct slice){line.data + 2, line.length - 2}));
	if (!text_starts(command, placeholder)) {
		buffer_add_replaced(&filled, text, placeholder, spelling);
		return buffer_slice(&filled);
	}
	buffer_add_replaced(&filled, body, placeholder, spelling);
	command += strlen(placeholder);
	length = strcspn(command, " \t");
	option = command + length + strspn(command + length, " \t");
	return script_with_interpreter(
		arena, arena_printf(arena, "%s%.*s", prefix, (int)length, command),
		text_replace(arena, option, placeholder, prefix), buffer_slice(&filled));
}

int placeholder_fill(struct arena *arena, const char *source, const struct item *item,
		     const char *prefix, struct slice *out, struct error *err)
{
	if (file_read(arena, source, (size_t)item->source->size, out, err) < 0)
		return -1;
	if (item->binary)
		fill_binary(arena, (char *)out->data, out->length, item->placeholder, prefix);
	else
		*out = fill_text(arena, *out, item, prefix);
	return 0;
}
