/*
 * What a package's own description asks for: pyproject.toml, with its dependency groups (PEP 735)
 * and tools' tables; setup.cfg; and setup.py.
 */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "formats/text/toml.h"
#include "formats/web/url.h"
#include "project/declaration.h"
#include "project/readers/linux_targets.h"
#include "project/readers/uv_settings.h"
#include "project/setup_script.h"

enum {
	MAX_NESTING = 32
};

struct package {
	struct manifest_reader *reader;
	struct declaration declaration;
	const cJSON *groups;
	struct uv_settings uv;
	struct workspace *workspace;
	struct strings open_extras, open_groups; /* those being read, outermost first */
	bool is_setuptools;                      /* of setup.py or setup.cfg */
	bool is_added;                           /* for a member */
};

struct workspace {
	struct VEC(struct package *) members;
	size_t depth;
};

static int add_extra(struct package *package, const char *name, const char *marker);
static int add_list(struct package *package, const struct declared_list *list, const char *marker);

static bool has_name(const struct package *package, const char *name)
{
	return package->declaration.name &&
	       text_equal(name_normalise(package->reader->arena, package->declaration.name), name);
}

/*
 * A workspace member's dependencies are read too, since its built metadata would not say which of
 * them are other members.
 */
static int add_member(struct package *package, struct package *member, const struct strings *extras,
		      const char *marker)
{
	struct manifest_reader *reader = package->reader, inner = *reader;
	struct arena *arena = reader->arena;
	struct package reading = *member;
	const bool is_new = !member->is_added;

	if (!member->declaration.denies_package)
		reader_add(reader,
			   arena_printf(arena, "%s @ %s",
					name_with_extras(arena, member->declaration.name, extras),
					url_from_path(arena, path_parent(arena, member->uv.path))),
			   marker)
			->editable = true;
	if (++package->workspace->depth > MAX_NESTING)
		return error_input(reader->err, "members are nested too deeply; the limit is %d",
				   MAX_NESTING);
	/*
	 * This stops cycles. A member that is added under a marker is unmarked again below, so that
	 * it can be added under another.
	 */
	member->is_added = true;
	inner.path = member->uv.path;
	reading.reader = &inner;
	if (is_new && add_list(&reading, &member->declaration.requirements, marker) < 0)
		return error_context(reader->err, "%s:%zu", inner.path, inner.line);
	VEC_EACH(extra, extras)
		if (add_extra(&reading, *extra, marker) < 0)
			return error_context(reader->err, "%s", inner.path);
	member->is_added = !is_new || !marker;
	reader->has_cuda = inner.has_cuda;
	package->workspace->depth--;
	return 0;
}

static int add_from_workspace(struct package *package, const struct requirement *requirement,
			      const char *marker)
{
	VEC_EACH(member, &package->workspace->members)
		if (has_name(*member, requirement->name))
			return add_member(package, *member, &requirement->extras, marker);
	reader_unmet(package->reader, "the workspace member %s", requirement->name);
	return 0;
}

/*
 * [tool.uv.sources] says that a name is not the default index's package of that name. *left keeps
 * the targets on which the requirement stands as it is written.
 */
static int add_from_sources(struct package *package, const struct requirement *requirement,
			    const char *marker, uint64_t *left)
{
	struct manifest_reader *reader = package->reader;
	struct arena *arena = reader->arena;
	struct uv_sources sources;

	*left = TARGETS_ALL;
	if (uv_sources_of(reader, &package->uv, requirement->name, &sources) < 0)
		return -1;
	VEC_EACH(source, &sources) {
		const char *both =
			markers_both(arena, marker, targets_marker(arena, source->targets));
		const struct manifest_reader owner = {.arena = arena,
						      .path = source->settings->path};
		const char *location = reader_location(&owner, source->table);
		const bool is_member = json_flag(source->table, "workspace");

		if (location)
			reader_add(reader,
				   arena_printf(arena, "%s @ %s",
						name_with_extras(arena, requirement->name,
								 &requirement->extras),
						location),
				   both)
				->editable = json_flag(source->table, "editable");
		else if (is_member && add_from_workspace(package, requirement, both) < 0)
			return -1;
		else if (!is_member && !uv_use_index(reader, source, requirement->name))
			reader_unmet(reader, "uv's source for %s", requirement->name);
		if (location || is_member)
			*left &= ~source->targets;
	}
	return 0;
}

