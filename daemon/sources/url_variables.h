/*
 * ${VARIABLES} in requirements. One in a URL's path or query may hold a token, so it stays a
 * variable in the request and the lock, and gets its value only where the URL is used.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/*
 * Gives a line of a requirements file the values of its variables, except those that have to stay.
 * As in pip, only ${UPPER_CASE} is a variable, and one that is unset or empty is left as written.
 * A variable that holds a URL's start becomes "SCHEME://${NAME}", so that the text is still a URL.
 */
NEVER_NULL char *line_with_public_values(struct arena *arena, const char *line);

bool location_has_variables(const char *location);
/* Puts in the values of the variables that stayed. One that is not set is bad input. */
int location_with_values(struct arena *arena, const char *location, const char **out,
			 struct error *err);
/* Puts the variables back in place of the values that this process has used. Any thread. */
NEVER_NULL const char *message_without_values(struct arena *arena, const char *message);
