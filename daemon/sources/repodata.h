/*
 * Turns a channel's repodata.json, of any size, into an index by package name (db/channel_index.h).
 */
#pragma once

#include "base/error.h"

/* In place of a package's name: where the files are, if not beside the repodata (CEP 15). */
#define REPODATA_BASE_URL "/base_url"

/*
 * `download` is the file as served, plain or compressed with zstd. Each record is stored as its
 * file name, a newline and its JSON. Memory use is constant.
 */
int repodata_index(const char *download, const char *index_path, struct error *err);
