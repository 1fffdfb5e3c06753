/* Where a conda package's files go, as its info/ folder says. None of its scripts is run. */
#include "base/file.h"
#include "base/json.h"
#include "env/fileset.h"

#define OLDEST_PLACEHOLDER "/opt/anaconda1anaconda2anaconda3"

static bool has_info(const struct fileset *fileset, const char *path)
{
	return store_entry_find(fileset->entry, path) != NULL;
}

/* *out is NULL when the package has no such file. */
static int read_info(struct arena *arena, const struct fileset *fileset, const char *path,
		     cJSON **out, struct error *err)
{
	struct slice text;

	*out = NULL;
	if (has_info(fileset, path) &&
	    (store_entry_read(arena, fileset->entry, path, &text, err) < 0 ||
	     json_parse(arena, text, out, err) < 0))
		return error_context(err, "in '%s'", path);
	return 0;
}

static const char *destination(const struct target *target, const struct fileset *fileset,
			       const char *path)
{
	if (fileset->follows_python && text_starts(path, "site-packages/"))
		return path_join(target->arena, target->site_packages, strchr(path, '/') + 1);
	if (fileset->follows_python && text_starts(path, "python-scripts/"))
		return path_join(target->arena, "bin", strchr(path, '/') + 1);
	return path;
}

static int add_item(const struct target *target, struct fileset *fileset, struct item item,
		    struct error *err)
{
	item.source = store_entry_find(fileset->entry, item.path);
	if (!item.source)
		return error_input(err, "the package lists '%s' and does not hold it", item.path);
	if (item.source->kind == STORE_LINK) {
		item.kind = ITEM_LINK;
		item.content = slice_of(item.source->target);
	}
	if (item.placeholder && !*item.placeholder)
		item.placeholder = NULL;
	if (item.placeholder && item.binary && strlen(target->prefix) > strlen(item.placeholder)) {
		error_set(err, STATUS_USAGE, CAUSE_PREFIX_TOO_LONG,
			  "the prefix's path has %zu bytes, and '%s' has room for %zu",
			  strlen(target->prefix), item.path, strlen(item.placeholder));
		return error_advice(err, "Choose a prefix with a shorter path.");
	}
	item.path = destination(target, fileset, item.source->path);
	VEC_PUSH(target->arena, &fileset->items, item);
	return 0;
}

static int add_listed(const struct target *target, struct fileset *fileset, const cJSON *row,
		      struct error *err)
{
	struct arena *arena = target->arena;
	const struct item item = {
		.path = json_string_or(row, "_path", ""),
		.placeholder = arena_strdup(arena, json_string(row, "prefix_placeholder")),
		.binary = text_equal(json_string(row, "file_mode"), "binary"),
		.private_copy = json_flag(row, "no_link")};

	if (!path_stays_inside(item.path))
		return error_input(err, "the path '%s' would lie outside the prefix", item.path);
	if (!text_equal(json_string(row, "path_type"), "directory"))
		return add_item(target, fileset, item, err);
	VEC_PUSH(arena, &fileset->empty_folders,
		 prefix_relative(arena, "", destination(target, fileset, item.path)));
	return 0;
}

static int add_from_paths_json(const struct target *target, struct fileset *fileset,
			       struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const cJSON *row;
	cJSON *listing;

	if (read_info(scratch, fileset, "info/paths.json", &listing, err) < 0)
		return -1;
	cJSON_ArrayForEach(row, json_get(listing, "paths"))
		if (add_listed(target, fileset, row, err) < 0)
			return -1;
	return 0;
}

static const char *unquoted(struct arena *arena, const char *start, const char *end)
{
	const bool quoted = end - start >= 2 && *start == '"' && end[-1] == '"';

	return arena_strndup(arena, start + quoted, (size_t)(end - start) - (quoted ? 2 : 0));
}

/* "PATH", or "PLACEHOLDER text|binary PATH". */
static struct item *parse_has_prefix_line(struct arena *arena, const char *line)
{
	const char *text = strstr(line, " text "), *binary = strstr(line, " binary ");
	const char *mode = binary && (!text || binary < text) ? binary : text;
	struct item *item = NEW(arena, struct item);

	item->placeholder = mode ? unquoted(arena, line, mode) : OLDEST_PLACEHOLDER;
	item->binary = mode && mode == binary;
	item->path = unquoted(arena, mode ? strchr(mode + 1, ' ') + 1 : line, line + strlen(line));
	return item;
}

static int read_lines(struct arena *arena, const struct fileset *fileset, const char *path,
		      struct strings *out, struct error *err)
{
	struct slice text;

	if (store_entry_read(arena, fileset->entry, path, &text, err) < 0)
		return -1;
	*out = strings_split(arena, text.data, "\r\n");
	return 0;
}

static int add_from_old_lists(const struct target *target, struct fileset *fileset,
			      struct error *err)
{
	struct arena *arena = target->arena;
	struct strings paths, lines = {0};
	struct map patched = {0};

	if (read_lines(arena, fileset, "info/files", &paths, err) < 0 ||
	    (has_info(fileset, "info/has_prefix") &&
	     read_lines(arena, fileset, "info/has_prefix", &lines, err) < 0))
		return -1;
	VEC_EACH(line, &lines) {
		const struct item *item = parse_has_prefix_line(arena, *line);

		map_put(arena, &patched, item->path, item);
	}
	VEC_EACH(path, &paths) {
		const struct item *item = map_get(&patched, *path);

		if (add_item(target, fileset, item ? *item : (struct item){.path = *path}, err) < 0)
			return -1;
	}
	return 0;
}

static int add_entry_points(const struct target *target, struct fileset *fileset,
			    const cJSON *noarch, struct error *err)
{
	const struct strings lines = json_strings(target->arena, noarch, "entry_points");

	VEC_EACH(line, &lines) {
		struct slice reference = slice_of(*line), name = reference;

		slice_next(&reference, '=', &name);
		if (script_add_entry_point(target, fileset,
					   slice_dup(target->arena, slice_trim(name)),
					   reference.data, err) < 0)
			return -1;
	}
	return 0;
}

/*
 * Post-link scripts are not run. Most only show a notice or a licence, and a few make a cache of
 * plugins.
 */
static void note_post_link(const struct target *target, const struct fileset *fileset,
			   const cJSON *index)
{
	const char *name = json_string_or(index, "name", fileset->name);

	if (has_info(fileset, arena_printf(target->arena, "bin/.%s-post-link.sh", name)))
		report_note(target->reporter,
			    "%s %s has a post-link script, which is not run; its licence is %s",
			    name, fileset->version,
			    json_string_or(index, "license", "in the package"));
}

int conda_plan(const struct target *target, struct fileset *fileset, struct error *err)
{
	cJSON *index, *linking;
	const cJSON *noarch;

	if (read_info(target->arena, fileset, "info/index.json", &index, err) < 0 ||
	    read_info(target->arena, fileset, "info/link.json", &linking, err) < 0)
		return -1;
	noarch = json_get(linking, "noarch");
	fileset->follows_python = text_equal(json_string(index, "noarch"), "python") ||
				  text_equal(json_string(noarch, "type"), "python");
	if (fileset->follows_python && !target->python)
		return error_input(err, "the environment has no Python");
	if ((has_info(fileset, "info/paths.json") ? add_from_paths_json
						  : add_from_old_lists)(target, fileset, err) < 0 ||
	    (fileset->follows_python && add_entry_points(target, fileset, noarch, err) < 0))
		return -1;
	note_post_link(target, fileset, index);
	return conda_correct_metadata(target, fileset, err);
}
