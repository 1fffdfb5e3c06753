/*
 * Every binary that an environment's Python can import or that its torch loads, read on all cores
 * and grouped by the package that it came with. Results live in the arena.
 */
#pragma once

#include "base/events.h"
#include "inspect/binary.h"
#include "inspect/loader.h"
#include "inspect/recorded_files.h"

enum binary_role {
	BINARY_TORCH,     /* one of torch's own */
	BINARY_EXTENSION, /* it calls torch, or is a module with GPU code */
	BINARY_LIBRARY,
};

struct scanned_binary {
	struct binary binary;
	enum binary_role role;
	const char *label; /* its path from the import path or the prefix, if it lies there */
};

struct scanned_package {
	const char *name;                        /* its folder's, where no installer lists it */
	const struct distribution *distribution; /* may be NULL */
	const char *folder;                      /* the one of the import path, or NULL */
	struct VEC(const struct scanned_binary *) binaries;
	bool is_extension; /* one of them is */
};

struct binary_scan {
	struct VEC(struct scanned_package *) packages;
	struct map by_name; /* a file's name to the first binary that has it */
	size_t count;
};

/* `loader` may be NULL. A binary that cannot be read is a warning. */
int binary_scan_run(struct arena *arena, const struct environment *environment,
		    const struct recorded_files *records, const struct loader *loader,
		    const struct reporter *reporter, struct binary_scan *out, struct error *err);
