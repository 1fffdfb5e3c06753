/*
 * Running torch on this machine's GPUs, in a confined child process with the user's variables for
 * Python and CUDA, and a time limit: $ENVD_RUN_SECONDS, or five minutes. Results live in the arena.
 */
#pragma once

#include "base/events.h"
#include "check/finding.h"
#include "config/settings.h"
#include "db/capability.h"

struct gpu_check {
	const char *name;
	const char *text; /* Python, which sees `torch` and `device` and passes unless it raises */
};

struct gpu_step {
	/* "passed", "failed", "crashed", "hung", "busy", "hidden" or "confined" */
	const char *outcome;
	const char *gpu, *name;
	const char *detail; /* may be empty */
};

struct gpu_steps VEC(struct gpu_step);

struct gpu_run {
	const char *python; /* in the bin/ of its environment */
	enum sandbox_wish sandbox;
	struct capabilities gpus; /* one device of each is used */
	struct VEC(struct gpu_check) checks;
};

/*
 * Appends each step that was tried, and a finding for each that failed, crashed or hung. A
 * GPU that is busy, full or hidden is a warning, and so is a machine on which no sandbox works.
 */
int gpu_run_perform(struct arena *arena, const struct gpu_run *run, const struct reporter *reporter,
		    struct gpu_steps *steps, struct findings *findings, struct error *err);
