/* Private to the readers of project files: one file being read, and the steps that they share. */
#pragma once

#include "base/json.h"
#include "project/project_file.h"

struct project_reader {
	struct arena *arena;
	const char *path;
	struct project_choice *choice;
	struct project_needs *out;
	struct error *err;
};

/* project_file_read() puts the file's name before their errors. */
int pyproject_file_read(struct project_reader *reader, const cJSON *document);
int pylock_read(struct project_reader *reader, const cJSON *document);
/* The tables below [tool.poetry]. Without `with_main`, only its groups. */
int poetry_read(struct project_reader *reader, const cJSON *poetry, bool with_main);
/* Its errors name the file themselves. */
int environment_file_read(struct project_reader *reader, const char *text);

/* Adds "REQUIREMENT ; MARKER", where the marker may be NULL. The pointer lasts until the next. */
NEVER_NULL struct project_need *project_add(struct project_reader *reader, const char *requirement,
					    const char *marker);
PRINTF_LIKE(2) void project_unmet(struct project_reader *reader, const char *format, ...);
/* Notes that the file has this extra or group, and tells whether it was asked for. */
bool project_offer(struct project_reader *reader, struct project_parts *parts, const char *name);
/* An absent list is empty; anything but a list of strings is an error. */
int project_strings(struct project_reader *reader, const cJSON *table, const char *key,
		    struct strings *out);
/* A path as the file means it: relative to its own folder. */
NEVER_NULL const char *project_path(const struct project_reader *reader, const char *path);
/* The URL for a table with `git`, `path` or `url`, as Poetry and uv write them; or NULL. */
const char *project_location(const struct project_reader *reader, const cJSON *table);
/* Either may be NULL, for "always". */
const char *markers_both(struct arena *arena, const char *a, const char *b);
