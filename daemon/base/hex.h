/* Bytes as lower-case hex digits. */
#pragma once

#include "base/text.h"

NEVER_NULL const char *hex_encode(struct arena *arena, const unsigned char *bytes, size_t count);
/* False unless the text, which may be NULL, spells exactly this many bytes. */
bool hex_decode(const char *hex, unsigned char *bytes, size_t count);
