/* Changing settings in the user's config file, and nothing else in it.  */
#pragma once

#include "base/json.h"

struct user_config {
	struct arena *arena;
	const char *path; /* with links resolved */
	const char *text; /* with the changes so far */
	cJSON *settings;  /* as they were read */
};

/* A missing file is empty. */
int user_config_read(struct arena *arena, struct user_config *out, struct error *err);
/* The value is a string or an array of them, or NULL to remove the setting. */
void user_config_set(struct user_config *config, const char *key, const cJSON *value);
void user_config_set_text(struct user_config *config, const char *key, const char *text);
/* It may hold passwords, so a new file is private and an old one keeps its mode. */
int user_config_write(const struct user_config *config, struct error *err);

/* As file_publish(), but nobody else can read the file at any time. */
int secret_publish(const char *path, struct slice content, struct error *err);
