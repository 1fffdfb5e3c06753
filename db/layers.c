#include "db/layers.h"

#include <stdio.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "db/check.h"
#include "db/recipe.h"
#include "formats/text/encoding.h"

#define RECIPE_FOLDER "recipes/"

enum {
	REVISION_DIGITS = 12
};

extern const struct embedded_file embedded_matrices[];
/* The revision of the shipped rows. */
extern const char embedded_matrices_hash[];

struct slice matrix_recipe_file(const char *recipe, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return embedded_find(embedded_matrices,
			     arena_printf(scratch, RECIPE_FOLDER "%s/%s", recipe, name));
}

static bool is_recipe(const char *path)
{
	return text_starts(path, RECIPE_FOLDER) && text_ends(path, ".json") &&
	       !strchr(path + strlen(RECIPE_FOLDER), '/');
}

/* Shipped files are taken on trust: a test parses them, and puts them through check_document(). */
static const cJSON *parse_shipped(struct arena *arena, const char *path)
{
	cJSON *parsed = NULL;

	json_parse(arena, embedded_find(embedded_matrices, path), &parsed, IGNORE_ERROR);
	return parsed;
}

const char *layer_name(enum layer layer)
{
	return layer == LAYER_SHIPPED ? "shipped" : layer == LAYER_UPDATE ? "update" : "lab";
}

struct strings layers_table_names(struct arena *arena)
{
	struct strings names = {0};

	for (const struct table *table = matrix_tables; table->name; table++)
		VEC_PUSH(arena, &names, table->name);
	return names;
}

static const char *layer_path(struct arena *arena, const char *home, enum layer layer)
{
	return arena_printf(arena, "%s/matrix-%s.json", home, layer_name(layer));
}

/* A lapsed update is not checked: it may be in the format of another envd. */
static int read_layer(struct arena *arena, const char *home, enum layer layer,
		      struct layers *layers, struct error *err)
{
	const char *path = layer_path(arena, home, layer);
	struct document document;
	struct slice bytes;

	if (!path_exists(path))
		return 0;
	if (file_read(arena, path, DOCUMENT_LIMIT, &bytes, err) < 0)
		return -1;
	if (document_parse(arena, bytes, &document, err) == 0) {
		if (layer == LAYER_UPDATE) {
			layers->update_address = json_string(document.root, "address");
			layers->update_lapsed = !text_equal(json_string(document.root, "over"),
							    embedded_matrices_hash);
			if (layers->update_lapsed)
				return 0;
		}
		*(layer == LAYER_LAB ? &layers->lab : &layers->update) = document.tables;
		if (check_document(&document, err) == 0)
			return 0;
	}
	error_context(err, "cannot use '%s'", path);
	return error_advice(err, "Mend it, or drop its rows with 'envd matrix reset %s'.",
			    layer_name(layer));
}

int layers_read(struct arena *arena, const char *home, struct layers *out, struct error *err)
{
	*out = (struct layers){0};
	if (read_layer(arena, home, LAYER_UPDATE, out, err) < 0)
		return -1;
	return read_layer(arena, home, LAYER_LAB, out, err);
}

static const char *add_to_revision(struct arena *arena, const char *revision, const cJSON *tables)
{
	const char *both;

	if (!tables || !tables->child)
		return revision;
	both = arena_printf(arena, "%s%s", revision, json_canonical(arena, tables));
	return arena_strndup(arena, sha256_of(arena, slice_of(both)), REVISION_DIGITS);
}

const char *layers_revision(struct arena *arena, const struct layers *layers)
{
	return add_to_revision(
		arena, add_to_revision(arena, embedded_matrices_hash, layers->update), layers->lab);
}

static void add_shipped(struct arena *arena, const char *path, struct layered_rows *rows)
{
	const cJSON *array = parse_shipped(arena, path), *row;

	cJSON_ArrayForEach(row, array)
		VEC_PUSH(arena, rows, (struct layered_row){row, LAYER_SHIPPED});
}

