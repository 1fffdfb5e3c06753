#include "sources/conda_channel.h"

#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "db/channel_index.h"
#include "formats/conda/conda_spec.h"
#include "formats/text/scan.h"
#include "formats/web/url.h"
#include "net/cache_client.h"
#include "net/page_cache.h"
#include "store/usage.h"

/*
 * Repodata is large and channels rarely say whether it changed, so it is kept for longer than
 * pages.
 */
enum {
	AGE_FACTOR = 6
};

struct subdir {
	const char *name, *url;
	const char *stem, *path;     /* of its files in the cache, and of the index among them */
	struct channel_index *index; /* NULL when it was skipped */
	const char *files_url;       /* with a final slash; NULL until it is first needed */
};

static bool open_index(struct catalog *catalog, struct subdir *subdir)
{
	struct channel_index *index;

	if (channel_index_open(catalog->arena, subdir->path, &index, IGNORE_ERROR) < 0)
		return false;
	subdir->index = index;
	return true;
}

static bool open_if_fresh(struct catalog *catalog, struct subdir *subdir)
{
	struct stat status;

	return stat(subdir->path, &status) == 0 && !url_to_path(catalog->arena, subdir->url) &&
	       (catalog->settings->offline ||
		time(NULL) - status.st_mtime < catalog->max_age * AGE_FACTOR) &&
	       open_index(catalog, subdir);
}

static int download_repodata(struct catalog *catalog, const char *name, const char *path,
			     struct error *err)
{
	static const char *const spellings[] = {"repodata.json.zst", "repodata.json"};
	const struct address *channel = &catalog->settings->conda_channel;
	struct arena *arena = catalog->arena;
	char sha256[SHA256_HEX_SIZE];

	for (size_t i = 0; i < COUNT_OF(spellings); i++) {
		const struct download download = {
			.url = address_url(arena, channel, path_join(arena, name, spellings[i])),
			.path = path,
			.fresh = !catalog->max_age,
			.label = arena_printf(arena, "conda-forge's index (%s)", name),
		};

		if (http_download(catalog->http, &download, sha256, err) == 0)
			return 0;
		if (err->cause != CAUSE_NOT_FOUND && err->cause != CAUSE_SOURCE_DENIED)
			break;
	}
	return -1;
}

static int index_subdir(struct catalog *catalog, const struct subdir *subdir, struct error *err)
{
	const char *download = arena_printf(catalog->arena, "%s.download", subdir->stem);
	int result;

	if (download_repodata(catalog, subdir->name, download, err) < 0)
		return -1;
	result = repodata_index(download, subdir->path, err);
	unlink(download);
	return result;
}

/* The caller holds the subdir's lock. */
static int renew_index(struct catalog *catalog, struct subdir *subdir, struct error *err)
{
	int result = index_subdir(catalog, subdir, err);

	if (result < 0 && cache_client_is_blamed(catalog->http, subdir->url, err))
		result = index_subdir(catalog, subdir, err);
	return result < 0 ? -1
			  : channel_index_open(catalog->arena, subdir->path, &subdir->index, err);
}

static int lock_subdir(struct catalog *catalog, const struct subdir *subdir, struct error *err)
{
	return file_lock(arena_printf(catalog->arena, "%s.lock", subdir->stem), true, err);
}

static void set_aside(struct catalog *catalog, const struct subdir *subdir)
{
	rename(subdir->path, arena_printf(catalog->arena, "%s.damaged", subdir->path));
}

static int load_subdir(struct catalog *catalog, struct subdir *subdir, struct error *err)
{
	struct channel_index *old;

	usage_hold(catalog->settings->home, subdir->path);
	if (open_if_fresh(catalog, subdir))
		return 0;
	AUTO_CLOSE const int lock = lock_subdir(catalog, subdir, err);

	/* In a home that cannot be written, an old index is better than none. */
	if (lock < 0)
		return err->status == STATUS_LOCAL && open_index(catalog, subdir) ? 0 : -1;
	if (open_if_fresh(catalog, subdir))
		return 0;
	if (channel_index_open(catalog->arena, subdir->path, &old, err) < 0 &&
	    err->cause == CAUSE_DATABASE_DAMAGED)
		set_aside(catalog, subdir);
	return renew_index(catalog, subdir, err);
}

