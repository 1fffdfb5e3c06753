/*
 * A report that someone pasted: its text, and the facts that can be read from it. Everything lives
 * in the report's arena. report_diagnosis.h draws the conclusions.
 */
#pragma once

#include "base/pattern.h"
#include "compat/host.h"
#include "db/matrix.h"

/* The torch-cuda of a build that has none. */
#define NO_CUDA "cpu"

/* Of several values for one name, the most trusted counts, and among equals the first. */
enum trust {
	TRUST_IMPLIED, /* by a path or a neighbouring package */
	TRUST_SAID,    /* in a sentence or a command */
	TRUST_LISTED,  /* on a line of its own, or by an option */
	TRUST_PRINTED, /* by the program that knows */
};

struct report_fact {
	const char *name; /* "driver-cuda", or a package's */
	const char *value;
	enum trust trust;
	size_t line; /* from 1; 0 for what an option gave */
	const char *quote;
};

struct report_facts VEC(struct report_fact);

/* A line of the clean text. A long line of the report makes several, with one number. */
struct report_line {
	size_t start, number;
};

struct report {
	struct arena *arena;
	const struct matrix *matrix;
	const char *text; /* with no colours, Markdown, blank lines or runs of spaces */
	char *unread;     /* the same in lower case, less what report_consume() has taken */
	struct VEC(struct report_line) lines; /* the last is empty, and marks the end */
	struct report_facts facts;            /* one for each name, but for "gpu" */
	struct report_facts rivals;           /* as trusted as those, and different */
	struct gpus gpus;
	bool wants_cpu;       /* the machine has no GPU */
	bool torch_works;     /* its writer says that torch's own kernels run */
	bool mixes_user_site; /* a traceback passes through ~/.local's torch and an environment */
};

/* report_text.c: `text` is valid UTF-8. */
NEVER_NULL struct report *report_new(struct arena *arena, const struct matrix *matrix,
				     const char *text);

struct hit {
	struct match match; /* slices of the report's text */
	size_t line;
};

struct hits VEC(struct hit);

/*
 * report_search.c: the matches of a pattern in what is unread, whatever the case, and at most
 * `most` for each of its top-level alternatives. A match spans lines only by \s, and then at most
 * three.
 */
struct hits report_search(const struct report *report, const char *pattern, size_t most);
/* Hides a match from later searches, which see this in place of each of its bytes. */
#define CONSUMED "\1"
void report_consume(struct report *report, const struct hit *hit);
/* The match with enough of its line to recognise it. */
NEVER_NULL const char *report_quote(const struct report *report, const struct hit *hit);

/* report_facts.c. `hit` is NULL for what an option gave. */
void report_note_fact(struct report *report, const char *name, const char *value, enum trust trust,
		      const struct hit *hit);
void report_note_gpu(struct report *report, const struct gpu *gpu, const struct hit *hit);
/* These give NULL for a fact that the report lacks. */
const struct report_fact *report_fact(const struct report *report, const char *name);
const char *report_value(const struct report *report, const char *name);
/* The value of "torch-archs" or "extension-archs"; empty if the report lacks it. */
struct capabilities report_capabilities(const struct report *report, const char *name);
/* Whether it has another value, as well trusted as the one that counts. */
bool report_disputes(const struct report *report, const char *name);
/* The CUDA of PyPI's build of the report's torch for x86_64; NULL if that is unknown. */
const char *report_pypi_cuda(const struct report *report);
/* "1.7" may be 1.7.0 or 1.7.1, and NULL may be anything. */
bool version_may_be(const char *said, const char *actual);
/* "the driver's CUDA" for "driver-cuda". */
NEVER_NULL const char *fact_title(const char *name);
/* Whether it is the version of a package other than torch. */
bool fact_is_package(const char *name);
/* The command that shows the fact; NULL if there is no one command. */
const char *fact_command(const char *name);

/* report_versions.c and report_gpus.c. They consume what they read. */
void report_read_versions(struct report *report);
int report_read_gpus(struct report *report, struct error *err);
/* Jetsons run NVIDIA's own builds of torch. */
bool report_has_tegra(const struct report *report);
