/*
 * Mistakes on the command line, refused with what was probably meant. Each refuse_*() returns -1.
 */
#pragma once

#include "options.h"

int refuse_command(struct arena *arena, const char *typed, struct error *err);
int refuse_option(const struct invocation *invocation, const char *argument, struct error *err);
/* For an option of other commands. */
int refuse_misplaced(const struct invocation *invocation, const struct option *option,
		     struct error *err);
/* For the operand with this index, where one of `known` should stand. */
int refuse_verb(const struct invocation *invocation, size_t index, const struct strings *known,
		struct error *err);
/* For an operand too many. */
int refuse_operand(const struct invocation *invocation, const char *operand, struct error *err);

/* These two catch words that would otherwise be looked up, and perhaps installed, as packages. */
int check_requirements(const struct invocation *invocation, struct error *err);
/* `next` is the argument after --gpu's value, or NULL. */
int check_gpu_is_quoted(struct arena *arena, const char *name, const char *next, struct error *err);
