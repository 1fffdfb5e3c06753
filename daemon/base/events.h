/*
 * How work tells the person what is going on, without printing. Any thread may report, so the
 * sink must be thread-safe. A NULL reporter drops everything.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"

enum event_kind {
	EVENT_NOTE,
	EVENT_WARNING,
	EVENT_PROGRESS,
};

enum progress_unit {
	PROGRESS_BYTES,
	PROGRESS_STEPS,
	PROGRESS_SECONDS, /* of a wait whose length is not known */
};

struct event {
	enum event_kind kind;
	const char *code; /* warnings only */
	const char *text; /* the message, or the label of the task in progress */
	enum progress_unit unit;
	int64_t done, total; /* total is 0 while unknown; the task ends when done equals it */
};

struct reporter {
	void (*sink)(void *context, const struct event *event);
	void *context;
};

PRINTF_LIKE(2) void report_note(const struct reporter *reporter, const char *format, ...);
/* Ends up in the result's "warnings"; a repeat of the same words is dropped there. */
PRINTF_LIKE(3)
void report_warning(const struct reporter *reporter, const char *code, const char *format, ...);
/* Call it about ten times a second at most. */
void report_progress(const struct reporter *reporter, const char *label, enum progress_unit unit,
		     int64_t done, int64_t total);

/* Milliseconds on a clock that never goes back. */
int64_t clock_ms(void);
