#include "build/first_error.h"

#include <stdio.h>

/* An order to the reader, or an installer's command. */
#define ADVICE                                                                                     \
	"(^ *|[.:;,!] +|\\b(please|must|should|(need|have) to|try( to)?|first|and|or) +)"          \
	"(re)?(install|set|export|specify|upgrade|define) +([^ =u]|u[^p])|"                        \
	"\\bplease +(add|run|use|build|provide|download|check)\\b|\\b(make sure|ensure) |"         \
	"\\b(pip3?|conda|apt(-get)?|yum|dnf) +install\\b"

enum {
	LONGEST_ADVICE = 300, /* a longer line is a command that the build runs */
	ADVICE_SHOWN = 3,
};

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

/*
 * Python's warnings go on in indented lines, or between two "!!". Those of setuptools are addressed
 * to the package's author, and a build that works has them too.
 */
static bool is_in_warning(struct first_error *scan, const char *line)
{
	if (*line != ' ' && !text_starts(line, "!!"))
		scan->in_warning = strstr(line, "Warning: ") && strstr(line, ".py:");
	return scan->in_warning;
}

/* After a colon, an indented line is the command that the advice gives. */
static void follow_advice(struct first_error *scan, const char *line)
{
	const struct slice words = slice_trim(slice_of(line));
	const bool quotes_source = *line == ' ' && (scan->in_traceback || strstr(line, " | "));
	const bool goes_on = scan->advice.open && *line == ' ';

	scan->advice.open = false;
	if (is_in_warning(scan, line) || quotes_source || words.length > LONGEST_ADVICE ||
	    strstr(line, ": warning") || strstr(line, ": note: "))
		return;
	if (!scan->advice_pattern)
		scan->advice_pattern = pattern_compile(scan->arena, ADVICE, true);
	if (!goes_on && !pattern_find(scan->advice_pattern, words, NULL))
		return;
	excerpt_add(&scan->advice, line);
	scan->advice.open = words.data[words.length - 1] == ':';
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
	follow_advice(scan, text);
	excerpt_add(&scan->tail, text);
}

static bool excerpt_has(const struct excerpt *excerpt, const char *line)
{
	for (size_t i = 0; i < excerpt->count; i++)
		if (text_equal(excerpt->lines[i], line))
			return true;
	return false;
}

const char *first_error_text(const struct first_error *scan)
{
	const struct excerpt *best = scan->exception.count ? &scan->exception : &scan->tail;
	const struct excerpt *advice = &scan->advice;
	struct buffer text = {.arena = scan->arena};

	if (scan->compiler.count)
		best = &scan->compiler;
	for (size_t i = 0; i < best->count; i++)
		buffer_printf(&text, "%s%s", i ? "\n" : "", best->lines[i]);
	for (size_t i = 0; i < advice->count; i++)
		if (i + ADVICE_SHOWN >= advice->count && !excerpt_has(best, advice->lines[i]))
			buffer_printf(&text, "\n%s", advice->lines[i]);
	return buffer_text(&text);
}
