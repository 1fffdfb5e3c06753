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

/* When a fault is blamed as a cause. Except for the last, explaining an error is always enough. */
enum blame {
	BLAME_BY_DEFAULT,  /* nothing can run on the GPU; unless the error lies elsewhere */
	BLAME_IF_NO_ERROR, /* also when the report shows no error at all */
	BLAME_IF_SHOWN,    /* only when it explains an error */
	BLAME_NEVER,       /* it is a guess, or too slight */
};

struct fault {
	struct finding finding; /* it is a cause once it has a weight */
	enum blame blame;
	const char *subject;      /* NULL, or it explains only the signatures that need this fact */
	const char *requirements; /* NULL, or those that would fix it, with spaces between them */
	bool needs_gpu;           /* no fix can be solved without knowing the GPU */
};

struct diagnosis {
	struct bug_report *report;
	struct host host;           /* as far as the report describes it */
	struct torch_builds builds; /* those that the report's torch may be */
	struct VEC(struct fault) faults;
	struct strings cleared; /* the cause codes that the facts rule out */
	struct strings doubted; /* and those that they speak against */
	const char *verdict;    /* "environment", "elsewhere", "consistent" or "undecided" */
	const char *summary;
};

/* Reads the report, adds to the facts that it has, and fills in *out. */
void diagnose(struct bug_report *report, const struct reporter *reporter, struct diagnosis *out);
/* solve_fix.c: the faults that are causes, each with a command where the solver finds a set. */
struct findings diagnosis_causes(struct diagnosis *diagnosis, const struct settings *settings);

/* The rest is private to this folder. */

/* A signature that the report's text matches. */
struct seen_error {
	const struct signature *signature;
	const char *evidence;
	size_t line;
	bool comes_last; /* whatever its weight */
};

struct seen_errors VEC(struct seen_error);

/* A signature's cause when it shows that the environment is not at fault. */
#define ELSEWHERE "none"

/* read_errors.c: the signatures that the text matches, the heaviest first. */
void read_errors(struct bug_report *report, struct seen_errors *out);
/* Takes out the signatures that are circumstances and not errors, and adds a fault for each. */
void diagnosis_take_circumstances(struct diagnosis *diagnosis, struct seen_errors *errors);
/* Adds a fault for the first API that the report names and its torch lacks. */
void diagnosis_check_apis(struct diagnosis *diagnosis);

/* hardware_rules.c and software_rules.c add faults and clear causes. Call them in this order. */
void diagnosis_check_hardware(struct diagnosis *diagnosis);
void diagnosis_check_software(struct diagnosis *diagnosis);

/* `facts` names its evidence, with spaces between. The result is valid until the next is added. */
NEVER_NULL PRINTF_LIKE(5) struct fault *diagnosis_add(struct diagnosis *diagnosis, const char *code,
						      enum blame blame, const char *facts,
						      const char *format, ...);
void diagnosis_clear(struct diagnosis *diagnosis, const char *code);