struct layered_rows layers_rows(struct arena *arena, const struct layers *layers, const char *table)
{
	const struct table *described = table_named(table);
	struct layered_rows rows = {0};

	if (text_equal(table, "recipes")) {
		for (const struct embedded_file *file = embedded_matrices; file->path; file++)
			if (is_recipe(file->path))
				VEC_PUSH(arena, &rows,
					 (struct layered_row){parse_shipped(arena, file->path),
							      LAYER_SHIPPED});
	} else {
		add_shipped(arena, arena_printf(arena, "%s.json", table), &rows);
	}
	/* A command writes these rows, so they are kept apart from those that people write. */
	if (text_equal(table, "bridges"))
		add_shipped(arena, "bridges_found.json", &rows);
	table_overlay(arena, described, json_get(layers->update, table), LAYER_UPDATE, &rows);
	table_overlay(arena, described, json_get(layers->lab, table), LAYER_LAB, &rows);
	return rows;
}

static void put_row(cJSON *tables, const char *table, const cJSON *row)
{
	cJSON *rows = json_get(tables, table);

	cJSON_AddItemToArray(rows ? rows : cJSON_AddArrayToObject(tables, table),
			     cJSON_Duplicate(row, true));
}

/*
 * Counts the rows into *change, and adds to `tables` those under whose key something would be
 * different. A copy of a row that is already in force would only hide a later correction of it.
 */
static void keep_changed_rows(struct arena *arena, const struct layers *before, const cJSON *rows,
			      struct layer_change *change, cJSON *tables)
{
	const struct layered_rows present = layers_rows(arena, before, rows->string);
	const struct table *table = table_named(rows->string);
	struct map keys = {0}, contents = {0}, changed = {0};
	const cJSON *row;

	VEC_EACH(each, &present) {
		map_put(arena, &keys, table_key(arena, table, each->json), each);
		map_put(arena, &contents, json_canonical(arena, each->json), each);
	}
	cJSON_ArrayForEach(row, rows) {
		const char *key = table_key(arena, table, row);

		if (map_get(&contents, json_canonical(arena, row))) {
			change->unchanged++;
			continue;
		}
		++*(map_get(&keys, key) ? &change->overridden : &change->added);
		map_put(arena, &changed, key, row);
	}
	cJSON_ArrayForEach(row, rows)
		if (map_get(&changed, table_key(arena, table, row)))
			put_row(tables, rows->string, row);
}

static int publish(struct arena *arena, const char *home, enum layer layer, const cJSON *root,
		   struct error *err)
{
	const char *text = document_text(arena, root);

	if (strlen(text) > DOCUMENT_LIMIT)
		return error_input(err, "the rows would take more than %d MiB",
				   DOCUMENT_LIMIT >> 20);
	return file_publish(layer_path(arena, home, layer), slice_of(text), err);
}

static int lock_layers(struct arena *arena, const char *home, struct error *err)
{
	return file_lock(path_join(arena, home, "matrix-layers.lock"), true, err);
}

static int read_document(struct arena *arena, struct slice bytes, struct document *out,
			 struct error *err)
{
	return document_parse(arena, bytes, out, err) < 0 ? -1 : check_document(out, err);
}

/* A file that is a single recipe is wrapped in {"tables": ...}, without moving any of its lines. */
static struct slice in_envelope(struct arena *arena, struct slice bytes)
{
	struct document bare;

	if (document_parse(arena, bytes, &bare, IGNORE_ERROR) < 0 || bare.tables ||
	    !(json_get(bare.root, "name") || json_get(bare.root, "sources")))
		return bytes;
	return slice_of(arena_printf(arena, "{\"tables\": {\"recipes\": [%s]}}", bare.text));
}

/* Copies into each recipe those of its modules that lie in FOLDER/NAME/. */
static int take_modules(struct arena *arena, const char *folder, const cJSON *recipes,
			struct layer_change *change, struct error *err)
{
	const cJSON *recipe;
	cJSON *module;

