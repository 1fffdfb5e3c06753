/*
 * Shared builds. One counts only while its signing key is in force and its wheel can be had; after
 * that its key may be published again. Any thread may call. Results live in the arena.
 */
#pragma once

#include "formats/envd/build_record.h"
#include "server/lab.h"

struct build_records VEC(struct build_record);

/* Returns 1, or 0 with the reason in `err`. */
int builds_find(struct arena *arena, const struct lab *lab, const char *key,
		struct build_record *out, struct error *err);
/* Signs and keeps a record that has its `key` and `builder`. Fails with "exists" if it is second.
 */
int builds_publish(struct arena *arena, const struct lab *lab, struct build_record *record,
		   struct error *err);
/* Newest first. It asks the bucket nothing. */
int builds_list(struct arena *arena, const struct lab *lab, struct build_records *out,
		struct error *err);
/* Copies the records that other servers have published, so that they are listed here too. */
int builds_learn(const struct lab *lab, struct error *err);
