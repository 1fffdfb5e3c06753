#include "formats/web/url.h"

#include <ctype.h>

#include "base/file.h"
#include "formats/text/scan.h"

#define URL_ADVICE "Write it as https://HOST[:PORT]/PATH, or file:///PATH."

/* Each part keeps its delimiters, so that an absent part is empty and joining is concatenation. */
struct parts {
	struct slice scheme;    /* "https:" */
	struct slice authority; /* "//user:password@host:port" */
	struct slice path;
	struct slice query;    /* "?..." */
	struct slice fragment; /* "#..." */
};

static size_t scheme_length(const char *text)
{
	size_t length = 0;

	if (!isalpha((unsigned char)*text))
		return 0;
	while (is_alnum(text[length]) || is_one_of(text[length], "+-."))
		length++;
	return text[length] == ':' ? length + 1 : 0;
}

static struct parts split(const char *url)
{
	struct slice rest = slice_of(url);
	struct parts parts;

	parts.scheme = slice_take(&rest, scheme_length(url));
	parts.authority = slice_take(
		&rest, text_starts(rest.data, "//") ? 2 + strcspn(rest.data + 2, "/?#") : 0);
	parts.path = slice_take(&rest, strcspn(rest.data, "?#"));
	parts.query = slice_take(&rest, strcspn(rest.data, "#"));
	parts.fragment = rest;
	return parts;
}

static const char *assemble(struct arena *arena, const struct parts *parts)
{
	const struct slice pieces[] = {parts->scheme, parts->authority, parts->path, parts->query,
				       parts->fragment};
	size_t length = 0;
	char *url, *end;

	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		length += pieces[i].length;
	url = end = arena_alloc(arena, length + 1, 1);
	for (size_t i = 0; i < COUNT_OF(pieces); i++)
		end = mempcpy(end, pieces[i].data, pieces[i].length);
	return url;
}

static struct slice after_last(struct slice slice, char separator)
{
	const char *found = memrchr(slice.data, separator, slice.length);
	const size_t skipped = found ? (size_t)(found + 1 - slice.data) : 0;

	return (struct slice){slice.data + skipped, slice.length - skipped};
}

static struct slice host_and_port(const struct parts *parts)
{
	return after_last(after_last(parts->authority, '/'), '@');
}

const char *url_scheme(struct arena *arena, const char *text)
{
	const struct parts parts = split(text);
	const char *scheme;

	if (!parts.scheme.length)
		return NULL;
	scheme = text_lower(arena, arena_strndup(arena, text, parts.scheme.length - 1));
	return parts.authority.length || text_equal(scheme, "file") ? scheme : NULL;
}

const char *url_host(struct arena *arena, const char *url)
{
	const struct parts parts = split(url);
	char *host = text_lower(arena, slice_dup(arena, host_and_port(&parts)));
	const bool bracketed = *host == '[';

	host += bracketed;
	host[strcspn(host, bracketed ? "]" : ":")] = '\0';
	return *host ? host : NULL;
}

const char *url_origin(struct arena *arena, const char *url)
{
	const struct parts parts = split(url);
	char *origin =
		text_lower(arena, arena_printf(arena, "%s//%s", slice_dup(arena, parts.scheme),
					       slice_dup(arena, host_and_port(&parts))));

	if ((text_starts(origin, "http:") && text_ends(origin, ":80")) ||
	    (text_starts(origin, "https:") && text_ends(origin, ":443")))
		origin[strlen(origin) - after_last(slice_of(origin), ':').length - 1] = '\0';
	return origin;
}

const char *url_credentials(struct arena *arena, const char *url)
{
	const struct parts parts = split(url);
	const struct slice whole = after_last(parts.authority, '/');
	const size_t length = whole.length - host_and_port(&parts).length;

	return length > 1 ? arena_strndup(arena, whole.data, length - 1) : NULL;
}

bool url_has_path(const char *url)
{
	return split(url).path.length > 0;
}

const char *url_without_user(struct arena *arena, const char *url)
{
	const struct parts parts = split(url);

	if (!memchr(parts.authority.data, '@', parts.authority.length))
		return url;
	return arena_printf(arena, "%s//%s", slice_dup(arena, parts.scheme),
			    host_and_port(&parts).data);
}

const char *url_without_fragment(struct arena *arena, const char *url)
{
	return strchr(url, '#') ? arena_strndup(arena, url, strcspn(url, "#")) : url;
}

const char *url_without_end(struct arena *arena, const char *url, const char *end)
{
	return text_ends(url, end) ? arena_strndup(arena, url, strlen(url) - strlen(end)) : url;
}

const char *url_file_name(struct arena *arena, const char *url)
{
	return url_decode(arena, slice_dup(arena, after_last(split(url).path, '/')));
}

const char *url_fragment_value(struct arena *arena, const char *url, const char *key)
{
	const char *mark = strchr(url, '#');
	struct slice rest = slice_of(mark ? mark + 1 : ""), pair, name;

	while (slice_next(&rest, '&', &pair))
		if (slice_next(&pair, '=', &name) && slice_is(name, key))
			return url_decode(arena, slice_dup(arena, pair));
	return NULL;
}

