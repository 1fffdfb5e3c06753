#include "sources/learned.h"

#include <isa-l/crc.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/web/url.h"
#include "net/page_cache.h"

#define CHECKSUM_HEADER "Envd-CRC: "

enum {
	FILE_LIMIT = 16 << 20
};

static const char *const suffixes[] = {
	[LEARNED_METADATA] = "",
	[LEARNED_BUILD_REQUIRES] = ".requires",
	[LEARNED_MISSING_MODULES] = ".imports",
	[LEARNED_MISSING_HEADERS] = ".headers",
	[LEARNED_TOOLS_DATE] = ".tools",
	[LEARNED_BACKEND_ANSWER] = ".answer",
	[LEARNED_ADDRESS] = ".address",
	[LEARNED_WHEEL_CODE] = ".code",
	[LEARNED_LACKS_GPU_CODE] = ".lacks",
	[LEARNED_GLIBC] = ".glibc",
	[LEARNED_LOAD_FAILURES] = ".fails",
};

const char *learned_file_path(struct catalog *catalog, struct learned_key key)
{
	struct arena *arena = catalog->arena;
	const struct artifact *artifact = key.artifact;
	const char *identity = artifact->sha256 ? artifact->sha256 : artifact->commit, *path;
	const char *history = text_equal(artifact->source, SOURCE_PATH)
				      ? map_get(&catalog->folder_histories, artifact->path)
				      : NULL;

	if (!identity && (!artifact->url || url_to_path(arena, artifact->url)))
		return NULL;
	if (!identity)
		identity = url_without_credentials(arena, artifact->url);
	if (artifact->is_editable)
		identity = arena_printf(arena, "%s in %s", identity, artifact->path);
	/*
	 * A source may take its version from git, so a new commit or tag can change its metadata.
	 */
	if (history)
		identity = arena_printf(arena, "%s at %s", identity, history);
	identity = arena_printf(arena, "%s#%s", identity, key.subdirectory ? key.subdirectory : "");
	path = cache_path(arena, catalog->settings, CACHE_METADATA, identity);
	if (key.circumstances)
		return arena_printf(arena, "%s%s-%.16s", path, suffixes[key.kind],
				    sha256_of(arena, slice_of(key.circumstances)));
	return *suffixes[key.kind] ? arena_printf(arena, "%s%s", path, suffixes[key.kind]) : path;
}

static const char *checksum_line(struct arena *arena, struct slice text)
{
	return arena_printf(arena, CHECKSUM_HEADER "%08x",
			    crc32_gzip_refl(0, (const unsigned char *)text.data, text.length));
}

/*
 * Released versions synced these files and gave them no checksum, so such a file is good, unless it
 * is only the stump of a checksum line that a power cut has left.
 */
static bool read_file(struct arena *arena, const char *path, int64_t max_age, struct slice *text)
{
	struct stat status;
	struct slice line;

	if (max_age && (stat(path, &status) < 0 || time(NULL) - status.st_mtime > max_age))
		return false;
	if (file_read(arena, path, FILE_LIMIT, text, IGNORE_ERROR) < 0 ||
	    text_starts(CHECKSUM_HEADER, text->data))
		return false;
	return !text_starts(text->data, CHECKSUM_HEADER) ||
	       (slice_next(text, '\n', &line) && slice_is(line, checksum_line(arena, *text)));
}

/* The checksum stands in for a sync, which would cost more than fetching the text did. */
void learned_write_file(const char *path, struct slice text)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct buffer content = {.arena = scratch};

	buffer_printf(&content, "%s\n", checksum_line(scratch, text));
	buffer_add(&content, text.data, text.length);
	file_publish_unsynced(path, buffer_slice(&content), 0666, IGNORE_ERROR);
}

static void hold_in_memory(struct catalog *catalog, const char *path, struct slice text)
{
	map_put(catalog->arena, &catalog->learned, path,
		arena_memdup(catalog->arena, &text, sizeof(text)));
}

/* A miss is not remembered, since another thread or command may yet write the file. */
struct slice learned_recall(struct catalog *catalog, struct learned_key key)
{
	const char *path = learned_file_path(catalog, key);
	const struct slice *held = path ? map_get(&catalog->learned, path) : NULL;
	struct slice text;

	if (held)
		return *held;
	if (!path || !read_file(catalog->arena, path, key.max_age, &text))
		return (struct slice){0};
	hold_in_memory(catalog, path, text);
	return text;
}

struct strings learned_lines(struct catalog *catalog, struct learned_key key)
{
	const char *text = learned_recall(catalog, key).data;

	return strings_split(catalog->arena, text ? text : "", "\n");
}

bool learned_keep(struct catalog *catalog, struct learned_key key, struct slice text)
{
	const char *path = learned_file_path(catalog, key),
		   *known = learned_recall(catalog, key).data;
	const bool is_news = !slice_is(text, known ? known : "");
	struct buffer copy = {.arena = catalog->arena};

	/* A fact that lapses is written again even if it is known, which restarts its time. */
	if (!path || (known && !is_news && !key.max_age))
		return false;
	buffer_add(&copy, text.data, text.length);
	hold_in_memory(catalog, path, buffer_slice(&copy));
	learned_write_file(path, text);
	return is_news;
}

bool learned_add_line(struct catalog *catalog, struct learned_key key, const char *line)
{
	struct strings lines = learned_lines(catalog, key);

	strings_add_once(catalog->arena, &lines, line);
	return learned_keep(catalog, key, slice_of(strings_join(catalog->arena, &lines, "\n")));
}
