/*
 * Reading a recipe, which is kept as its JSON document; docs/recipes.md has the format. A "row" is
 * an item of its "sources" or its "prebuilt". A NULL recipe or row says nothing. Results belong to
 * the document or the arena.
 */
#pragma once

#include "db/matrix.h"

/* The source with this label, or NULL. */
const cJSON *recipe_source(const cJSON *recipe, const char *label);
/* The first source on the Python index whose releases hold the version, or NULL. */
const cJSON *recipe_index_source(const cJSON *recipe, const char *version);
/* Whether the source stands for releases on the Python index. */
bool recipe_source_is_on_index(const cJSON *source);
/* Whether the source is one commit or file, which the recipe's author has seen. */
bool recipe_source_is_pinned(const cJSON *source);
/* Whether this version of the source has really been built against this torch. */
bool recipe_source_was_built(const cJSON *source, const char *version, const char *torch);

/* Whether the project of its name on the Python index is this extension. */
bool recipe_is_on_index(const cJSON *recipe);
bool recipe_needs_gpu(const cJSON *recipe);
/* Whether building the source gives GPU code, if it has any and there is a GPU. */
bool recipe_compiles_ahead(const cJSON *recipe, const cJSON *source);
/* False for a release that is no extension, or another program under the same name. */
bool recipe_covers(const cJSON *recipe, const char *version);

/* The recipe's list under the key, followed by the row's. */
struct strings recipe_list(struct arena *arena, const cJSON *recipe, const cJSON *row,
			   const char *key);
/* "NAME=VALUE" for a build. One that names {archs} or {gpu} is left out without targets. */
struct strings recipe_variables(struct arena *arena, const cJSON *recipe, const cJSON *source,
				const struct capabilities *targets);
/* The content of an item of "modules"; its data is NULL where the source has to supply it. */
struct slice recipe_module(const cJSON *recipe, const cJSON *module);

/* What the address of prebuilt wheels may depend on. */
struct wheel_choice {
	const char *version; /* of the extension, with no label */
	const struct torch_build *torch;
	const char *python; /* "3.9" */
};

/* Fills in {version}, {torch} and the rest. Any other brace stays. */
NEVER_NULL const char *recipe_address(struct arena *arena, const char *template,
				      const struct wheel_choice *choice);
