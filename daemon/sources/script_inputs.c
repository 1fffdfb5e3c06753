/* Follows a folder's build scripts to the files that they use, and those to theirs. */
#include "base/file.h"
#include "formats/python/syntax.h"
#include "sources/folder.h"
#include "sources/script_mentions.h"

#define BUILD_SCRIPT "@(setup.py|setup.cfg|pyproject.toml|hatch_build.py|CMakeLists.txt|*.cmake)"

struct search {
	const struct folder *inputs;
	const char *below;
	struct script_mentions mentions;
	struct map read, link_targets; /* sets of names */
};

static enum script_use use_of(const struct search *search, const char *name)
{
	const bool is_own = !*search->below || path_is_within(name, search->below);
	const char *file = path_name(name);

	if (is_own && path_matches(BUILD_SCRIPT, file))
		return SCRIPT_MAY_RUN;
	/* Many Makefiles only start the training, and take no part in the build. */
	if (is_own && text_equal(file, "Makefile") && map_get(&search->mentions.paths, "make"))
		return SCRIPT_MAY_RUN;
	/* Another extension's script has the same name, and mentions it as this one does. */
	if (text_equal(file, "setup.py"))
		return SCRIPT_IGNORES;
	return script_use_of(&search->mentions, name);
}

/* Returns whether it read a script, whose mentions may match files that it has passed already. */
static bool read_new_scripts(struct search *search)
{
	struct arena *arena = search->mentions.arena;
	const size_t before = search->read.count;

	VEC_EACH(entry, &search->inputs->usable) {
		const char *path;

		if (use_of(search, entry->name) != SCRIPT_MAY_RUN ||
		    !map_add_key(arena, &search->read, entry->name))
			continue;
		path = path_join(arena, search->inputs->root, entry->name);
		script_mentions_add(&search->mentions, entry->name,
				    file_read_or_empty(arena, path, PYTHON_MOST_BYTES).data);
	}
	return search->read.count > before;
}

static bool is_input(const struct search *search, const char *name)
{
	return use_of(search, name) != SCRIPT_IGNORES && !script_writes(&search->mentions, name);
}

/* A link is hashed by its spelling, so the file that it leads to has to count as well. */
static void find_link_targets(struct search *search)
{
	struct arena *arena = search->mentions.arena;
	const char *root = search->inputs->root;

	VEC_EACH(entry, &search->inputs->usable) {
		const char *target;

		if (!S_ISLNK(entry->status.st_mode) || !is_input(search, entry->name))
			continue;
		target = path_absolute(arena, path_join(arena, root, entry->name));
		if (path_is_within(target, root) && !text_equal(target, root))
			map_add_key(arena, &search->link_targets, target + strlen(root) + 1);
	}
}

void folder_add_script_inputs(struct arena *arena, const struct folder *inputs, const char *below,
			      struct folder_entries *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct search search = {.inputs = inputs, .below = below, .mentions.arena = scratch};
	struct map present = {0};

	while (read_new_scripts(&search))
		continue;
	find_link_targets(&search);
	VEC_EACH(entry, out)
		map_add_key(scratch, &present, entry->name);
	VEC_EACH(entry, &inputs->usable)
		if (!map_get(&present, entry->name) &&
		    (is_input(&search, entry->name) || map_get(&search.link_targets, entry->name)))
			VEC_PUSH(arena, out, *entry);
}