/* A project that names itself means its own extras. `marker` is that of such a reference. */
static int add_requirement(struct package *package, const char *text, const char *marker)
{
	struct manifest_reader *reader = package->reader;
	struct arena *arena = reader->arena;
	struct requirement requirement;
	const char *both;
	uint64_t left;

	if (needs_spend(reader->out, 1, strlen(text) + (marker ? strlen(marker) : 0), reader->err) <
	    0)
		return -1;
	if (requirement_parse(arena, text, PARSE_STRICT, &requirement, reader->err) < 0) {
		if (!package->is_setuptools || !reader->discovery)
			return -1;
		/* Old releases of setuptools took more, so it is read as a line for pip. */
		return requirements_read(reader, text);
	}
	both = markers_both(arena, requirement.marker_text, marker);
	if (has_name(package, requirement.name)) {
		VEC_EACH(extra, &requirement.extras)
			if (add_extra(package, *extra, both) < 0)
				return -1;
		return 0;
	}
	if (add_from_sources(package, &requirement, both, &left) < 0)
		return -1;
	if (!left)
		return 0;
	marker = markers_both(arena, marker, targets_marker(arena, left));
	if (marker && requirement.marker_text)
		reader_add(reader, arena_strndup(arena, text, strcspn(text, ";")),
			   markers_both(arena, requirement.marker_text, marker));
	else
		reader_add(reader, requirement.text, marker);
	return 0;
}

static int add_file(struct manifest_reader *reader, const char *name)
{
	const char *path = path_tidy(reader->arena, reader_path(reader, name));

	if (needs_spend(reader->out, 1, 0, reader->err) < 0)
		return -1;
	if (reader->discovery && !path_exists(path)) {
		reader_unmet(reader, "%s, which %s names and the project lacks", path,
			     reader->path);
		return 0;
	}
	return requirements_file_read(reader->arena, path, false, reader->out, reader->err);
}

static int add_list(struct package *package, const struct declared_list *list, const char *marker)
{
	VEC_EACH(item, list) {
		package->reader->line = item->line;
		if ((item->is_file ? add_file(package->reader, item->text)
				   : add_requirement(package, item->text, marker)) < 0)
			return -1;
	}
	return 0;
}

static int enter(struct package *package, struct strings *open, const char *name)
{
	struct manifest_reader *reader = package->reader;

	if (open->count == MAX_NESTING)
		return error_input(reader->err, "'%s' is nested too deeply; the limit is %d", name,
				   MAX_NESTING);
	VEC_PUSH(reader->arena, open, name);
	return needs_spend(reader->out, 1, 0, reader->err);
}

static int add_extra(struct package *package, const char *name, const char *marker)
{
	if (strings_contain(&package->open_extras, name))
		return 0;
	VEC_EACH(extra, &package->declaration.extras) {
		if (!text_equal(extra->name, name))
			continue;
		if (enter(package, &package->open_extras, name) < 0 ||
		    add_list(package, &extra->requirements, marker) < 0)
			return -1;
		package->open_extras.count--;
		return 0;
	}
	return error_input(package->reader->err, "there is no extra '%s'", name);
}

static int add_group(struct package *package, const char *written)
{
	struct manifest_reader *reader = package->reader;
	const char *name = name_normalise(reader->arena, written);
	const cJSON *group = table_find_name(package->groups, name), *item;

	if (!cJSON_IsArray(group))
		return error_input(reader->err, "the group '%s' is missing, or not a list", name);
	if (strings_contain(&package->open_groups, name))
		return error_input(reader->err, "groups include each other: %s -> %s",
				   strings_join(reader->arena, &package->open_groups, " -> "),
				   name);
	if (enter(package, &package->open_groups, name) < 0)
		return -1;
	cJSON_ArrayForEach(item, group) {
		const char *included = json_string(item, "include-group");

		reader->line = toml_line_of(item);
		if (!included && !cJSON_IsString(item))
			return error_input(reader->err,
					   "the group '%s' may hold only strings and include-group",
					   name);
		if ((included ? add_group(package, included)
			      : add_requirement(package, item->valuestring, NULL)) < 0)
			return -1;
	}
	package->open_groups.count--;
	return 0;
}

static int add_wanted_parts(struct package *package)
{
	struct manifest_reader *reader = package->reader;
	const cJSON *group;

	VEC_EACH(extra, &package->declaration.extras)
		if (reader_offer(reader, &reader->choice->extras, extra->name) &&
		    add_extra(package, extra->name, NULL) < 0)
			return -1;
	cJSON_ArrayForEach(group, package->groups) {
		reader->line = toml_line_of(group);
		if (reader_offer(reader, &reader->choice->groups, group->string) &&
		    add_group(package, group->string) < 0)
			return -1;
	}
	return 0;
}

