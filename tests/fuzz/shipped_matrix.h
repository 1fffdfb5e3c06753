/* Apart from fuzz.h, since only some targets link to the matrix. */
#pragma once

#include "db/matrix.h"
#include "fuzz.h"

/* Opened once, since that takes far longer than an input does. */
static inline const struct matrix *shipped_matrix(struct error *err)
{
	static struct arena *arena;
	static const struct matrix *matrix;

	if (!arena) {
		arena = arena_new();
		REQUIRE(matrix_open(arena, NULL, &matrix, err) == 0);
	}
	return matrix;
}
