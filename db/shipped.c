#include "db/shipped.h"

#include <pthread.h>

#include "base/embedded.h"
#include "base/hash.h"
#include "db/matrix.h"

#define RECIPE_FOLDER "recipes/"

extern const struct embedded_file embedded_matrices[];

struct slice matrix_recipe_file(const char *recipe, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return embedded_find(embedded_matrices,
			     arena_printf(scratch, RECIPE_FOLDER "%s/%s", recipe, name));
}

static char revision[SHA256_HEX_SIZE];

static void hash_shipped_files(void)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct sha256 *hash = sha256_new(scratch);

	for (const struct embedded_file *file = embedded_matrices; file->path; file++) {
		sha256_add(hash, file->path, strlen(file->path) + 1);
		sha256_add(hash, file->data, embedded_content(file).length + 1);
	}
	sha256_finish(hash, revision);
}

const char *shipped_revision(struct arena *arena)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, hash_shipped_files);
	return arena_strndup(arena, revision, REVISION_DIGITS);
}

static bool is_recipe(const char *path)
{
	return text_starts(path, RECIPE_FOLDER) && text_ends(path, ".json") &&
	       !strchr(path + strlen(RECIPE_FOLDER), '/');
}

static int parse_file(struct arena *arena, const char *path, cJSON **out, struct error *err)
{
	if (json_parse(arena, embedded_find(embedded_matrices, path), out, err) < 0)
		return error_context(err, "in the shipped file '%s'", path);
	return 0;
}

int shipped_rows(struct arena *arena, const char *table, cJSON **out, struct error *err)
{
	if (!text_equal(table, "recipes"))
		return parse_file(arena, arena_printf(arena, "%s.json", table), out, err);
	*out = cJSON_AddArrayToObject(json_new(arena), table);
	for (const struct embedded_file *file = embedded_matrices; file->path; file++) {
		cJSON *recipe;

		if (!is_recipe(file->path))
			continue;
		if (parse_file(arena, file->path, &recipe, err) < 0)
			return -1;
		cJSON_AddItemReferenceToArray(*out, recipe);
	}
	return 0;
}
