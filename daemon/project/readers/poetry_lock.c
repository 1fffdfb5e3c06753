/* poetry.lock, as pins for what the pyproject.toml beside it reaches. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/readers/linux_targets.h"
#include "project/readers/lock_graph.h"

static int add_edge(struct manifest_reader *reader, const char *name, const cJSON *value,
		    const char *under_extra, struct lock_package *package)
{
	struct arena *arena = reader->arena;
	struct lock_edge edge = {.name = name,
				 .extras = names_in(arena, value, "extras"),
				 .under_extra = under_extra};
	struct strings in_force = {0};

	if (under_extra)
		VEC_PUSH(arena, &in_force, under_extra);
	reader->line = toml_line_of(value);
	if (targets_of_marker(json_string(value, "markers"), &in_force, &edge.targets,
			      reader->err) < 0)
		return -1;
	/* The constraint only tells locked versions apart, so an unreadable one is ignored. */
	if (poetry_constraint(reader,
			      cJSON_IsString(value) ? value->valuestring
						    : json_string_or(value, "version", "*"),
			      &edge.versions) < 0)
		edge.versions = (struct specifiers){0};
	VEC_PUSH(arena, &package->edges, edge);
	return needs_spend(reader->out, 0, sizeof(edge), reader->err);
}

/* A dependency is a constraint, a table, or a list of those. */
static int add_edges(struct manifest_reader *reader, const cJSON *entry, const char *under_extra,
		     struct lock_package *package)
{
	const char *name = name_normalise(reader->arena, entry->string);

	for (const cJSON *value = NULL; (value = next_variant(entry, value));)
		if (json_flag(value, "optional") == (under_extra != NULL) &&
		    add_edge(reader, name, value, under_extra, package) < 0)
			return -1;
	return 0;
}

static int read_edges(struct manifest_reader *reader, const cJSON *table,
		      struct lock_package *package)
{
	struct arena *arena = reader->arena;
	struct map by_name = {0};
	const cJSON *entry, *extra, *member;

	cJSON_ArrayForEach(entry, table_in(table, "dependencies")) {
		map_put(arena, &by_name, name_normalise(arena, entry->string), entry);
		if (add_edges(reader, entry, NULL, package) < 0)
			return -1;
	}
	cJSON_ArrayForEach(extra, table_in(table, "extras"))
		cJSON_ArrayForEach(member, extra) {
			const char *text = cJSON_IsString(member) ? member->valuestring : "";

			entry = map_get(&by_name, leading_name(arena, text));
			if (entry && add_edges(reader, entry, name_normalise(arena, extra->string),
					       package) < 0)
				return -1;
		}
	return 0;
}

static void read_source(struct manifest_reader *reader, const cJSON *source,
			struct lock_package *package)
{
	const char *type = json_string(source, "type"), *url = json_string_or(source, "url", "");
	const char *subdirectory = json_string(source, "subdirectory");
	struct arena *arena = reader->arena;

	if (text_equal(type, "legacy")) {
		package->index = url;
	} else if (text_equal(type, "git")) {
		cJSON *table = json_new(arena);

		json_put(table, "git", url);
		json_put(table, "rev", json_string(source, "resolved_reference"));
		json_put(table, "ref", json_string(source, "reference"));
		json_put(table, "subdirectory", subdirectory);
		package->location = reader_location(reader, table);
	} else if (text_equal(type, "url")) {
		package->location = reader_location(reader, source);
	} else if (type) {
		package->location = url_from_path(arena, reader_path(reader, url));
	}
}

/* Since version 2.1 of the format, a package has a marker, or one for each of its groups. */
static int read_allowed(struct manifest_reader *reader, const cJSON *table,
			struct lock_package *package)
{
	const struct project_choice *choice = reader->choice;
	const struct strings groups = json_strings(reader->arena, table, "groups");
	const char *python;
	uint64_t targets;

