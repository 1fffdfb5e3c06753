/* Sizes and points in time, as people write and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "50G", "1.5 TiB", "200mb" or "4096". K, M, G and T are powers of 1024. */
int size_parse(const char *text, int64_t *out, struct error *err);
/* "512 B", "1.5 GiB". */
NEVER_NULL const char *size_text(struct arena *arena, int64_t bytes);

/*
 * Reads RFC 3339, where a time with no zone is UTC. A date alone means the end of that day in UTC.
 * Gives seconds since 1970, or 0 for NULL and for anything else.
 */
int64_t timestamp_parse(const char *text);
/* YYYY-MM-DD, in UTC. */
NEVER_NULL const char *timestamp_date(struct arena *arena, int64_t seconds);
