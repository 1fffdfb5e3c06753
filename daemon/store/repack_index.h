/* Reading a repack's index, whose format is in store/repack.h. */
#pragma once

#include "store/entry.h"

struct repack_frame {
	const char *sha256;
	int64_t offset;
	size_t length;
	size_t first_file; /* that has bytes in its piece */
	int64_t skipped;   /* of that file, which earlier pieces hold */
};

struct repack_index {
	struct VEC(struct repack_frame) frames;
	struct store_entry listed;
	int64_t total; /* of the files' sizes */
};

/*
 * False unless the frames are just enough for the files. The paths are left to be checked. The text
 * must be NUL-terminated, and is pointed into.
 */
bool repack_index_parse(struct arena *arena, struct slice text, struct repack_index *out);
