/* What every cmocka program includes. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/error.h"

/* Each test gets a fresh arena as its state. */
int arena_setup(void **state);
int arena_teardown(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, arena_setup, arena_teardown)

/* An empty folder that goes away with the arena. */
const char *scratch_folder(struct arena *arena);
/* Writes FOLDER/NAME, with its missing folders, and returns its path. */
const char *put_file(struct arena *arena, const char *folder, const char *name, const char *text);
const char *file_text(struct arena *arena, const char *path);

/* A seeded generator, so that a failing property test repeats. */
uint32_t random_below(uint64_t *seed, uint32_t bound);

/* cmocka's failures do not return, which the analyser cannot see without the abort(). */
#define assert_ok(call, err)                                                                       \
	do {                                                                                       \
		if ((call) < 0) {                                                                  \
			fail_msg("%s: %s", #call, (err)->message);                                 \
			abort();                                                                   \
		}                                                                                  \
	} while (0)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);
