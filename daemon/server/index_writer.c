/* Writes index pages: PEP 503 and 691, with 592, 658, 700 and 714. */
#include "base/map.h"
#include "formats/web/html.h"
#include "formats/web/url.h"
#include "server/index.h"
#include "sources/index/python_index.h"

static struct buffer begin_html(struct arena *arena, const char *title)
{
	struct buffer page = {.arena = arena};

	buffer_printf(&page,
		      "<!DOCTYPE html>\n<html><head><meta charset=\"utf-8\">"
		      "<meta name=\"pypi:repository-version\" content=\"1.0\">"
		      "<title>%s</title></head><body>\n",
		      html_escape(arena, title));
	return page;
}

static const char *end_html(struct buffer *page)
{
	buffer_puts(page, "</body></html>\n");
	return buffer_text(page);
}

static void add_attribute(struct buffer *page, const char *name, const char *value)
{
	if (value)
		buffer_printf(page, " %s=\"%s\"", name, html_escape(page->arena, value));
}

const char *index_page_html(struct arena *arena, const char *project,
			    const struct index_files *files)
{
	struct buffer page = begin_html(arena, project);

	VEC_EACH(file, files) {
		const char *metadata = file->has_metadata ? "true" : NULL;

		if (metadata && file->metadata_sha256)
			metadata = arena_printf(arena, "sha256=%s", file->metadata_sha256);
		buffer_printf(&page, "<a href=\"%s%s%s\"", url_encode(arena, file->filename),
			      file->sha256 ? "#sha256=" : "", file->sha256 ? file->sha256 : "");
		add_attribute(&page, "data-requires-python", file->requires_python);
		add_attribute(&page, "data-yanked", file->yanked);
		add_attribute(&page, "data-core-metadata", metadata);
		add_attribute(&page, "data-dist-info-metadata", metadata);
		add_attribute(&page, "data-upload-time", file->upload_time);
		buffer_printf(&page, ">%s</a><br>\n", html_escape(arena, file->filename));
	}
	return end_html(&page);
}

const char *index_root_html(struct arena *arena, const struct strings *projects)
{
	struct buffer page = begin_html(arena, "Projects");

	VEC_EACH(project, projects)
		buffer_printf(&page, "<a href=\"%s/\">%s</a><br>\n", *project, *project);
	return end_html(&page);
}

static cJSON *begin_json(struct arena *arena, const char *api_version)
{
	cJSON *page = json_new(arena);

	json_put(cJSON_AddObjectToObject(page, "meta"), "api-version", api_version);
	return page;
}

/* "dist-info-metadata" is left out: pip 22.3 to 23.1 crash on it (PEP 714). */
static void describe_file(struct arena *arena, const struct index_file *file, cJSON *item)
{
	json_put(item, "filename", file->filename);
	json_put(item, "url", url_encode(arena, file->filename));
	json_put(cJSON_AddObjectToObject(item, "hashes"), "sha256", file->sha256);
	json_put(item, "requires-python", file->requires_python);
	if (file->yanked && *file->yanked)
		json_put(item, "yanked", file->yanked);
	else if (file->yanked)
		cJSON_AddTrueToObject(item, "yanked");
	if (file->has_metadata && file->metadata_sha256)
		json_put(cJSON_AddObjectToObject(item, "core-metadata"), "sha256",
			 file->metadata_sha256);
	else if (file->has_metadata)
		cJSON_AddTrueToObject(item, "core-metadata");
	if (file->size)
		cJSON_AddNumberToObject(item, "size", (double)file->size);
	json_put(item, "upload-time", file->upload_time);
}

const char *index_page_json(struct arena *arena, const char *project,
			    const struct index_files *files)
{
	struct strings versions = {0};
	struct map seen = {0};
	bool has_sizes = true;
	cJSON *page, *items;

	VEC_EACH(file, files) {
		struct offer offer;

		has_sizes &= file->size > 0;
		if (offer_from_file(arena, file, project, &offer) &&
		    map_add_key(arena, &seen, offer.version.text))
			VEC_PUSH(arena, &versions, offer.version.text);
	}
	/* 1.1 promises the size of every file. */
	page = begin_json(arena, has_sizes ? "1.1" : "1.0");
	json_put(page, "name", project);
	json_put_strings(page, "versions", &versions);
	items = cJSON_AddArrayToObject(page, "files");
	VEC_EACH(file, files)
		describe_file(arena, file, json_append(items));
	return json_compact(arena, page);
}

const char *index_root_json(struct arena *arena, const struct strings *projects)
{
	cJSON *page = begin_json(arena, "1.0");
	cJSON *items = cJSON_AddArrayToObject(page, "projects");

	VEC_EACH(project, projects)
		json_put(json_append(items), "name", *project);
	return json_compact(arena, page);
}
