/*
 * What the options, variables and files say about each setting, still as text. An entry is one
 * setting's values from one origin. The from_*.c files add entries, strongest first, and load.c
 * turns them into a struct settings. `envd config` reads them to show where each value comes from.
 */
#pragma once

#include "config/load.h"

#define BUILT_IN "the built-in defaults" /* as an origin */

/* The keys of entries that have no setting of envd's own. */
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
	const char *usual;      /* the default, if a word can say it */
};

extern const struct setting setting_table[];

/* An unknown name is bad input. */
int setting_find(const char *name, const struct setting **out, struct error *err);

struct setting_entry {
	const char *key;       /* the long flag's name */
	struct strings values; /* never empty; a flag's is a word such as "true" */
	const char *origin;    /* for messages: "--index-url", "PIP_INDEX_URL" or a file's path */
	const char *folder;    /* that relative paths start from; NULL for the current one */
	bool built_in;         /* as in struct address */
	const char *program;   /* "pip", "uv", "conda" or "apt"; NULL for envd's own */
	struct map files;      /* as in struct given_settings */
};

struct setting_entries {
	struct arena *arena;
	struct setting_entry *items;
	size_t count, capacity;
	struct strings skipped_files; /* why other programs' files could not be parsed */
};

/* Adds nothing where the entry has no values. */
void setting_entries_add(struct setting_entries *entries, struct setting_entry entry);
/* The same for a text, which may be NULL, split at the separators. */
void setting_entries_add_text(struct setting_entries *entries, const char *key, const char *text,
			      const char *separators, const char *origin);
/* Notes why a file is not used, for a warning. */
void setting_entries_skip_file(struct setting_entries *entries, const char *path,
			       const struct error *why);
/* The strongest, or NULL. */
const struct setting_entry *setting_entries_find(const struct setting_entries *entries,
						 const char *key);

/* True for NULL too. */
bool setting_entry_is_none(const struct setting_entry *entry);
/* Puts the entry's origin before the message, and returns -1. */
int setting_entry_blame(const struct setting_entry *entry, struct error *err);
/* False for NULL. */
int setting_entry_to_flag(struct arena *arena, const struct setting_entry *entry, bool *out,
			  struct error *err);

/* A path among the entry's values, made absolute. */
NEVER_NULL const char *setting_entry_path(struct arena *arena, const struct setting_entry *entry,
					  const char *path);
/* False for a URL, and for a mistyped one such as "host:port/simple" or "https:/host". */
bool place_is_path(const char *place);

/*
 * The first adds the options, the ENVD_* variables and the config files; the second only the files.
 */
int setting_entries_from_envd(struct setting_entries *entries, const struct given_settings *given,
			      struct error *err);
int setting_entries_from_files(struct setting_entries *entries, struct error *err);
/* Each adds another program's settings, passing over any file that it cannot read or parse. */
void setting_entries_from_pip(struct setting_entries *entries);
void setting_entries_from_uv(struct setting_entries *entries);
void setting_entries_from_conda(struct setting_entries *entries);
/* These add the program's options that are listed in `names`, each as a list of words. */
void setting_entries_named_from_pip(struct setting_entries *entries, const struct strings *names);
void setting_entries_named_from_uv(struct setting_entries *entries, const struct strings *names);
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
bool config_file_read(struct arena *arena, const char *path, struct slice *out);

/* load_sources.c: fills in the settings that say where packages come from. */
int settings_load_sources(const struct setting_entries *entries, struct settings *out,
			  struct error *err);
/* These leave *out alone if the entry is NULL. */
int setting_entry_to_address(struct arena *arena, const struct setting_entry *entry,
			     struct address *out, struct error *err);
int setting_entry_to_proxy(struct arena *arena, const struct setting_entry *entry, const char **out,
			   struct error *err);
