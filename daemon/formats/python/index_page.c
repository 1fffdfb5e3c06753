#include "formats/python/index_page.h"

#include <yajl/yajl_parse.h>

#include "base/hash.h"
#include "base/map.h"
#include "formats/text/encoding.h"
#include "formats/text/scan.h"
#include "formats/web/html.h"
#include "formats/web/url.h"

enum {
	MAX_FILES = 500000,
	MAX_BASE_MEBIBYTES = 256, /* of the base address, which each link repeats */
};

/* What both forms of page fill in. */
struct listing {
	struct arena *arena;
	const char *base;
	struct index_files *files;
	size_t count, base_bytes;
};

static bool is_too_long(const struct listing *listing)
{
	return listing->count > MAX_FILES || listing->base_bytes > MAX_BASE_MEBIBYTES << 20;
}

static bool is_file_name(const char *name)
{
	return *name && !strchr(name, '/') && !text_has_control(name) && !text_equal(name, ".") &&
	       !text_equal(name, "..");
}

static const char *checked_hash(struct arena *arena, const char *hex)
{
	if (!hex || sha256_is_valid(hex))
		return hex;
	hex = text_lower(arena, hex);
	return sha256_is_valid(hex) ? hex : NULL;
}

/* Takes a file as the page wrote it. */
static void add_file(struct listing *listing, struct index_file file)
{
	struct arena *arena = listing->arena;

	if (is_too_long(listing) || !file.url || !*file.url || *file.url == '#' ||
	    text_has_control(file.url))
		return;
	if (!file.filename)
		file.filename = url_file_name(arena, file.url);
	if (!is_file_name(file.filename))
		return;
	if (!file.sha256)
		file.sha256 = url_fragment_value(arena, file.url, "sha256");
	file.sha256 = checked_hash(arena, file.sha256);
	file.metadata_sha256 = checked_hash(arena, file.metadata_sha256);
	file.url = url_join(arena, listing->base, url_without_fragment(arena, file.url));
	if (strchr(file.url, ' '))
		file.url = text_replace(arena, file.url, " ", "%20");
	if (file.requires_python && !*file.requires_python)
		file.requires_python = NULL;
	VEC_PUSH(arena, listing->files, file);
	listing->count++;
	listing->base_bytes += strlen(listing->base);
}

static void take_metadata(const char *value, struct index_file *file)
{
	file->has_metadata = !text_equal(value, "false");
	if (scan_text(&value, "sha256="))
		file->metadata_sha256 = value;
}

static struct index_file read_link(struct arena *arena, const char **at)
{
	struct index_file file = {0};

	for (struct html_attribute attribute; html_next_attribute(at, &attribute);) {
		const struct slice name = attribute.name, value = slice_trim(attribute.value);

		if (slice_is_any_case(name, "href"))
			file.url = html_unescape(arena, value);
		else if (slice_is_any_case(name, "data-requires-python"))
			file.requires_python = html_unescape(arena, value);
		else if (slice_is_any_case(name, "data-upload-time"))
			file.upload_time = html_unescape(arena, value);
		else if (slice_is_any_case(name, "data-yanked"))
			file.yanked = html_unescape(arena, value);
		else if (slice_is_any_case(name, "data-core-metadata") ||
			 (slice_is_any_case(name, "data-dist-info-metadata") && !file.has_metadata))
			take_metadata(html_unescape(arena, value), &file);
	}
	return file;
}

static void read_html(struct listing *listing, const char *at)
{
	bool has_base = false;

	for (struct slice tag; html_next_tag(&at, &tag);) {
		const struct index_file link = read_link(listing->arena, &at);

		if (slice_is_any_case(tag, "a")) {
			add_file(listing, link);
		} else if (slice_is_any_case(tag, "base") && link.url && !has_base &&
			   !text_has_control(link.url)) {
			listing->base = url_join(listing->arena, listing->base, link.url);
			has_base = true;
		}
	}
}

/* JSON is read as a stream, since the longest pages are many megabytes. */

enum key {
	KEY_OTHER,
	KEY_META,
	KEY_API_VERSION,
	KEY_FILES,
	KEY_FILENAME,
	KEY_URL,
	KEY_HASHES,
	KEY_SHA256,
	KEY_REQUIRES_PYTHON,
	KEY_YANKED,
	KEY_SIZE,
	KEY_UPLOAD_TIME,
	KEY_METADATA,
};

static const struct {
	const char *text;
	enum key key;
} keys[] = {
	{"sha256", KEY_SHA256},
	{"filename", KEY_FILENAME},
	{"url", KEY_URL},
	{"hashes", KEY_HASHES},
	{"requires-python", KEY_REQUIRES_PYTHON},
	{"yanked", KEY_YANKED},
	{"size", KEY_SIZE},
	{"upload-time", KEY_UPLOAD_TIME},
	{"core-metadata", KEY_METADATA},
	{"dist-info-metadata", KEY_METADATA},
	{"data-dist-info-metadata", KEY_METADATA},
	{"files", KEY_FILES},
	{"meta", KEY_META},
	{"api-version", KEY_API_VERSION},
};

/* How many objects and arrays are open: {"files": [{"hashes": {...}}]}. */
enum depth {
	IN_PAGE = 1,
	IN_LIST,
	IN_FILE,
	IN_FIELD,
};

struct json_reader {
	struct listing *listing;
	size_t depth;
	enum key path[IN_FIELD + 1]; /* the latest key at each depth */
	struct index_file file;
	bool has_files;
	const char *api_version;
};

/* The key of the file's field that the reader is in, if it is at this depth. */
static enum key field_at(const struct json_reader *reader, enum depth depth)
{
	if (reader->depth != depth || reader->path[IN_PAGE] != KEY_FILES)
		return KEY_OTHER;
	return reader->path[IN_FILE];
}

