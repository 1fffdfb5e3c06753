/*
 * pip's requirements files. This module reads files and environment variables. Results live as long
 * as the arena.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct requirements_entry {
	/*
	 * What the line asks for, without options: PEP 508, a path or a URL, for the caller to
	 * parse. A URL with "#egg=NAME" is given as "NAME @ URL". As in pip, a relative path here
	 * is relative to the current folder, not to the file.
	 */
	const char *text;
	struct strings hashes; /* SHA-256, in lower-case hex */
	bool editable, is_constraint;
	const char *origin; /* "FILE:LINE" */
};

struct requirements_file {
	struct VEC(struct requirements_entry) entries;
	const char *index_url; /* the last one given, or NULL */
	struct strings extra_index_urls;
	struct strings find_links; /* a path that exists beside the file is made absolute */
	bool no_index, pre;
	struct strings no_binary, only_binary; /* normalised names, or ":all:" */
	struct strings ignored;                /* "FILE:LINE: --option", to warn about */

	/* What only other kinds of project file can say (formats/project_file.h). */
	struct strings python_ranges; /* PEP 440 */
	struct strings conda_specs;   /* as written */
	struct strings unmet;         /* what envd cannot honour, each as a noun phrase */
	struct strings paths;         /* the project files that were read or looked into */

	struct {
		size_t includes, items, bytes;
	} spent;
};

enum {
	/* Requirements and options in all files together, and entries in one table or list. */
	REQUIREMENTS_MAX_ITEMS = 20000
};

/*
 * Counts what was read against the limits. Files, extras and groups can repeat one another, so
 * these hold for all that goes into *file.
 */
int requirements_spend(struct requirements_file *file, size_t items, size_t bytes,
		       struct error *err);

/*
 * Adds the file, and those it includes, to *out: zero it before the first call. An error names the
 * file and the line. Includes by URL are refused.
 */
int requirements_file_read(struct arena *arena, const char *path, bool as_constraints,
			   struct requirements_file *out, struct error *err);
/* The same for decoded text that stands in the file at `path` after `lines_before` lines. */
int requirements_text_read(struct arena *arena, const char *path, size_t lines_before,
			   const char *text, struct requirements_file *out, struct error *err);
