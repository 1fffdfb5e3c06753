/* Numbers of bytes, as people write and read them. K, M, G and T are powers of 1024. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* "50G", "1.5 TiB", "200mb" or "4096". */
int size_parse(const char *text, int64_t *out, struct error *err);
/* "512 B", "1.5 GiB". */
NEVER_NULL const char *size_text(struct arena *arena, int64_t bytes);
