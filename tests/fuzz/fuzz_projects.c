/*
 * The files of a project, as offer_files() takes them. The first is read, with the extra and the
 * group "a", as whatever its name or its content says that it is.
 */
#include "base/hash.h"
#include "fuzz.h"
#include "project/project_file.h"

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct project_choice choice = {0};
	struct project_needs file = {0};
	const char *path;

	offer_files(input);
	path = arena_printf(arena, "/nonexistent/%s", take_line(arena, &input));
	VEC_PUSH(arena, &choice.extras.wanted, "a");
	VEC_PUSH(arena, &choice.groups.wanted, "a");
	if (!accepted(project_file_read(arena, path, &choice, &file, err), err))
		return;
	VEC_EACH(entry, &file.entries) {
		REQUIRE(entry->text && strlen(entry->origin));
		VEC_EACH(hash, &entry->hashes)
			REQUIRE(sha256_is_valid(*hash));
	}
	VEC_EACH(name, &file.no_binary)
		REQUIRE(!strings_contain(&file.only_binary, *name));
}
