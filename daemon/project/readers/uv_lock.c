/* uv.lock, as pins for what the project reaches. Its files are found through envd's own sources. */
#include "config/index_address.h"
#include "formats/python/requirement.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/readers/linux_targets.h"
#include "project/readers/lock_graph.h"

/* A group is walked as an extra is, under a name that no extra can have. */
#define GROUP_PREFIX "group "

struct uv_lock {
	struct lock_graph graph;
	/* The wanted extras and groups, as the markers of a lock with conflicts name them. */
	struct strings in_force;
	struct lock_edges roots;
};

static int read_edges(struct uv_lock *lock, const cJSON *list, const char *under_extra,
		      struct lock_edges *out)
{
	struct manifest_reader *reader = lock->graph.reader;
	struct arena *arena = reader->arena;
	const cJSON *item;

	cJSON_ArrayForEach(item, list) {
		const char *version = json_string(item, "version");
		struct lock_edge edge = {
			.name = name_normalise(arena, json_string_or(item, "name", "")),
			.index = json_string(json_get(item, "source"), "registry"),
			.extras = names_in(arena, item, "extra"),
			.under_extra = under_extra};

		reader->line = toml_line_of(item);
		if (targets_of_marker(json_string(item, "marker"), &lock->in_force, &edge.targets,
				      reader->err) < 0 ||
		    (version && specifiers_parse(arena, arena_printf(arena, "===%s", version),
						 PARSE_STRICT, &edge.versions, reader->err) < 0))
			return -1;
		VEC_PUSH(arena, out, edge);
	}
	return 0;
}

static int read_optional_edges(struct uv_lock *lock, const cJSON *table, const char *prefix,
			       struct lock_edges *out)
{
	struct arena *arena = lock->graph.reader->arena;
	const cJSON *list;

	cJSON_ArrayForEach(list, table)
		if (read_edges(lock, list,
			       arena_printf(arena, "%s%s", prefix,
					    name_normalise(arena, list->string)),
			       out) < 0)
			return -1;
	return 0;
}

/* uv writes "URL?rev=NAME&subdirectory=PATH#COMMIT". */
static const char *git_location(struct arena *arena, const char *source)
{
	const int length = (int)strcspn(source, "?#");
	const char *commit = strchr(source, '#'), *subdirectory = NULL;

	if (source[length] == '?')
		subdirectory = url_fragment_value(
			arena,
			arena_printf(arena, "#%.*s", (int)strcspn(source + length + 1, "#"),
				     source + length + 1),
			"subdirectory");
	return arena_printf(arena, "git+%.*s%s%s%s%s", length, source, commit ? "@" : "",
			    commit ? commit + 1 : "", subdirectory ? "#subdirectory=" : "",
			    subdirectory ? subdirectory : "");
}

static void read_source(struct manifest_reader *reader, const cJSON *source,
			struct lock_package *package)
{
	const char *folder = json_string(source, "editable");

	package->index = json_string(source, "registry");
	package->is_virtual = json_get(source, "virtual") || text_equal(folder, ".");
	package->editable = folder;
	folder = folder ? folder : json_string(source, "directory");
	if (folder)
		package->location = url_from_path(reader->arena, reader_path(reader, folder));
	else if (json_string(source, "git"))
		package->location = git_location(reader->arena, json_string_or(source, "git", ""));
	else
		package->location = reader_location(reader, source);
}

static int read_file(struct manifest_reader *reader, const cJSON *file,
		     struct lock_package *package)
{
	reader_note_upload(reader, json_string(file, "upload-time"));
	reader_note_upload(reader, json_string(file, "upload_time"));
	return reader_add_hash(reader, json_string(file, "hash"), &package->hashes);
}

static int read_package(struct uv_lock *lock, const cJSON *table)
{
	struct manifest_reader *reader = lock->graph.reader;
	struct lock_package *package;
	const cJSON *wheel;

	if (lock_graph_add(&lock->graph, table, &package) < 0 ||
	    read_file(reader, json_get(table, "sdist"), package) < 0)
		return -1;
	read_source(reader, json_get(table, "source"), package);
	cJSON_ArrayForEach(wheel, json_get(table, "wheels"))
		if (read_file(reader, wheel, package) < 0)
			return -1;
	if (read_edges(lock, json_get(table, "dependencies"), NULL, &package->edges) < 0 ||
	    read_optional_edges(lock, table_in(table, "optional-dependencies"), "",
				&package->edges) < 0)
		return -1;
	return read_optional_edges(lock, table_in(table, "dev-dependencies"), GROUP_PREFIX,
				   &package->edges);
}

