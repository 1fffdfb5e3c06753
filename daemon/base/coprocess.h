/* A program that is talked to while it runs, as ssh is. Others go through process_run(). */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct coprocess {
	int channel; /* a socket, which is its input and its output */
	int errors;  /* what it writes to stderr; reading does not block */
};

/*
 * The first argument is the program's path. It gets this process's environment and a group of its
 * own, which arena_free() ends.
 */
int coprocess_start(struct arena *arena, const struct strings *arguments, struct coprocess *out,
		    struct error *err);
