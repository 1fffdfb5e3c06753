/*
 * Python indexes for pip and uv. A link is PROJECT/FILENAME, and is looked up on upstream's page.
 * So any server can answer a link that another gave, and no link can name an arbitrary URL.
 */

#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "server/policy.h"
#include "server/project_pages.h"
#include "server/routes.h"
#include "server/visibility.h"

/* Stored pages are written again when this changes. */
#define WRITING_REVISION "2"

#define TYPE_JSON "application/vnd.pypi.simple.v1+json"
#define TYPE_HTML "application/vnd.pypi.simple.v1+html"
#define TYPE_PLAIN_HTML "text/html"

/* Many requests for the same new page then write it only once. */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

static int not_found(struct error *err, const char *what)
{
	return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND, "there is no such %s", what);
}

/* The type that the Accept header weighs most, and of equals the first. */
static const char *preferred_type(const struct client_request *request)
{
	static const char *const spellings[][2] = {
		{TYPE_JSON, TYPE_JSON},
		{"application/vnd.pypi.simple.latest+json", TYPE_JSON},
		{TYPE_HTML, TYPE_HTML},
		{"application/vnd.pypi.simple.latest+html", TYPE_HTML},
		{TYPE_PLAIN_HTML, TYPE_PLAIN_HTML},
	};
	const char *accept = request_header(request, "Accept"), *best = TYPE_PLAIN_HTML;
	const struct strings offers = strings_split(request->arena, accept ? accept : "", ",");
	double best_weight = 0;

	VEC_EACH(offer, &offers) {
		const char *at = *offer, *quality = strstr(at, "q=");
		const struct slice type = slice_trim(scan_until(&at, ";"));
		const double weight = quality ? strtod(quality + strlen("q="), NULL) : 1;

		for (size_t i = 0; i < COUNT_OF(spellings); i++) {
			if (weight > best_weight && slice_is_any_case(type, spellings[i][0])) {
				best = spellings[i][1];
				best_weight = weight;
			}
		}
	}
	return best;
}

static int read_project(struct client_request *request, const struct index_sources *indexes,
			const char *name, bool takes_any_age, struct project_pages *out,
			struct error *err)
{
	*out = (struct project_pages){.arena = request->arena,
				      .server = request->server,
				      .name = name,
				      .revalidate = request_wants_revalidation(request),
				      .takes_any_age = takes_any_age};
	return project_pages_find(out, indexes, err);
}

/* A page that this server wrote is a resource whose ETag names what it was written from. */
static int find_written(struct client_request *request, struct content *page, struct error *err)
{
	struct resource stored;
	const int found = db_resource_find(request->arena, request->server->db, page->resource.key,
					   &stored, err);

	if (found <= 0 || !text_equal(stored.etag, page->resource.etag))
		return found < 0 ? -1 : 0;
	page->resource.sha256 = stored.sha256;
	return blob_store_open(request->arena, request->server, stored.sha256, &page->blob, err);
}

static int write_page(struct client_request *request, const struct project_pages *project,
		      bool as_json, struct content *page, struct error *err)
{
	AUTO_LOCK(&writing);
	AUTO_ARENA struct arena *scratch = arena_new();
	const int found = find_written(request, page, err);
	struct index_files files = {0};
	struct blob_writer writer;
	const char *text;

	if (found != 0)
		return found;
	if (project_pages_list(scratch, project, &files, err) < 0)
		return -1;
	text = as_json ? index_page_json(scratch, project->name, &files)
		       : index_page_html(scratch, project->name, &files);
	if (blob_writer_open(request->arena, request->server, &writer, err) < 0 ||
	    blob_writer_add(&writer, slice_of(text), err) < 0 ||
	    blob_writer_commit(&writer, NULL, err) < 0)
		return -1;
	page->blob = writer.blob;
	page->resource.sha256 = arena_strdup(request->arena, writer.sha256);
	return blob_store_note_page(request->server, &page->resource, err);
}

static int answer_page(struct client_request *request, const struct index_sources *indexes,
		       const char *name, struct error *err)
{
	const char *type = preferred_type(request);
	const bool as_json = text_equal(type, TYPE_JSON);
	struct buffer origins = {.arena = request->arena};
	struct cached page = {0};
	struct project_pages project;
	int found;

	if (read_project(request, indexes, name, false, &project, err) < 0)
		return -1;
	if (!project.found.count)
		return not_found(err, "project");
	buffer_puts(&origins, WRITING_REVISION);
	VEC_EACH(each, &project.found)
		buffer_printf(&origins, " %d %s", each->role, each->content.resource.sha256);
	page.cache_status = project.cache_status;
	page.content.resource = (struct resource){
		.key = arena_printf(request->arena, "%s %s", as_json ? "json" : "html",
				    request->path),
		.status = MHD_HTTP_OK,
		.content_type = type,
		.etag = buffer_text(&origins),
	};
	found = find_written(request, &page.content, err);
	if (found == 0)
		found = write_page(request, &project, as_json, &page.content, err);
	if (found < 0 || send_cached(request, &page, err) < 0)
		return -1;
	response_add_header(request, "Vary", "Accept");
	response_add_header(request, "Cache-Control", "no-cache");
	return 0;
}

