/*
 * Builds that members have published. A build counts only while the key that signed it is in force
 * and its wheel is stored; after that, its build key may be published again. Any thread may call.
 * Results live in the arena.
 */
#pragma once

#include "formats/envd/build_record.h"
#include "server/server.h"

struct build_records VEC(struct build_record);

/* Returns 1, or 0 with the reason in `err`. */
int builds_find(struct arena *arena, const struct server *server, const char *key,
		struct build_record *out, struct error *err);
/* Signs and stores a record whose `key` and `builder` are set. A repeat is CAUSE_EXISTS. */
int builds_publish(struct arena *arena, const struct server *server, struct build_record *record,
		   struct error *err);
/* Newest first. It asks the bucket nothing. */
int builds_list(struct arena *arena, const struct server *server, struct build_records *out,
		struct error *err);
/* Copies the records that other servers have published, so that they are listed here too. */
int builds_import_from_bucket(const struct server *server, struct error *err);
