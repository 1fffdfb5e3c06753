/*
 * Where a job's settings come from. Each one is taken from the first of these that has it:
 *
 *	1. the command's options, an object keyed by long flag name (NULL for none)
 *	2. ENVD_* variables of the same names
 *	3. $XDG_CONFIG_HOME/envd/config.toml, then /etc/envd/config.toml
 *	4. the machine's own settings for pip, uv, conda and apt
 *	5. the built-in defaults
 *
 * Extra indexes, public indexes and trusted hosts add up from all of them.
 * "none" turns a source off. ENVD_SYSROOT is put before /etc and /usr/local. Results live in the
 * arena; a bad value or a bad config file of envd's is STATUS_USAGE.
 */
#pragma once

#include "base/json.h"
#include "base/report.h"
#include "base/settings.h"

int configure(struct arena *arena, const cJSON *options, struct settings *out, struct error *err);

/* Its two steps. The first warns of other programs' files that cannot be parsed. */
struct choices;
int configure_gather(struct choices *choices, const cJSON *options, const struct reporter *reporter,
		     struct error *err);
int configure_from(const struct choices *choices, struct settings *out, struct error *err);

/* The home alone, which is cheaper: it reads no other program's settings. */
int configure_home(struct arena *arena, const cJSON *options, const char **out, struct error *err);
/* What the config files alone say of the lab's cache, for changing them. */
int configure_lab_of_files(struct arena *arena, struct lab_settings *out, struct error *err);
