/* Refusing a word that is not in the tables, with what was probably meant. Each returns -1. */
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
