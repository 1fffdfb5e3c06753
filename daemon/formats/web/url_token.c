#include "formats/web/url_token.h"

#include <ctype.h>

enum {
	/* "PythonPackages2024" changes between capitals, small letters and digits four times. */
	MOST_CHANGES_IN_A_NAME = 6,
	LONGEST_WORD = 24,
};

static int kind_of(unsigned char c)
{
	return isdigit(c) ? 0 : 1 + !!isupper(c);
}

static bool looks_random(struct slice part)
{
	size_t changes = 0, run = 0;

	for (size_t i = 0; i < part.length; i++) {
		const unsigned char c = (unsigned char)part.data[i];

		run = isalnum(c) ? run + 1 : 0;
		changes += run > 1 && kind_of(c) != kind_of((unsigned char)part.data[i - 1]);
		if (run > LONGEST_WORD || changes > MOST_CHANGES_IN_A_NAME)
			return true;
	}
	return false;
}

bool url_path_has_token(const char *url)
{
	const char *authority = strstr(url, "://");
	struct slice rest = slice_of(authority ? strchrnul(authority + strlen("://"), '/') : "");
	struct slice part;

	while (slice_next(&rest, '/', &part))
		if (looks_random(part) || (slice_is(part, "t") && rest.length))
			return true;
	return false;
}
