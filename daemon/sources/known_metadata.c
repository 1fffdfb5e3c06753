#include "sources/known_metadata.h"

#include <fnmatch.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/thread.h"
#include "net/http.h"
#include "sources/locate.h"

#define WHEEL_METADATA "*.dist-info/METADATA"

enum {
	METADATA_LIMIT = 16 << 20
};

/* A wheel's metadata that is fetched ahead of need. */
struct prefetch {
	struct http *http;
	const struct offer *offer;
	const char *path;
	bool failed;
};

struct prefetches VEC(struct prefetch *);

static struct learned_key metadata_key(const struct artifact *artifact, const char *subdirectory)
{
	return (struct learned_key){.kind = LEARNED_METADATA, artifact, subdirectory};
}

/* Only the headers: the description after them can be a hundred times as long. */
static struct slice headers_of(struct slice text)
{
	const char *end = memmem(text.data, text.length, "\n\n", 2);

	return end ? (struct slice){text.data, (size_t)(end - text.data) + 1} : text;
}

static bool read_from_entry(struct arena *arena, const struct store_entry *entry,
			    struct slice *text)
{
	VEC_EACH(file, &entry->files)
		if (fnmatch(WHEEL_METADATA, file->path, FNM_PATHNAME) == 0 ||
		    fnmatch("lib/python*/site-packages/" WHEEL_METADATA, file->path,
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

/*
 * A failure has no reason here: the whole wheel is fetched next, and its hash gives a better one.
 */
static bool read_remotely(struct arena *arena, struct http *http, const struct offer *offer,
			  struct slice *text)
{
	const struct http_request request = {.url = offer->artifact.url, .limit = METADATA_LIMIT};
	struct remote_member member = {0};

	if (read_sidecar(arena, http, offer->listed, text))
		return true;
	if (remote_zip_read(arena, http, &request, WHEEL_METADATA, &member, IGNORE_ERROR) < 0)
		return false;
	*text = member.content;
	return member.name;
}

static int read_from_wheel(struct catalog *catalog, const struct offer *offer, struct slice *text,
			   struct error *err)
{
	const char *url = offer->artifact.url;
	const struct prefetch *prefetch = url ? map_get(&catalog->prefetches, url) : NULL;
	const struct store_entry *entry =
		store_lookup_intact(catalog->arena, &catalog->store, offer->artifact.sha256);
	struct artifact artifact = offer->artifact;

	if (!entry) {
		if (!(prefetch && prefetch->failed) &&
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
	struct slice text;

	if (metadata_recall(catalog, &offer->artifact, NULL, out))
		return 0;
	if (read_from_wheel(catalog, offer, &text, err) < 0 ||
	    metadata_parse(catalog->arena, text, out, err) < 0)
		return -1;
	metadata_keep(catalog, &offer->artifact, NULL, text);
	return 0;
}

static int run_prefetch(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct prefetch *prefetch = ((struct prefetches *)context)->items[index];
	struct metadata metadata;
	struct slice text;

	(void)err;
	prefetch->failed = !read_remotely(scratch, prefetch->http, prefetch->offer, &text);
	if (!prefetch->failed && metadata_parse(scratch, text, &metadata, IGNORE_ERROR) == 0)
		learned_write_file(prefetch->path, headers_of(text));
	return 0;
}

bool wheel_metadata_can_prefetch(struct catalog *catalog, const struct offer *offer)
{
	return !catalog->settings->offline && offer->artifact.url &&
	       !map_get(&catalog->prefetches, offer->artifact.url) &&
	       learned_file_path(catalog, metadata_key(&offer->artifact, NULL));
}

struct wheels wheel_metadata_prefetch(struct catalog *catalog, const struct wheels *wheels)
{
	struct prefetches prefetches = {0};
	struct wheels tried = {0};

	VEC_EACH(each, wheels) {
		const struct offer *offer = *each;
		struct prefetch *prefetch;

		if (!wheel_metadata_can_prefetch(catalog, offer))
			continue;
		prefetch = NEW(catalog->arena, struct prefetch);
		*prefetch = (struct prefetch){
			.http = catalog->http,
			.offer = offer,
			.path = learned_file_path(catalog, metadata_key(&offer->artifact, NULL))};
		map_put(catalog->arena, &catalog->prefetches,
			arena_strdup(catalog->arena, offer->artifact.url), prefetch);
		VEC_PUSH(catalog->arena, &tried, offer);
		if (!path_exists(prefetch->path) &&
		    !store_lookup_intact(catalog->arena, &catalog->store, offer->artifact.sha256))
			VEC_PUSH(catalog->arena, &prefetches, prefetch);
	}
	parallel_for(prefetches.count, PARALLEL_REQUESTS, run_prefetch, &prefetches, IGNORE_ERROR);
	return tried;
}

bool metadata_recall(struct catalog *catalog, const struct artifact *artifact,
		     const char *subdirectory, struct metadata *out)
{
	const struct slice text = learned_recall(catalog, metadata_key(artifact, subdirectory));

	return text.data && metadata_parse(catalog->arena, text, out, IGNORE_ERROR) == 0;
}

bool metadata_keep(struct catalog *catalog, const struct artifact *artifact,
		   const char *subdirectory, struct slice text)
{
	return learned_keep(catalog, metadata_key(artifact, subdirectory), headers_of(text));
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

struct strings build_requires_recall(struct catalog *catalog, const struct artifact *artifact,
				     const char *subdirectory)
{
	return learned_lines(
		catalog,
		(struct learned_key){.kind = LEARNED_BUILD_REQUIRES, artifact, subdirectory});
}
