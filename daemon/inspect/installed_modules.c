/* The modules that a distribution has installed, by the lists in its dist-info. */
#include "base/file.h"
#include "formats/python/requirement.h"
#include "inspect/binary.h"
#include "inspect/environment.h"

/* find_packages() installs these beside the package, and they need more than it does. */
#define SIDE_PACKAGES "@(test*|example?(s)|demo?(s)|doc?(s)|bench?(mark)?(s)|scripts|tools|configs)"

enum {
	LIST_LIMIT = 64 << 20
};

static struct strings read_lines(struct arena *arena, const char *site, const char *name,
				 const char *file)
{
	const struct strings entries = folder_names(arena, site);
	struct slice text;

	VEC_EACH(entry, &entries) {
		const char *project = arena_strndup(arena, *entry, strcspn(*entry, "-"));

		if (text_ends(*entry, ".dist-info") &&
		    text_equal(name_normalise(arena, project), name) &&
		    file_read(arena, arena_printf(arena, "%s/%s/%s", site, *entry, file),
			      LIST_LIMIT, &text, IGNORE_ERROR) == 0)
			return strings_split(arena, text.data, "\r\n");
	}
	return (struct strings){0};
}

/* RECORD's quoting is ignored: only a path with a comma has it, and no module has such a path. */
static struct strings read_paths(struct arena *arena, const char *site, const char *name)
{
	struct strings rows = read_lines(arena, site, name, "RECORD");

	VEC_EACH(row, &rows)
		*row = arena_strndup(arena, *row, strcspn(*row, ","));
	return rows;
}

/* The name does not tell: a library that is opened with ctypes or torch.ops ends in .so too. */
static bool is_compiled_module(struct arena *arena, const char *site, const char *path)
{
	struct binary binary;

	return text_ends(path, ".so") &&
	       (binary_read(arena, path_join(arena, site, path), &binary, IGNORE_ERROR) < 0 ||
		binary.is_module);
}

static struct strings recorded_top_modules(struct arena *arena, const char *site, const char *name)
{
	const struct strings paths = read_paths(arena, site, name);
	struct strings modules = {0};

	VEC_EACH(path, &paths) {
		const char *slash = strchr(*path, '/');

		if (slash ? text_equal(slash, "/__init__.py")
			  : is_compiled_module(arena, site, *path))
			strings_add_once(arena, &modules,
					 arena_strndup(arena, *path, strcspn(*path, "/.")));
	}
	return modules;
}

struct strings installed_top_modules(struct arena *arena, const char *site, const char *name,
				     bool is_editable)
{
	/* An editable install has no modules in its RECORD, only their names in top_level.txt. */
	const struct strings all = is_editable ? read_lines(arena, site, name, "top_level.txt")
					       : recorded_top_modules(arena, site, name);
	struct strings modules = {0};

	VEC_EACH(module, &all)
		if (!path_matches(SIDE_PACKAGES, *module))
			VEC_PUSH(arena, &modules, *module);
	return modules;
}

struct strings installed_compiled_modules(struct arena *arena, const char *site, const char *name)
{
	const struct strings paths = read_paths(arena, site, name);
	struct strings modules = {0};

	VEC_EACH(path, &paths)
		if (is_compiled_module(arena, site, *path))
			VEC_PUSH(arena, &modules, path_join(arena, site, *path));
	return modules;
}
