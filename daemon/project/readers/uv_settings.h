/* Private to pyproject.c: what [tool.uv] says about where packages come from. */
#pragma once

#include "project/readers/reader.h"

struct uv_settings {
	const cJSON *table;             /* NULL when the file has none */
	const char *path;               /* of its file */
	const struct uv_settings *root; /* the workspace's, for a member */
};

/* An entry of [tool.uv.sources], with the settings that it stands in. */
struct uv_source {
	const cJSON *table;
	const struct uv_settings *settings;
	uint64_t targets; /* where it applies */
};

struct uv_sources VEC(struct uv_source);

/* Those for this package that apply on Linux, with the extras and groups that are wanted. */
int uv_sources_of(struct manifest_reader *reader, const struct uv_settings *settings,
		  const char *name, struct uv_sources *out);
/* Uses the index that a source names. False if none has that name. */
bool uv_use_index(struct manifest_reader *reader, const struct uv_source *source,
		  const char *package);
/* Adds the constraints, the overrides, and the indexes that serve any package. */
int uv_add_general(struct manifest_reader *reader, const struct uv_settings *settings);
/*
 * Some projects have an extra or a group for each build of torch. If the user has chosen none, this
 * chooses the one that suits the machine, and adds a note.
 */
void uv_choose_torch_build(struct manifest_reader *reader, const struct uv_settings *settings);
/* The paths of the members' pyproject.toml files. */
struct strings uv_workspace_members(struct arena *arena, const struct uv_settings *settings);

/* The member of a table whose key is this name once normalised, or NULL. */
const cJSON *table_find_name(const cJSON *table, const char *name);