	cJSON_ArrayForEach(recipe, recipes) {
		const cJSON *modules = json_get(recipe, "modules");

		cJSON_ArrayForEach(module, modules) {
			const char *path =
				arena_printf(arena, "%s/%s/%s", folder, json_string(recipe, "name"),
					     json_string(module, "name"));
			struct slice bytes;

			if (!path_exists(path)) {
				if (!recipe_module(recipe, module).data)
					VEC_PUSH(arena, &change->absent_files, path);
				continue;
			}
			if (file_read(arena, path, DOCUMENT_LIMIT, &bytes, err) < 0)
				return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
			cJSON_DeleteItemFromObjectCaseSensitive(module, "text");
			json_put(module, "text", text_decode(arena, bytes));
		}
	}
	return 0;
}

int layers_import(struct arena *arena, const char *home, struct slice document, const char *folder,
		  struct layer_change *out, struct error *err)
{
	AUTO_CLOSE const int lock = lock_layers(arena, home, err);
	cJSON *root = json_new(arena), *tables = cJSON_AddObjectToObject(root, "tables");
	struct document given;
	struct layers layers;
	cJSON *whole = json_new(arena);

	*out = (struct layer_change){0};
	if (lock < 0 || read_document(arena, in_envelope(arena, document), &given, err) < 0 ||
	    layers_read(arena, home, &layers, err) < 0)
		return -1;
	/* Recipes are filled in on a copy, since faults in `given` are reported by their lines. */
	cJSON_AddItemToObject(whole, "tables", cJSON_Duplicate(given.tables, true));
	whole = json_get(whole, "tables");
	if (take_modules(arena, folder, json_get(whole, "recipes"), out, err) < 0)
		return -1;
	for (const struct table *table = matrix_tables; table->name; table++) {
		const cJSON *rows = json_get(whole, table->name);
		cJSON *changed = json_new(arena);
		struct layered_rows lab = {0};

		if (rows)
			keep_changed_rows(arena, &layers, rows, out, changed);
		table_overlay(arena, table, json_get(layers.lab, table->name), LAYER_LAB, &lab);
		table_overlay(arena, table, json_get(changed, table->name), LAYER_LAB, &lab);
		VEC_EACH(row, &lab)
			put_row(tables, table->name, row->json);
	}
	layers.lab = tables;
	if (check_references(&given, &layers, err) < 0)
		return -1;
	return publish(arena, home, LAYER_LAB, root, err);
}

int layers_update(struct arena *arena, const char *home, struct slice document, const char *address,
		  struct layer_change *out, struct error *err)
{
	AUTO_CLOSE const int lock = lock_layers(arena, home, err);
	cJSON *root = json_new(arena), *tables = cJSON_AddObjectToObject(root, "tables");
	const cJSON *rows;
	struct document given;

	*out = (struct layer_change){0};
	if (lock < 0 || read_document(arena, document, &given, err) < 0)
		return -1;
	cJSON_ArrayForEach(rows, given.tables)
		keep_changed_rows(arena, &(struct layers){0}, rows, out, tables);
	if (check_references(&given, &(struct layers){.update = tables}, err) < 0)
		return -1;
	json_put(root, "address", address);
	json_put(root, "over", embedded_matrices_hash);
	return publish(arena, home, LAYER_UPDATE, root, err);
}

int layers_drop(struct arena *arena, const char *home, enum layer layer, const char **kept,
		struct error *err)
{
	AUTO_CLOSE const int lock = lock_layers(arena, home, err);
	const char *path = layer_path(arena, home, layer);

	if (lock < 0)
		return -1;
	*kept = path_exists(path) ? arena_printf(arena, "%s.dropped", path) : NULL;
	if (*kept && rename(path, *kept) < 0)
		return error_errno(err, "cannot move '%s' away", path);
	return 0;
}
