#include "formats/text/timestamp.h"

#include <string.h>
#include <time.h>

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
