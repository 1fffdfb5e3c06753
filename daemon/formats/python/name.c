#include "formats/python/name.h"

#include "formats/text/scan.h"

bool name_is_valid(const char *name)
{
	const size_t length = strspn(name, LETTERS DIGITS ".-_");

	return length && !name[length] && is_alnum(name[0]) && is_alnum(name[length - 1]);
}

char *name_normalise(struct arena *arena, const char *name)
{
	char *normal = arena_alloc(arena, strlen(name) + 1, 1);

	for (char *end = normal; *name; end++) {
		if (scan_while(&name, ".-_").length)
			*end = '-';
		else
			*end = to_lower(*name++);
	}
	return normal;
}
