/* An ELF file, a section of fat binaries, or an ld.so.cache. */
#include <fcntl.h>

#include "base/file.h"
#include "formats/binary/elf.h"
#include "formats/binary/fatbin.h"
#include "fuzz.h"

static void scan(struct arena *arena, const char *path, uint64_t offset, uint64_t size,
		 struct error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct gpu_code code = {0};

	accepted(fatbin_scan(arena, fd, offset, size, &code, err), err);
	for (size_t i = 1; i < code.cubins.count; i++)
		REQUIRE(code.cubins.items[i - 1].capability <= code.cubins.items[i].capability);
	REQUIRE(gpu_targets_spell(arena, &code.ptx).count == code.ptx.count);
}

static void read_elf(struct arena *arena, const char *path, size_t size, struct error *err)
{
	struct elf_symbols symbols;
	struct elf_info info;

	accepted(elf_read_symbols(arena, path, &symbols, err), err);
	VEC_EACH(symbol, &symbols)
		REQUIRE(arena_strdup(arena, symbol->name));
	if (accepted(elf_read(arena, path, &info, err), err)) {
		VEC_EACH(section, &info.sections) {
			REQUIRE(section->offset <= size && section->size <= size - section->offset);
			if (strstr(section->name, "fatbin"))
				scan(arena, path, section->offset, section->size, err);
		}
	}
	accepted(elf_drop_absolute_search_path(path, err), err);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const struct slice cache = {slice_dup(arena, input), input.length};
	const struct strings found = ld_cache_find(arena, cache, "libcuda.so.1");
	const char *path = as_file(arena, input);

	VEC_EACH(library, &found)
		REQUIRE(*library + strlen(*library) <= cache.data + cache.length);
	if (elf_is_file(path))
		read_elf(arena, path, input.length, err);
	else
		scan(arena, path, 0, input.length, err);
}
