#include "sources/index/python_index.h"

#include "base/file.h"
#include "db/matrix.h"
#include "formats/web/url.h"

static const char *site_of(struct arena *arena, const char *place)
{
	return arena_strndup(arena, place, strcspn(place, "/"));
}

static const char *site_title(struct arena *arena, const char *site)
{
	return arena_printf(arena, "the wheel site '%s'", site);
}

/* An unreachable site is skipped, unless it is a lab's own mirror and the command is online. */
static struct address site_address(struct catalog *catalog, const char *site)
{
	const struct wheel_site *row =
		catalog->matrix ? matrix_wheel_site(catalog->matrix, site) : NULL;
	const char *url = row && !text_equal(row->url, "none") ? row->url : NULL;

	return (struct address){.url = url ? url_without_end(catalog->arena, url, "/") : NULL,
				.built_in = !row || catalog->settings->offline ||
					    !matrix_wheel_site_is_own(catalog->matrix, site)};
}

bool wheel_site_is_open(struct catalog *catalog, const char *site)
{
	return site_address(catalog, site).url &&
	       (catalog->settings->offline ||
		!strings_contain(&catalog->skipped, site_title(catalog->arena, site)));
}

static bool is_page(const char *place)
{
	return text_ends(place, ".html");
}

/* No page lists the files of a release, so the server is asked whether this one exists. */
static int probe(struct catalog *catalog, const struct http_request *request, const char *filename,
		 struct index_files *out, struct error *err)
{
	bool exists = false;

	if (http_exists(catalog->http, request, &exists, err) < 0)
		return -1;
	if (exists)
		VEC_PUSH(catalog->arena, out,
			 (struct index_file){.filename = filename, .url = request->url});
	return 0;
}

static int list_files(struct catalog *catalog, const char *place, const struct index_files **out,
		      struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *site = site_of(arena, place);
	const char *path = place + strlen(site) + strspn(place + strlen(site), "/");
	const struct address address = site_address(catalog, site);
	struct http_request request = {.forbidden_is_absent = true};
	struct index_files *files = map_get(&catalog->wheel_places, place);
	bool absent;

	*out = files;
	if (files)
		return 0;
	*out = files = NEW(arena, struct index_files);
	place = arena_strdup(arena, place);
	path = arena_strdup(arena, path);
	if (!wheel_site_is_open(catalog, site))
		return 0;
	request.url = address_url(arena, &address, path);
	if ((is_page(place) ? index_page_read(arena, catalog, &request, files, &absent, err)
			    : probe(catalog, &request, path_name(path), files, err)) < 0)
		return catalog_skip(catalog, &address, site_title(arena, site), err);
	map_put(arena, &catalog->wheel_places, place, files);
	return 0;
}

int wheel_site_offers(struct catalog *catalog, const char *place, const char *project,
		      struct offers *out, struct error *err)
{
	struct arena *arena = catalog->arena;
	const struct index_files *files;

	if (list_files(catalog, place, &files, err) < 0)
		return -1;
	VEC_EACH(file, files) {
		struct offer offer;

		if (!offer_from_file(arena, file, project, &offer) || !offer.wheel)
			continue;
		offer.artifact.source = SOURCE_PREBUILT;
		offer.artifact.path =
			is_page(place) ? path_join(arena, place, file->filename) : place;
		VEC_PUSH(arena, out, offer);
	}
	return 0;
}

const char *wheel_site_place(struct arena *arena, const struct artifact *artifact)
{
	const char *parent = path_parent(arena, artifact->path);

	return is_page(parent) ? parent : artifact->path;
}

int wheel_site_locate(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *title = site_title(arena, site_of(arena, artifact->path));
	const struct index_files *files;

	if (list_files(catalog, wheel_site_place(arena, artifact), &files, err) < 0)
		return -1;
	VEC_EACH(file, files)
		if (text_equal(file->filename, path_name(artifact->path)))
			artifact->url = file->url;
	if (artifact->url)
		return 0;
	catalog_refuse_missing(catalog, artifact, title, err);
	return error_advice(err, "Name a mirror in the matrix's table 'wheel_sites', or install "
				 "again with --upgrade to choose anew.");
}
