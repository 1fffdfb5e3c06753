/* What every reader of a project yields. It all lives as long as the reader's arena. */
#pragma once

#include "config/settings.h"
#include "lock/request.h"

/* Weaker evidence fills gaps, and never overrules stronger. From a manifest up, it constrains. */
enum strength {
	STRENGTH_CODE,          /* an import, or a name that the code uses */
	STRENGTH_DOCUMENTATION, /* a README, a Dockerfile or an install script */
	STRENGTH_MANIFEST,
	STRENGTH_LOCK, /* another tool's */
	STRENGTH_TYPED,
};

#define NEED_NO_CUDA REQUEST_NO_CUDA

/* Each comment gives the form of the need's text. */
enum need_kind {
	/* PEP 508, a path or a URL. As in pip, a relative path starts at the current folder. */
	NEED_PACKAGE,
	NEED_CONSTRAINT,     /* PEP 508: limits a package without asking for it */
	NEED_OVERRIDE,       /* PEP 508: replaces whatever other packages ask of this one */
	NEED_PYTHON_RANGE,   /* PEP 440: the interpreters that the project accepts */
	NEED_PYTHON_VERSION, /* "3.8": the one that its authors used, which --python overrides */
	NEED_CUDA,           /* PEP 440 for torch's CUDA, such as "==11.3.*"; or NEED_NO_CUDA */
	NEED_CONDA, /* a match spec as written, until project/conda_terms.h translates it */
};

struct project_need {
	enum need_kind kind;
	const char *text;
	const char *origin;   /* "FILE:LINE"; NULL for what the user typed */
	const char *manifest; /* the discovered file that has it or includes it; else NULL */
	const char *written;  /* the conda spec that `text` translates, or NULL */
	enum strength strength;
	struct strings hashes; /* SHA-256, in lower-case hex */
	bool editable;
	/* It says how to get a package if the code imports that, but does not ask for it. */
	bool is_optional;
	bool only_limits; /* a NEED_CONDA for a package becomes a NEED_CONSTRAINT */
};

struct project_needs {
	struct VEC(struct project_need) entries;
	const char *index_url; /* the last one given, or NULL */
	struct strings extra_index_urls;
	struct index_uses index_uses;
	struct strings trusted_hosts;
	struct strings find_links; /* a path that exists beside the file is made absolute */
	bool no_index, pre, prefer_binary, require_hashes;
	const char *exclude_newer;             /* a date, or NULL */
	struct strings no_binary, only_binary; /* normalised names, or ":all:" */
	struct strings ignored;                /* "FILE:LINE: --option", to warn about */
	struct strings unmet;                  /* what envd cannot honour, each as a noun phrase */
	struct strings paths;                  /* the files that were read or looked into */
	struct strings included;               /* the requirements files that those name */
	/* While set, a bad line of a requirements file is mended, or else added to `unmet`. */
	bool forgives_lines;
	bool has_variables; /* a line depends on the environment, and not on the files alone */

	struct {
		size_t includes, items, bytes, bad_lines;
	} spent;
};

enum {
	/* Requirements and options in all files together, and entries in one table or list. */
	NEEDS_MAX_ITEMS = 20000
};

/*
 * Counts what was read against the limits. Files, extras and groups can repeat one another, so
 * these hold for all that goes into *needs.
 */
int needs_spend(struct project_needs *needs, size_t items, size_t bytes, struct error *err);

/* "code", "documentation", "manifest", "lock" or "typed", as JSON has them. */
NEVER_NULL const char *strength_name(enum strength strength);
