/*
 * Work that envd hands to itself on a compute node. Each job gets a folder in the home, which the
 * nodes share. This side writes a task there and submits `envd slurm-job FOLDER`, which works
 * offline and writes an answer. Everything lives in the arena, whose end removes the folders.
 */
#pragma once

#include "base/events.h"
#include "base/json.h"
#include "config/settings.h"

struct node_job {
	const char *purpose; /* to follow "to": "build dcn-v2 0.1" */
	const char *partition;
	struct strings options; /* sbatch's, for what this job needs */
	const char *usual_time; /* its limit unless the user sets one; NULL for the partition's */
	const cJSON *task;

	/* From node_jobs_run(). */
	const cJSON *answer; /* NULL if Slurm ended the job, or envd never answered */
	bool has_failed;
	struct error error; /* why it has failed, in either case */
};

struct node_jobs VEC(struct node_job *);

/*
 * Submits them all, and waits until each has ended. It fails, and cancels the rest, only if one
 * cannot be submitted, Slurm stays out of reach, or the command is cancelled.
 */
int node_jobs_run(struct arena *arena, const struct settings *settings,
		  const struct reporter *reporter, const struct node_jobs *jobs, struct error *err);

/* For the node's side. `failure` is NULL if the task was done. */
int node_job_read_task(struct arena *arena, const char *folder, cJSON **out, struct error *err);
int node_job_write_answer(struct arena *arena, const char *folder, cJSON *answer,
			  const struct error *failure, struct error *err);
