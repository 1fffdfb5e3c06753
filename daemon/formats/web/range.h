/* HTTP's Range and Content-Range headers (RFC 9110, 14). A NULL header is a malformed one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A negative offset means the last `length` bytes. A length of 0 means up to the end. */
struct range {
	int64_t offset, length;
};

/* False for several ranges, or a malformed one: those are answered with the whole body. */
bool range_parse(const char *header, struct range *out);
/* The part of a body of this size that the range means. Empty where the body has none of it. */
struct range range_within(struct range asked, int64_t size);

/* "bytes FIRST-LAST/SIZE". The size is -1 where the server gives a star for it. */
bool content_range_parse(const char *header, int64_t *first, int64_t *size);