/* RFC 3986, 5.2.4, in place. */
static struct slice remove_dot_segments(char *path)
{
	char *const start = path + (*path == '/');
	char *end = start;

	for (const char *next = start; *next;) {
		const struct slice segment = {next, strcspn(next, "/")};
		const size_t length = segment.length + (next[segment.length] == '/');

		if (slice_is(segment, "..")) {
			end -= end > start;
			while (end > start && end[-1] != '/')
				end--;
		} else if (!slice_is(segment, ".")) {
			memmove(end, next, length);
			end += length;
		}
		next += length;
	}
	return (struct slice){path, (size_t)(end - path)};
}

/* RFC 3986, 5.2.3. */
static char *merge_paths(struct arena *arena, const struct parts *base, struct slice relative)
{
	struct slice folder = {base->path.data,
			       base->path.length - after_last(base->path, '/').length};
	char *merged;

	if (base->authority.length && !base->path.length)
		folder = slice_of("/");
	merged = arena_alloc(arena, folder.length + relative.length + 1, 1);
	memcpy(mempcpy(merged, folder.data, folder.length), relative.data, relative.length);
	return merged;
}

const char *url_join(struct arena *arena, const char *base, const char *reference)
{
	const struct parts page = split(base);
	struct parts link = split(reference);
	const bool same_server = !link.scheme.length && !link.authority.length;

	if (!link.scheme.length)
		link.scheme = page.scheme;
	if (same_server)
		link.authority = page.authority;
	if (same_server && !link.path.length) {
		link.path = page.path;
		link.query = link.query.length ? link.query : page.query;
	} else if (same_server && link.path.data[0] != '/') {
		link.path = remove_dot_segments(merge_paths(arena, &page, link.path));
	} else if (memmem(link.path.data, link.path.length, "/.", 2)) {
		link.path = remove_dot_segments(slice_dup(arena, link.path));
	}
	return assemble(arena, &link);
}

const char *url_encode_except(struct arena *arena, const char *text, const char *kept)
{
	struct buffer encoded = {.arena = arena};

	for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
		if (isalnum(*c) || strchr(kept, *c))
			buffer_add(&encoded, c, 1);
		else
			buffer_printf(&encoded, "%%%02X", *c);
	}
	return buffer_text(&encoded);
}

const char *url_encode(struct arena *arena, const char *path)
{
	return url_encode_except(arena, path, "-._~/");
}

/* The byte that an escape at the start of the text stands for, or 0. */
static char escaped_byte(const char *text)
{
	if (text[0] != '%' || !isxdigit((unsigned char)text[1]) ||
	    !isxdigit((unsigned char)text[2]))
		return 0;
	return (char)strtol((const char[]){text[1], text[2], '\0'}, NULL, 16);
}

const char *url_decode(struct arena *arena, const char *text)
{
	char *decoded, *end;

	if (!strchr(text, '%'))
		return text;
	decoded = arena_alloc(arena, strlen(text) + 1, 1);
	for (end = decoded; *text; end++) {
		*end = escaped_byte(text);
		if (*end)
			text += 3;
		else
			*end = *text++;
	}
	return decoded;
}

const char *url_from_path(struct arena *arena, const char *path)
{
	return arena_printf(arena, "file://%s",
			    url_encode(arena, *path == '/' ? path : path_absolute(arena, path)));
}

const char *url_to_path(struct arena *arena, const char *url)
{
	const char *host;

	if (!text_equal(url_scheme(arena, url), "file"))
		return NULL;
	host = url_host(arena, url);
	if (host && !text_equal(host, "localhost"))
		return NULL;
	return url_decode(arena, slice_dup(arena, split(url).path));
}

static bool names_a_server(struct arena *arena, const char *url)
{
	const struct parts parts = split(url);
	const char *host = url_host(arena, url);
	const char *server = slice_dup(arena, host_and_port(&parts));
	const char *end = *server == '[' ? strchr(server, ']') : server + strcspn(server, ":");

	if (!url_scheme(arena, url) || !host || !end || strpbrk(host, " \t\r\n\\[]"))
		return false;
	end += *end == ']';
	return !*end || (*end == ':' && !end[1 + strspn(end + 1, "0123456789")]);
}

int url_check(const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const bool local = text_equal(url_scheme(scratch, url), "file");
	/* Where the credentials of a malformed URL end is anyone's guess, so more is hidden. */
	const char *at = strrchr(url, '@');

	if (local ? url_to_path(scratch, url) != NULL : names_a_server(scratch, url))
		return 0;
	error_input(err, "'%s%s' is not a valid URL", at ? "..." : "", at ? at : url);
	if (at)
		return error_advice(err,
				    "In a password, write / as %%2F, ? as %%3F and # as %%23.");
	return error_advice(err, URL_ADVICE);
}

int url_check_download(const char *url, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *scheme = url_scheme(scratch, url);

	if (url_check(url, err) < 0)
		return -1;
	if (text_equal(scheme, "http") || text_equal(scheme, "https") || text_equal(scheme, "file"))
		return 0;
	error_input(err, "'%s' is not an http, https or file URL",
		    url_without_credentials(scratch, url));
	return error_advice(err, URL_ADVICE);
}
