/* Remembers a project's last install, so that repeating it is quick. */
#include <sys/stat.h>

#include "base/file.h"
#include "defaults.h"
#include "install/project_install.h"

enum {
	MEMO_LIMIT = 64 << 20
};

static const char *memo_path(const struct context *context)
{
	struct arena *arena = context->arena;
	const char *prefix = path_absolute(arena, context_prefix(context));

	return arena_printf(arena, "%s/cache/projects/%s", context->settings.home,
			    sha256_of(arena, slice_of(prefix)));
}

static const char *lock_key(const struct context *context, const struct locked_set *set)
{
	return sha256_of(context->arena, slice_of(locked_set_text(context->arena, set)));
}

/*
 * A hash of all that the last result depended on. That includes the installed packages, since pip
 * may have added or removed one.
 */
static const char *circumstances(const struct context *context, const struct project_tree *tree,
				 const struct locked_set *set)
{
	struct arena *arena = context->arena;
	struct locked_set here = {.host = context->host,
				  .python = set->python,
				  .matrix_revision = context->matrix->revision};
	const struct strings installed =
		folder_names(arena, arena_printf(arena, "%s/lib/python%s/site-packages",
						 context_prefix(context), set->python));
	struct buffer text = {.arena = arena};

	buffer_printf(&text, ENVD_VERSION " %s %s %d %s", tree->root, tree->stamp,
		      context->settings.sandbox, locked_set_text(arena, &here));
	VEC_EACH(name, &installed)
		if (text_ends(*name, "-info"))
			buffer_printf(&text, " %s", *name);
	return sha256_of(arena, buffer_slice(&text));
}

/*
 * The change times of files that the tree's own stamp may not cover: included requirements files,
 * and the modules that were built.
 */
static const char *stamp_of(struct arena *arena, const struct strings *paths)
{
	struct buffer text = {.arena = arena};

	VEC_EACH(path, paths) {
		struct stat status = {0};

		stat(*path, &status);
		buffer_printf(&text, "%lld.%ld ", (long long)status.st_ctim.tv_sec,
			      status.st_ctim.tv_nsec);
	}
	return buffer_text(&text);
}

static struct strings further_files(struct arena *arena, const struct project_report *report)
{
	struct strings paths = {0};

	strings_extend(arena, &paths, &report->project->declared.paths);
	strings_extend(arena, &paths, &report->project->declared.included);
	VEC_EACH(extension, &report->extensions)
		strings_extend(arena, &paths, &extension->modules);
	return paths;
}

void project_memo_save(const struct context *context, const struct install_result *result,
		       const cJSON *shown)
{
	const struct project *project = result->project->project;
	const struct locked_set *set = &result->plan.set;
	const struct strings files = further_files(context->arena, result->project);
	cJSON *memo = json_new(context->arena);

	json_put(memo, "lock", lock_key(context, set));
	if (!result->project->missing.count && !project->declared.has_variables)
		json_put(memo, "circumstances", circumstances(context, &project->tree, set));
	json_put_strings(memo, "files", &files);
	json_put(memo, "stamp", stamp_of(context->arena, &files));
	cJSON_AddItemToObject(memo, "project", cJSON_Duplicate(shown, true));
	file_publish_unsynced(memo_path(context), slice_of(json_compact(context->arena, memo)),
			      0600, IGNORE_ERROR);
}

static const cJSON *read_memo(const struct context *context, const struct locked_set *set)
{
	const struct slice text =
		file_read_or_empty(context->arena, memo_path(context), MEMO_LIMIT);
	cJSON *memo;

	if (json_parse(context->arena, text, &memo, IGNORE_ERROR) < 0)
		return NULL;
	return text_equal(json_string(memo, "lock"), lock_key(context, set)) ? memo : NULL;
}

const cJSON *project_memo_recall(const struct context *context, const struct project_tree *tree,
				 const struct locked_set *set)
{
	const cJSON *memo = read_memo(context, set);
	const struct strings files = json_strings(context->arena, memo, "files");

	if (!memo ||
	    !text_equal(json_string(memo, "circumstances"), circumstances(context, tree, set)) ||
	    !text_equal(json_string(memo, "stamp"), stamp_of(context->arena, &files)))
		return NULL;
	return json_get(memo, "project");
}

const cJSON *project_memo_needs(const struct context *context, const struct locked_set *set)
{
	return json_get(json_get(read_memo(context, set), "project"), "needs");
}
