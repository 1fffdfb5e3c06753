/* The settings that say where packages come from. For configure.c. */
#pragma once

#include "config/choices.h"
#include "config/settings.h"

int configure_sources(const struct choices *choices, struct settings *out, struct error *err);
/* These leave *out alone if the choice is NULL. */
int choice_to_address(struct arena *arena, const struct choice *choice, struct address *out,
		      struct error *err);
int choice_to_proxy(struct arena *arena, const struct choice *choice, const char **out,
		    struct error *err);
