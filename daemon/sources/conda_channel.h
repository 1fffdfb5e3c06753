/* The packages of the conda channel, for this machine and noarch. */
#pragma once

#include "base/error.h"
#include "sources/catalog.h"

struct conda_record {
	const char *name, *version, *build;
	int64_t build_number, timestamp;
	struct strings depends, constrains;
	bool tracks_features; /* the channel marks it as a last resort */
	struct artifact artifact;
};

struct conda_records VEC(struct conda_record);

/* Best first, in conda's own order. Empty when the channel is off or was skipped. */
int conda_channel_records(struct catalog *catalog, const char *name,
			  const struct conda_records **out, struct error *err);

/*
 * Sets a locked file's URL from the repodata's base_url, and returns 1 if that changed it. Few
 * channels have one, so it is worth reading the repodata only after a download has failed.
 */
int conda_channel_relocate(struct catalog *catalog, struct artifact *artifact, struct error *err);

/*
 * When it was built; 0 if unknown. Channels count in milliseconds, and their oldest records in
 * seconds.
 */
static inline int64_t conda_record_seconds(const struct conda_record *record)
{
	const int64_t latest_second = INT64_C(253402300799);

	return record->timestamp > latest_second ? record->timestamp / 1000 : record->timestamp;
}

/*
 * Whether the best of a name's records shows it to be a Python distribution: it needs Python, and
 * is either pure Python or built for one version of it. A program that only has a Python script is
 * none.
 */
bool conda_records_are_python(const struct conda_records *records);

/*
 * repodata.c: turns a channel's repodata.json, of any size, into an index by package name
 * (db/channel_index.h).
 */

/* In place of a package's name: where the files are, if not beside the repodata (CEP 15). */
#define REPODATA_BASE_URL "/base_url"

/*
 * `download` is the file as served, plain or compressed with zstd. Each record is stored as its
 * file name, a newline and its JSON. Memory use is constant.
 */
int repodata_index(const char *download, const char *index_path, struct error *err);
