/*
 * What pyproject.toml asks for: [project] (PEP 621), dependency groups (PEP 735) and tools' tables.
 */
#include "formats/name.h"
#include "formats/requirement.h"
#include "project/project_reader.h"

enum {
	MAX_NESTING = 32
};

struct pyproject {
	struct project_reader *reader;
	const cJSON *project, *groups, *tool;
	struct strings dynamic;
	struct strings open_extras, open_groups; /* those being read, outermost first */
};

static int add_extra(struct pyproject *pyproject, const char *name, const char *marker);

static const cJSON *find_by_name(const cJSON *table, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const cJSON *item;

	if (cJSON_IsObject(table))
		cJSON_ArrayForEach(item, table)
			if (text_equal(name_normalise(scratch, item->string), name))
				return item;
	return NULL;
}

/* [tool.uv.sources] says that a name is not the index's package of that name. */
static void add_from_source(struct project_reader *reader, const struct requirement *requirement,
			    const cJSON *source, const char *marker)
{
	const char *location = project_location(reader, source);
	const char *extras = strings_join(reader->arena, &requirement->extras, ",");

	if (location) {
		project_add(reader,
			    arena_printf(reader->arena, *extras ? "%s[%s] @ %s" : "%s%s @ %s",
					 requirement->name, extras, location),
			    marker)
			->editable = json_flag(source, "editable");
	} else if (json_flag(source, "workspace")) {
		project_unmet(reader, "the workspace member %s", requirement->name);
	} else {
		project_unmet(reader, "uv's source for %s", requirement->name);
		project_add(reader, requirement->text, NULL);
	}
}

/* A project that names itself means its own extras. `marker` is that of such a reference. */
static int add_requirement(struct pyproject *pyproject, const char *text, const char *marker)
{
	struct project_reader *reader = pyproject->reader;
	struct arena *arena = reader->arena;
	struct requirement requirement;
	const cJSON *source;
	const char *both;

	if (needs_spend(reader->out, 1, strlen(text) + (marker ? strlen(marker) : 0), reader->err) <
		    0 ||
	    requirement_parse(arena, text, PARSE_STRICT, &requirement, reader->err) < 0)
		return -1;
	both = markers_both(arena, requirement.marker_text, marker);
	if (text_equal(requirement.name,
		       name_normalise(arena, json_string_or(pyproject->project, "name", "")))) {
		VEC_EACH(extra, &requirement.extras)
			if (add_extra(pyproject, *extra, both) < 0)
				return -1;
		return 0;
	}
	source = find_by_name(json_get(json_get(pyproject->tool, "uv"), "sources"),
			      requirement.name);
	if (source)
		add_from_source(reader, &requirement, source, both);
	else if (marker && requirement.marker_text)
		project_add(reader, arena_strndup(arena, text, strcspn(text, ";")), both);
	else
		project_add(reader, requirement.text, marker);
	return 0;
}

static int add_list(struct pyproject *pyproject, const cJSON *table, const char *key,
		    const char *marker)
{
	struct strings texts;

	if (project_strings(pyproject->reader, table, key, &texts) < 0)
		return -1;
	VEC_EACH(text, &texts)
		if (add_requirement(pyproject, *text, marker) < 0)
			return -1;
	return 0;
}

static const cJSON *setuptools_dynamic(const struct pyproject *pyproject, const char *key)
{
	if (!strings_contain(&pyproject->dynamic, key))
		return NULL;
	return json_get(json_get(json_get(pyproject->tool, "setuptools"), "dynamic"), key);
}

/* setuptools' {file = "a.txt"} or {file = ["a.txt", "b.txt"]}. */
static int add_files(struct project_reader *reader, const cJSON *table)
{
	struct strings files = {0};

	if (json_string(table, "file"))
		VEC_PUSH(reader->arena, &files, json_string(table, "file"));
	else if (project_strings(reader, table, "file", &files) < 0)
		return -1;
	VEC_EACH(file, &files)
		if (needs_spend(reader->out, 1, 0, reader->err) < 0 ||
		    requirements_file_read(reader->arena, project_path(reader, *file), false,
					   reader->out, reader->err) < 0)
			return -1;
	return 0;
}

static int enter(struct pyproject *pyproject, struct strings *open, const char *name)
{
	struct project_reader *reader = pyproject->reader;

	if (open->count == MAX_NESTING)
		return error_input(reader->err, "'%s' is nested too deeply; the limit is %d", name,
				   MAX_NESTING);
	VEC_PUSH(reader->arena, open, name);
	return needs_spend(reader->out, 1, 0, reader->err);
}

