/*
 * Python indexes for pip and uv. A file is PROJECT/FILENAME and is looked up on upstream's page, so
 * any server can answer a link that another gave, and no link can name a stranger's URL.
 */
#include <pthread.h>

#include "formats/python/name.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "server/policy.h"
#include "server/project_pages.h"
#include "server/public.h"
#include "server/routes.h"
#include "server/send.h"

/* Stored pages are written again when this changes. */
#define WRITING_REVISION "2"

#define TYPE_JSON "application/vnd.pypi.simple.v1+json"
#define TYPE_HTML "application/vnd.pypi.simple.v1+html"
#define TYPE_PLAIN_HTML "text/html"

/* So that a crowd after one new page writes it once. */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

static int not_found(struct error *err, const char *what)
{
	return error_set(err, STATUS_USAGE, CAUSE_NOT_FOUND, "there is no such %s", what);
}

/* The type that the Accept header weighs most, and of equals the first. */
static const char *preferred_type(const struct call *call)
{
	static const char *const spellings[][2] = {
		{TYPE_JSON, TYPE_JSON},
		{"application/vnd.pypi.simple.latest+json", TYPE_JSON},
		{TYPE_HTML, TYPE_HTML},
		{"application/vnd.pypi.simple.latest+html", TYPE_HTML},
		{TYPE_PLAIN_HTML, TYPE_PLAIN_HTML},
	};
	const char *accept = call_header(call, "Accept"), *best = TYPE_PLAIN_HTML;
	const struct strings offers = strings_split(call->arena, accept ? accept : "", ",");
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

static int read_project(struct call *call, const struct index_sources *indexes, const char *name,
			bool takes_any_age, struct project_pages *out, struct error *err)
{
	*out = (struct project_pages){.arena = call->arena,
				      .lab = call->lab,
				      .name = name,
				      .revalidate = call_wants_revalidation(call),
				      .takes_any_age = takes_any_age};
	return project_pages_find(out, indexes, err);
}

/* A page that this server wrote is a resource whose ETag names what it was written from. */
static int find_written(struct call *call, struct content *page, struct error *err)
{
	struct resource stored;
	const int found =
		lab_resource_find(call->arena, call->lab->db, page->resource.key, &stored, err);

	if (found <= 0 || !text_equal(stored.etag, page->resource.etag))
		return found < 0 ? -1 : 0;
	page->resource.sha256 = stored.sha256;
	return shelf_open(call->arena, call->lab, stored.sha256, &page->blob, err);
}

static int write_page(struct call *call, const struct project_pages *project, bool as_json,
		      struct content *page, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int found = find_written(call, page, err);
	struct index_files files = {0};
	struct intake intake;
	const char *text;

	if (found != 0)
		return found;
	if (project_pages_list(scratch, project, &files, err) < 0)
		return -1;
	text = as_json ? index_page_json(scratch, project->name, &files)
		       : index_page_html(scratch, project->name, &files);
	if (intake_open(call->arena, call->lab, &intake, err) < 0 ||
	    intake_add(&intake, slice_of(text), err) < 0 ||
	    intake_keep(call->lab, &intake, NULL, err) < 0)
		return -1;
	page->blob = intake.blob;
	page->resource.sha256 = arena_strdup(call->arena, intake.sha256);
	return shelf_note_page(call->lab, &page->resource, err);
}

static int answer_page(struct call *call, const struct index_sources *indexes, const char *name,
		       struct error *err)
{
	const char *type = preferred_type(call);
	const bool as_json = text_equal(type, TYPE_JSON);
	struct buffer origins = {.arena = call->arena};
	struct obtained page = {0};
	struct project_pages project;
	int found;

	if (read_project(call, indexes, name, false, &project, err) < 0)
		return -1;
	if (!project.found.count)
		return not_found(err, "project");
	buffer_puts(&origins, WRITING_REVISION);
	VEC_EACH(each, &project.found)
		buffer_printf(&origins, " %d %s", each->role, each->content.resource.sha256);
	page.provenance = project.provenance;
	page.content.resource = (struct resource){
		.key = arena_printf(call->arena, "%s %s", as_json ? "json" : "html", call->path),
		.status = MHD_HTTP_OK,
		.content_type = type,
		.etag = buffer_text(&origins),
	};
	found = find_written(call, &page.content, err);
	if (found == 0) {
		pthread_mutex_lock(&writing);
		found = write_page(call, &project, as_json, &page.content, err);
		pthread_mutex_unlock(&writing);
	}
	if (found < 0 || send_obtained(call, &page, NULL, err) < 0)
		return -1;
	call_add_header(call, "Vary", "Accept");
	call_add_header(call, "Cache-Control", "no-cache");
	return 0;
}

/* Returns whether the project has a file or a PEP 658 sidecar of this name. */
static int find_file(struct call *call, const struct project_pages *project, const char *name,
		     struct wanted *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct arena *arena = call->arena;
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

static int answer_file(struct call *call, const struct index_sources *indexes,
		       const char *project_name, const char *name, struct error *err)
{
	struct wanted wanted;
	int found = 0;

	/* Files are asked for just after their page, so whatever copy is here will mostly do. */
	for (int attempt = 0; attempt < 2 && found == 0; attempt++) {
		struct project_pages project;

		if (read_project(call, indexes, project_name, attempt == 0, &project, err) < 0)
			return -1;
		found = find_file(call, &project, name, &wanted, err);
	}
	if (found <= 0)
		return found < 0 ? -1 : not_found(err, "file");
	if (send_wanted_or_part(call, &wanted, err) < 0)
		return -1;
	if (wanted.sha256 && call->status < MHD_HTTP_BAD_REQUEST)
		call_add_header(call, "Cache-Control", "private, max-age=31536000, immutable");
	return 0;
}

static int may_show(const struct call *call, const char *key, struct error *err)
{
	struct resource page;
	const int found = lab_resource_find(call->arena, call->lab->db, key, &page, err);

	return found > 0 && page.sha256 ? public_may_give(call->lab, page.sha256, err)
					: -(found < 0);
}

/* Upstream's own list has hundreds of thousands, and no installer reads it. */
static int answer_root(struct call *call, const struct index_sources *indexes, struct error *err)
{
	struct arena *arena = call->arena;
	const char *type = preferred_type(call);
	struct strings projects = {0};

	VEC_EACH(index, indexes) {
		const char *prefix = arena_printf(arena, "%s/", index->url);
		struct strings keys = {0};

		if (index->is_served &&
		    lab_resource_keys(arena, call->lab->db, prefix, &keys, err) < 0)
			return -1;
		VEC_EACH(key, &keys) {
			const char *at = *key + strlen(prefix);
			const char *name = slice_dup(arena, scan_until(&at, "/"));
			const int shown = text_starts(at, "/\n") && name_is_valid(name)
						  ? may_show(call, *key, err)
						  : 0;

			if (shown < 0)
				return -1;
			if (shown)
				strings_add_once(arena, &projects, name);
		}
	}
	strings_sort(&projects);
	call_answer(call, MHD_HTTP_OK, type,
		    text_equal(type, TYPE_JSON) ? index_root_json(arena, &projects)
						: index_root_html(arena, &projects));
	return 0;
}

static int answer_index(struct call *call, const struct index_sources *indexes, const char *rest,
			struct error *err)
{
	struct arena *arena = call->arena;
	const char *asked = slice_dup(arena, scan_until(&rest, "/")), *name;

	if (!*asked && !*rest)
		return answer_root(call, indexes, err);
	if (!name_is_valid(asked))
		return not_found(err, "project");
	name = name_normalise(arena, asked);
	if (*rest && rest[1])
		return answer_file(call, indexes, name, rest + 1, err);
	if (*rest && text_equal(name, asked))
		return answer_page(call, indexes, name, err);
	/* Relative, so that it holds behind a proxy that adds to the path. */
	call_answer(call, MHD_HTTP_MOVED_PERMANENTLY, "text/plain", "");
	call_add_header(call, "Location", arena_printf(arena, "%s%s/", *rest ? "../" : "", name));
	return 0;
}

int route_simple(struct call *call, struct error *err)
{
	return answer_index(call, call->lab->indexes, call->rest, err);
}

int route_torch(struct call *call, struct error *err)
{
	const char *root = call->lab->settings.torch_index.url, *rest = call->rest;
	const char *variant = slice_dup(call->arena, scan_until(&rest, "/"));
	struct index_sources indexes = {0};

	if (root)
		root = url_without_credentials(call->arena, root);
	if (!root || !policy_is_source(call->lab, root) || !name_is_valid(variant) || !*rest)
		return not_found(err, "index");
	VEC_PUSH(call->arena, &indexes,
		 (struct index_source){.url = arena_printf(call->arena, "%s/%s", root, variant),
				       .is_served = true});
	return answer_index(call, &indexes, rest + 1, err);
}
