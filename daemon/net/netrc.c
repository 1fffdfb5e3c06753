/* libcurl reads netrc too, but gives the default entry to any host that a redirect names. */
#include <strings.h>

#include "base/file.h"
#include "formats/text/encoding.h"
#include "formats/web/url.h"
#include "net/session.h"

#define BLANKS " \t\r\n"

enum {
	NETRC_LIMIT = 1 << 20
};

struct entry {
	const char *machine; /* NULL for the default */
	const char *login, *password;
};

struct entries VEC(struct entry);

/* NULL at the end. Within quotes, a backslash takes the next character as it is. */
static const char *next_word(struct arena *arena, const char **cursor)
{
	const char *next = *cursor + strspn(*cursor, BLANKS);
	struct buffer word = {.arena = arena};

	if (*next != '"') {
		*cursor = next + strcspn(next, BLANKS);
		return *next ? arena_strndup(arena, next, (size_t)(*cursor - next)) : NULL;
	}
	for (next++; *next && *next != '"'; next++) {
		next += next[0] == '\\' && next[1];
		buffer_add(&word, next, 1);
	}
	*cursor = next + (*next == '"');
	return buffer_text(&word);
}

static const char *after(const char *text, const char *end)
{
	const char *found = strstr(text, end);

	return found ? found : "";
}

static struct entries parse(struct arena *arena, const char *text)
{
	struct entries entries = {0};

	for (const char *word; (word = next_word(arena, &text));) {
		struct entry *last = entries.count ? &entries.items[entries.count - 1] : NULL;

		if (*word == '#')
			text = after(text, "\n");
		else if (strcasecmp(word, "macdef") == 0)
			text = after(text, "\n\n");
		else if (strcasecmp(word, "default") == 0)
			VEC_PUSH(arena, &entries, (struct entry){0});
		else if (strcasecmp(word, "machine") == 0)
			VEC_PUSH(arena, &entries,
				 (struct entry){.machine = next_word(arena, &text)});
		else if (last && strcasecmp(word, "login") == 0)
			last->login = next_word(arena, &text);
		else if (last && strcasecmp(word, "password") == 0)
			last->password = next_word(arena, &text);
		else if (strcasecmp(word, "account") == 0)
			next_word(arena, &text);
	}
	return entries;
}

static struct entries read_entries(struct arena *arena)
{
	const char *path = getenv("NETRC"), *home = getenv("HOME"), *text;
	struct slice bytes;

	if (!path || !*path)
		path = home ? path_join(arena, home, ".netrc") : NULL;
	if (!path || file_read(arena, path, NETRC_LIMIT, &bytes, IGNORE_ERROR) < 0 ||
	    text_from_file(arena, bytes, &text, IGNORE_ERROR) < 0)
		return (struct entries){0};
	return parse(arena, text_replace(arena, text, "\r\n", "\n"));
}

const char *netrc_credentials(struct arena *arena, const char *url, const char *asked)
{
	const struct entries entries = read_entries(arena);
	const char *host = url_host(arena, url);
	const struct entry *found = NULL;

	if (!host || (text_equal(url_scheme(arena, asked), "https") &&
		      !text_equal(url_scheme(arena, url), "https")))
		return NULL;
	VEC_EACH(entry, &entries) {
		if (entry->machine && strcasecmp(entry->machine, host) == 0) {
			found = entry;
			break;
		}
		if (!entry->machine && text_equal(host, url_host(arena, asked)))
			found = entry;
	}
	if (!found || !(found->login || found->password))
		return NULL;
	return arena_printf(arena, "%s:%s", url_encode(arena, found->login ? found->login : ""),
			    url_encode(arena, found->password ? found->password : ""));
}
