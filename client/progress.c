#include "formats/text/units.h"
#include "output.h"

enum {
	MOST_BARS = 4,
	LABEL_WIDTH = 22,
	MOST_CELLS = 20,
	FIGURES_WIDTH = sizeof("999.9 MiB of 999.9 MiB, 99.9 MiB/s, 99 s left") - 1,
	WIDEST_LINE = 110,
	REDRAW_MS = 50,
	FIRST_LOG_MS = 10 * 1000,
	LOG_INTERVAL_MS = 30 * 1000,
};

struct bar {
	char label[128];
	enum progress_unit unit;
	int64_t done, total;
	int64_t started, done_at_start, log_at;
};

struct display {
	bool quiet, on_terminal;
	struct bar bars[MOST_BARS];
	size_t bar_count, lines_drawn;
	int64_t drawn_at;
};

struct display *display_new(struct arena *arena, bool quiet)
{
	struct display *display = NEW(arena, struct display);

	display->quiet = quiet;
	display->on_terminal = is_terminal(stderr);
	return display;
}

void display_clear(struct display *display)
{
	if (!display->lines_drawn)
		return;
	fprintf(stderr, "\r\033[%zuA\033[J", display->lines_drawn);
	display->lines_drawn = 0;
}

static const char *duration(struct arena *arena, double seconds)
{
	if (seconds < 100)
		return arena_printf(arena, "%.0f s", seconds < 1 ? 1 : seconds);
	if (seconds < 100 * 60)
		return arena_printf(arena, "%.0f min", seconds / 60);
	return arena_printf(arena, "%.1f h", seconds / 3600);
}

/* Steps of a build differ too much in length to tell a speed or a time from them. */
static const char *amount(struct arena *arena, const struct bar *bar)
{
	const double seconds = (double)(clock_ms() - bar->started) / 1000;
	const double rate = seconds > 0.5 ? (double)(bar->done - bar->done_at_start) / seconds : 0;
	struct buffer text = {.arena = arena};

	if (bar->unit == PROGRESS_SECONDS)
		return arena_printf(arena, "for %s", duration(arena, (double)bar->done));
	if (bar->unit == PROGRESS_STEPS)
		return bar->total ? arena_printf(arena, "%lld of %lld steps", (long long)bar->done,
						 (long long)bar->total)
				  : "starting";
	buffer_puts(&text, size_text(arena, bar->done));
	if (bar->total)
		buffer_printf(&text, " of %s", size_text(arena, bar->total));
	if (rate >= 1)
		buffer_printf(&text, ", %s/s", size_text(arena, (int64_t)rate));
	if (rate >= 1 && bar->total > bar->done)
		buffer_printf(&text, ", %s left",
			      duration(arena, (double)(bar->total - bar->done) / rate));
	return buffer_text(&text);
}

/* Cut or padded to the width. It is ASCII, so that its width is known in any locale. */
static const char *fitted(struct arena *arena, const char *label, int width)
{
	char *text = arena_printf(arena, "%-*.*s", width, width, label);

	for (char *c = text; *c; c++)
		if (*c < ' ' || *c > '~')
			*c = '?';
	return text;
}

/* On a narrow terminal the cells give way first, and the figures last. */
static const char *bar_line(struct arena *arena, const struct bar *bar, int width)
{
	const int room = width - FIGURES_WIDTH - 1;
	const int spare = room - LABEL_WIDTH - (int)strlen(" []");
	const int count = bar->unit == PROGRESS_SECONDS ? 0
			  : spare < MOST_CELLS          ? spare
							: MOST_CELLS;
	struct buffer line = {.arena = arena};

	buffer_puts(&line, fitted(arena, bar->label,
				  count > 0                ? LABEL_WIDTH + spare - count
				  : room > LABEL_WIDTH / 2 ? room
							   : LABEL_WIDTH / 2));
	for (int i = 0; i < count; i++)
		buffer_printf(&line, "%s%c%s", i ? "" : " [",
			      bar->total && i * (double)bar->total < (double)bar->done * count
				      ? '#'
				      : '-',
			      i + 1 < count ? "" : "]");
	buffer_printf(&line, " %s", amount(arena, bar));
	return arena_printf(arena, "%.*s", width, buffer_text(&line));
}

static void draw(struct display *display, struct arena *arena)
{
	const size_t columns = terminal_width(stderr);
	/* A line that wrapped could not be taken back. */
	const int width = (columns < WIDEST_LINE ? (int)columns : WIDEST_LINE) - 1;
	struct buffer lines = {.arena = arena};

	for (size_t i = 0; i < display->bar_count; i++)
		buffer_printf(&lines, "%s\n", bar_line(arena, &display->bars[i], width));
	display_clear(display);
	fputs(buffer_text(&lines), stderr);
	display->lines_drawn = display->bar_count;
	display->drawn_at = clock_ms();
}

/* So that a log shows life, but a long build does not fill it. */
static void log_slow_tasks(struct display *display, struct arena *arena)
{
	for (struct bar *bar = display->bars; bar < display->bars + display->bar_count; bar++) {
		if (clock_ms() < bar->log_at)
			continue;
		print_message(arena, "",
			      arena_printf(arena, "%s: %s", bar->label, amount(arena, bar)));
		bar->log_at = clock_ms() + LOG_INTERVAL_MS;
	}
}

/* Returns whether a bar came or went. */
static bool track(struct display *display, const struct event *event)
{
	struct bar *bar = display->bars, *end = bar + display->bar_count;
	const bool finished = event->done == event->total && event->total;

	while (bar < end && strncmp(bar->label, event->text, sizeof(bar->label) - 1) != 0)
		bar++;
	if (finished && bar < end) {
		memmove(bar, bar + 1, (size_t)(end - bar - 1) * sizeof(*bar));
		display->bar_count--;
		return true;
	}
	if (finished || bar == display->bars + MOST_BARS)
		return false;
	if (bar == end) {
		*bar = (struct bar){.unit = event->unit,
				    .started = clock_ms(),
				    .done_at_start = event->done,
				    .log_at = clock_ms() + FIRST_LOG_MS};
		snprintf(bar->label, sizeof(bar->label), "%s", event->text);
		display->bar_count++;
	}
	bar->done = event->done;
	bar->total = event->total;
	return bar == end;
}

void display_event(void *context, const struct event *event)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct display *display = context;
	bool came_or_went;

	if (display->quiet)
		return;
	if (event->kind != EVENT_PROGRESS) {
		display_clear(display);
		print_message(scratch, event->kind == EVENT_WARNING ? "warning" : "", event->text);
		return;
	}
	came_or_went = track(display, event);
	if (!display->on_terminal)
		log_slow_tasks(display, scratch);
	else if (came_or_went || clock_ms() - display->drawn_at >= REDRAW_MS)
		draw(display, scratch);
}
