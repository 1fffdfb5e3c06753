/* Which files a confined program sees. */
#include "build/sandbox/sandbox.h"

#include <glob.h>
#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/process.h"
#include "formats/binary/elf.h"

enum {
	MOST_LINKS = 40,
	MOST_TARGETS = 500,  /* bubblewrap takes 9,000 arguments, and each mount slows the next */
	MOST_ALTERNATES = 6, /* as deep as git follows them */
	MOST_SEARCHED_FOLDERS = 5000, /* for a .git, since a data set may have millions */
	MOST_SEARCHED_NAMES = 2000,   /* in each of those */
	SMALL_FILE_LIMIT = 1 << 16,
};

// clang-format off
/*
 * Not the whole of /etc, where pip, conda and git keep credentials. Landlock leaves a file in sight
 * and refuses to open it, which some libraries cannot bear, so their settings are here.
 */
static const char *const system_patterns[] = {
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/cvmfs",
	"/sys/devices/system/cpu", "/sys/devices/system/node",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd",
	"/etc/group", "/etc/*-release", "/etc/debian_version", "/etc/localtime", "/etc/timezone",
	"/etc/python3*", "/etc/mime.types", "/etc/{apache2,httpd,httpd/conf}/mime.types", "/etc/fonts",
	"/etc/ssl/{certs,openssl.cnf}", "/etc/pki/ca-trust/extracted", "/etc/pki/tls/openssl.cnf",
	"/etc/crypto-policies",
};

/* The devices of a graphics card, of a Jetson and of WSL. */
static const char gpu_devices[] = "/dev/{nvidia*,nvhost*,nvgpu,nvmap,dxg,dri}";
// clang-format on

static struct strings matching(struct arena *arena, const char *pattern)
{
	struct strings paths = {0};
	glob_t found;

	if (glob(pattern, GLOB_BRACE, NULL, &found) == 0)
		for (size_t i = 0; i < found.gl_pathc; i++)
			VEC_PUSH(arena, &paths, arena_strdup(arena, found.gl_pathv[i]));
	globfree(&found);
	return paths;
}

static struct strings lines_of(struct arena *arena, const char *path)
{
	return strings_split(arena, file_read_or_empty(arena, path, SMALL_FILE_LIMIT).data, "\n");
}

/* The sandbox has its own of these, in which the machine's secrets and devices are not. */
static bool is_replaced(const char *path)
{
	return text_equal(path, "/") || text_equal(path, "/tmp") || text_equal(path, "/etc") ||
	       path_is_within(path, "/proc") ||
	       (path_is_within(path, "/dev") && !text_starts(path, "/dev/shm/"));
}

/* A .git is hidden, since its configuration may hold passwords. Its objects are only the source. */
static bool is_gits_own(const char *path)
{
	return path_matches("*/.git?(/*)", path) && !text_ends(path, "/objects");
}

void view_show(struct sandbox_view *view, const char *path)
{
	const char *real = path ? path_absolute(view->arena, path) : NULL;

	if (!real || access(path, F_OK) < 0 || is_replaced(real) || is_gits_own(real) ||
	    (view->home && path_is_within(view->home, real)))
		return;
	if (*path == '/' && !is_replaced(path) && !strstr(path, "/.."))
		strings_add_once(view->arena, &view->readable, path);
	strings_add_once(view->arena, &view->readable, real);
}

void view_show_list(struct sandbox_view *view, const char *list)
{
	const struct strings folders = strings_split(view->arena, list ? list : "", ":");

	VEC_EACH(folder, &folders)
		if (**folder == '/')
			view_show(view, *folder);
}

struct sandbox_view view_of_system(struct arena *arena, const char *writable)
{
	const char *home = variable_value("HOME");
	const struct strings loader_settings = matching(arena, "/etc/ld.so.conf{,.d/*.conf}");
	struct sandbox_view view = {.arena = arena, .writable = writable};

	for (size_t i = 0; i < COUNT_OF(system_patterns); i++) {
		const struct strings paths = matching(arena, system_patterns[i]);

		VEC_EACH(path, &paths)
			view_show(&view, *path);
	}
	/* The home is set only after those, since a service's home may be /bin or /usr/sbin. */
	view.home = home ? path_absolute(arena, home) : NULL;
	VEC_EACH(file, &loader_settings) {
		const struct strings folders = lines_of(arena, *file);

		VEC_EACH(folder, &folders)
			view_show_list(&view, *folder);
	}
	return view;
}

void view_show_gpus(struct sandbox_view *view)
{
	view->devices = matching(view->arena, gpu_devices);
	view_show(view, "/sys");
	view_show(view, "/run/opengl-driver");
}

/* NULL for what is no link. */
static const char *link_target(struct arena *arena, const char *path)
{
	char target[PATH_MAX];
	const ssize_t length = readlink(path, target, sizeof(target) - 1);

	if (length <= 0)
		return NULL;
	target[length] = '\0';
	if (*target == '/')
		return arena_strdup(arena, target);
	return path_join(arena, path_absolute(arena, path_parent(arena, path)), target);
}

/* Spack keeps each library in a folder of its own, which the program's RPATH names. */
static void show_search_path(struct sandbox_view *view, const char *program)
{
	struct elf_info elf;

	if (elf_read(view->arena, program, &elf, IGNORE_ERROR) == 0)
		view_show_named(view, &elf.search_path, path_absolute(view->arena, program));
}

