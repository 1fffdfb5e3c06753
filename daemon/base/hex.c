#include "base/hex.h"

static const char digits[] = "0123456789abcdef";

const char *hex_encode(struct arena *arena, const unsigned char *bytes, size_t count)
{
	struct buffer hex = {.arena = arena};

	for (size_t i = 0; i < count; i++)
		buffer_printf(&hex, "%02x", bytes[i]);
	return buffer_text(&hex);
}

bool hex_decode(const char *hex, unsigned char *bytes, size_t count)
{
	if (!hex || strspn(hex, digits) != 2 * count || hex[2 * count])
		return false;
	for (size_t i = 0; i < count; i++)
		bytes[i] = (unsigned char)((strchr(digits, hex[2 * i]) - digits) << 4 |
					   (strchr(digits, hex[2 * i + 1]) - digits));
	return true;
}
