#include "env/replaced.h"

#include "base/file.h"
#include "env/state.h"

enum {
	NAMES_SHOWN = 20
};

const char *replaced_next_folder(struct arena *arena, const char *prefix)
{
	for (unsigned number = 1;; number++) {
		const char *folder = arena_printf(arena, STATE_REPLACED "/%u", number);

		if (!path_exists(path_join(arena, prefix, folder)))
			return folder;
	}
}

void replaced_warn(const struct reporter *reporter, const char *prefix, const char *folder,
		   struct strings *saved)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer names = {.arena = scratch};

	if (!saved->count)
		return;
	strings_sort(saved);
	for (size_t i = 0; i < saved->count && i < NAMES_SHOWN; i++)
		buffer_printf(&names, "\n%s", saved->items[i]);
	if (saved->count > NAMES_SHOWN)
		buffer_printf(&names, "\nand %zu more", saved->count - NAMES_SHOWN);
	report_warning(reporter, "files-replaced",
		       "%zu %s edited or added outside envd will be kept in '%s/%s':%s",
		       saved->count, saved->count == 1 ? "file" : "files", prefix, folder,
		       buffer_text(&names));
}
