/* The one table of options, and reading the arguments by it. */
#pragma once

#include "client.h"

enum option_kind {
	OPTION_FLAG,
	OPTION_VALUE,
	OPTION_LIST,          /* may be repeated */
	OPTION_OPTIONAL_NAME, /* a list too, with "" where no name follows */
};

struct option {
	const char *name;
	char letter;
	enum option_kind kind;
	unsigned group;    /* enum option_group: one or more */
	const char *value; /* as --help shows it */
	const char *help;
};

/* Ends with a NULL name. */
extern const struct option options[];

/*
 * The option that "--name", "--name=VALUE", "-x" or "-xVALUE" names, or NULL. Sets *attached to
 * the value, or to NULL.
 */
const struct option *option_find(const char *argument, const char **attached);
/* A shell leaves the tilde in "--prefix=~/env", and nobody means a folder of that name. */
NEVER_NULL const char *option_value(struct arena *arena, const char *typed);
/* Whether help and completion offer it. The command may be NULL. */
bool option_is_shown_for(const struct option *option, const struct command *command);

/* After a failure the invocation still says whether --json was given. */
int parse_arguments(char **arguments, struct invocation *invocation, struct error *err);
