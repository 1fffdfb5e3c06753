/*
 * Shows a job's events on stderr. Notes and warnings are lines. Progress is bars on a terminal, and
 * elsewhere a plain line now and then for a task that takes long.
 */
#pragma once

#include <stdbool.h>

#include "base/events.h"

struct display;

NEVER_NULL struct display *display_new(struct arena *arena, bool quiet);
/* A reporter's sink, with the display as its context. One thread at a time. */
void display_event(void *context, const struct event *event);
/* Takes the bars away. */
void display_clear(struct display *display);
