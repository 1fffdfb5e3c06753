/*
 * What the options, variables and files say about each setting, strongest first, still as text.
 * For configure.c, the readers that feed it, and `envd config`.
 */
#pragma once

#include "config/configure.h"

#define BUILT_IN "the built-in defaults" /* as an origin */

/* The keys of choices that are no settings of envd's. */
#define CONDA_SSL_VERIFY "conda's ssl_verify"
#define CONDA_PROXY_FOR "conda's proxy for " /* and a scheme, or "SCHEME://HOST" */

enum shape {
	SHAPE_TEXT,
	SHAPE_LIST,
	SHAPE_FLAG,
	SHAPE_NUMBER,
};

struct setting {
	const char *name; /* NULL ends the table */
	enum shape shape;
	bool is_place;          /* its values may be paths */
	const char *separators; /* of a list that is given as one string */
	const char *usual;      /* what holds where nothing is chosen, if a word can say it */
};

extern const struct setting setting_table[];

/* An unknown name is bad input. */
int setting_find(const char *name, const struct setting **out, struct error *err);

struct choice {
	const char *key;       /* the long flag's name */
	struct strings values; /* never empty; a flag's is a word such as "true" */
	const char *origin;    /* for messages: "--index-url", "PIP_INDEX_URL" or a file's path */
	const char *folder;    /* that relative paths start from; NULL for the current one */
	bool built_in;
	const char
		*program; /* whose setting it is: "pip", "uv", "conda" or "apt"; NULL for envd's */
	struct map files; /* as in struct given_settings */
};

struct choices {
	struct arena *arena;
	struct choice *items;
	size_t count, capacity;
	struct strings complaints; /* about other programs' files that could not be parsed */
};

/* Adds nothing where the choice has no values. */
void choices_add(struct choices *choices, struct choice choice);
void choices_pass_over(struct choices *choices, const char *path, const struct error *why);
/* The strongest, or NULL. */
const struct choice *choices_find(const struct choices *choices, const char *key);

bool choice_is_none(const struct choice *choice);
/* Puts the choice's origin before the message, and returns -1. */
int choice_blame(const struct choice *choice, struct error *err);
/* False for NULL. */
int choice_to_flag(struct arena *arena, const struct choice *choice, bool *out, struct error *err);

/* A path among the choice's values, made absolute. */
NEVER_NULL const char *choice_path(struct arena *arena, const struct choice *choice,
				   const char *path);
/* Whether a place is a path. "host:port/simple" and "https:/host" are slips, and no folder's name.
 */
bool place_is_path(const char *place);

/* Adds the options, the ENVD_* variables and the config files; or the last alone. */
int choices_from_envd(struct choices *choices, const struct given_settings *given,
		      struct error *err);
int choices_from_files(struct choices *choices, struct error *err);
/* Each adds another program's settings, passing over any file that it cannot read or parse. */
void choices_from_pip(struct choices *choices);
void choices_from_uv(struct choices *choices);
void choices_from_conda(struct choices *choices);
/* These add the options of these names instead, under those names, as lists of words. */
void choices_named_from_pip(struct choices *choices, const struct strings *names);
void choices_named_from_uv(struct choices *choices, const struct strings *names);
/* The Debian mirrors that apt uses. */
struct strings apt_mirrors(struct arena *arena);

enum {
	CONFIG_FILE_LIMIT = 1 << 20
};

/* "PIP_INDEX_URL" for "PIP" and "index-url". */
NEVER_NULL const char *variable_for(struct arena *arena, const char *program, const char *option);
/* The text split at the separators; NULL and "" give no values. */
struct strings values_of(struct arena *arena, const char *text, const char *separators);
/* An absolute path, moved below ENVD_SYSROOT if that is set. */
NEVER_NULL const char *system_path(struct arena *arena, const char *path);
/* These give NULL for a NULL folder, and when the user has no home. */
const char *path_below(struct arena *arena, const char *folder, const char *name);
const char *home_path(struct arena *arena, const char *name);
const char *user_config_path(struct arena *arena, const char *name);
/* False for a NULL path, and for a file that cannot be read. */
bool read_if_there(struct arena *arena, const char *path, struct slice *out);
