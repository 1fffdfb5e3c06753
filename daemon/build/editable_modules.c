/*
 * The modules, compiled or generated, that an editable's build leaves in the user's folder. Its
 * wheel is worth nothing without them, so a list of them, with their hashes, is kept beside it.
 */
#include "build/editable.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "formats/binary/elf.h"

/* Lines of "SHA256 PATH". */
#define LIST_NAME "in-place"
/* Stands in for the hash of a generated Python file, since those often have a date in them. */
#define ANY_CONTENT "-"

enum {
	LIST_LIMIT = 16 << 20
};

int editable_modules_find(struct arena *arena, const struct folder *before, struct strings *out,
			  struct error *err)
{
	struct map earlier = {0};
	struct folder now;

	if (folder_scan(arena, before->root, FOLDER_MODULES, &now, err) < 0)
		return -1;
	VEC_EACH(old, &before->entries)
		map_put(arena, &earlier, old->name, old);
	VEC_EACH(module, &now.entries) {
		const char *path = path_join(arena, now.root, module->name);
		const struct folder_entry *old = map_get(&earlier, module->name);

		if ((!old || ctime_of(&old->status) != ctime_of(&module->status)) &&
		    (text_ends(path, ".py") || elf_is_file(path)))
			VEC_PUSH(arena, out, path);
	}
	return 0;
}

int editable_modules_record(const struct strings *modules, const char *wheel_folder,
			    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer list = {.arena = scratch};
	char sha256[SHA256_HEX_SIZE];

	VEC_EACH(path, modules) {
		const bool is_python = text_ends(*path, ".py");

		if (!is_python && sha256_of_file(*path, sha256, err) < 0)
			return -1;
		buffer_printf(&list, "%s %s\n", is_python ? ANY_CONTENT : sha256, *path);
	}
	return file_publish(path_join(scratch, wheel_folder, LIST_NAME), buffer_slice(&list), err);
}

bool editable_modules_are_intact(const char *wheel_folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct slice list, line, recorded;
	char sha256[SHA256_HEX_SIZE];

	if (file_read(scratch, path_join(scratch, wheel_folder, LIST_NAME), LIST_LIMIT, &list,
		      IGNORE_ERROR) < 0)
		return false;
	while (slice_next(&list, '\n', &line))
		if (!slice_next(&line, ' ', &recorded) ||
		    sha256_of_file(slice_dup(scratch, line), sha256, IGNORE_ERROR) < 0 ||
		    !(slice_is(recorded, sha256) || slice_is(recorded, ANY_CONTENT)))
			return false;
	return true;
}
