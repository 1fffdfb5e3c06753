#include "sources/known_metadata.h"

#include <fnmatch.h>
#include <isa-l/crc.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "formats/web/url.h"
#include "net/cache_path.h"
#include "net/remote_zip.h"
#include "sources/locate.h"

#define CHECKSUM_HEADER "Envd-CRC: "

enum {
	METADATA_LIMIT = 16 << 20
};

/* A wheel's metadata that is fetched ahead of need. */
struct errand {
	struct http *http;
	const struct offer *offer;
	const char *path;
	bool failed;
};

struct errands VEC(struct errand *);

const char *metadata_path(struct catalog *catalog, const struct artifact *artifact,
			  const char *subdirectory)
{
	struct arena *arena = catalog->arena;
	const char *identity = artifact->sha256 ? artifact->sha256 : artifact->commit;

	if (!identity && (!artifact->url || url_to_path(arena, artifact->url)))
		return NULL;
	if (!identity)
		identity = url_without_credentials(arena, artifact->url);
	if (artifact->is_editable)
		identity = arena_printf(arena, "%s in %s", identity, artifact->path);
	if (artifact->history)
		identity = arena_printf(arena, "%s at %s", identity, artifact->history);
	identity = arena_printf(arena, "%s#%s", identity, subdirectory ? subdirectory : "");
	return cache_path(arena, catalog->settings, CACHE_METADATA, identity);
}

static const char *checksum_line(struct arena *arena, struct slice text)
{
	return arena_printf(arena, CHECKSUM_HEADER "%08x",
			    crc32_gzip_refl(0, (const unsigned char *)text.data, text.length));
}

/* A file without a checksum was synced, unless a power cut has left none of its first line. */
static bool read_cached(struct arena *arena, const char *path, struct slice *text)
{
	struct slice line;

	if (!path || file_read(arena, path, METADATA_LIMIT, text, IGNORE_ERROR) < 0 ||
	    text_starts(CHECKSUM_HEADER, text->data))
		return false;
	return !text_starts(text->data, CHECKSUM_HEADER) ||
	       (slice_next(text, '\n', &line) && slice_is(line, checksum_line(arena, *text)));
}

/* The checksum stands in for a sync, which would cost more than fetching the text did. */
static bool write_cached(const char *path, struct slice text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer content = {.arena = scratch};

	buffer_printf(&content, "%s\n", checksum_line(scratch, text));
	buffer_add(&content, text.data, text.length);
	return path && file_publish_unsynced(path, buffer_slice(&content), 0666, IGNORE_ERROR) == 0;
}

/* Only the headers: the description after them can be a hundred times as long. */
static struct slice headers_of(struct slice text)
{
	const char *end = memmem(text.data, text.length, "\n\n", 2);

	return end ? (struct slice){text.data, (size_t)(end - text.data) + 1} : text;
}

static bool is_metadata_file(void *context, const char *name)
{
	(void)context;
	return fnmatch("*.dist-info/METADATA", name, FNM_PATHNAME) == 0;
}

static bool read_from_entry(struct arena *arena, const struct store_entry *entry,
			    struct slice *text)
{
	VEC_EACH(file, &entry->files)
		if (is_metadata_file(NULL, file->path) ||
		    fnmatch("lib/python*/site-packages/*.dist-info/METADATA", file->path,
			    FNM_PATHNAME) == 0)
			return store_entry_read(arena, entry, file->path, text, IGNORE_ERROR) == 0;
	return false;
}

/* Some indexes announce a sidecar that is missing or fails its own hash: then the wheel decides. */
static bool read_sidecar(struct arena *arena, struct http *http, const struct index_file *file,
			 struct slice *text)
{
	const struct http_request request = {
		.url = arena_printf(arena, "%s.metadata", file->url),
		.limit = METADATA_LIMIT,
	};
	struct http_page page;

	if (!file->has_metadata || http_get(arena, http, &request, &page, IGNORE_ERROR) < 0 ||
	    page.absent)
		return false;
	*text = page.body;
	return !file->metadata_sha256 ||
	       text_equal(sha256_of(arena, page.body), file->metadata_sha256);
}

/* Whatever Range reads make of a damaged file, its hash names the cause better. */
static bool read_remotely(struct arena *arena, struct http *http, const struct offer *offer,
			  struct slice *text)
{
	const struct http_request request = {.url = offer->artifact.url, .limit = METADATA_LIMIT};
	struct remote_member member = {0};

	if (read_sidecar(arena, http, offer->listed, text))
		return true;
	if (remote_zip_read(arena, http, &request, is_metadata_file, NULL, &member, IGNORE_ERROR) <
	    0)
		return false;
	*text = member.content;
	return member.name;
}

static const struct store_entry *find_in_store(struct catalog *catalog, const struct offer *offer)
{
	return store_lookup_intact(catalog->arena, &catalog->store, offer->artifact.sha256);
}

static int read_from_wheel(struct catalog *catalog, const struct offer *offer, struct slice *text,
			   struct error *err)
{
	const char *url = offer->artifact.url;
	const struct errand *errand = url ? map_get(&catalog->metadata_errands, url) : NULL;
	const struct store_entry *entry = find_in_store(catalog, offer);
	struct artifact artifact = offer->artifact;