/* The program may lie in ~/.local/bin or in a conda root, so its other neighbours stay hidden. */
void view_show_installation(struct sandbox_view *view, const char *program)
{
	static const char *const parts[] = {"bin",   "include", "lib",
					    "lib64", "libexec", "pyvenv.cfg"};
	struct arena *arena = view->arena;

	if (program)
		show_search_path(view, program);
	for (int links = 0; program && links < MOST_LINKS; links++) {
		const char *folder = path_parent(arena, program);
		const char *root = path_parent(arena, path_absolute(arena, folder));
		const struct strings names = folder_names(arena, root);

		view_show(view, folder);
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			view_show(view, path_join(arena, root, parts[i]));
		/* A cross compiler's sysroot, as conda's is. */
		VEC_EACH(name, &names)
			if (text_ends(*name, "-linux-gnu"))
				view_show(view, path_join(arena, root, *name));
		program = link_target(arena, program);
	}
}

/* Hides those of a folder's folders that are git's, and queues the others. */
static void search_folder(struct sandbox_view *view, const char *folder, struct strings *queue)
{
	struct arena *arena = view->arena;
	const char *own = path_join(arena, folder, ".git");
	DIR *listing = opendir(folder);
	const struct dirent *entry;

	if (!listing)
		return;
	if (path_is_folder(own) && !link_target(arena, own))
		strings_add_once(arena, &view->hidden, own);
	for (int seen = 0; seen < MOST_SEARCHED_NAMES && (entry = readdir(listing)); seen++) {
		const char *name = entry->d_name;

		if (path_matches("@(.|..|.git|site-packages|__pycache__)", name) ||
		    !folder_entry_is_folder(listing, entry))
			continue;
		if (text_ends(name, ".git"))
			strings_add_once(arena, &view->hidden, path_join(arena, folder, name));
		else if (queue->count < MOST_SEARCHED_FOLDERS)
			VEC_PUSH(arena, queue, path_join(arena, folder, name));
	}
	closedir(listing);
}

static bool is_private(const struct sandbox_view *view, const char *path, const char *origin)
{
	const char *real = path_absolute(view->arena, path);
	const char *dotted = view->home ? path_join(view->arena, view->home, ".") : NULL;

	if (!dotted || !text_starts(real, dotted))
		return false;
	return !path_is_within(origin,
			       arena_strndup(view->arena, real,
					     strlen(dotted) + strcspn(real + strlen(dotted), "/")));
}

void view_show_named(struct sandbox_view *view, const struct strings *paths, const char *origin)
{
	const size_t known = view->readable.count;
	struct strings queue = {0};

	VEC_EACH(path, paths)
		if (**path == '/' && !is_private(view, *path, origin))
			view_show(view, *path);
	for (size_t i = known; i < view->readable.count; i++)
		if (!text_starts(view->readable.items[i], "/usr/"))
			VEC_PUSH(view->arena, &queue, view->readable.items[i]);
	/* The nearest first, as the search may end before it has seen all. */
	for (size_t i = 0; i < queue.count; i++)
		search_folder(view, queue.items[i], &queue);
}

static size_t depth_of(const char *path)
{
	return slice_count(slice_of(path), '/');
}

/* Without repeats, and with those that lie deeper than `depth` replaced by their folders. */
static struct strings raised_to(struct arena *arena, const struct strings *paths, size_t depth)
{
	struct strings raised = {0};
	struct map seen = {0};

	VEC_EACH(each, paths) {
		const char *path = depth_of(*each) > depth ? path_parent(arena, *each) : *each;

		if (!map_get(&seen, path))
			VEC_PUSH(arena, &raised, path);
		map_put(arena, &seen, path, path);
	}
	return raised;
}

/* A data set may be linked file by file, and is then shown by its folders. */
int view_show_link_targets(struct sandbox_view *view, const char *tree, const char *origin,
			   struct error *err)
{
	struct arena *arena = view->arena;
	const char *root = path_absolute(arena, tree);
	struct strings names, targets = {0};
	size_t depth = 0;

	if (tree_list(arena, root, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		const char *path = path_join(arena, root, *name),
			   *target = link_target(arena, path);

		if (target && strstr(target, "/.."))
			target = path_absolute(arena, path);
		if (!target || path_is_within(target, root))
			continue;
		VEC_PUSH(arena, &targets, target);
		depth = depth_of(target) > depth ? depth_of(target) : depth;
	}
	do
		targets = raised_to(arena, &targets, depth);
	while (targets.count > MOST_TARGETS && --depth);
	view_show_named(view, &targets, path_absolute(arena, origin));
	return 0;
}

/* The real repository may borrow objects in its turn. */
static void show_alternates(struct sandbox_view *view, const char *objects, int depth)
{
	struct arena *arena = view->arena;
	const struct strings alternates =
		lines_of(arena, path_join(arena, objects, "info/alternates"));

	VEC_EACH(alternate, &alternates) {
		const char *path =
			**alternate == '/' ? *alternate : path_join(arena, objects, *alternate);

		if (depth == MOST_ALTERNATES || !text_ends(path_absolute(arena, path), "/objects"))
			continue;
		view_show(view, path);
		show_alternates(view, path, depth + 1);
	}
}

void view_show_borrowed_objects(struct sandbox_view *view, const char *git_folder)
{
	show_alternates(view, path_join(view->arena, git_folder, "objects"), 0);
}
