/*
 * Carries part of a file from the thread that downloads it to the thread that reads it; private to
 * the store. The bytes go through a ring buffer, and spill into the file if the writer cannot wait
 * for room there.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum {
	BYTE_PIPE_MOST_READ = 512 * 1024 /* at a time */
};

struct byte_pipe;

/*
 * The part begins at `start` of the file `fd`. The ring gets up to `slack` bytes beyond its least
 * size, from an allowance that all pipes share, so that a short stall of the reader does not stop
 * the writer. Both threads must be done with the pipe before the arena is freed.
 */
NEVER_NULL struct byte_pipe *byte_pipe_new(struct arena *arena, int fd, int64_t start,
					   size_t slack);
/*
 * Writes the next bytes, waiting for the reader if the ring is full. If it cannot wait, these bytes
 * and all later ones go to the file instead. Returns 0, or -1 with errno set.
 */
int byte_pipe_write(struct byte_pipe *pipe, struct slice bytes, bool cannot_wait);
/* Each read begins where the last one ended. */
int byte_pipe_read(struct byte_pipe *pipe, int64_t offset, size_t length, void *buffer,
		   struct error *err);
/* Either side may stop. Later writes are dropped, and reads fail. */
void byte_pipe_stop(struct byte_pipe *pipe);
