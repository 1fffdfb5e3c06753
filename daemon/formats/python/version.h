/*
 * Python versions (PEP 440). A parsed version lives as long as its arena and never changes, so any
 * thread may read it. Numbers are held in 63 bits; a version with a larger one is refused.
 */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

enum version_stage {
	VERSION_ALPHA,
	VERSION_BETA,
	VERSION_CANDIDATE,
	VERSION_FINAL,
};

struct version {
	const char *text;  /* normalised: "1.11.0rc1+cu113" */
	const char *local; /* the end of `text` after its '+', or NULL */
	const int64_t *release;
	size_t release_count;
	int64_t epoch;
	enum version_stage stage;
	int64_t pre;       /* the number after "a", "b" or "rc" */
	int64_t post, dev; /* -1 when absent */
};

int version_parse(struct arena *arena, const char *text, struct version *out, struct error *err);

/* Negative, zero or positive, as strcmp(). 1.0 equals 1.0.0, and is below 1.0+cu113. */
int version_compare(const struct version *a, const struct version *b);
/* The same with the local parts left out. */
int version_compare_public(const struct version *a, const struct version *b);
/*
 * For drivers, CUDA, compilers and the like: "470.82.01", "8.5.0.96". Text that is not a version
 * ranks below every version, and by strcmp() among its kind.
 */
int version_text_compare(const char *a, const char *b);
/* By that order, and `a` among equals. Where one is NULL, they give the other. */
const char *version_newer(const char *a, const char *b);
const char *version_older(const char *a, const char *b);

/* A release number, counted from 0; those not written are 0. */
static inline int64_t version_part(const struct version *version, size_t index)
{
	return index < version->release_count ? version->release[index] : 0;
}

/* Development releases count. */
bool version_is_prerelease(const struct version *version);
/* The text without its local part. */
NEVER_NULL const char *version_public(struct arena *arena, const struct version *version);
/* "3.9" for "3.9.18". */
NEVER_NULL const char *version_minor(struct arena *arena, const char *version);
/* "1.11.0" for "1.11.0+cu113". */
NEVER_NULL const char *version_without_label(struct arena *arena, const char *version);

/* For VEC_SORT() of strings, by version_text_compare(). */
int versions_oldest_first(const void *a, const void *b);
int versions_newest_first(const void *a, const void *b);
