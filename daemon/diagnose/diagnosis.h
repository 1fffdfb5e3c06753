/*
 * What a pasted report shows. The resolver's rules find faults in its facts, the matrix's
 * signatures find errors in its text, and a fault that explains an error becomes a cause: an old
 * nvcc is harmless until something is compiled. The other faults become warnings.
 *
 * Call bug_report_new(), add the facts that options give, then diagnose() and diagnosis_causes().
 */
#pragma once

#include "base/events.h"
#include "check/finding.h"
#include "config/settings.h"
#include "diagnose/bug_report.h"
#include "inspect/environment.h"

/* When a fault is blamed as a cause. Except for the last, explaining an error is always enough. */
enum blame {
	BLAME_BY_DEFAULT,  /* nothing can run on the GPU; unless the error lies elsewhere */
	BLAME_IF_NO_ERROR, /* also when the report shows no error at all */
	BLAME_IF_SHOWN,    /* only when it explains an error */
	BLAME_NEVER,       /* it is a guess, or too slight */
};

/* What would mend a fault. solve_fix.c makes a command of it. A zeroed one mends nothing. */
struct remedy {
	/* With spaces between them. "torch" alone asks for the nearest build that runs. */
	const char *requirements;
	const char *bridge;   /* restores the name, where the requirements cannot be kept */
	const char *options;  /* further words for `envd install`, quoted for a shell */
	const char *restores; /* an installed package whose files have to be put back */
	const char *command;  /* one that installs nothing, as it is shown */
	bool rebuilds;        /* envd has to build the source that failed */
	bool takes_project;   /* the versions of the project's own date would do */
	bool depends_on_gpu;  /* which torch will do depends on the GPU */
};

/* The place where the command runs, for a report that may come from there. */
struct place {
	const struct environment *environment; /* NULL if it has none */
	struct host host;          /* this machine, or the one that the environment was made for */
	const char *project_torch; /* the version that the project's files name; or NULL */
	bool is_project;
	bool has_project_installed; /* the environment is envd's, and was made for the project */
	const char *prefix_option;  /* such as " --prefix env", to end a command with; or "" */
};

struct fault {
	struct finding finding; /* it is a cause once it has a weight */
	enum blame blame;
	const char *subject; /* NULL, or it explains only the signatures that need this fact */
	struct remedy remedy;
	bool is_possibility; /* only the commonest cause of an error, which nothing else shows */
};

struct diagnosis {
	struct bug_report *report;
	const struct place *place;  /* NULL unless the report is taken to come from there */
	struct host host;           /* as far as the report describes it */
	struct torch_builds builds; /* those that the report's torch may be */
	struct VEC(struct fault) faults;
	struct strings cleared; /* the cause codes that the facts rule out */
	struct strings doubted; /* and those that they speak against */
	const char *verdict;    /* "environment", "elsewhere", "consistent" or "undecided" */
	const char *summary;
};

/* Reads the report, adds to the facts that it has, and fills in *out. `place` may be NULL. */
void diagnose(struct bug_report *report, const struct place *place, const struct reporter *reporter,
	      struct diagnosis *out);
/* solve_fix.c: the faults that are causes, each with a command where the solver finds a set. */
struct findings diagnosis_causes(struct diagnosis *diagnosis, const struct settings *settings);
/* The same for the possibilities, which count only where there is no cause. */
struct findings diagnosis_possibilities(struct diagnosis *diagnosis,
					const struct settings *settings);

/* The rest is private to this folder. */

/* A signature that the report's text matches. */
struct seen_error {
	const struct signature *signature;
	const char *evidence;
	size_t line;
	bool comes_last; /* whatever its weight */
	struct remedy remedy;
};

struct seen_errors VEC(struct seen_error);

/* A signature's cause when it shows that the environment is not at fault. */
#define ELSEWHERE "none"

/* read_errors.c: the signatures that the text matches, the heaviest first. */
void read_errors(struct bug_report *report, struct seen_errors *out);
void seen_errors_sort(struct seen_errors *errors);
/* An error whose bound the report's version already meets becomes a guess with no remedy. */
void doubt_met_bounds(const struct bug_report *report, struct seen_errors *errors);
/* missing_names.c: adds the error for a missing Python name that the matrix's rows explain. */
void diagnosis_explain_missing_name(const struct diagnosis *diagnosis, struct seen_errors *errors);
/* The library whose code met the error on this line; NULL if that is other code, or unknown. */
const char *calling_package(const struct bug_report *report, size_t line, const char *other_than);
/*
 * local_facts.c: adds what the place says to the facts, and returns true; or, for a report that
 * plainly comes from elsewhere, says so and returns false.
 */
bool take_local_facts(struct bug_report *report, const struct place *place,
		      const struct reporter *reporter);
/* Takes out the signatures that are circumstances and not errors, and adds a fault for each. */
void diagnosis_take_circumstances(struct diagnosis *diagnosis, struct seen_errors *errors);
/* Adds a fault for the first API that the report names and its torch lacks. */
void diagnosis_check_apis(struct diagnosis *diagnosis);

/* hardware_rules.c and software_rules.c add faults and clear causes. Call them in this order. */
void diagnosis_check_hardware(struct diagnosis *diagnosis);
void diagnosis_check_software(struct diagnosis *diagnosis);
/* gpu_package_rules.c does the same for the report's GPU package, if it has one. */
void diagnosis_check_gpu_package(struct diagnosis *diagnosis);
/* The requirement for a release of that package that fits the host; NULL if there is none. */
const char *gpu_package_requirement(const struct diagnosis *diagnosis);
/* Whether only a later major version than the report's has a CUDA that envd supplies. */
bool is_gpu_package_too_old(const struct diagnosis *diagnosis);

/* Whether faults with this code are mended by compiling with a toolchain that fits. */
bool is_fault_of_compiling(const char *code);
/* `facts` names its evidence, with spaces between. The result is valid until the next is added. */
NEVER_NULL PRINTF_LIKE(5) struct fault *diagnosis_add(struct diagnosis *diagnosis, const char *code,
						      enum blame blame, const char *facts,
						      const char *format, ...);
void diagnosis_clear(struct diagnosis *diagnosis, const char *code);
