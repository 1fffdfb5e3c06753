/*
 * Picks from a build's output, as it goes by, the few lines that say why it failed: a compiler's or
 * linker's first error, or else the last Python exception, or else the last lines. After them come
 * the last lines in which the source tells its user what to do.
 * Start with `struct first_error e = {.arena = arena, .source = folder}`.
 */
#pragma once

#include "base/pattern.h"

enum {
	EXCERPT_LINES = 5,
	EXCERPT_WIDTH = 400,
};

struct excerpt {
	char lines[EXCERPT_LINES][EXCERPT_WIDTH];
	size_t count;
	bool open; /* the next line may belong to it */
};

struct first_error {
	struct arena *arena;
	const char *source; /* paths are shown relative to this folder; may be NULL */
	struct excerpt compiler, exception, tail, advice;
	bool in_traceback, in_warning, step_failed;
	const struct pattern *advice_pattern;
};

void first_error_feed(struct first_error *scan, struct slice line);
/* Lines with no final newline; "" if nothing was said. */
NEVER_NULL const char *first_error_text(const struct first_error *scan);
