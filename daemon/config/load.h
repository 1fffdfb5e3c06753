/*
 * Where a job's settings come from. Each one is taken from the first of these that has it:
 *
 *	1. the command's flags, and the requirements files that it reads: struct given_settings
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

#include "base/events.h"
#include "base/json.h"
#include "base/map.h"
#include "config/settings.h"

struct given_settings {
	struct map values; /* from a setting's name to a struct strings */
	struct map files;  /* from an address that only a project's files give, to their names */
	struct index_uses index_uses;
};

/* From an object keyed by the settings' names, which may be NULL. Other keys are passed over. */
int given_settings_parse(struct arena *arena, const cJSON *object, struct given_settings *out,
			 struct error *err);
/* The values of one setting, which the caller may add to. */
NEVER_NULL struct strings *given_values(struct arena *arena, struct given_settings *given,
					const char *name);

/* It warns of other programs' files that cannot be parsed. */
int settings_load(struct arena *arena, const struct given_settings *given,
		  const struct reporter *reporter, struct settings *out, struct error *err);

/* Its two steps, for `envd config`. */
struct setting_entries;
int settings_gather(struct setting_entries *entries, const struct given_settings *given,
		    const struct reporter *reporter, struct error *err);
int settings_from_entries(const struct setting_entries *entries, struct settings *out,
			  struct error *err);

/* The home alone, which is cheaper: it reads no other program's settings. */
int settings_load_home(struct arena *arena, const struct given_settings *given, const char **out,
		       struct error *err);
/* What the config files alone say of the lab's cache, for changing them. */
int settings_load_lab_from_files(struct arena *arena, struct lab_settings *out, struct error *err);
