#include "sources/git/gitmodules.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "formats/web/url.h"
#include "sources/git/cache.h"

#define SECTION "submodule."

enum {
	FILE_LIMIT = 1 << 20
};

struct reading {
	struct arena *arena;
	struct map by_name;
	struct VEC(struct gitmodule *) modules;
};

static int keep_variable(const git_config_entry *entry, void *payload)
{
	struct reading *reading = payload;
	struct arena *arena = reading->arena;
	const char *key = strrchr(entry->name, '.'), *name;
	struct gitmodule *module;

	if (!text_starts(entry->name, SECTION) || key < entry->name + strlen(SECTION))
		return 0;
	name = entry->name + strlen(SECTION);
	name = arena_strndup(arena, name, (size_t)(key - name));
	module = map_entry(arena, &reading->by_name, name, sizeof(*module));
	if (!module->name) {
		module->name = name;
		VEC_PUSH(arena, &reading->modules, module);
	}
	if (text_equal(key, ".path"))
		module->path = arena_strdup(arena, entry->value);
	else if (text_equal(key, ".url"))
		module->url = arena_strdup(arena, entry->value);
	else if (text_equal(key, ".update"))
		module->is_skipped = text_equal(entry->value, "none");
	return 0;
}

int gitmodules_read(struct arena *arena, const char *folder, struct gitmodules *out,
		    struct error *err)
{
	const char *path = path_join(arena, folder, ".gitmodules");
	struct reading reading = {.arena = arena};
	git_config *config = NULL;
	struct stat status;
	struct slice text;
	bool readable;

	*out = (struct gitmodules){0};
	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	git_libgit2_init();
	/* libgit2 would read whatever file an [include] names, which git does not do here. */
	readable = file_read(arena, path, FILE_LIMIT, &text, IGNORE_ERROR) == 0 &&
		   strlen(text.data) == text.length && !strcasestr(text.data, "[include") &&
		   git_config_open_ondisk(&config, path) == 0 &&
		   git_config_foreach(config, keep_variable, &reading) == 0;
	git_config_free(config);
	git_libgit2_shutdown();
	if (!readable)
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the repository's .gitmodules is malformed");
	VEC_EACH(module, &reading.modules)
		VEC_PUSH(arena, out, **module);
	return 0;
}

int gitmodules_locate(struct arena *arena, const char *parent, const char *address,
		      const char **out, struct error *err)
{
	if (text_starts(address, "./") || text_starts(address, "../"))
		*out = url_join(arena, path_join(arena, parent, ""), address);
	else
		*out = *address == '/' ? url_from_path(arena, address) : git_url_of(arena, address);
	if (url_to_path(arena, *out) && !url_to_path(arena, parent))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "a repository on a server may not use the local one '%s'", *out);
	return 0;
}