/* Returns whether the project has a file or a PEP 658 sidecar of this name. */
static int find_file(struct client_request *request, const struct project_pages *project,
		     const char *name, struct wanted *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = request->arena;
	struct index_files files = {0};

	if (project_pages_list(scratch, project, &files, err) < 0)
		return -1;
	VEC_EACH(file, &files) {
		const char *suffix = name;

		if (scan_text(&suffix, file->filename) &&
		    (!*suffix || (file->has_metadata && text_equal(suffix, ".metadata")))) {
			*out = wanted_url(
				arena, arena_printf(arena, "%s%s", file->url, suffix),
				arena_strdup(arena, *suffix ? file->metadata_sha256 : file->sha256),
				NULL, false);
			return 1;
		}
	}
	return 0;
}

static int answer_file(struct client_request *request, const struct index_sources *indexes,
		       const char *project_name, const char *name, struct error *err)
{
	struct wanted wanted;
	int found = 0;

	/* Files are asked for just after their page, so whatever copy is here will mostly do. */
	for (int attempt = 0; attempt < 2 && found == 0; attempt++) {
		struct project_pages project;

		if (read_project(request, indexes, project_name, attempt == 0, &project, err) < 0)
			return -1;
		found = find_file(request, &project, name, &wanted, err);
	}
	if (found <= 0)
		return found < 0 ? -1 : not_found(err, "file");
	if (send_wanted_or_part(request, &wanted, err) < 0)
		return -1;
	if (wanted.sha256 && request->status < MHD_HTTP_BAD_REQUEST)
		response_add_header(request, "Cache-Control",
				    "private, max-age=31536000, immutable");
	return 0;
}

static int may_show(const struct client_request *request, const char *key, struct error *err)
{
	struct resource page;
	const int found = db_resource_find(request->arena, request->server->db, key, &page, err);

	return found > 0 && page.sha256 ? visibility_allows(request->server, page.sha256, err)
					: -(found < 0);
}

/* Lists only the projects that are cached: upstream's list is huge, and no installer reads it. */
static int answer_root(struct client_request *request, const struct index_sources *indexes,
		       struct error *err)
{
	struct arena *arena = request->arena;
	const char *type = preferred_type(request);
	struct strings projects = {0};

	VEC_EACH(index, indexes) {
		const char *prefix = arena_printf(arena, "%s/", index->url);
		struct strings keys = {0};

		if (index->is_served &&
		    db_resource_keys(arena, request->server->db, prefix, &keys, err) < 0)
			return -1;
		VEC_EACH(key, &keys) {
			const char *at = *key + strlen(prefix);
			const char *name = slice_dup(arena, scan_until(&at, "/"));
			const int shown = text_starts(at, "/\n") && name_is_valid(name)
						  ? may_show(request, *key, err)
						  : 0;

			if (shown < 0)
				return -1;
			if (shown)
				strings_add_once(arena, &projects, name);
		}
	}
	strings_sort(&projects);
	respond(request, MHD_HTTP_OK, type,
		text_equal(type, TYPE_JSON) ? index_root_json(arena, &projects)
					    : index_root_html(arena, &projects));
	return 0;
}

static int answer_index(struct client_request *request, const struct index_sources *indexes,
			const char *rest, struct error *err)
{
	struct arena *arena = request->arena;
	const char *asked = slice_dup(arena, scan_until(&rest, "/")), *name;

	if (!*asked && !*rest)
		return answer_root(request, indexes, err);
	if (!name_is_valid(asked))
		return not_found(err, "project");
	name = name_normalise(arena, asked);
	if (*rest && rest[1])
		return answer_file(request, indexes, name, rest + 1, err);
	if (*rest && text_equal(name, asked))
		return answer_page(request, indexes, name, err);
	/* Relative, so that it holds behind a proxy that adds to the path. */
	respond(request, MHD_HTTP_MOVED_PERMANENTLY, "text/plain", "");
	response_add_header(request, "Location",
			    arena_printf(arena, "%s%s/", *rest ? "../" : "", name));
	return 0;
}

int route_simple(struct client_request *request, struct error *err)
{
	return answer_index(request, request->server->indexes, request->rest, err);
}

int route_torch(struct client_request *request, struct error *err)
{
	const char *root = request->server->settings.torch_index.url, *rest = request->rest;
	const char *variant = slice_dup(request->arena, scan_until(&rest, "/"));
	struct index_sources indexes = {0};

	if (root)
		root = url_without_credentials(request->arena, root);
	if (!root || !policy_is_source(request->server, root) || !name_is_valid(variant) || !*rest)
		return not_found(err, "index");
	VEC_PUSH(request->arena, &indexes,
		 (struct index_source){.url = arena_printf(request->arena, "%s/%s", root, variant),
				       .is_served = true});
	return answer_index(request, &indexes, rest + 1, err);
}
