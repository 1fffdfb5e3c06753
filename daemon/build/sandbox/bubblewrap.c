#include "build/sandbox/mechanisms.h"

#include "base/file.h"

enum {
	TRIAL_SECONDS = 120
};

// clang-format off
/* Without a session of its own, a program could type into the user's terminal. */
static const char *const isolation[] = {
	"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
	"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
};
// clang-format on

static const char *find_program(struct arena *arena)
{
	const char *program = process_find(arena, "bwrap");

	return program ? path_absolute(arena, program) : NULL;
}

static void add_bind(struct arena *arena, struct strings *words, const char *how, const char *path)
{
	VEC_PUSH(arena, words, how);
	VEC_PUSH(arena, words, path);
	VEC_PUSH(arena, words, path);
}

/* The deepest of the folders that is, or holds, the path; "" if there is none. */
static const char *nearest(const struct strings *folders, const char *path)
{
	const char *found = "";

	VEC_EACH(folder, folders)
		if (path_is_within(path, *folder) && strlen(*folder) > strlen(found))
			found = *folder;
	return found;
}

/* Sorted, a folder is mounted before what it holds. */
static void add_mounts(const struct sandbox_view *view, struct strings *words)
{
	struct arena *arena = view->arena;
	struct strings paths = {0}, shown = {0}, covered = {0};

	strings_extend(arena, &paths, &view->readable);
	strings_extend(arena, &paths, &view->hidden);
	strings_sort(&paths);
	VEC_EACH(path, &paths) {
		if (strings_contain(&view->hidden, *path)) {
			VEC_PUSH(arena, words, "--tmpfs");
			VEC_PUSH(arena, words, *path);
			VEC_PUSH(arena, &covered, *path);
		} else if (strlen(nearest(&shown, *path)) <= strlen(nearest(&covered, *path))) {
			add_bind(arena, words, "--ro-bind", *path);
			VEC_PUSH(arena, &shown, *path);
		}
	}
	VEC_EACH(device, &view->devices)
		add_bind(arena, words, "--dev-bind", *device);
	if (view->writable)
		add_bind(arena, words, "--bind", view->writable);
	if (view->temporary) {
		VEC_PUSH(arena, words, "--symlink");
		VEC_PUSH(arena, words, view->temporary);
		VEC_PUSH(arena, words, BUBBLEWRAP_TEMPORARY);
	}
}

void bubblewrap_enclose(const struct sandbox_view *view, struct process *process)
{
	struct arena *arena = view->arena;
	struct strings words = {0};

	VEC_PUSH(arena, &words, find_program(arena));
	for (size_t i = 0; i < COUNT_OF(isolation); i++)
		VEC_PUSH(arena, &words, isolation[i]);
	add_mounts(view, &words);
	VEC_PUSH(arena, &words, "--chdir");
	VEC_PUSH(arena, &words, process->folder);
	VEC_PUSH(arena, &words, "--");
	strings_extend(arena, &words, &process->arguments);
	process->arguments = words;
}

/* Kernels and containers may forbid namespaces. */
int bubblewrap_try(struct arena *arena, const char **fault, struct error *err)
{
	struct sandbox_view view = view_of_system(arena, NULL);
	struct process trial = {.folder = "/", .timeout_seconds = TRIAL_SECONDS};
	struct process_result result;

	*fault = "bubblewrap is not installed";
	if (!find_program(arena))
		return 0;
	VEC_PUSH(arena, &trial.arguments, "/bin/sh");
	VEC_PUSH(arena, &trial.arguments, "-c");
	VEC_PUSH(arena, &trial.arguments, ":");
	bubblewrap_enclose(&view, &trial);
	if (process_run(arena, &trial, &result, err) < 0) {
		if (err->status == STATUS_CANCELLED)
			return -1;
		result = (struct process_result){.exit_status = 1, .output = err->message};
	}
	*fault = result.exit_status == 0
			 ? NULL
			 : arena_printf(arena, "bubblewrap does not work (%.*s)",
					(int)strcspn(result.output, "\n"), result.output);
	return 0;
}
