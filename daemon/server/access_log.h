/* One line for each request, in a file or else as notes. Any thread may write. */
#pragma once

#include "base/error.h"
#include "base/events.h"

struct access_log;

/* `path` may be NULL. It is closed with the arena. */
int access_log_open(struct arena *arena, const char *path, const struct reporter *reporter,
		    struct access_log **out, struct error *err);
/* For a file that has been rotated. */
int access_log_reopen(struct access_log *log, struct error *err);
void access_log_write(struct arena *arena, struct access_log *log, const char *line);