static void choose_parts(struct uv_lock *lock, const cJSON *table, bool are_groups,
			 struct lock_edge *root)
{
	struct manifest_reader *reader = lock->graph.reader;
	struct arena *arena = reader->arena;
	const cJSON *part;

	cJSON_ArrayForEach(part, table) {
		const char *name = name_normalise(arena, part->string);

		if (!reader_offer(reader,
				  are_groups ? &reader->choice->groups : &reader->choice->extras,
				  name))
			continue;
		VEC_PUSH(arena, &root->extras,
			 arena_printf(arena, "%s%s", are_groups ? GROUP_PREFIX : "", name));
		VEC_PUSH(arena, &lock->in_force,
			 arena_printf(arena, "%s-%zu-%s-%s", are_groups ? "group" : "extra",
				      strlen(root->name), root->name, name));
	}
}

/* The project is the package in the lock's own folder. Without one, it is all the members. */
static void find_roots(struct uv_lock *lock, const cJSON *document)
{
	struct arena *arena = lock->graph.reader->arena;
	const struct strings members = names_in(arena, json_get(document, "manifest"), "members");
	const cJSON *table;

	cJSON_ArrayForEach(table, json_get(document, "package")) {
		const cJSON *source = json_get(table, "source");
		struct lock_edge root = {
			.name = name_normalise(arena, json_string_or(table, "name", "")),
			.targets = TARGETS_ALL};

		if (!text_equal(json_string(source, "virtual"), ".") &&
		    !text_equal(json_string(source, "editable"), "."))
			continue;
		choose_parts(lock, table_in(table, "optional-dependencies"), false, &root);
		choose_parts(lock, table_in(table, "dev-dependencies"), true, &root);
		VEC_PUSH(arena, &lock->roots, root);
		if (json_get(table, "dependencies"))
			return;
		break;
	}
	VEC_EACH(member, &members)
		VEC_PUSH(arena, &lock->roots,
			 (struct lock_edge){.name = *member, .targets = TARGETS_ALL});
}

/*
 * The lock does not say which index was the default, and that may be a mirror. It is taken to be
 * the one that serves the most packages, unless the public index itself serves any.
 */
static const char *commonest_index(const struct lock_graph *graph)
{
	struct arena *arena = graph->reader->arena;
	const char *commonest = NULL;
	struct map counts = {0};
	size_t most = 0;

	VEC_EACH(package, &graph->packages) {
		const char *index = (*package)->index;
		size_t *count;

		if (!index || !url_scheme(arena, index) || torch_index_variant(arena, index))
			continue;
		if (index_is_default(index))
			return NULL;
		count = map_entry(arena, &counts, index, sizeof(*count));
		if (++*count > most) {
			most = *count;
			commonest = index;
		}
	}
	return commonest;
}

/* Pins that rest on an override contradict their packages' metadata without it. */
static void add_overrides(struct manifest_reader *reader, const cJSON *document)
{
	const cJSON *item;

	cJSON_ArrayForEach(item, json_get(json_get(document, "manifest"), "overrides")) {
		reader->line = toml_line_of(item);
		reader_add(reader,
			   arena_printf(reader->arena, "%s%s", json_string_or(item, "name", ""),
					json_string_or(item, "specifier", "")),
			   json_string(item, "marker"))
			->kind = NEED_OVERRIDE;
	}
}

int uv_lock_read(struct manifest_reader *reader, const cJSON *document)
{
	struct uv_lock lock = {.graph = {.reader = reader}};
	const char *range = json_string(document, "requires-python");
	const cJSON *table;

	if (json_integer(document, "version") != 1)
		return error_input(reader->err, "envd reads only version 1 of uv's lock");
	reader->line = toml_line_of(json_get(document, "requires-python"));
	if (range)
		reader_add(reader, range, NULL)->kind = NEED_PYTHON_RANGE;
	add_overrides(reader, document);
	find_roots(&lock, document);
	cJSON_ArrayForEach(table, json_get(document, "package"))
		if (read_package(&lock, table) < 0)
			return -1;
	lock.graph.default_index = commonest_index(&lock.graph);
	return lock_graph_add_needs(&lock.graph, &lock.roots);
}
