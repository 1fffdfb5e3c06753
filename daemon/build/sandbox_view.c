#include "build/sandbox_view.h"

#include <limits.h>

#include "base/file.h"
#include "base/map.h"
#include "base/process.h"

enum {
	MOST_LINKS = 40,
	MOST_TARGETS = 500, /* bubblewrap takes 9,000 arguments, and each mount slows the next */
	MOST_LENDERS = 6,   /* as deep as git follows them */
	GIT_FILE_LIMIT = 1 << 16,
};

struct view {
	struct arena *arena;
	struct strings *paths;
	const char *home; /* resolved; NULL if the user has none */
};

static bool holds_home(const struct view *view, const char *path)
{
	const char *resolved = path_absolute(view->arena, path);

	return text_equal(resolved, "/") || (view->home && path_is_within(view->home, resolved));
}

/* As it is spelled, and as a program that resolves its links will spell it. */
static void show(struct view *view, const char *path)
{
	if (!path || holds_home(view, path))
		return;
	if (*path == '/')
		strings_add_once(view->arena, view->paths, path);
	strings_add_once(view->arena, view->paths, path_absolute(view->arena, path));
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

/* The program may lie in ~/.local/bin or in a conda root, so its other neighbours stay hidden. */
static void show_installation(struct view *view, const char *program)
{
	static const char *const parts[] = {"bin",   "include", "lib",
					    "lib64", "libexec", "pyvenv.cfg"};
	struct arena *arena = view->arena;

	for (int links = 0; program && links < MOST_LINKS; links++) {
		const char *folder = path_parent(arena, program);
		const char *root = path_parent(arena, path_absolute(arena, folder));
		const struct strings names = folder_names(arena, root);

		show(view, folder);
		for (size_t i = 0; i < COUNT_OF(parts); i++)
			show(view, path_join(arena, root, parts[i]));
		/* A cross compiler's sysroot, as conda's is. */
		VEC_EACH(name, &names)
			if (text_ends(*name, "-linux-gnu"))
				show(view, path_join(arena, root, *name));
		program = link_target(arena, program);
	}
}

static size_t depth_of(const char *path)
{
	size_t depth = 0;

	while (*path)
		depth += *path++ == '/';
	return depth;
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
static int show_link_targets(struct view *view, const char *source, struct error *err)
{
	struct arena *arena = view->arena;
	const char *root = path_absolute(arena, source);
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
	VEC_EACH(target, &targets)
		show(view, *target);
	return 0;
}

/* The copy's .git borrows the real repository's objects, which may borrow in their turn. */
static void show_borrowed_objects(struct view *view, const char *objects, int depth)
{
	struct arena *arena = view->arena;
	struct strings lenders;
	struct slice text;

	if (depth == MOST_LENDERS || file_read(arena, path_join(arena, objects, "info/alternates"),
					       GIT_FILE_LIMIT, &text, &(struct error){0}) < 0)
		return;
	lenders = strings_split(arena, text.data, "\n");
	VEC_EACH(lender, &lenders) {
		const char *path = **lender == '/' ? *lender : path_join(arena, objects, *lender);

		if (!text_equal(path_name(path), "objects"))
			continue;
		show(view, path);
		show_borrowed_objects(view, path, depth + 1);
	}
}

/* An editable may take its version from git, and read files of the repository above it. */
static void show_repository(struct view *view, const char *folder)
{
	static const char mark[] = "gitdir: ";
	struct arena *arena = view->arena;
	const char *git_folder, *end;
	struct slice text;

	while (!path_exists(path_join(arena, folder, ".git"))) {
		if (holds_home(view, folder))
			return;
		folder = path_parent(arena, folder);
	}
	show(view, folder);
	/* A worktree's or submodule's lies within the .git of another. */
	if (file_read(arena, path_join(arena, folder, ".git"), GIT_FILE_LIMIT, &text,
		      &(struct error){0}) < 0 ||
	    !text_starts(text.data, mark))
		return;
	git_folder = slice_dup(arena, slice_trim(slice_of(text.data + strlen(mark))));
	git_folder = path_absolute(
		arena, *git_folder == '/' ? git_folder : path_join(arena, folder, git_folder));
	end = strstr(git_folder, ".git/");
	if (end)
		show(view,
		     arena_strndup(arena, git_folder, (size_t)(end - git_folder) + strlen(".git")));
}

int sandbox_view(struct arena *arena, const struct build_job *job, const struct workspace *space,
		 struct strings *out, struct error *err)
{
	static const char *const tools[] = {"gcc", "g++", "cc", "c++", "as", "ld"};
	const char *home = getenv("HOME");
	struct view view = {arena, out, home && *home ? path_absolute(arena, home) : NULL};

	*out = (struct strings){0};
	show(&view, job->prefix);
	show_installation(&view, path_join(arena, job->prefix, "bin/python"));
	show(&view, job->compiler_prefix);
	for (size_t i = 0; !job->compiler_prefix && i < COUNT_OF(tools); i++)
		show_installation(&view, process_find(arena, tools[i]));
	if (job->toolkit)
		VEC_EACH(tree, &job->toolkit->trees)
			show(&view, *tree);
	VEC_EACH(path, &job->readable)
		show(&view, *path);
	if (job->git_folder)
		show_borrowed_objects(&view, path_join(arena, job->git_folder, "objects"), 0);
	if (job->editable)
		show_repository(&view, path_absolute(arena, job->source));
	if (job->follows_links) {
		show_borrowed_objects(&view, path_join(arena, job->source, ".git/objects"), 0);
		if (show_link_targets(&view, space->source, err) < 0)
			return -1;
	}
	strings_sort(out);
	return 0;
}
