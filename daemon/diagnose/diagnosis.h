/*
 * What a report shows. The resolver's rules say what is inconsistent, and the signatures say which
 * of that explains the error: an old nvcc is harmless until something is compiled.
 */
#pragma once

#include "base/events.h"
#include "check/finding.h"
#include "diagnose/report.h"

/* How much it takes for a fault to be a cause, and not only a warning. */
enum fault_reach {
	REACH_ALWAYS, /* nothing runs on the GPU, so only an error with another cause excuses it */
	REACH_LATENT, /* it explains an error, or there is none */
	REACH_IF_SHOWN, /* it explains an error */
	REACH_NEVER,    /* it is a guess, or a trifle */
};

struct fault {
	struct finding finding; /* it is a cause once it has a weight */
	enum fault_reach reach;
	const char *subject; /* NULL, or it explains only the signatures that need this fact */
	const char *remedy;  /* NULL, or the requirements that mend it, with spaces between them */
	bool needs_gpu;      /* no remedy can be solved without knowing the GPU */
};

struct diagnosis {
	struct report *report;
	struct host host;           /* as far as the report describes it */
	struct torch_builds builds; /* those that the report's torch may be */
	struct VEC(struct fault) faults;
	struct strings cleared; /* the cause codes that the facts rule out */
	struct strings doubted; /* and those that they speak against */
	const char *verdict;    /* "environment", "elsewhere", "consistent" or "undecided" */
	const char *summary;
};

struct sighting {
	const struct signature *signature;
	const char *evidence;
	size_t line;
	bool is_warning; /* the program went on */
};

struct sightings VEC(struct sighting);

/* report_diagnosis.c: reads the report, adds to the facts that it has, and fills in *out. */
int report_diagnose(struct report *report, const struct reporter *reporter, struct diagnosis *out,
		    struct error *err);

/* A signature's cause when it shows that the environment is not at fault. */
#define ELSEWHERE "none"

/* report_errors.c: the signatures that the text matches, the heaviest first. */
int report_read_errors(struct report *report, struct sightings *out, struct error *err);
/* Takes out those of negative weight, which are no errors, and adds a fault for each. */
void diagnosis_take_circumstances(struct diagnosis *diagnosis, struct sightings *sightings);
/* Adds a fault for each API of torch's that an error says is missing. */
int diagnosis_check_apis(struct diagnosis *diagnosis, struct error *err);

/* report_builds.c: CUDA builds only, and none if the matrix cannot speak for this torch. */
struct torch_builds diagnosis_possible_builds(const struct diagnosis *diagnosis);
/* Those with this CUDA, where the report does not say which is torch's. `cuda` may be NULL. */
struct torch_builds diagnosis_supposed_builds(const struct diagnosis *diagnosis, const char *cuda);

/* report_rules.c: these add faults, and clear causes. */
void diagnosis_check_hardware(struct diagnosis *diagnosis);
/* report_software.c: after the hardware, which finds the builds. */
void diagnosis_check_software(struct diagnosis *diagnosis);

/*
 * report_verdict.c: fills in the verdict and the summary, and asks for the facts that are missing.
 * `error` is the weightiest, and `elsewhere` the one that excuses the environment; either may be
 * NULL.
 */
void diagnosis_conclude(struct diagnosis *diagnosis, const struct sighting *error,
			const struct sighting *elsewhere, const struct reporter *reporter);

bool diagnosis_has_cause(const struct diagnosis *diagnosis);
/* `facts` names its evidence, with spaces between. The result is valid until the next is added. */
NEVER_NULL PRINTF_LIKE(5) struct fault *diagnosis_add(struct diagnosis *diagnosis, const char *code,
						      enum fault_reach reach, const char *facts,
						      const char *format, ...);
void diagnosis_clear(struct diagnosis *diagnosis, const char *code);
