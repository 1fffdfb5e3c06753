#include "env/state.h"

#include <fcntl.h>
#include <inttypes.h>

#include "base/file.h"
#include "base/json.h"
#include "env/transaction.h"
#include "store/manifest.h"

#define FILLED STATE_LISTS "/filled"

enum {
	STATE_FORMAT = 1,
	STATE_MAX_BYTES = 64 << 20,
};

static const char *const lock_files[] = {
	[ENV_LOCK_CURRENT] = ".envd/lock.json",
	[ENV_LOCK_PREVIOUS] = ".envd/previous.json",
};

bool state_is_bytecode(const char *path)
{
	return text_ends(path, ".pyc") && strstr(path, "/__pycache__/");
}

static const char *list_path(struct arena *arena, const char *folder, const struct fileset *fileset)
{
	return arena_printf(arena, "%s/" STATE_LISTS "/%s", folder, fileset->id);
}

static void read_fileset(struct arena *arena, const char *prefix, const cJSON *row,
			 struct state *state)
{
	struct fileset *fileset = NEW(arena, struct fileset);
	struct store_entry list = {0};

	*fileset = (struct fileset){.name = json_string_or(row, "name", ""),
				    .version = json_string_or(row, "version", ""),
				    .id = json_string_or(row, "id", ""),
				    .rank = (enum fileset_rank)json_integer(row, "rank"),
				    .follows_python = json_flag(row, "follows_python"),
				    .hidden = json_strings(arena, row, "hidden")};
	if (manifest_read(arena, list_path(arena, prefix, fileset), &list, IGNORE_ERROR) == 0)
		fileset->files = list.files;
	else
		map_put(arena, &state->unlisted, fileset->id, fileset);
	VEC_PUSH(arena, &state->filesets, fileset);
}

void state_index(struct arena *arena, struct state *state)
{
	if (state->owners.count)
		return;
	VEC_EACH(fileset, &state->filesets)
		VEC_EACH(file, &(*fileset)->files) {
			map_put(arena, &state->owners, file->path, *fileset);
			map_put(arena, &state->files, file->path,
				arena_memdup(arena, file, sizeof(*file)));
		}
}

static struct period read_filled(struct arena *arena, const char *prefix)
{
	const struct slice text =
		file_read_or_empty(arena, path_join(arena, prefix, FILLED), STATE_MAX_BYTES);
	char *rest;
	const int64_t start = strtoll(text.data, &rest, 10);

	return (struct period){start, strtoll(rest, NULL, 10)};
}

int state_refuse_lost(const char *prefix, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	error_set(err, STATUS_USAGE, CAUSE_DAMAGED_PREFIX,
		  "the environment '%s' has lost its records, as it may in a power cut", prefix);
	error_advice(err, "Your own files in it are safe. With no lock, give 'envd install' its "
			  "packages again. With one, this mends it:");
	return error_fix(err, "envd sync --prefix %s", text_shell_word(scratch, prefix));
}

int state_read(struct arena *arena, const char *prefix, struct state *out, struct error *err)
{
	const char *path = path_join(arena, prefix, STATE_FILE);
	struct slice text;
	const cJSON *row;
	cJSON *root;

	if (file_read(arena, path, STATE_MAX_BYTES, &text, err) < 0)
		return -1;
	if (json_parse(arena, text, &root, IGNORE_ERROR) < 0) {
		*out = (struct state){.is_lost = true};
		return 0;
	}
	if (json_integer(root, "format") != STATE_FORMAT) {
		error_input(err, "'%s' was written by a newer envd", path);
		return error_advice(err,
				    "Upgrade envd, or move the prefix away and install again.");
	}
	*out = (struct state){.prefix = json_string(root, "prefix"),
			      .python_version = json_string(root, "python"),
			      .lock_file = json_string(root, "lock_file"),
			      .is_protected = json_flag(root, "protected")};
	/* A folder's time does not show that a power cut has emptied a file in it. */
	if (out->is_protected)
		out->filled = read_filled(arena, prefix);
	cJSON_ArrayForEach(row, json_get(root, "packages"))
		read_fileset(arena, prefix, row, out);
	return 0;
}

