/*
 * What one command knows of its sources: the pages and records that it has read, what it has
 * learned about artifacts, and the built-in sources that it had to skip. Everything lives in the
 * catalog's arena, and only one thread may use it.
 */
#pragma once

#include "base/map.h"
#include "config/settings.h"
#include "net/http.h"
#include "store/store.h"

/* The names that a lock gives to sources, in place of their addresses. */
#define SOURCE_INDEX "pypi"
#define SOURCE_EXTRA_INDEX "extra-index"
#define SOURCE_FIND_LINKS "find-links"
#define SOURCE_PYTORCH "pytorch"
#define SOURCE_CONDA "conda-forge"
#define SOURCE_DEBIAN "debian"
#define SOURCE_NVIDIA "nvidia"
#define SOURCE_PREBUILT "prebuilt" /* sources/index/python_index.h */
#define SOURCE_URL "url"
#define SOURCE_GIT "git"
#define SOURCE_PATH "path"
#define SOURCE_SYSTEM "system" /* a program of this machine */

/* A file or a source tree, named so that any mirror can supply it. A lock stores all but `url`. */
struct artifact {
	const char *source;
	const char *path;   /* within the source; for "url", "git" and "path" the whole location */
	const char *sha256; /* NULL until a hashless file has been fetched, and for git */
	const char *commit; /* git only */
	int64_t size;       /* 0 when unknown */
	int64_t prefix_bytes; /* when not 0, only this much of the file is used, and hashed */
	const char *url;      /* NULL until a source lists it; see artifact_locate() */
	bool is_editable;     /* a folder used where it is; only its build's inputs are hashed */
};

/* It copies the text that it keeps, since a caller's may go with a graph that is freed. */
struct catalog {
	struct arena *arena;
	const struct settings *settings;
	const struct reporter *reporter;
	struct http *http;
	struct store store;
	const struct matrix *matrix;
	const char *machine;
	int64_t max_age;              /* in seconds: an older copy of an index is fetched again */
	struct strings skipped;       /* "PyTorch's index" */
	struct strings object_stores; /* the indexes that answer 403 for what they lack */
	struct map answered; /* the addresses that have answered, and so are never skipped */
	struct map listings; /* pages of files, by URL */
	struct map records, subdirs; /* the conda channel's, by package and by platform */
	struct map wheel_places;     /* the files at each place on a wheel site */
	struct map learned;          /* see sources/learned.h */
	struct map prefetches;       /* of wheels' metadata, by the wheel's URL */
	struct map folder_histories; /* by path: a hash of a pinned folder's commit and tags */
	struct map tool_trials;      /* see sources/tools_date.h */
	struct map failed_builds;    /* see install/build_retry.h */
	struct map node_builds;      /* by key; see install/node_work.h */
	const struct interpreters *interpreters;
	const struct local_toolkits *toolkits;
};

NEVER_NULL struct catalog *catalog_new(struct arena *arena, const struct settings *settings,
				       const struct matrix *matrix, const char *machine,
				       const struct reporter *reporter);
/* HOME/FOLDER/NAME. */
NEVER_NULL const char *catalog_home_path(const struct catalog *catalog, const char *folder,
					 const char *name);

/*
 * Handles a source that has just failed with *err. If it is a built-in one and has never answered,
 * it is skipped with a warning, and this returns 0. Any other failure stays an error, so that no
 * other source quietly stands in for one that the user chose.
 */
int catalog_skip(struct catalog *catalog, const struct address *address, const char *title,
		 struct error *err);
/* Fails for a locked file that the source with this title has not supplied. */
int catalog_refuse_missing(const struct catalog *catalog, const struct artifact *artifact,
			   const char *title, struct error *err);

/* "BASE/PATH", with the path escaped. */
NEVER_NULL const char *address_url(struct arena *arena, const struct address *base,
				   const char *path);
/* "PyTorch's index" for SOURCE_PYTORCH, and so on. */
NEVER_NULL const char *source_title(const char *source);
/* Whether the source was skipped in this job. */
bool catalog_skipped(const struct catalog *catalog, const char *source);
