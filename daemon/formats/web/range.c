#include "formats/web/range.h"

#include "formats/text/scan.h"

enum {
	LONGEST_NUMBER = 18
};

/* -1 when there is none. A longer one is beyond any file. */
static int64_t scan_number(const char **at)
{
	const struct slice digits = scan_while(at, DIGITS);

	if (digits.length > LONGEST_NUMBER)
		return INT64_MAX / 2;
	return digits.length ? strtoll(digits.data, NULL, 10) : -1;
}

bool range_parse(const char *header, struct range *out)
{
	int64_t first, last;

	if (!header || !scan_text(&header, "bytes="))
		return false;
	first = scan_number(&header);
	if (!scan_text(&header, "-"))
		return false;
	last = scan_number(&header);
	if (*header || (last < 0 ? first < 0 : last < first))
		return false;
	*out = first < 0 ? (struct range){-1, last}
			 : (struct range){first, last < 0 ? 0 : last - first + 1};
	return true;
}

struct range range_within(struct range asked, int64_t size)
{
	if (asked.offset < 0)
		return asked.length < size ? (struct range){size - asked.length, asked.length}
					   : (struct range){0, size};
	if (asked.offset >= size)
		return (struct range){0};
	if (!asked.length || asked.length > size - asked.offset)
		asked.length = size - asked.offset;
	return asked;
}

bool content_range_parse(const char *header, int64_t *first, int64_t *size)
{
	int64_t last;

	if (!header || !scan_text(&header, "bytes "))
		return false;
	scan_spaces(&header);
	*first = scan_number(&header);
	if (*first < 0 || !scan_text(&header, "-"))
		return false;
	last = scan_number(&header);
	if (last < *first || !scan_text(&header, "/"))
		return false;
	*size = scan_number(&header);
	return *size < 0 ? text_equal(header, "*") : last < *size && !*header;
}
