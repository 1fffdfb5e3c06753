/* Numbers in binary headers, which need not be aligned. Private to this layer. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t little_endian(const void *bytes, size_t width)
{
	uint64_t value = 0;

	while (width--)
		value = value << 8 | ((const unsigned char *)bytes)[width];
	return value;
}
