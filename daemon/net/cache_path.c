#include "net/page_cache.h"

#include "base/file.h"
#include "base/hash.h"

static const struct {
	const char *folder, *suffix;
	int digits;
} kinds[] = {
	[CACHE_PAGE] = {"pages", "", 64},
	[CACHE_METADATA] = {"metadata", "", 64},
	[CACHE_CHANNEL] = {"channels", ".db", 16},
};

static const char *path_for(struct arena *arena, const struct settings *settings,
			    enum cache_kind kind, const char *key)
{
	return arena_printf(arena, "%s/cache/%s/%.*s", settings->home, kinds[kind].folder,
			    kinds[kind].digits, sha256_of(arena, slice_of(key)));
}

static bool is_kept(struct arena *arena, enum cache_kind kind, const char *path)
{
	return path_exists(arena_printf(arena, "%s%s", path, kinds[kind].suffix));
}

const char *cache_path(struct arena *arena, const struct settings *settings, enum cache_kind kind,
		       const char *key)
{
	const struct lab_settings *lab = &settings->lab;
	const char *route = lab->url ? arena_printf(arena, "through %s %s", lab->url,
						    strings_join(arena, &lab->keys, " "))
				     : "direct";
	const char *path =
		path_for(arena, settings, kind, arena_printf(arena, "%s\n%s", route, key));
	const char *earlier;

	/*
	 * Earlier releases did not record the route. Their copies serve only a user who can fetch
	 * no new ones, and who has neither joined a lab nor turned one off.
	 */
	if (!settings->offline || lab->is_named || is_kept(arena, kind, path))
		return path;
	earlier = path_for(arena, settings, kind, key);
	return is_kept(arena, kind, earlier) ? earlier : path;
}
