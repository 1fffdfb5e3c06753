/*
 * Carries a stretch of a file from the thread that receives it to the one that reads it; private
 * to the store. The bytes go through a little memory, or through the file if the giver cannot wait.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum {
	CONVEYOR_MOST_READ = 512 * 1024 /* at a time */
};

struct conveyor;

/*
 * The stretch begins at `start` of the file `fd`. It takes up to `slack` bytes more than it needs,
 * from memory that all conveyors share, so that a short stall of the reader does not stop the
 * giver. Both threads have left before the arena goes.
 */
NEVER_NULL struct conveyor *conveyor_new(struct arena *arena, int fd, int64_t start, size_t slack);
/*
 * Gives the next bytes. If the reader is behind, it waits for it; or in a hurry writes these to the
 * file, and all later ones too. Returns 0, or -1 with errno set.
 */
int conveyor_give(struct conveyor *conveyor, struct slice bytes, bool in_a_hurry);
/* Each read begins where the last one ended. */
int conveyor_read(struct conveyor *conveyor, int64_t offset, size_t length, void *buffer,
		  struct error *err);
/* Either side may leave. Bytes that are given later are dropped, and waiting for more fails. */
void conveyor_stop(struct conveyor *conveyor);