static struct subdir *subdir_new(struct catalog *catalog, const char *name)
{
	struct arena *arena = catalog->arena;
	struct subdir *subdir = NEW(arena, struct subdir);

	subdir->name = name;
	subdir->url = address_url(arena, &catalog->settings->conda_channel, name);
	subdir->stem = cache_path(arena, catalog->settings, CACHE_CHANNEL,
				  url_without_credentials(arena, subdir->url));
	subdir->path = arena_printf(arena, "%s.db", subdir->stem);
	return subdir;
}

static int open_subdir(struct catalog *catalog, const char *name, struct subdir **out,
		       struct error *err)
{
	const struct address *channel = &catalog->settings->conda_channel;

	*out = map_get(&catalog->subdirs, name);
	if (*out)
		return 0;
	*out = subdir_new(catalog, name);
	if (load_subdir(catalog, *out, err) == 0)
		map_add_key(catalog->arena, &catalog->answered, channel->url);
	else if (catalog_skip(catalog, channel, SOURCE_CONDA, err) < 0)
		return -1;
	map_put(catalog->arena, &catalog->subdirs, name, *out);
	return 0;
}

/* Opening an index does not read its records, so damage to them may show only in this query. */
static int read_records(struct catalog *catalog, struct subdir *subdir, const char *name,
			struct strings *out, struct error *err)
{
	if (!subdir->index ||
	    channel_index_records(catalog->arena, subdir->index, name, out, err) == 0)
		return 0;
	if (err->cause != CAUSE_DATABASE_DAMAGED)
		return -1;
	AUTO_CLOSE const int lock = lock_subdir(catalog, subdir, err);

	if (lock < 0)
		return -1;
	set_aside(catalog, subdir);
	if (renew_index(catalog, subdir, err) < 0)
		return error_context(err, "cannot replace a damaged index of " SOURCE_CONDA);
	out->count = 0;
	return channel_index_records(catalog->arena, subdir->index, name, out, err);
}

/* Finds where the subdir's files are. A remote channel may not point at this machine's files. */
static int find_files_url(struct catalog *catalog, struct subdir *subdir, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *url = arena_printf(arena, "%s/", subdir->url);
	struct strings given = {0};

	if (subdir->files_url)
		return 0;
	if (read_records(catalog, subdir, REPODATA_BASE_URL, &given, err) < 0)
		return -1;
	if (given.count)
		url = url_join(arena, url, given.items[0]);
	if (!text_starts(url, "http") && text_starts(subdir->url, "http"))
		return error_set(err, STATUS_SOURCE, CAUSE_BAD_INDEX,
				 "the base_url of '%s' is not an http or https URL",
				 url_without_credentials(arena, subdir->url));
	subdir->files_url = text_ends(url, "/") ? url : arena_printf(arena, "%s/", url);
	return 0;
}

static const char *file_url(struct arena *arena, const struct subdir *subdir, const char *path)
{
	return arena_printf(arena, "%s%s", subdir->files_url, url_encode(arena, path_name(path)));
}

int conda_channel_relocate(struct catalog *catalog, struct artifact *artifact, struct error *err)
{
	const char *before = artifact->url;
	struct subdir *subdir;

	if (open_subdir(catalog, path_parent(catalog->arena, artifact->path), &subdir, err) < 0 ||
	    find_files_url(catalog, subdir, err) < 0)
		return -1;
	artifact->url = file_url(catalog->arena, subdir, artifact->path);
	return !text_equal(before, artifact->url);
}

static struct strings read_specs(struct arena *arena, const cJSON *record, const char *key)
{
	struct strings specs = json_strings(arena, record, key);
	size_t kept = 0;

