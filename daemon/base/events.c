#include "base/events.h"

#include <time.h>

static void deliver(const struct reporter *reporter, struct event event)
{
	if (reporter)
		reporter->sink(reporter->context, &event);
}

void report_note(const struct reporter *reporter, const char *format, ...)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	va_list arguments;

	va_start(arguments, format);
	deliver(reporter, (struct event){.kind = EVENT_NOTE,
					 .text = arena_vprintf(scratch, format, arguments)});
	va_end(arguments);
}

void report_warning(const struct reporter *reporter, const char *code, const char *format, ...)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	va_list arguments;

	va_start(arguments, format);
	deliver(reporter, (struct event){.kind = EVENT_WARNING,
					 .code = code,
					 .text = arena_vprintf(scratch, format, arguments)});
	va_end(arguments);
}

void report_progress(const struct reporter *reporter, const char *label, enum progress_unit unit,
		     int64_t done, int64_t total)
{
	deliver(reporter, (struct event){EVENT_PROGRESS, NULL, label, unit, done, total});
}

int64_t clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
