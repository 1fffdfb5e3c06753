#include "env/distribution.h"

#include "base/file.h"
#include "formats/python/name.h"
#include "formats/python/record.h"

enum {
	LISTING_MAX_BYTES = 64 << 20,
};

const char *distribution_name(struct arena *arena, const char *name)
{
	const size_t stem = (size_t)(strrchr(name, '.') - name), dash = strcspn(name, "-");

	return name_normalise(arena, arena_strndup(arena, name, dash < stem ? dash : stem));
}

static void add_listed(const struct target *target, const char *base, const char *listing,
		       struct strings *out)
{
	struct arena *arena = target->arena;
	const char *inside = path_join(arena, target->prefix, "");
	struct record rows = {0};
	struct strings paths = {0};
	struct slice text;

	if (file_read(arena, listing, LISTING_MAX_BYTES, &text, IGNORE_ERROR) < 0)
		return;
	if (!text_ends(listing, "/RECORD"))
		paths = strings_split(arena, text.data, "\r\n");
	else if (record_parse(arena, text, &rows, IGNORE_ERROR) == 0)
		VEC_EACH(row, &rows)
			VEC_PUSH(arena, &paths, row->path);
	VEC_EACH(listed, &paths) {
		const char *path = text_starts(*listed, inside)
					   ? *listed + strlen(inside)
					   : prefix_relative(arena, base, *listed);

		if (path)
			VEC_PUSH(arena, out, path);
	}
}

struct strings distribution_files(const struct target *target, const char *root, const char *folder)
{
	struct arena *arena = target->arena;
	const char *place = path_join(arena, root, folder);
	struct strings paths = {0};

	add_listed(target, target->site_packages, path_join(arena, place, "RECORD"), &paths);
	add_listed(target, folder, path_join(arena, place, "installed-files.txt"), &paths);
	return paths;
}