	VEC_EACH(text, &specs) {
		const char *plain = conda_spec_without_brackets(arena, *text);

		if (plain)
			specs.items[kept++] = plain;
	}
	specs.count = kept;
	return specs;
}

/* A malformed record is passed over, as other conda clients do. */
static void add_record(struct catalog *catalog, const struct subdir *subdir, const char *text,
		       struct conda_records *out)
{
	struct arena *arena = catalog->arena;
	struct slice rest = slice_of(text), file;
	struct conda_record record;
	const char *path, *sha256;
	cJSON *json;

	if (!slice_next(&rest, '\n', &file) || memchr(file.data, '/', file.length) ||
	    json_parse(arena, rest, &json, IGNORE_ERROR) < 0)
		return;
	path = path_join(arena, subdir->name, slice_dup(arena, file));
	sha256 = json_string_or(json, "sha256", "");
	record = (struct conda_record){
		.name = json_string(json, "name"),
		.version = json_string(json, "version"),
		.build = json_string(json, "build"),
		.build_number = json_integer(json, "build_number"),
		.timestamp = json_integer(json, "timestamp"),
		.depends = read_specs(arena, json, "depends"),
		.constrains = read_specs(arena, json, "constrains"),
		.tracks_features = *json_string_or(json, "track_features", ""),
		.artifact = {.source = SOURCE_CONDA,
			     .path = path,
			     .sha256 = sha256_is_valid(sha256) ? sha256 : NULL,
			     .size = json_integer(json, "size"),
			     .url = file_url(arena, subdir, path)},
	};
	if (record.name && record.version && record.build)
		VEC_PUSH(arena, out, record);
}

static int compare_records(const void *left, const void *right)
{
	const struct conda_record *a = left, *b = right;
	int order = a->tracks_features - b->tracks_features;

	order = order ? order : conda_version_compare(b->version, a->version);
	order = order ? order : ORDER_OF(b->build_number, a->build_number);
	order = order ? order
		      : text_ends(b->artifact.path, ".conda") -
				text_ends(a->artifact.path, ".conda");
	order = order ? order : ORDER_OF(b->timestamp, a->timestamp);
	return order ? order : strcmp(a->artifact.path, b->artifact.path);
}

int conda_channel_records(struct catalog *catalog, const char *name,
			  const struct conda_records **out, struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *subdirs[] = {text_equal(catalog->machine, "x86_64")
					 ? "linux-64"
					 : arena_printf(arena, "linux-%s", catalog->machine),
				 "noarch"};
	struct conda_records *records;

	*out = map_get(&catalog->records, name);
	if (*out)
		return 0;
	records = NEW(arena, struct conda_records);
	name = arena_strdup(arena, name);
	for (size_t i = 0; i < COUNT_OF(subdirs) && catalog->settings->conda_channel.url; i++) {
		struct subdir *subdir;
		struct strings texts = {0};

		if (open_subdir(catalog, subdirs[i], &subdir, err) < 0 ||
		    find_files_url(catalog, subdir, err) < 0 ||
		    read_records(catalog, subdir, name, &texts, err) < 0)
			return -1;
		VEC_EACH(text, &texts)
			add_record(catalog, subdir, *text, records);
	}
	VEC_SORT(records, compare_records);
	map_put(arena, &catalog->records, name, records);
	*out = records;
	return 0;
}

static bool depends_on(const struct conda_record *record, const char *name)
{
	VEC_EACH(text, &record->depends)
		if (text_starts(*text, name) &&
		    (!(*text)[strlen(name)] || (*text)[strlen(name)] == ' '))
			return true;
	return false;
}

bool conda_records_are_python(const struct conda_records *records)
{
	const struct conda_record *best = records->items;

	return records->count && depends_on(best, "python") &&
	       (text_starts(best->artifact.path, "noarch/") || strstr(best->build, "py") ||
		depends_on(best, "python_abi") || depends_on(best, "_python_abi3_support"));
}
