/*
 * Printing. Text from indexes and compilers passes through here, and never controls the terminal.
 */
#pragma once

#include <stdio.h>

#include "base/events.h"
#include "base/json.h"

/* Valid UTF-8 with no control characters but newlines and tabs. */
NEVER_NULL const char *printable(struct arena *arena, const char *text);
/* The same, with spaces for those two. */
NEVER_NULL const char *printable_line(struct arena *arena, const char *text);
/* The same two for a string member of a JSON object, with "" where it is absent. */
NEVER_NULL const char *text_at(struct arena *arena, const cJSON *object, const char *key);
NEVER_NULL const char *line_at(struct arena *arena, const cJSON *object, const char *key);

/* Parameters of the terminal's SGR escape sequence. */
#define STYLE_BOLD "1"
#define STYLE_ERROR "1;31"
#define STYLE_WARNING "1;33"

/* Whether the stream is a terminal that can move its cursor. */
bool is_terminal(FILE *stream);
/* 80 where there is no terminal to ask. */
size_t terminal_width(FILE *stream);
/* The text as it is, unless the stream is a terminal and NO_COLOR is unset or empty. */
NEVER_NULL const char *styled(struct arena *arena, FILE *stream, const char *style,
			      const char *text);

/* "LABEL: first line", with the further lines indented, on stderr. */
void print_message(struct arena *arena, const char *label, const char *text);
void print_causes(struct arena *arena, const cJSON *result);
/* The causes as a numbered list with their evidence, on stdout. */
void print_findings(struct arena *arena, const cJSON *result);
/* The result's "text" as it is, if it has one. */
void print_text(struct arena *arena, const cJSON *result);
/* On one line, as valid UTF-8. */
void print_json(struct arena *arena, const cJSON *value);

enum {
	TABLE_COLUMNS = 3
};

struct table_row {
	const char *cells[TABLE_COLUMNS];
};

struct table {
	struct arena *arena;
	int indent;
	struct VEC(struct table_row) rows;
};

/* A NULL cell is empty. */
void table_add(struct table *table, const char *first, const char *second, const char *last);
void table_print(const struct table *table);

/*
 * progress.c shows a job's events on stderr. Notes and warnings are lines. Progress is bars on a
 * terminal, and elsewhere a plain line now and then for a task that takes long.
 */
struct display;

NEVER_NULL struct display *display_new(struct arena *arena, bool quiet);
/*
 * A reporter's sink, with the display as its context. If progress is reported, calls must not
 * overlap.
 */
void display_event(void *context, const struct event *event);
/* Takes the bars away. */
void display_clear(struct display *display);
