#include "formats/text/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char units[] = "KMGT";

int size_parse(const char *text, int64_t *out, struct error *err)
{
	const size_t digits = strspn(text, "0123456789.");
	const char *rest = text + digits + strspn(text + digits, " ");
	const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	char *end;
	double bytes = strtod(text, &end);

	if (unit) {
		bytes *= (double)((int64_t)1 << 10 * (unit - units + 1));
		rest += strcasecmp(rest + 1, "iB") == 0 ? 2 : 1;
	}
	if (!digits || end != text + digits || (*rest && strcasecmp(rest, "B") != 0) ||
	    bytes >= 0x1p62) {
		error_input(err, "'%s' is not a size", text);
		return error_advice(err, "Write it as 500M, 50G or 1.5T.");
	}
	*out = (int64_t)bytes;
	return 0;
}

const char *size_text(struct arena *arena, int64_t bytes)
{
	double amount = (double)bytes / 1024;
	const char *unit = units;

	if (bytes < 1024)
		return arena_printf(arena, "%d B", (int)bytes);
	for (; amount >= 1024 && unit[1]; unit++)
		amount /= 1024;
	return arena_printf(arena, "%.1f %ciB", amount, *unit);
}
