/*
 * The modules of an entry that a Python has compiled. Each is one file in the entry's folder, and
 * so goes when the entry does:
 *
 *	bytecode/COMPILER/HASH_OF_PATH		CRC \n IMPORTS \n BYTECODE
 *
 * The CRC covers all that follows it. A file that is damaged, or is still being written, counts as
 * absent, so these need no lock and no sync. Any thread may call, with its own arena.
 */
#pragma once

#include "store/manifest.h"

#define COMPILED_FOLDER "bytecode"

struct compiled_module {
	const char *imports;   /* one line */
	struct slice bytecode; /* a whole .pyc file, or empty if the module is to have none */
};

/* `compiler` is a file name that stands for one interpreter. `path` is that of the source. */
bool compiled_read(struct arena *arena, const struct store_entry *entry, const char *compiler,
		   const char *path, struct compiled_module *out);
/* A store that cannot be written to is left as it is. */
void compiled_write(const struct store_entry *entry, const char *compiler, const char *path,
		    const struct compiled_module *module);
/* Removes the damaged ones of the entry in `folder`. */
void compiled_drop_damaged(const char *folder);