	if (!entry) {
		if (!(errand && errand->failed) &&
		    read_remotely(catalog->arena, catalog->http, offer, text))
			return 0;
		if (artifact_fetch(catalog, &artifact, &entry, err) < 0)
			return -1;
	}
	if (!read_from_entry(catalog->arena, entry, text))
		return error_input(err, "'%s' has no METADATA", offer->listed->filename);
	return 0;
}

int wheel_metadata(struct catalog *catalog, const struct offer *offer, struct metadata *out,
		   struct error *err)
{
	const char *path = metadata_path(catalog, &offer->artifact, NULL);
	struct slice text;

	if (read_cached(catalog->arena, path, &text) &&
	    metadata_parse(catalog->arena, text, out, err) == 0)
		return 0;
	if (read_from_wheel(catalog, offer, &text, err) < 0 ||
	    metadata_parse(catalog->arena, text, out, err) < 0)
		return -1;
	write_cached(path, headers_of(text));
	return 0;
}

static int run_errand(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct errand *errand = ((struct errands *)context)->items[index];
	struct metadata metadata;
	struct slice text;

	errand->failed = !read_remotely(scratch, errand->http, errand->offer, &text);
	if (!errand->failed && metadata_parse(scratch, text, &metadata, err) == 0)
		write_cached(errand->path, headers_of(text));
	return 0;
}

bool wheel_metadata_can_prefetch(struct catalog *catalog, const struct offer *offer)
{
	return !catalog->settings->offline && offer->artifact.url &&
	       !map_get(&catalog->metadata_errands, offer->artifact.url) &&
	       metadata_path(catalog, &offer->artifact, NULL);
}

struct wheels wheel_metadata_prefetch(struct catalog *catalog, const struct wheels *wheels)
{
	struct errands errands = {0};
	struct wheels tried = {0};

	VEC_EACH(each, wheels) {
		const struct offer *offer = *each;
		struct errand *errand;

		if (!wheel_metadata_can_prefetch(catalog, offer))
			continue;
		errand = NEW(catalog->arena, struct errand);
		*errand = (struct errand){.http = catalog->http,
					  .offer = offer,
					  .path = metadata_path(catalog, &offer->artifact, NULL)};
		map_put(catalog->arena, &catalog->metadata_errands, offer->artifact.url, errand);
		VEC_PUSH(catalog->arena, &tried, offer);
		if (!path_exists(errand->path) && !find_in_store(catalog, offer))
			VEC_PUSH(catalog->arena, &errands, errand);
	}
	parallel_for(errands.count, PARALLEL_REQUESTS, run_errand, &errands, IGNORE_ERROR);
	return tried;
}

bool metadata_recall_text(struct catalog *catalog, const struct artifact *artifact,
			  const char *subdirectory, struct slice *out)
{
	return read_cached(catalog->arena, metadata_path(catalog, artifact, subdirectory), out);
}

bool metadata_recall(struct catalog *catalog, const struct artifact *artifact,
		     const char *subdirectory, struct metadata *out)
{
	struct slice text;

	return metadata_recall_text(catalog, artifact, subdirectory, &text) &&
	       metadata_parse(catalog->arena, text, out, IGNORE_ERROR) == 0;
}

/* Returns whether the text is news. */
static bool keep(struct arena *arena, const char *path, struct slice text)
{
	struct slice known;

	if (!read_cached(arena, path, &known))
		known = slice_of("");
	return !slice_is(text, known.data) && write_cached(path, text);
}

bool metadata_keep(struct catalog *catalog, const struct artifact *artifact,
		   const char *subdirectory, struct slice text)
{
	return keep(catalog->arena, metadata_path(catalog, artifact, subdirectory),
		    headers_of(text));
}

bool metadata_learn(struct catalog *catalog, const struct artifact *artifact,
		    const char *subdirectory, const struct store_entry *entry)
{
	struct slice text;

	return read_from_entry(catalog->arena, entry, &text) &&
	       metadata_keep(catalog, artifact, subdirectory, text);
}

int metadata_of_entry(struct arena *arena, const struct store_entry *entry, struct metadata *out,
		      struct error *err)
{
	struct slice text;

	if (!read_from_entry(arena, entry, &text))
		return error_input(err, "the wheel has no METADATA");
	return metadata_parse(arena, text, out, err);
}

static const char *build_requires_path(struct catalog *catalog, const struct artifact *artifact,
				       const char *subdirectory)
{
	const char *path = metadata_path(catalog, artifact, subdirectory);

	return path ? arena_printf(catalog->arena, "%s.requires", path) : NULL;
}

struct strings build_requires_recall(struct catalog *catalog, const struct artifact *artifact,
				     const char *subdirectory)
{
	struct slice text;

	if (!read_cached(catalog->arena, build_requires_path(catalog, artifact, subdirectory),
			 &text))
		return (struct strings){0};
	return strings_split(catalog->arena, text.data, "\n");
}

bool build_requires_keep(struct catalog *catalog, const struct artifact *artifact,
			 const char *subdirectory, struct slice lines)
{
	return keep(catalog->arena, build_requires_path(catalog, artifact, subdirectory), lines);
}
