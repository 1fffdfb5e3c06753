#include "config/index_address.h"

#include "base/file.h"
#include "defaults.h"
#include "formats/web/url.h"

/* With one final slash, so that it is a prefix only of what lies below it. */
static const char *comparable(struct arena *arena, const char *url)
{
	const char *bare = url_without_user(arena, url);
	size_t length = strlen(bare);

	while (length && bare[length - 1] == '/')
		length--;
	return arena_printf(arena, "%.*s/", (int)length, bare);
}

bool index_is_same(const char *url, const char *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return url && other && text_equal(comparable(scratch, url), comparable(scratch, other));
}

/* `place` is a host's name, or a URL that stands for all below it. */
static bool lies_at(const char *url, const char *place)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (!url || !place)
		return false;
	if (url_scheme(scratch, place))
		return text_starts(comparable(scratch, url), comparable(scratch, place));
	return text_equal(url_host(scratch, url), text_lower(scratch, place));
}

static bool lies_at_any(const char *url, const char *places)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings list = strings_split(scratch, places, " ");

	VEC_EACH(place, &list)
		if (lies_at(url, *place))
			return true;
	return false;
}

/*
 * Old Pipfiles have the public index's former address, on Python's own domain, which still leads to
 * it.
 */
bool index_is_default(const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *host = url_host(scratch, url);

	return host && (index_is_same(url, DEFAULT_INDEX_URL) || text_ends(host, ".python.org"));
}

bool index_is_pytorchs(const struct settings *settings, const char *url)
{
	return lies_at(url, settings->torch_index.url) || lies_at(url, DEFAULT_TORCH_INDEX);
}

bool is_torch_variant(const char *name)
{
	return path_matches("@(cpu|xpu|cu[1-9][0-9]?([0-9])|rocm[0-9]*)", name);
}

bool index_is_named_like_pytorchs(const char *url)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings parts =
		strings_split(scratch, text_lower(scratch, url_without_user(scratch, url)), "/");
	const size_t first_folder = 2; /* after the scheme and the host */

	for (size_t i = first_folder; i < parts.count; i++)
		if (path_matches("?(*[-_])pytorch?([-_]@(wheels|whl|mirror|proxy|remote|c[pu]*))",
				 parts.items[i]))
			return true;
	return strings_contain(&parts, "whl") && is_torch_variant(parts.items[parts.count - 1]);
}

bool index_is_declared_public(const struct settings *settings, const char *url)
{
	VEC_EACH(place, &settings->public_indexes)
		if (lies_at(url, *place))
			return true;
	return false;
}

bool index_is_public(const struct settings *settings, const char *url)
{
	return index_is_default(url) || index_is_pytorchs(settings, url) ||
	       lies_at_any(url, DEFAULT_VENDOR_INDEXES) || index_is_declared_public(settings, url);
}

bool index_is_retired(const char *url)
{
	return lies_at_any(url, DEFAULT_RETIRED_INDEXES);
}
