/*
 * The two ways in which a copy of a source is edited. A file is replaced and never written in
 * place, since it may be a link to one in the store or in the user's folder.
 */
#include "build/port.h"

#include <sys/stat.h>

#include "base/file.h"
#include "sources/api_scan.h"
#include "sources/stripped_code.h"

enum {
	FILE_LIMIT = 16 << 20
};

/* A link to a folder may lead out of the copy, and the project's own folder may be such a link. */
static bool lies_in_copy(struct arena *arena, const struct build_spec *spec, const char *project,
			 const char *path)
{
	const char *below = spec->subdirectory && text_ends(project, spec->subdirectory)
				    ? spec->subdirectory
				    : "";
	const char *top = path_absolute(
		arena, arena_strndup(arena, project, strlen(project) - strlen(below)));

	return path_is_within(path_absolute(arena, path_parent(arena, path)), top);
}

static int replace_file(struct arena *arena, const struct build_spec *spec, const char *project,
			const char *name, struct slice content, struct error *err)
{
	const char *path = path_join(arena, project, name);
	struct stat status;

	if (!lies_in_copy(arena, spec, project, path))
		return error_set(err, STATUS_BUILD, CAUSE_EXTENSION_SOURCE,
				 "cannot adapt '%s' of %s: a link puts it outside the source", name,
				 spec->name);
	if (stat(path, &status) < 0 || unlink(path) < 0)
		return error_errno(err, "cannot replace '%s'", path);
	return file_write(path, content, status.st_mode & S_IXUSR ? 0777 : 0666, err);
}

static const char *files_in_words(struct arena *arena, const struct strings *files)
{
	return files->count > 2 ? arena_printf(arena, "%s and %zu other files", files->items[0],
					       files->count - 1)
				: strings_in_words(arena, files, "and");
}

static int refuse_patch(const struct build_spec *spec, const cJSON *patch, const char *fault,
			struct error *err)
{
	error_set(err, STATUS_BUILD, CAUSE_PATCH_MISMATCH,
		  "a patch of the recipe does not fit %s: '%s' %s\nIt is there because %s.",
		  spec->name, json_string_or(patch, "file", ""), fault,
		  json_string_or(patch, "reason", ""));
	return error_advice(err, "Correct the recipe, or name another source with --source.");
}

static int apply_patch(struct arena *arena, const struct build_spec *spec, const char *project,
		       const cJSON *patch, struct error *err)
{
	const char *name = json_string_or(patch, "file", "");
	const char *find = json_string_or(patch, "find", "");
	const char *replace = json_string_or(patch, "replace", "");
	struct slice text;

	if (!path_stays_inside(name) ||
	    file_read(arena, path_join(arena, project, name), FILE_LIMIT, &text, IGNORE_ERROR) <
		    0 ||
	    strlen(text.data) != text.length)
		return refuse_patch(spec, patch, "is not a text file of the source", err);
	if (strstr(text.data, "\r\n") && !strchr(find, '\r')) {
		find = text_replace(arena, find, "\n", "\r\n");
		replace = text_replace(arena, replace, "\n", "\r\n");
	}
	if (!*find || !strstr(text.data, find))
		return refuse_patch(spec, patch,
				    arena_printf(arena, "does not hold '%.*s'",
						 (int)strcspn(find, "\r\n"), find),
				    err);
	return replace_file(arena, spec, project, name,
			    slice_of(text_replace(arena, text.data, find, replace)), err);
}

static bool is_for_torch(const struct build_spec *spec, const cJSON *patch)
{
	const char *range = json_string(patch, "torch");

	return !range || (spec->torch_version && range_holds(range, spec->torch_version));
}

static void report_patches(struct arena *arena, const struct build_spec *spec, const cJSON *patches,
			   const char *reason)
{
	struct strings files = {0};
	const cJSON *patch;

	cJSON_ArrayForEach(patch, patches)
		if (is_for_torch(spec, patch) &&
		    text_equal(json_string_or(patch, "reason", ""), reason))
			strings_add_once(arena, &files, json_string_or(patch, "file", ""));
	report_note(spec->reporter, "%s: patched %s: %s", spec->name, files_in_words(arena, &files),
		    reason);
}

int port_patch(struct arena *arena, const struct build_spec *spec, const char *project,
	       struct error *err)
{
	const cJSON *patches = json_get(spec->recipe_source, "patches"), *patch;
	struct strings reasons = {0};

	cJSON_ArrayForEach(patch, patches) {
		if (!is_for_torch(spec, patch))
			continue;
		if (apply_patch(arena, spec, project, patch, err) < 0)
			return -1;
		strings_add_once(arena, &reasons, json_string_or(patch, "reason", ""));
	}
	VEC_EACH(reason, &reasons)
		report_patches(arena, spec, patches, *reason);
	return 0;
}

/* The match was found in `view`, and its groups are copied from the same places in `text`. */
static void add_replacement(struct buffer *out, const char *rewrite, const struct match *match,
			    const char *view, const char *text)
{
	for (const char *c = rewrite; *c; c++) {
		const bool is_group = c[0] == '\\' && c[1] >= '0' && c[1] <= '9';
		const struct slice group = is_group ? match->groups[*++c - '0'] : (struct slice){0};

		if (!is_group)
			buffer_add(out, c, 1);
		else if (group.data)
			buffer_add(out, text + (group.data - view), group.length);
	}
}

/* The data is NULL where nothing matches. */
static struct slice rewritten(struct arena *arena, const struct pattern *pattern,
			      const char *rewrite, struct slice text, enum language language)
{
	const struct slice view = strip_code(arena, text, language).code;
	struct buffer out = {.arena = arena};
	struct match match;
	size_t done = 0;

	while (pattern_find(pattern, (struct slice){view.data + done, view.length - done},
			    &match) &&
	       match.groups[0].length) {
		const size_t start = (size_t)(match.groups[0].data - view.data);

		buffer_add(&out, text.data + done, start - done);
		add_replacement(&out, rewrite, &match, view.data, text.data);
		done = start + match.groups[0].length;
	}
	if (!done)
		return (struct slice){0};
	buffer_add(&out, text.data + done, text.length - done);
	return buffer_slice(&out);
}

int port_rewrite(const struct build_spec *spec, const char *project, const struct strings *files,
		 const struct torch_api *api, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const enum language language = api->kind == API_PYTHON ? LANGUAGE_PYTHON : LANGUAGE_NATIVE;
	const struct pattern *pattern = api_pattern(arena, api);
	struct strings changed = {0};

	VEC_EACH(name, files) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct slice text;

		if (!pattern || language_of(*name) != language)
			continue;
		text = file_read_or_empty(scratch, path_join(scratch, project, *name), FILE_LIMIT);
		text = rewritten(scratch, pattern, api->rewrite, text, language);
		if (!text.data)
			continue;
		if (replace_file(scratch, spec, project, *name, text, err) < 0)
			return -1;
		VEC_PUSH(arena, &changed, *name);
	}
	if (changed.count)
		report_note(spec->reporter, "%s: rewrote %s, which torch %s lacks, in %s",
			    spec->name, api->symbol, spec->torch_version,
			    files_in_words(arena, &changed));
	return 0;
}