/* Adds the extras that were not asked for as version hints. Errors in them are ignored. */
static void add_unwanted_extras(const struct package *package)
{
	struct manifest_reader for_hints = *package->reader;

	if (!for_hints.discovery)
		return;
	for_hints.out = &for_hints.discovery->version_hints;
	for_hints.err = IGNORE_ERROR;
	VEC_EACH(extra, &package->declaration.extras) {
		struct package copy = *package;

		copy.reader = &for_hints;
		if (!strings_contain(&for_hints.choice->extras.wanted, extra->name))
			add_extra(&copy, extra->name, NULL);
	}
}

static int add_main(struct package *package)
{
	const struct declaration *declaration = &package->declaration;
	struct manifest_reader *reader = package->reader;

	reader->line = declaration->python_range.line;
	if (declaration->python_range.text)
		reader_add(reader, declaration->python_range.text, NULL)->kind = NEED_PYTHON_RANGE;
	/* During discovery, a setup.py beside it will give what pyproject.toml leaves out. */
	if (declaration->hides_requirements && (package->is_setuptools || !reader->discovery ||
						!path_exists(reader_path(reader, "setup.py"))))
		reader_unmet(reader, "the dependencies that %s leaves to its build", reader->path);
	return add_list(package, &declaration->requirements, NULL);
}

static int load_members(struct package *root)
{
	struct manifest_reader *reader = root->reader;
	const struct strings files = uv_workspace_members(reader->arena, &root->uv);

	VEC_EACH(file, &files) {
		struct package *member = NEW(reader->arena, struct package);
		size_t line = 0;
		const char *text;
		cJSON *document;

		if (manifest_load_text(reader->arena, *file, &text, reader->err) < 0)
			return -1;
		if (manifest_parse_toml(reader->arena, *file, text, &document, reader->err) < 0)
			return error_context(reader->err, "%s", *file);
		if (declaration_of_pyproject(reader->arena, document, &member->declaration, &line,
					     reader->err) < 0)
			return error_context(reader->err, "%s:%zu", *file, line);
		member->reader = reader;
		member->workspace = root->workspace;
		member->uv = (struct uv_settings){json_get(json_get(document, "tool"), "uv"), *file,
						  &root->uv};
		if (member->declaration.name)
			VEC_PUSH(reader->arena, &root->workspace->members, member);
	}
	return 0;
}

static bool lists_torch(struct arena *arena, const struct declared_list *list)
{
	struct requirement requirement;

	VEC_EACH(item, list)
		if (requirement_parse(arena, item->text, PARSE_STRICT, &requirement,
				      IGNORE_ERROR) == 0 &&
		    text_equal(requirement.name, "torch"))
			return true;
	return false;
}

int pyproject_file_read(struct manifest_reader *reader, const cJSON *document)
{
	const cJSON *project = json_get(document, "project"), *tool = json_get(document, "tool");
	const struct strings no_extras = {0};
	struct workspace workspace = {0};
	struct package package = {.reader = reader,
				  .groups = table_in(document, "dependency-groups"),
				  .uv = {.table = json_get(tool, "uv"), .path = reader->path},
				  .workspace = &workspace};

	if (declaration_of_pyproject(reader->arena, document, &package.declaration, &reader->line,
				     reader->err) < 0 ||
	    load_members(&package) < 0)
		return -1;
	if (reader->discovery && !lists_torch(reader->arena, &package.declaration.requirements))
		uv_choose_torch_build(reader, &package.uv);
	if (add_main(&package) < 0 ||
	    poetry_read(reader, json_get(tool, "poetry"), !json_get(project, "dependencies")) < 0 ||
	    add_wanted_parts(&package) < 0)
		return -1;
	/* A root that asks for nothing itself stands for all of its members. */
	reader->line = toml_line_of(json_get(package.uv.table, "workspace"));
	VEC_EACH(member, &workspace.members)
		if (!package.declaration.requirements.count &&
		    add_member(&package, *member, &no_extras, NULL) < 0)
			return -1;
	if (uv_add_general(reader, &package.uv) < 0)
		return -1;
	add_unwanted_extras(&package);
	return 0;
}

int setup_file_read(struct manifest_reader *reader, const char *text)
{
	struct workspace none = {0};
	struct package package = {.reader = reader, .workspace = &none, .is_setuptools = true};

	/* Most setup.cfg files hold only tools' settings, which need not even be valid INI. */
	if (reader->discovery && text_ends(reader->path, ".cfg") && !strstr(text, "[options"))
		return 0;
	if (text_ends(reader->path, ".py"))
		package.declaration = setup_script_read(reader->arena, text).declaration;
	else if (declaration_of_setup_config(reader->arena, text, &package.declaration,
					     reader->err) < 0)
		return -1;
	if (add_main(&package) < 0 || add_wanted_parts(&package) < 0)
		return -1;
	add_unwanted_extras(&package);
	return 0;
}
