/* Running an environment's code with no network, home or GPU, and nothing to write to. */
#pragma once

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"

struct confinement {
	const char *prefix;      /* absolute, as all of these are */
	struct strings readable; /* further folders that it sees */
	const char *scratch;     /* an empty folder, to write to; may be NULL with no sandbox */
	enum sandbox_wish wish;
};

/*
 * Sets *words to what goes before the command, and *environment to all the variables that it gets.
 * Unless the sandbox is turned off, it fails with "no-sandbox" where none works.
 */
int confined_command(struct arena *arena, const struct confinement *confinement,
		     struct strings *words, struct strings *environment, struct error *err);
