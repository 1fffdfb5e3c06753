#include "build/sandbox/confined.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/json.h"
#include "build/sandbox/sandbox.h"
#include "formats/web/url.h"
#include "sources/interpreter.h"

#define USERS_VARIABLES                                                                            \
	"@(LD_*|CUDA*|CUDNN_*|CUBLAS*|NVIDIA_*|NCCL_*|?(PY)TORCH*|OMP_*|MKL_*|KMP_*|PYTHONHOME|"   \
	"PYTHONNOUSERSITE|CONDA_PREFIX|VIRTUAL_ENV)=*"

enum {
	SMALL_FILE_LIMIT = 1 << 20,
	MODPROBE_SECONDS = 60,
};

static struct slice read_if_there(struct arena *arena, const char *path)
{
	return file_read_or_empty(arena, path, SMALL_FILE_LIMIT);
}

/* PEP 610. */
static const char *editable_folder(struct arena *arena, const char *dist_info)
{
	const struct slice text =
		read_if_there(arena, path_join(arena, dist_info, "direct_url.json"));
	cJSON *record;

	if (json_parse(arena, text, &record, IGNORE_ERROR) < 0 ||
	    !json_flag(json_get(record, "dir_info"), "editable"))
		return NULL;
	return url_to_path(arena, json_string_or(record, "url", ""));
}

/* The folders that the .pth files and the editables of a site-packages add to the import path. */
static void add_site_folders(struct arena *arena, const char *site, struct strings *out)
{
	const struct strings names = folder_names(arena, site);

	VEC_EACH(name, &names) {
		const char *path = path_join(arena, site, *name);
		const char *folder =
			text_ends(path, ".dist-info") ? editable_folder(arena, path) : NULL;
		struct strings lines;

		if (folder)
			VEC_PUSH(arena, out, folder);
		if (!text_ends(path, ".pth"))
			continue;
		lines = strings_split(arena, read_if_there(arena, path).data, "\r\n");
		VEC_EACH(line, &lines)
			VEC_PUSH(arena, out, path_beside(arena, path, *line));
	}
}

/* `base` is a prefix, or the user's ~/.local. */
static void show_packages(struct sandbox_view *view, const char *base, struct strings *named)
{
	const struct strings pythons = folder_find(view->arena, base, "lib/python*");

	VEC_EACH(python, &pythons) {
		view_show(view, *python);
		add_site_folders(view->arena, path_join(view->arena, *python, "site-packages"),
				 named);
	}
}

/* A venv that was made with --copies has no link to its interpreter. */
static void show_base_interpreter(struct sandbox_view *view, const char *prefix)
{
	static const char key[] = "home = ";
	struct arena *arena = view->arena;
	const struct strings lines = strings_split(
		arena, read_if_there(arena, path_join(arena, prefix, "pyvenv.cfg")).data, "\r\n");

	VEC_EACH(line, &lines)
		if (text_starts(*line, key))
			view_show_installation(view,
					       path_join(arena, *line + strlen(key), "python3"));
}

static const char *user_base(struct arena *arena)
{
	const char *base = variable_value("PYTHONUSERBASE"), *home = variable_value("HOME");

	if (base)
		return path_absolute(arena, base);
	return home ? path_join(arena, home, ".local") : NULL;
}

/* Its folders may be relative, and the program starts elsewhere. */
static struct strings users_import_path(struct arena *arena)
{
	const char *list = variable_value("PYTHONPATH");
	struct strings folders = strings_split(arena, list ? list : "", ":");

	VEC_EACH(folder, &folders)
		*folder = path_absolute(arena, *folder);
	return folders;
}

static void add_variable(struct arena *arena, struct strings *environment, const char *name,
			 const char *value)
{
	if (value && *value)
		VEC_PUSH(arena, environment, arena_printf(arena, "%s=%s", name, value));
}

static void inherit(struct arena *arena, struct strings *environment, const char *pattern)
{
	for (char **variable = environ; *variable; variable++)
		if (path_matches(pattern, *variable))
			VEC_PUSH(arena, environment, *variable);
}

