/* A Range or Content-Range header, and on the next line the size of the body. */
#include <inttypes.h>

#include "formats/text/units.h"
#include "formats/web/range.h"
#include "fuzz.h"

/* What the server would answer, the client must take for the same part. */
static void check_answer(struct arena *arena, struct range part, int64_t size)
{
	const char *header = arena_printf(arena, "bytes %" PRId64 "-%" PRId64 "/%" PRId64,
					  part.offset, part.offset + part.length - 1, size);
	int64_t first, whole;

	REQUIRE(content_range_parse(header, &first, &whole));
	REQUIRE(first == part.offset && whole == size);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const int64_t beyond_any_file = INT64_C(1) << 59;
	const char *header = take_line(arena, &input);
	struct range asked, part;
	int64_t first, size;

	if (content_range_parse(header, &first, &size))
		REQUIRE(first >= 0 && (size == -1 || first < size));
	if (!accepted(size_parse(take_line(arena, &input), &size, err), err))
		return;
	REQUIRE(size >= 0 && *size_text(arena, size));
	if (!range_parse(header, &asked))
		return;
	part = range_within(asked, size);
	REQUIRE(part.offset >= 0 && part.length >= 0 && part.length <= size - part.offset);
	if (part.length && size < beyond_any_file)
		check_answer(arena, part, size);
}
