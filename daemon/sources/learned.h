/*
 * What has been learned about artifacts by reading, building or loading them. This is how the steps
 * of an install tell the next plan what they have found (install/loop.h).
 *
 * The catalog holds each fact in memory for the rest of the command, and writes it through to
 * HOME/cache/metadata for later commands. Nothing fails if that cache is unwritable or damaged.
 * Nothing at all is kept about a local file that has no hash, since it may change under its name.
 */
#pragma once

#include "sources/catalog.h"

enum learned_kind {
	LEARNED_METADATA,        /* the headers of its METADATA */
	LEARNED_BUILD_REQUIRES,  /* lines: what its backend needs beyond what it declares */
	LEARNED_MISSING_MODULES, /* lines: modules that its build could not import */
	LEARNED_MISSING_HEADERS, /* lines: headers that its compiler could not find */
	LEARNED_TOOLS_DATE,      /* the day whose build tools have worked for it */
	LEARNED_BACKEND_ANSWER,  /* its backend's reply to one question, word for word */
	LEARNED_ADDRESS,         /* a hash of the address that it was fetched from */
	/* These four are for sources/wheel_faults.h. */
	LEARNED_WHEEL_CODE,
	LEARNED_LACKS_GPU_CODE,
	LEARNED_GLIBC,
	LEARNED_LOAD_FAILURES,
};

struct learned_key {
	enum learned_kind kind;
	const struct artifact *artifact;
	const char *subdirectory;  /* of the project within a source; may be NULL */
	const char *circumstances; /* whatever else the fact depends on; may be NULL */
	int64_t max_age;           /* the seconds after which it lapses; 0 for never */
};

/* The text is NUL-terminated, and its data is NULL if the fact is unknown. */
struct slice learned_recall(struct catalog *catalog, struct learned_key key);
/* The same as a list of lines, which is empty if the fact is unknown. */
struct strings learned_lines(struct catalog *catalog, struct learned_key key);
/* Returns whether the text is news, in which case a plan that was made without it may be wrong. */
bool learned_keep(struct catalog *catalog, struct learned_key key, struct slice text);

/* Adds a line to such a list, and returns whether it is news. */
bool learned_add_line(struct catalog *catalog, struct learned_key key, const char *line);

/*
 * Other threads may not use the catalog, but may fill the cache ahead of need: the catalog's thread
 * gets the fact's path, which is NULL if it cannot be kept, and any thread writes the file.
 */
const char *learned_file_path(struct catalog *catalog, struct learned_key key);
void learned_write_file(const char *path, struct slice text);