static struct strings variables_of(struct arena *arena, const struct confinement *confinement,
				   const char *scratch)
{
	struct strings environment = {0};

	add_variable(arena, &environment, "PATH",
		     arena_printf(arena, "%s/bin:/usr/bin:/bin", confinement->prefix));
	add_variable(arena, &environment, "HOME", scratch);
	add_variable(arena, &environment, "TMPDIR", scratch);
	add_variable(arena, &environment, "LC_ALL", "C.UTF-8");
	add_variable(arena, &environment, "GIT_CONFIG_NOSYSTEM", "1");
	if (confinement->is_as_users) {
		const struct strings import_path = users_import_path(arena);

		inherit(arena, &environment, USERS_VARIABLES);
		add_variable(arena, &environment, "PYTHONPATH",
			     strings_join(arena, &import_path, ":"));
		add_variable(arena, &environment, "PYTHONUSERBASE", user_base(arena));
		if (confinement->cuda_home)
			strings_set_variable(
				arena, &environment,
				arena_printf(arena, "CUDA_HOME=%s", confinement->cuda_home));
		return environment;
	}
	inherit(arena, &environment, "CUDA_VISIBLE_DEVICES=*");
	add_variable(arena, &environment, "LD_LIBRARY_PATH",
		     interpreter_library_path(arena, confinement->prefix));
	return environment;
}

/*
 * At its first start CUDA runs this setuid program to make a device, which it cannot do confined.
 */
static void make_gpu_devices(struct arena *arena)
{
	const char *command[] = {process_find(arena, "nvidia-modprobe"), "-u", "-c=0"};
	const struct process modprobe = {
		.arguments = {.items = command, .count = COUNT_OF(command)},
		.timeout_seconds = MODPROBE_SECONDS};
	struct process_result result;

	if (command[0] && path_exists("/dev/nvidiactl") && !path_exists("/dev/nvidia-uvm"))
		process_run(arena, &modprobe, &result, IGNORE_ERROR);
}

static int confine(struct arena *arena, const struct confinement *confinement,
		   struct process *process, struct error *err)
{
	struct sandbox_view view = view_of_system(arena, process->folder);
	const char *prefix = confinement->prefix;
	struct strings named = {0};

	view.temporary = process->folder;
	view_show(&view, prefix);
	view_show_installation(&view, process->arguments.items[0]);
	show_base_interpreter(&view, prefix);
	show_packages(&view, prefix, &named);
	VEC_EACH(variable, process->environment)
		if (path_matches("LD_@(LIBRARY_PATH|PRELOAD)=*", *variable))
			view_show_list(&view, strchr(*variable, '=') + 1);
	VEC_EACH(folder, &confinement->readable)
		view_show_named(&view, &(struct strings){.items = folder, .count = 1},
				path_absolute(arena, *folder));
	if (confinement->is_as_users) {
		const struct strings import_path = users_import_path(arena);

		VEC_EACH(folder, &import_path)
			view_show_named(&view, &(struct strings){.items = folder, .count = 1},
					*folder);
		if (user_base(arena))
			show_packages(&view, user_base(arena), &named);
	}
	view_show_named(&view, &named, path_absolute(arena, prefix));
	if (confinement->has_gpus) {
		make_gpu_devices(arena);
		view_show_gpus(&view);
	}
	return sandbox_enclose(&view, process, err);
}

static int make_scratch(struct arena *arena, const char **out, struct error *err)
{
	const char *folder = variable_value("TMPDIR");

	if (folder_make_temporary(
		    arena,
		    path_join(arena, path_absolute(arena, folder ? folder : "/tmp"), "envd-check-"),
		    out, err) < 0)
		return -1;
	return chmod(*out, S_IRWXU) < 0 ? error_errno(err, "cannot protect '%s'", *out) : 0;
}

int confined_run(struct arena *arena, const struct confinement *confinement,
		 const struct process *process, struct process_result *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct process confined = *process;
	struct strings environment;

	confined.folder = confinement->scratch;
	if (!confined.folder && make_scratch(scratch, &confined.folder, err) < 0)
		return -1;
	environment = variables_of(scratch, confinement, confined.folder);
	confined.environment = &environment;
	if (confinement->wish != SANDBOX_OFF && confine(scratch, confinement, &confined, err) < 0)
		return -1;
	return process_run(arena, &confined, out, err);
}
