#include "sources/tools_date.h"

#include "formats/text/units.h"
#include "sources/git/git_source.h"
#include "sources/index/python_index.h"
#include "sources/locate.h"

#define TODAY "today"
/* Tools that make reproducible archives give every file a time in 1970 or 1980. */
#define FIRST_REAL_DATE "2000-01-01"
#define NANOSECONDS INT64_C(1000000000)

struct learned_key tools_date_key(const struct artifact *artifact, const char *subdirectory,
				  const char *python)
{
	return (struct learned_key){.kind = LEARNED_TOOLS_DATE, artifact, subdirectory, python};
}

static const char *on_trial(struct catalog *catalog, struct learned_key key)
{
	const char *path = catalog->tool_trials.count ? learned_file_path(catalog, key) : NULL;

	return path ? map_get(&catalog->tool_trials, path) : NULL;
}

const char *tools_date_choose(struct catalog *catalog, struct learned_key key, const char *locked)
{
	const char *date = on_trial(catalog, key);

	if (!date)
		date = locked ? locked : learned_recall(catalog, key).data;
	return timestamp_parse(date) ? date : NULL;
}

void tools_date_try(struct catalog *catalog, struct learned_key key, const char *date)
{
	const char *path = learned_file_path(catalog, key);

	if (path)
		map_put(catalog->arena, &catalog->tool_trials, path,
			arena_strdup(catalog->arena, date ? date : TODAY));
}

void tools_date_confirm(struct catalog *catalog, struct learned_key key, const char *date)
{
	if (on_trial(catalog, key))
		learned_keep(catalog, key, slice_of(date ? date : TODAY));
}

static int64_t upload_time(struct catalog *catalog, const char *name,
			   const struct artifact *artifact)
{
	struct offers offers = {0};

	if (source_is_pooled(artifact->source) &&
	    python_index_offers(catalog, name, &offers, IGNORE_ERROR) == 0)
		VEC_EACH(offer, &offers)
			if (text_equal(offer->artifact.path, artifact->path))
				return timestamp_parse(offer->listed->upload_time);
	return 0;
}

/* The store keeps the times of a tar archive. The files of a zip have that of their unpacking. */
static int64_t newest_file_time(struct catalog *catalog, const struct artifact *artifact)
{
	const struct store_entry *entry =
		artifact->sha256 && !text_ends(artifact->path, ".zip")
			? store_lookup(catalog->arena, &catalog->store, artifact->sha256)
			: NULL;
	int64_t newest = 0;

	if (entry)
		VEC_EACH(file, &entry->files)
			if (file->kind == STORE_FILE && file->mtime > newest)
				newest = file->mtime;
	return newest / NANOSECONDS;
}

static int64_t commit_time(struct catalog *catalog, struct artifact artifact)
{
	int64_t time;

	if (artifact_locate(catalog, &artifact, IGNORE_ERROR) < 0 ||
	    git_source_time(catalog->http, artifact.url, artifact.commit, &time, IGNORE_ERROR) < 0)
		return 0;
	return time;
}

const char *source_date(struct catalog *catalog, const char *name, const struct artifact *artifact)
{
	int64_t time = artifact->commit ? commit_time(catalog, *artifact)
					: upload_time(catalog, name, artifact);

	if (!time)
		time = newest_file_time(catalog, artifact);
	return time > timestamp_parse(FIRST_REAL_DATE) ? timestamp_date(catalog->arena, time)
						       : NULL;
}
