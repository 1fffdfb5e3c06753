/*
 * Running torch and other packages on this machine's GPUs, in confined child processes with the
 * user's variables for Python and CUDA, and a time limit: $ENVD_RUN_SECONDS, or five minutes.
 * Results live in the arena.
 */
#pragma once

#include "base/events.h"
#include "check/finding.h"
#include "config/settings.h"
#include "db/capability.h"

struct named_check {
	const char *name;
	const char *text; /* Python, which passes unless it raises */
};

struct named_checks VEC(struct named_check);

struct gpu_step {
	/* "passed", "failed", "crashed", "hung", "busy", "hidden" or "confined" */
	const char *outcome;
	const char *gpu, *name;
	const char *detail; /* may be empty */
};

struct gpu_steps VEC(struct gpu_step);

struct gpu_run {
	const char *python;    /* in the bin/ of its environment */
	const char *cuda_home; /* that of the environment's own compilers, or NULL */
	enum sandbox_wish sandbox;
	struct capabilities gpus; /* one device of each is used */
	bool has_torch;
	struct named_checks checks; /* run after torch's own steps; they see `torch` and `device` */
	/* Each runs in a process of its own, and sees `platform` and `index`. */
	struct named_checks separate_checks;
};

/*
 * Appends each step that was tried, and a finding for each that failed, crashed or hung. A
 * GPU that is busy, full or hidden is a warning, and so is a machine on which no sandbox works.
 */
int gpu_run_perform(struct arena *arena, const struct gpu_run *run, const struct reporter *reporter,
		    struct gpu_steps *steps, struct findings *findings, struct error *err);
