/* --help and the manual, from the tables of commands and options. */
#pragma once

#include "client.h"
#include "page.h"

/* For one command, or for envd as a whole when it is NULL. */
NEVER_NULL struct page *help_page(struct arena *arena, const struct command *command);
/* The same, and what else a manual page has. */
NEVER_NULL struct page *manual_page(struct arena *arena, const struct command *command);
