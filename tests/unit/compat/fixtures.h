/* The shipped matrix, opened once for a whole test program, and hosts described in a line. */
#pragma once

#include "support.h"

#include "compat/host.h"

static struct arena *matrix_arena;
static const struct matrix *shipped;

static inline int open_shipped(void **state)
{
	struct error err;

	(void)state;
	matrix_arena = arena_new();
	return matrix_open(matrix_arena, NULL, &shipped, &err);
}

static inline int close_shipped(void **state)
{
	(void)state;
	arena_free(matrix_arena);
	return 0;
}

/* `gpus` are names with commas between them. */
static inline struct host *host_with(struct arena *arena, const char *gpus, const char *driver)
{
	const struct strings names = strings_split(arena, gpus, ",");
	struct host *host = NEW(arena, struct host);
	struct error err;

	*host = (struct host){.machine = "x86_64", .glibc = "2.31", .driver = driver};
	VEC_EACH(name, &names) {
		struct gpu gpu;

		assert_ok(gpu_from_name(arena, shipped, *name, &gpu, &err), &err);
		VEC_PUSH(arena, &host->gpus, gpu);
	}
	return host;
}

static inline const char *joined(struct arena *arena, struct capabilities list)
{
	const struct strings texts = capabilities_texts(arena, &list);

	return strings_join(arena, &texts, " ");
}
