#include "ops/project_memo.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"
#include "defaults.h"

enum {
	MEMO_LIMIT = 64 << 20
};

static const char *memo_path(struct job *job)
{
	return job_in_home(
		job, "cache/projects",
		sha256_of(job->arena, slice_of(path_absolute(job->arena, job_prefix(job)))));
}

static const char *lock_key(struct job *job, const struct lock *lock)
{
	return sha256_of(job->arena, slice_of(lock_text(job->arena, lock)));
}

/* The installed packages count too, since pip may have added or removed one. */
static const char *circumstances(struct job *job, const struct project_tree *tree,
				 const struct lock *lock)
{
	struct arena *arena = job->arena;
	struct lock here = {.host = job->host,
			    .python = lock->python,
			    .matrix_revision = job->matrix->revision};
	const struct strings installed =
		folder_names(arena, arena_printf(arena, "%s/lib/python%s/site-packages",
						 job_prefix(job), lock->python));
	struct buffer text = {.arena = arena};

	buffer_printf(&text, ENVD_VERSION " %s %s %d %s", tree->root, tree->stamp,
		      job->settings.sandbox, lock_text(arena, &here));
	VEC_EACH(name, &installed)
		if (text_ends(*name, "-info"))
			buffer_printf(&text, " %s", *name);
	return sha256_of(arena, buffer_slice(&text));
}

/* Of files that the tree's own stamp may not cover: included ones, and the modules that were built.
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

static struct strings further_files(struct arena *arena, const struct project *project,
				    const cJSON *shown)
{
	const cJSON *extensions = json_get(shown, "extensions"), *extension;
	struct strings paths = {0};

	strings_extend(arena, &paths, &project->declared.paths);
	strings_extend(arena, &paths, &project->declared.included);
	cJSON_ArrayForEach(extension, extensions) {
		const struct strings modules = json_strings(arena, extension, "modules");

		strings_extend(arena, &paths, &modules);
	}
	return paths;
}

void project_memo_save(struct job *job, const struct project *project, const struct lock *lock)
{
	const cJSON *shown = json_get(job->result, "project");
	const struct strings files = further_files(job->arena, project, shown);
	cJSON *memo = json_new(job->arena);

	json_put(memo, "lock", lock_key(job, lock));
	if (!cJSON_GetArraySize(json_get(job->result, "causes")) &&
	    !project->declared.has_variables)
		json_put(memo, "circumstances", circumstances(job, &project->tree, lock));
	json_put_strings(memo, "files", &files);
	json_put(memo, "stamp", stamp_of(job->arena, &files));
	cJSON_AddItemToObject(memo, "project", cJSON_Duplicate(shown, true));
	if (folder_make(path_parent(job->arena, memo_path(job)), IGNORE_ERROR) == 0)
		file_publish_unsynced(memo_path(job), slice_of(json_compact(job->arena, memo)),
				      0600, IGNORE_ERROR);
}

static const cJSON *read_memo(struct job *job, const struct lock *lock)
{
	struct slice text;
	cJSON *memo;

	if (file_read(job->arena, memo_path(job), MEMO_LIMIT, &text, IGNORE_ERROR) < 0 ||
	    json_parse(job->arena, text, &memo, IGNORE_ERROR) < 0)
		return NULL;
	return text_equal(json_string(memo, "lock"), lock_key(job, lock)) ? memo : NULL;
}

const cJSON *project_memo_recall(struct job *job, const struct project_tree *tree,
				 const struct lock *lock)
{
	const cJSON *memo = read_memo(job, lock);
	const struct strings files = json_strings(job->arena, memo, "files");

	if (!memo ||
	    !text_equal(json_string(memo, "circumstances"), circumstances(job, tree, lock)) ||
	    !text_equal(json_string(memo, "stamp"), stamp_of(job->arena, &files)))
		return NULL;
	return json_get(memo, "project");
}

const cJSON *project_memo_needs(struct job *job, const struct lock *lock)
{
	return json_get(json_get(read_memo(job, lock), "project"), "needs");
}
