/* The layout is glibc's, in the machine's byte order. */
#include <stdint.h>

#include "formats/binary/elf.h"

#define MAGIC "glibc-ld.so.cache1.1"

struct header {
	char magic[sizeof(MAGIC) - 1];
	uint32_t count;
	uint32_t unused[6];
};

struct entry {
	uint32_t flags;
	uint32_t name, path; /* offsets from the header */
	uint32_t unused;
	uint64_t processor;
};

struct strings ld_cache_find(struct arena *arena, struct slice cache, const char *name)
{
	/* Before glibc 2.32, a table of an older form comes first. */
	const char *start = memmem(cache.data, cache.length, MAGIC, strlen(MAGIC));
	const size_t size = start ? cache.length - (size_t)(start - cache.data) : 0;
	struct strings paths = {0};
	struct header header;

	if (size < sizeof(header))
		return paths;
	memcpy(&header, start, sizeof(header));
	if (header.count > (size - sizeof(header)) / sizeof(struct entry))
		return paths;
	for (size_t i = 0; i < header.count; i++) {
		struct entry entry;

		memcpy(&entry, start + sizeof(header) + i * sizeof(entry), sizeof(entry));
		if (entry.name < size && entry.path < size && !entry.processor &&
		    text_equal(start + entry.name, name))
			VEC_PUSH(arena, &paths, start + entry.path);
	}
	return paths;
}