static int add_extra(struct pyproject *pyproject, const char *name, const char *marker)
{
	struct project_reader *reader = pyproject->reader;
	const cJSON *extras = json_get(pyproject->project, "optional-dependencies");
	const cJSON *list = find_by_name(extras, name);
	const cJSON *files =
		find_by_name(setuptools_dynamic(pyproject, "optional-dependencies"), name);

	if (strings_contain(&pyproject->open_extras, name))
		return 0;
	if (!list && !files)
		return error_input(reader->err, "there is no extra '%s'", name);
	if (enter(pyproject, &pyproject->open_extras, name) < 0 ||
	    (list ? add_list(pyproject, extras, list->string, marker) : add_files(reader, files)) <
		    0)
		return -1;
	pyproject->open_extras.count--;
	return 0;
}

static int add_group(struct pyproject *pyproject, const char *written)
{
	struct project_reader *reader = pyproject->reader;
	const char *name = name_normalise(reader->arena, written);
	const cJSON *group = find_by_name(pyproject->groups, name), *item;

	if (!cJSON_IsArray(group))
		return error_input(reader->err, "the group '%s' is missing, or not a list", name);
	if (strings_contain(&pyproject->open_groups, name))
		return error_input(reader->err, "groups include each other: %s -> %s",
				   strings_join(reader->arena, &pyproject->open_groups, " -> "),
				   name);
	if (enter(pyproject, &pyproject->open_groups, name) < 0)
		return -1;
	cJSON_ArrayForEach(item, group) {
		const char *included = json_string(item, "include-group");

		if (!included && !cJSON_IsString(item))
			return error_input(reader->err,
					   "the group '%s' may hold only strings and include-group",
					   name);
		if ((included ? add_group(pyproject, included)
			      : add_requirement(pyproject, item->valuestring, NULL)) < 0)
			return -1;
	}
	pyproject->open_groups.count--;
	return 0;
}

static int add_wanted_extras(struct pyproject *pyproject, const cJSON *table)
{
	struct project_reader *reader = pyproject->reader;
	const cJSON *extra;

	if (cJSON_IsObject(table))
		cJSON_ArrayForEach(extra, table)
			if (project_offer(reader, &reader->choice->extras, extra->string) &&
			    add_extra(pyproject, name_normalise(reader->arena, extra->string),
				      NULL) < 0)
				return -1;
	return 0;
}

static int add_wanted_groups(struct pyproject *pyproject)
{
	struct project_reader *reader = pyproject->reader;
	const cJSON *group;

	if (cJSON_IsObject(pyproject->groups))
		cJSON_ArrayForEach(group, pyproject->groups)
			if (project_offer(reader, &reader->choice->groups, group->string) &&
			    add_group(pyproject, group->string) < 0)
				return -1;
	return 0;
}

int pyproject_file_read(struct project_reader *reader, const cJSON *document)
{
	const cJSON *project = json_get(document, "project"), *tool = json_get(document, "tool");
	const cJSON *poetry = json_get(tool, "poetry"), *files;
	const char *range = json_string(project, "requires-python");
	struct pyproject pyproject = {.reader = reader,
				      .project = project,
				      .groups = json_get(document, "dependency-groups"),
				      .tool = tool,
				      .dynamic = json_strings(reader->arena, project, "dynamic")};

	if (json_get(project, "requires-python") && !range)
		return error_input(reader->err,
				   "'requires-python' must be a string, such as \">=3.9\"");
	if (range)
		project_add(reader, range, NULL)->kind = NEED_PYTHON_RANGE;
	files = setuptools_dynamic(&pyproject, "dependencies");
	if (strings_contain(&pyproject.dynamic, "dependencies") && !files && !poetry)
		project_unmet(reader, "the dependencies that %s leaves to its build", reader->path);
	if (add_list(&pyproject, project, "dependencies", NULL) < 0 ||
	    add_files(reader, files) < 0 ||
	    poetry_read(reader, poetry, !json_get(project, "dependencies")) < 0 ||
	    add_wanted_extras(&pyproject, json_get(project, "optional-dependencies")) < 0 ||
	    add_wanted_extras(&pyproject, setuptools_dynamic(&pyproject, "optional-dependencies")) <
		    0)
		return -1;
	return add_wanted_groups(&pyproject);
}
