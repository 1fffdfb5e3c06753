/*
 * A report that someone pasted: its text, and the facts that can be read from it. Everything lives
 * in the report's arena. diagnosis.h draws the conclusions.
 */
#pragma once

#include "base/pattern.h"
#include "compat/host.h"
#include "db/matrix.h"

/* The torch-cuda of a build that has none. */
#define NO_CUDA "cpu"

/* What stands between a class and a keyword of its constructor in a row of used_names. */
#define KEYWORD_MARK "()="

/* Of several values for one name, the most trusted counts, and among equals the first. */
enum trust {
	TRUST_IMPLIED, /* by a path or a neighbouring package */
	TRUST_SAID,    /* in a sentence or a command */
	TRUST_LISTED,  /* on a line of its own, or by an option */
	TRUST_PRINTED, /* by the program that knows */
};

struct fact {
	const char *name; /* "driver-cuda", or a package's */
	const char *value;
	enum trust trust;
	size_t line; /* from 1; 0 for what does not come from the report */
	const char *quote;
	const char *origin; /* "report", "option", "environment", "machine" or "project" */
};

struct facts VEC(struct fact);

/* A row of the matrix's report_forms: one way in which reports say something. */
struct report_form {
	const char *name, *kind, *pattern;
	enum trust trust;
};

/* A line of the clean text. A long line of the report makes several, with one number. */
struct text_line {
	size_t start, number;
};

/* One entry of a traceback. */
struct frame {
	const char *module; /* the top module of an installed package; NULL for any other code */
	size_t line;
};

/* What Python could not find: a module, a name in one, a method, or a function's keyword. */
struct missing_name {
	const char *module, *attribute, *keyword; /* any may be NULL */
	size_t line;                              /* 0 if nothing is missing */
	const char *quote;
};

/* A requirement that a message says is not met. */
struct stated_requirement {
	const char *text;
	const char *upgrade; /* its package, where the message asks for the latest; else NULL */
	size_t line;
};

struct bug_report {
	struct arena *arena;
	const struct matrix *matrix;
	struct VEC(struct report_form) forms;
	const char *text; /* with no colours, Markdown, blank lines or runs of spaces */
	char *unread;     /* the same in lower case, less what hit_consume() has taken */
	struct VEC(struct text_line) lines; /* the last is empty, and marks the end */
	struct facts facts;                 /* one for each name, but for "gpu" */
	struct facts conflicts;             /* other values for those, trusted as much */
	struct gpus gpus;
	bool wants_cpu;       /* the machine has no GPU */
	bool torch_works;     /* its writer says that torch's own kernels run */
	bool mixes_user_site; /* a traceback passes through ~/.local's torch and an environment */

	/* From read_failure(). A text that the report does not give is NULL. */
	struct VEC(struct frame) frames;
	struct missing_name missing;
	struct VEC(struct stated_requirement) stated;
	const char *missing_library; /* a soname */
	const char *failed_source;   /* as `envd install` takes it */
	const char *recipe;          /* of the extension that the failure is in */
	const char *gpu_package;     /* the package other than torch whose use of the GPU fails */
	struct strings packages;     /* those that take part, whose versions are worth reading */
	bool mentions_torch;
	bool is_setup_failure;   /* an installer ran a source's setup script, which failed */
	bool compiles_at_import; /* the build was started by torch.utils.cpp_extension.load() */
};

/* bug_report.c: `text` is valid UTF-8. */
NEVER_NULL struct bug_report *bug_report_new(struct arena *arena, const struct matrix *matrix,
					     const char *text);

struct hit {
	struct match match; /* slices of the report's text */
	size_t line;
	const char *form;         /* the name of its row, for read_failure() */
	const char *const *facts; /* from search_form(): for each group, its fact's name or NULL */
};

struct hits VEC(struct hit);

/*
 * search.c: the matches of a pattern in what is unread, whatever the case, and at most
 * `most` for each of its top-level alternatives. A match spans lines only by \s, and then at most
 * four.
 */
struct hits search_report(const struct bug_report *report, const char *pattern, size_t most);
/* Hides a match from later searches, which see this in place of each of its bytes. */
#define CONSUMED "\1"
void hit_consume(struct bug_report *report, const struct hit *hit);
/* The match with enough of its line to recognise it. */
NEVER_NULL const char *hit_quote(const struct bug_report *report, const struct hit *hit);

/* forms.c. The rows are read only here, so that no other command pays for them. */
void forms_read(struct bug_report *report);
/* Searches for one form's pattern, which may hold placeholders for facts. */
struct hits search_form(const struct bug_report *report, const char *form, size_t most);
/* For the kinds that give no facts: all their rows as one pattern, and a search for that. */
NEVER_NULL const char *forms_joined(const struct bug_report *report, const char *kind);
struct hits search_kind(const struct bug_report *report, const char *kind, size_t most);

/* facts.c. `hit` is NULL for what an option gave. */
void fact_add(struct bug_report *report, const char *name, const char *value, enum trust trust,
	      const struct hit *hit);
void fact_add_gpu(struct bug_report *report, const struct gpu *gpu, const struct hit *hit);
/* These give NULL for a fact that the report lacks. */
const struct fact *fact_find(const struct bug_report *report, const char *name);
const char *fact_value(const struct bug_report *report, const char *name);
/* The value of "torch-archs" or "extension-archs"; empty if the report lacks it. */
struct capabilities fact_capabilities(const struct bug_report *report, const char *name);
/* Whether it has another value, as well trusted as the one that counts. */
bool fact_is_disputed(const struct bug_report *report, const char *name);
/* The CUDA of PyPI's build of the report's torch for x86_64; NULL if that is unknown. */
const char *pypi_cuda(const struct bug_report *report);
/* "1.7" may be 1.7.0 or 1.7.1, and NULL may be anything. */
bool version_may_be(const char *said, const char *actual);
/* "the driver's CUDA" for "driver-cuda". */
NEVER_NULL const char *fact_title(const char *name);
/* Whether it is the version of a package other than torch. */
bool fact_is_package(const char *name);
/* The command that shows the fact; NULL if there is no one command. */
const char *fact_command(const char *name);

/* read_failure.c. It consumes nothing, and comes before all other reading. */
void read_failure(struct bug_report *report);
/* The package that supplies a module, preferring one whose version is known; or NULL. */
const char *module_package(const struct bug_report *report, const char *module);

/* read_versions.c and read_gpus.c. They consume what they read. */
void read_versions(struct bug_report *report);
void read_gpus(struct bug_report *report);
/* Jetsons run NVIDIA's own builds of torch. */
bool has_tegra(const struct bug_report *report);
