/* Finds passwords and tokens in URLs, and takes them out of URLs and of text that quotes them. */
#include <ctype.h>

#include "formats/web/url.h"

enum {
	LONGEST_PASSWORD = 256
};

static bool names_a_secret(struct arena *arena, const char *parameter)
{
	static const char *const parts[] = {"token", "signature", "secret", "password",
					    "credential"};
	const char *key =
		text_lower(arena, arena_strndup(arena, parameter, strcspn(parameter, "=")));

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(key, parts[i]))
			return true;
	return text_equal(key, "sig") || text_equal(key, "apikey") || text_equal(key, "api_key");
}

/* "token=${TOKEN}" tells where the secret is, and not what. */
static bool holds_only_a_variable(const char *parameter)
{
	const char *value = parameter + strcspn(parameter, "=");

	return text_starts(value, "=${") && text_equal(strchr(value, '}'), "}");
}

static const char *without_secret_parameters(struct arena *arena, const char *url)
{
	const size_t path_end = strcspn(url, "?#"), query_end = strcspn(url, "# ");
	struct strings parameters, kept = {0};
	bool keeps_mark;

	if (url[path_end] != '?' || query_end < path_end)
		return url;
	parameters = strings_split(
		arena, arena_strndup(arena, url + path_end + 1, query_end - path_end - 1), "&");
	VEC_EACH(parameter, &parameters)
		if (!names_a_secret(arena, *parameter) || holds_only_a_variable(*parameter))
			VEC_PUSH(arena, &kept, *parameter);
	/* With no path before it, only the '?' keeps further words out of the host's name. */
	keeps_mark = kept.count || (url[query_end] == ' ' && !url_has_path(url));
	return arena_printf(arena, "%.*s%s%s", (int)path_end + keeps_mark, url,
			    strings_join(arena, &kept, "&"), url + query_end);
}

const char *url_without_credentials(struct arena *arena, const char *url)
{
	return without_secret_parameters(arena, url_without_user(arena, url));
}

/*
 * The '@' that ends the user and password, or NULL. A password with an unescaped '/' looks like the
 * end of a host, but is recognised because what would be the port is not a number.
 */
static const char *end_of_user(const char *authority)
{
	const char *at = memrchr(authority, '@', strcspn(authority, "/?# \t\n\""));
	const char *port = authority + strcspn(authority, ":/?#[ \t\n");

	if (at || *port++ != ':' || strchr("/?#,'\"", port[strspn(port, "0123456789")]))
		return at;
	for (size_t i = 0; i < LONGEST_PASSWORD && !strchr(" \t\n", port[i]); i++)
		if (port[i] == '@')
			at = port + i;
	return at;
}

/* What stands before "://" may run into the URL, as in a list with commas, so it is not read. */
static const char *text_without_users(struct arena *arena, const char *text)
{
	struct buffer clean = {.arena = arena};

	for (const char *authority; (authority = strstr(text, "://"));) {
		const char *at;

		authority += strlen("://");
		at = end_of_user(authority);
		buffer_add(&clean, text, (size_t)(authority - text));
		text = at ? at + 1 : authority;
	}
	buffer_puts(&clean, text);
	return buffer_text(&clean);
}

/* A private conda channel is addressed as HOST/t/TOKEN/CHANNEL. */
static const char *without_conda_token(struct arena *arena, const char *url)
{
	static const char shape[] = "/t/xx-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

	for (const char *part = url; (part = strstr(part, "/t/")); part++) {
		size_t i = 0;

		while (shape[i] &&
		       (shape[i] == 'x' ? isalnum((unsigned char)part[i]) : part[i] == shape[i]))
			i++;
		if (!shape[i])
			return arena_printf(arena, "%.*s%s", (int)(part - url), url, part + i);
	}
	return url;
}

const char *text_without_credentials(struct arena *arena, const char *text)
{
	struct buffer clean = {.arena = arena};

	text = text_without_users(arena, text);
	for (const char *url; (url = strstr(text, "://"));) {
		const size_t length = strcspn(url, " \t\n'\"");

		buffer_add(&clean, text, (size_t)(url - text));
		buffer_puts(&clean,
			    without_conda_token(arena,
						without_secret_parameters(
							arena, arena_strndup(arena, url, length))));
		text = url + length;
	}
	buffer_puts(&clean, text);
	return buffer_text(&clean);
}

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
