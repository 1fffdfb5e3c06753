/*
 * Running torch on this machine's GPUs, in a confined child process with the user's variables for
 * Python and CUDA, and a time limit: $ENVD_RUN_SECONDS, or five minutes. Results live in the arena.
 */
#pragma once

#include "base/report.h"
#include "base/settings.h"
#include "db/capability.h"
#include "doctor/finding.h"

struct gpu_check {
	const char *name;
	const char *text; /* Python, which sees `torch` and `device` and passes unless it raises */
};

struct gpu_trial {
	const char *python; /* in the bin/ of its environment */
	enum sandbox_wish sandbox;
	struct capabilities gpus; /* one device of each is used */
	struct VEC(struct gpu_check) checks;
};

/*
 * Appends an object for each step to `runs`, and a finding for each that failed, crashed or hung. A
 * GPU that is busy, full or hidden is a warning, and so is a machine on which no sandbox works.
 */
int gpu_trial_run(struct arena *arena, const struct gpu_trial *trial,
		  const struct reporter *reporter, cJSON *runs, struct findings *findings,
		  struct error *err);
