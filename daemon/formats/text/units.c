#include "formats/text/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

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

int64_t timestamp_parse(const char *text)
{
	struct tm parts = {.tm_hour = 23, .tm_min = 59, .tm_sec = 59};
	const char *rest =
		text && strspn(text, "0123456789") == 4 ? strptime(text, "%Y-%m-%d", &parts) : NULL;
	int64_t offset, seconds;
	int day;

	if (rest && *rest && strchr("Tt ", *rest))
		rest = strptime(rest + 1, "%H:%M:%S", &parts);
	if (rest && *rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	if (rest && *rest)
		rest = strptime(rest, "%z", &parts);
	if (!rest || *rest)
		return 0;
	offset = parts.tm_gmtoff;
	day = parts.tm_mday;
	seconds = timegm(&parts);
	/* timegm() takes the 31st of April for the 1st of May. */
	return parts.tm_mday == day ? seconds - offset : 0;
}

const char *timestamp_date(struct arena *arena, int64_t seconds)
{
	struct tm parts = {0};

	gmtime_r(&(time_t){seconds}, &parts);
	return arena_printf(arena, "%04d-%02d-%02d", parts.tm_year + 1900, parts.tm_mon + 1,
			    parts.tm_mday);
}
