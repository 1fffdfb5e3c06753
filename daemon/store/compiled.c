#include "store/compiled.h"

#include <inttypes.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "base/hash.h"
#include "store/ownership.h"

enum {
	MOST_BYTES = 64 << 20
};

static const char *place_of(struct arena *arena, const struct store_entry *entry,
			    const char *compiler, const char *path)
{
	return arena_printf(arena, "%s/" COMPILED_FOLDER "/%s/%s", path_parent(arena, entry->tree),
			    compiler, sha256_of(arena, slice_of(path)));
}

static const char *crc_of(struct arena *arena, struct slice bytes)
{
	return arena_printf(arena, "%08" PRIx32,
			    crc32_gzip_refl(0, (const uint8_t *)bytes.data, bytes.length));
}

static bool read_at(struct arena *arena, const char *place, struct compiled_module *out)
{
	struct slice rest = file_read_or_empty(arena, place, MOST_BYTES), crc, imports;

	if (!slice_next(&rest, '\n', &crc) || !slice_is(crc, crc_of(arena, rest)) ||
	    !slice_next(&rest, '\n', &imports))
		return false;
	*out = (struct compiled_module){slice_dup(arena, imports), rest};
	return true;
}

bool compiled_read(struct arena *arena, const struct store_entry *entry, const char *compiler,
		   const char *path, struct compiled_module *out)
{
	return read_at(arena, place_of(arena, entry, compiler, path), out);
}

void compiled_write(const struct store_entry *entry, const char *compiler, const char *path,
		    const struct compiled_module *module)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer body = {.arena = scratch}, whole = {.arena = scratch};

	buffer_printf(&body, "%s\n", module->imports);
	if (module->bytecode.length)
		buffer_add(&body, module->bytecode.data, module->bytecode.length);
	buffer_printf(&whole, "%s\n", crc_of(scratch, buffer_slice(&body)));
	buffer_add(&whole, body.data, body.length);
	file_write(place_of(scratch, entry, compiler, path), buffer_slice(&whole), 0666,
		   IGNORE_ERROR);
}

void compiled_drop_damaged(const char *folder)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct strings places = folder_find(arena, folder, COMPILED_FOLDER "/*/" HEX_64);

	VEC_EACH(place, &places) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct compiled_module module;

		if (!read_at(scratch, *place, &module))
			unlink(*place);
	}
}