static int on_key(void *context, const unsigned char *text, size_t length)
{
	struct json_reader *reader = context;
	size_t i = 0;

	while (i < COUNT_OF(keys) &&
	       !slice_is((struct slice){(const char *)text, length}, keys[i].text))
		i++;
	if (reader->depth <= IN_FIELD)
		reader->path[reader->depth] = i < COUNT_OF(keys) ? keys[i].key : KEY_OTHER;
	return true;
}

/* Where the string now being read belongs, or NULL. */
static const char **string_slot(struct json_reader *reader)
{
	if (reader->depth == IN_LIST && reader->path[IN_PAGE] == KEY_META)
		return reader->path[IN_LIST] == KEY_API_VERSION ? &reader->api_version : NULL;
	if (field_at(reader, IN_FIELD) == KEY_HASHES && reader->path[IN_FIELD] == KEY_SHA256)
		return &reader->file.sha256;
	if (field_at(reader, IN_FIELD) == KEY_METADATA && reader->path[IN_FIELD] == KEY_SHA256)
		return &reader->file.metadata_sha256;
	switch (field_at(reader, IN_FILE)) {
	case KEY_FILENAME:
		return &reader->file.filename;
	case KEY_URL:
		return &reader->file.url;
	case KEY_REQUIRES_PYTHON:
		return &reader->file.requires_python;
	case KEY_YANKED:
		return &reader->file.yanked;
	case KEY_UPLOAD_TIME:
		return &reader->file.upload_time;
	default:
		return NULL;
	}
}

static int on_string(void *context, const unsigned char *text, size_t length)
{
	struct json_reader *reader = context;
	const char **slot = string_slot(reader);

	if (slot && memchr(text, '\0', length))
		*slot = "";
	else if (slot)
		*slot = arena_strndup(reader->listing->arena, (const char *)text, length);
	return true;
}

static int on_boolean(void *context, int value)
{
	struct json_reader *reader = context;

	if (value && field_at(reader, IN_FILE) == KEY_YANKED)
		reader->file.yanked = "";
	if (value && field_at(reader, IN_FILE) == KEY_METADATA)
		reader->file.has_metadata = true;
	return true;
}

static int on_number(void *context, const char *text, size_t length)
{
	struct json_reader *reader = context;

	if (field_at(reader, IN_FILE) == KEY_SIZE && is_digit(text[0]))
		reader->file.size =
			strtoll(arena_strndup(reader->listing->arena, text, length), NULL, 10);
	return true;
}

static int on_open(void *context)
{
	struct json_reader *reader = context;

	if (field_at(reader, IN_FILE) == KEY_METADATA)
		reader->file.has_metadata = true;
	if (reader->depth == IN_PAGE && reader->path[IN_PAGE] == KEY_FILES)
		reader->has_files = true;
	if (++reader->depth <= IN_FIELD)
		reader->path[reader->depth] = KEY_OTHER;
	return true;
}

static int on_close(void *context)
{
	struct json_reader *reader = context;

	if (reader->depth-- == IN_FILE) {
		add_file(reader->listing, reader->file);
		reader->file = (struct index_file){0};
	}
	return true;
}

/* NULL, or what is wrong. */
static const char *read_json(struct listing *listing, struct slice page)
{
	static const yajl_callbacks callbacks = {
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_map_key = on_key,
		.yajl_start_map = on_open,
		.yajl_end_map = on_close,
		.yajl_start_array = on_open,
		.yajl_end_array = on_close,
	};
	struct json_reader reader = {.listing = listing, .api_version = "1.0"};
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &reader);
	bool complete;

	yajl_config(parser, yajl_dont_validate_strings, 1);
	complete = yajl_parse(parser, (const unsigned char *)page.data, page.length) ==
			   yajl_status_ok &&
		   yajl_complete_parse(parser) == yajl_status_ok;
	yajl_free(parser);
	if (!complete)
		return "its JSON is malformed or cut short";
	if (strtol(reader.api_version, NULL, 10) > 1)
		return "its api-version is newer than envd knows";
	return reader.has_files ? NULL : "it has no list of 'files'";
}

int index_page_parse(struct arena *arena, struct slice page, const char *page_url,
		     struct index_files *out, struct error *err)
{
	struct listing listing = {.arena = arena, .base = page_url, .files = out};
	const size_t count_before = out->count;
	const char *problem = NULL;

	page = slice_trim(utf8_without_mark(page));
	if (page.length && page.data[0] == '{') {
		problem = read_json(&listing, page);
	} else if (page.length && memchr(page.data, '\0', page.length)) {
		problem = "it is neither HTML nor JSON";
	} else {
		AUTO_ARENA struct arena *scratch = arena_new();

		read_html(&listing, slice_dup(scratch, page));
	}
	if (is_too_long(&listing))
		problem = arena_printf(arena, "its links are over the limit of %d files or %d MiB",
				       MAX_FILES, MAX_BASE_MEBIBYTES);
	if (!problem)
		return 0;
	out->count = count_before;
	return error_set(err, STATUS_SOURCE, CAUSE_BAD_INDEX, "cannot read the index page '%s': %s",
			 url_without_credentials(arena, page_url), problem);
}

bool index_files_are_namesakes(const struct index_files *one, const struct index_files *other)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct map names = {0};

	VEC_EACH(file, one)
		map_put(scratch, &names, file->filename, file);
	VEC_EACH(file, other) {
		const struct index_file *same = map_get(&names, file->filename);

		if (same &&
		    (!same->sha256 || !file->sha256 || text_equal(same->sha256, file->sha256)))
			return false;
	}
	return one->count && other->count;
}
