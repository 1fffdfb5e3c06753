/*
 * Environment markers (PEP 508), evaluated for CPython on Linux. A parsed marker lives as long as
 * its arena and never changes, so any thread may evaluate it.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct marker;

/* What varies between targets. It borrows its strings. */
struct marker_environment {
	const char *python_full_version; /* "3.10.14" */
	char python_version[16];         /* "3.10" */
	const char *machine;             /* "x86_64" */
	const char *extra;               /* normalised; "" for none */
};

/*
 * `extra` may be NULL. The kernel's platform_release and platform_version are empty, so that an
 * answer holds for every machine of a fleet.
 */
struct marker_environment marker_environment(const char *python_full_version, const char *machine,
					     const char *extra);

int marker_parse(struct arena *arena, const char *text, const struct marker **out,
		 struct error *err);
/* A NULL marker is true. */
bool marker_evaluate(const struct marker *marker, const struct marker_environment *environment);
/* Whether the answer can depend on Python's version. False for NULL. */
bool marker_mentions_python(const struct marker *marker);

/* The text of a marker that holds where both do. NULL, given or returned, means "always". */
const char *markers_both(struct arena *arena, const char *a, const char *b);
