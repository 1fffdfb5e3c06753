#include "build/first_error.h"

#include <stdio.h>

static const char *const error_marks[] = {
	": error: ",
	": fatal error: ",
	": internal compiler error",
	"): error",
	"): catastrophic error",
	"nvcc fatal",
	"nvcc error",
	"ptxas fatal",
	"ptxas error",
	"nvlink fatal",
	"nvlink error",
	": undefined reference to",
	": multiple definition of",
	"ld: cannot find",
	"CMake Error",
};

/* When it is full, the oldest line makes room. */
static void excerpt_add(struct excerpt *excerpt, const char *line)
{
	if (excerpt->count == EXCERPT_LINES)
		memmove(excerpt->lines, excerpt->lines + 1, --excerpt->count * EXCERPT_WIDTH);
	snprintf(excerpt->lines[excerpt->count++], EXCERPT_WIDTH, "%s", line);
}

static void excerpt_continue(struct excerpt *excerpt, const char *line, bool belongs)
{
	excerpt->open &= belongs && excerpt->count < EXCERPT_LINES;
	if (excerpt->open)
		excerpt_add(excerpt, line);
}

/* An indented line quotes source, which may say anything. */
static bool is_compiler_error(const char *line)
{
	for (size_t i = 0; *line != ' ' && i < COUNT_OF(error_marks); i++)
		if (strstr(line, error_marks[i]))
			return true;
	return false;
}

static void follow_compiler(struct first_error *scan, const char *line)
{
	/* Errors before ninja's first failed step came from probes, which are allowed to fail. */
	if (text_starts(line, "FAILED: ") && !scan->step_failed) {
		scan->step_failed = true;
		scan->compiler = (struct excerpt){0};
	}
	excerpt_continue(&scan->compiler, line, *line == ' ');
	if (!scan->compiler.count && is_compiler_error(line)) {
		excerpt_add(&scan->compiler, line);
		scan->compiler.open = true;
	}
}

/* Keeps the innermost frame in the source, whose path is relative by now, and the message. */
static void follow_python(struct first_error *scan, const char *line)
{
	static const char frame[] = "  File \"";

	if (text_starts(line, "Traceback (most recent call last):")) {
		scan->exception = (struct excerpt){0};
		scan->in_traceback = true;
	} else if (!scan->in_traceback) {
		excerpt_continue(&scan->exception, line, true);
	} else if (text_starts(line, frame) && !strchr("/<", line[strlen(frame)])) {
		scan->exception.count = 0;
		excerpt_add(&scan->exception, line + strspn(line, " "));
	} else if (*line != ' ') {
		excerpt_add(&scan->exception, line);
		scan->exception.open = true;
		scan->in_traceback = false;
	}
}

void first_error_feed(struct first_error *scan, struct slice line)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = slice_dup(scratch, line);

	if (!slice_trim(line).length)
		return;
	if (scan->source)
		text = text_replace(scratch, text, arena_printf(scratch, "%s/", scan->source), "");
	/* setuptools ends with such a line, and what came before is then of no interest. */
	if (text_starts(text, "error: ")) {
		scan->tail.count = 0;
		scan->exception = (struct excerpt){0};
	}
	follow_compiler(scan, text);
	follow_python(scan, text);
	excerpt_add(&scan->tail, text);
}

const char *first_error_text(const struct first_error *scan)
{
	const struct excerpt *best = scan->exception.count ? &scan->exception : &scan->tail;
	struct buffer text = {.arena = scan->arena};

	if (scan->compiler.count)
		best = &scan->compiler;
	for (size_t i = 0; i < best->count; i++)
		buffer_printf(&text, "%s%s", i ? "\n" : "", best->lines[i]);
	return buffer_text(&text);
}
