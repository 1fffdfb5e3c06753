#include "sources/catalog.h"

#include "base/file.h"
#include "formats/web/url.h"

enum {
	DEFAULT_MAX_AGE_SECONDS = 600
};

struct catalog *catalog_new(struct arena *arena, const struct settings *settings,
			    const struct matrix *matrix, const char *machine,
			    const struct reporter *reporter)
{
	struct catalog *catalog = NEW(arena, struct catalog);

	catalog->arena = arena;
	catalog->settings = settings;
	catalog->reporter = reporter;
	catalog->http = http_new(arena, settings, reporter);
	catalog->store = (struct store){settings->home, catalog->http, reporter};
	catalog->matrix = matrix;
	catalog->machine = machine;
	catalog->max_age = DEFAULT_MAX_AGE_SECONDS;
	return catalog;
}

const char *catalog_home_path(const struct catalog *catalog, const char *folder, const char *name)
{
	return arena_printf(catalog->arena, "%s/%s/%s", catalog->settings->home, folder, name);
}

const char *source_title(const char *source)
{
	static const char *const titles[][2] = {
		{SOURCE_INDEX, "the Python index"},       {SOURCE_EXTRA_INDEX, "an extra index"},
		{SOURCE_FIND_LINKS, "a find-links page"}, {SOURCE_PYTORCH, "PyTorch's index"},
		{SOURCE_DEBIAN, "Debian's archive"},      {SOURCE_NVIDIA, "NVIDIA's archive"},
		{SOURCE_SYSTEM, "this machine"},
	};

	for (size_t i = 0; i < COUNT_OF(titles); i++)
		if (text_equal(source, titles[i][0]))
			return titles[i][1];
	return source;
}

int catalog_skip(struct catalog *catalog, const struct address *address, const char *title,
		 struct error *err)
{
	if (err->status != STATUS_SOURCE)
		return -1;
	if (!address->built_in && address->origin)
		return error_context(err, "cannot use %s (from %s)", title, address->origin);
	if (!address->built_in || map_get(&catalog->answered, address->url) ||
	    err->cause == CAUSE_HASH_MISMATCH)
		return error_context(err, "cannot use %s", title);
	if (!strings_contain(&catalog->skipped, title)) {
		VEC_PUSH(catalog->arena, &catalog->skipped, arena_strdup(catalog->arena, title));
		report_warning(catalog->reporter, "source-skipped", "skipped %s: %s", title,
			       err->message);
	}
	return 0;
}

bool catalog_skipped(const struct catalog *catalog, const char *source)
{
	return strings_contain(&catalog->skipped, source_title(source));
}

int catalog_refuse_missing(const struct catalog *catalog, const struct artifact *artifact,
			   const char *title, struct error *err)
{
	const bool is_skipped = strings_contain(&catalog->skipped, title);

	return error_set(err, STATUS_SOURCE,
			 is_skipped ? CAUSE_SOURCE_UNREACHABLE : CAUSE_NOT_FOUND,
			 "'%s' comes from %s, which %s", path_name(artifact->path), title,
			 is_skipped ? "cannot be reached" : "does not have it or is turned off");
}

const char *address_url(struct arena *arena, const struct address *base, const char *path)
{
	return arena_printf(arena, "%s/%s", base->url, url_encode(arena, path));
}