/* A power cut leaves a file empty, filled with zeros, or without its end. */
static bool is_cut_short(struct slice text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	cJSON *root;

	return !*text.data || (*text.data == '{' && !text_ends(text.data, "\n}\n") &&
			       json_parse(scratch, text, &root, IGNORE_ERROR) < 0);
}

int env_read_lock(struct arena *arena, const char *prefix, enum env_lock which, const char **out,
		  struct error *err)
{
	const char *path = path_join(arena, prefix, lock_files[which]);
	struct slice text;

	*out = NULL;
	if (file_read(arena, path, STATE_MAX_BYTES, &text, err) < 0)
		return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
	if (is_cut_short(text))
		return which == ENV_LOCK_CURRENT ? state_refuse_lost(prefix, err) : 0;
	*out = text.data;
	return 0;
}

int env_check_state(const char *prefix, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice text;

	if (file_read(scratch, path_join(scratch, prefix, STATE_FILE), STATE_MAX_BYTES, &text,
		      IGNORE_ERROR) == 0 &&
	    is_cut_short(text))
		return state_refuse_lost(prefix, err);
	return 0;
}

bool env_is_prefix(const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return path_exists(path_join(scratch, folder, STATE_FILE));
}

/* A repair keeps the previous lock, so that a rollback still goes somewhere else. */
int state_save_previous_lock(const char *folder, const char *lock_text, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const char *former;

	if (env_read_lock(arena, folder, ENV_LOCK_CURRENT, &former, err) < 0 &&
	    err->cause != CAUSE_DAMAGED_PREFIX)
		return -1;
	if (!former || text_equal(former, lock_text))
		return 0;
	return file_write(path_join(arena, folder, lock_files[ENV_LOCK_PREVIOUS]), slice_of(former),
			  0666, err);
}

static void describe(cJSON *row, const struct fileset *fileset)
{
	json_put(row, "name", fileset->name);
	json_put(row, "version", fileset->version);
	json_put(row, "id", fileset->id);
	cJSON_AddNumberToObject(row, "rank", fileset->rank);
	cJSON_AddBoolToObject(row, "follows_python", fileset->follows_python);
	json_put_strings(row, "hidden", &fileset->hidden);
}

int state_write(const struct target *target, const struct filesets *filesets, const char *lock_text,
		const char *lock_file, const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	cJSON *root = json_new(scratch), *rows = cJSON_AddArrayToObject(root, "packages");

	cJSON_AddNumberToObject(root, "format", STATE_FORMAT);
	json_put(root, "prefix", target->prefix);
	json_put(root, "python", target->python_version);
	json_put(root, "lock_file", lock_file);
	cJSON_AddTrueToObject(root, "protected");
	VEC_EACH(fileset, filesets) {
		struct store_entry list = {.files = (*fileset)->files};

		describe(json_append(rows), *fileset);
		if (manifest_write(list_path(scratch, folder, *fileset), &list, err) < 0)
			return -1;
	}
	if (file_write(path_join(scratch, folder, lock_files[ENV_LOCK_CURRENT]),
		       slice_of(lock_text), 0666, err) < 0)
		return -1;
	return file_write(path_join(scratch, folder, STATE_FILE),
			  slice_of(json_canonical(scratch, root)), 0666, err);
}

int64_t state_folder_changed_at(int parent, const char *path)
{
	struct stat status;

	if (fstatat(parent, path, &status, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(status.st_mode))
		return -1;
	return ctime_of(&status);
}

int state_write_filled(const char *folder, int64_t start, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *lists = path_join(scratch, folder, STATE_LISTS);
	struct period filled = {.start = start};

	/* This reads the filesystem's clock, which on NFS is not this machine's. */
	utimensat(AT_FDCWD, lists, NULL, 0);
	filled.end = state_folder_changed_at(AT_FDCWD, lists);
	return file_write(path_join(scratch, folder, FILLED),
			  slice_of(arena_printf(scratch, "%" PRId64 " %" PRId64 "\n", filled.start,
						filled.end)),
			  0666, err);
}

int state_write_empty(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return file_write(path_join(scratch, folder, STATE_FILE),
			  slice_of(arena_printf(scratch, "{\"format\": %d}\n", STATE_FORMAT)), 0666,
			  err);
}
