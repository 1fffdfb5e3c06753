/*
 * Sums up what the binaries of one package hold and need of a GPU, for compat/rules_wheel.h.
 * Results live in the arena. Safe on any thread, given that thread's own arena.
 */
#pragma once

#include "compat/rules_wheel.h"
#include "inspect/binary.h"
#include "store/manifest.h"

struct binaries VEC(const struct binary *);

/* Only the headers of each binary need have been read. */
struct wheel_code wheel_code_of(struct arena *arena, const struct matrix *matrix,
				const struct binaries *binaries);
/* Reads a wheel's libraries for this machine. One that is no sound ELF file is passed over. */
struct wheel_code wheel_code_read(struct arena *arena, const struct matrix *matrix,
				  const struct store_entry *entry, const char *machine);

static inline bool wheel_code_is_empty(const struct wheel_code *wheel)
{
	return !wheel->code.cubins.count && !wheel->code.ptx.count && !wheel->cuda &&
	       !wheel->libraries.count;
}

/* The names that `import` finds at the top of the wheel. */
struct strings wheel_top_modules(struct arena *arena, const struct store_entry *entry);