	package->allowed = groups.count ? 0 : TARGETS_ALL;
	VEC_EACH(group, &groups) {
		const char *marker = json_string(table, "markers");

		if (!text_equal(*group, "main") &&
		    !strings_contain(&choice->groups.wanted, name_normalise(reader->arena, *group)))
			continue;
		if (targets_of_marker(marker ? marker
					     : json_string(json_get(table, "markers"), *group),
				      &choice->extras.wanted, &targets, reader->err) < 0)
			return -1;
		package->allowed |= targets;
	}
	/* Before that, only its range of Pythons tells it from another version. */
	if (!groups.count &&
	    poetry_python_marker(reader, json_string_or(table, "python-versions", "*"), &python) ==
		    0 &&
	    targets_of_marker(python, NULL, &targets, IGNORE_ERROR) == 0)
		package->allowed = targets;
	return 0;
}

/* Old locks keep the files apart from their packages, and so do not tell versions apart. */
static int read_package(struct lock_graph *graph, const cJSON *table, const cJSON *old_files)
{
	struct manifest_reader *reader = graph->reader;
	const cJSON *files = json_get(table, "files"), *file;
	struct lock_package *package;

	if (lock_graph_add(graph, table, &package) < 0 || read_allowed(reader, table, package) < 0)
		return -1;
	read_source(reader, json_get(table, "source"), package);
	package->editable = package->location && json_flag(table, "develop") &&
			    text_starts(package->location, "file:");
	files = files ? files : json_get(old_files, json_string_or(table, "name", ""));
	cJSON_ArrayForEach(file, files)
		if (needs_spend(reader->out, 0, SHA256_HEX_SIZE, reader->err) < 0 ||
		    reader_add_hash(reader, json_string(file, "hash"), &package->hashes) < 0)
			return -1;
	return read_edges(reader, table, package);
}

static int read_roots(struct manifest_reader *reader, const char *path, struct lock_edges *roots)
{
	struct project_needs asked = {0};

	if (project_file_read(reader->arena, path, reader->choice, &asked, reader->err) < 0)
		return -1;
	VEC_EACH(need, &asked.entries) {
		struct requirement requirement;
		struct lock_edge edge;

		if (need->kind == NEED_PYTHON_RANGE && !reader->discovery)
			VEC_PUSH(reader->arena, &reader->out->entries, *need);
		if (need->kind != NEED_PACKAGE ||
		    requirement_parse(reader->arena, need->text, PARSE_STRICT, &requirement,
				      IGNORE_ERROR) < 0)
			continue;
		edge = (struct lock_edge){.name = requirement.name,
					  .versions = requirement.specifiers,
					  .extras = requirement.extras};
		if (targets_of_marker(requirement.marker_text, NULL, &edge.targets, reader->err) <
		    0)
			return -1;
		VEC_PUSH(reader->arena, roots, edge);
	}
	return 0;
}

/* Without its pyproject.toml, take every package that is neither optional nor for development. */
static void take_all(struct manifest_reader *reader, const cJSON *packages,
		     struct lock_edges *roots)
{
	const cJSON *table;

	cJSON_ArrayForEach(table, packages)
		if (!json_flag(table, "optional") &&
		    !text_equal(json_string(table, "category"), "dev"))
			VEC_PUSH(reader->arena, roots,
				 (struct lock_edge){
					 .name = name_normalise(reader->arena,
								json_string_or(table, "name", "")),
					 .targets = TARGETS_ALL});
}

int poetry_lock_read(struct manifest_reader *reader, const cJSON *document)
{
	const cJSON *packages = json_get(document, "package"), *table;
	const char *manifest = reader_path(reader, "pyproject.toml");
	struct lock_graph graph = {.reader = reader};
	struct lock_edges roots = {0};

	if (!path_exists(manifest))
		take_all(reader, packages, &roots);
	else if (text_equal(manifest, reader->path))
		return error_input(reader->err, "it is a lock of Poetry's, and no manifest");
	else if (read_roots(reader, manifest, &roots) < 0)
		return -1;
	cJSON_ArrayForEach(table, packages)
		if (read_package(&graph, table, json_get(json_get(document, "metadata"), "files")) <
		    0)
			return -1;
	return lock_graph_add_needs(&graph, &roots);
}
