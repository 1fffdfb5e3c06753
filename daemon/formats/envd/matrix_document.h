/*
 * Rows of the matrix as a file: {"format": 1, "tables": {"NAME": [ROW, ...]}}. A document lives as
 * long as its arena.
 */
#pragma once

#include "base/json.h"

enum {
	DOCUMENT_FORMAT = 1,
	DOCUMENT_LIMIT = 16 << 20,
};

struct document {
	struct arena *arena;
	const char *text;
	const cJSON *root, *tables; /* the latter is NULL where it is missing */
};

/* Takes the bytes of a file, and checks only its encoding and its syntax. */
int document_parse(struct arena *arena, struct slice bytes, struct document *out,
		   struct error *err);
/* The line on which one of its values starts, or that value's key. */
size_t document_line(const struct document *document, const cJSON *value);

/* One row, on one line, as the files under matrices/ have it. */
NEVER_NULL const char *document_row_text(struct arena *arena, const cJSON *row);
/* The file for an object's "tables", and its "address" and "over" where it has them. */
NEVER_NULL const char *document_text(struct arena *arena, const cJSON *root);
