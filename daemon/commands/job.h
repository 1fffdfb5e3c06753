/*
 * One run of one command. This layer alone reads the options as the client sent them, and writes
 * the result that --json prints. Each command has a file of its name, and a row in command_table.c.
 */
#pragma once

#include "formats/binary/fatbin.h"
#include "install/context.h"
#include "install/result.h"

struct job {
	struct arena *arena;
	const struct reporter *reporter;
	const cJSON *options; /* keyed by long flag name */
	struct strings operands;
	struct context *context; /* with the options typed; not yet open */
	cJSON *result;
};

/* A command that adds causes to the result and returns 0 has found a problem. */
int command_build(struct job *job, struct error *err);
int command_bundle(struct job *job, struct error *err);
int command_cache(struct job *job, struct error *err);
int command_config(struct job *job, struct error *err);
int command_detect(struct job *job, struct error *err);
int command_diagnose(struct job *job, struct error *err);
int command_doctor(struct job *job, struct error *err);
int command_export(struct job *job, struct error *err);
int command_inspect(struct job *job, struct error *err);
int command_install(struct job *job, struct error *err);
int command_list(struct job *job, struct error *err);
int command_matrix(struct job *job, struct error *err);
/* For completion: the names of the option "kind", as "names", each with a "name" and an "about". */
int command_names(struct job *job, struct error *err);
int command_remove(struct job *job, struct error *err);
int command_resolve(struct job *job, struct error *err);
int command_rollback(struct job *job, struct error *err);
int command_slurm_job(struct job *job, struct error *err);
int command_sync(struct job *job, struct error *err);
int command_why(struct job *job, struct error *err);

struct job_verb {
	const char *name; /* NULL ends a table, whose first verb is the default */
	int (*run)(struct job *job, struct error *err);
	const char *operands; /* as a usage line shows them */
	size_t fewest, most;
};

/* Takes the verb off the job's operands, checks how many are left, and runs it. */
int job_run_verb(struct job *job, const char *command, const struct job_verb *verbs,
		 struct error *err);

/* result_json.c: the parts of a result that several commands have. */

/* The message with no password or token in it. NULL gives NULL. */
const char *without_secrets(struct arena *arena, const char *message);
/* Appends to "causes", without any password in these texts. `advice` and `fix` may be NULL. */
NEVER_NULL cJSON *put_cause(struct arena *arena, cJSON *result, const char *code,
			    const char *message, const char *advice, const char *fix);
/* Sorts them, and appends them to "causes". */
void put_findings(struct job *job, struct findings *findings);
/* Adds "cubins" and "ptx". */
void put_gpu_code(struct arena *arena, cJSON *object, const struct gpu_code *code);
/* `moved` is NULL where no pin could move. */
void put_plan(struct job *job, const struct locked_set *set, const struct moved_pins *moved);
/* Adds "sets" and "differences", if the lock has several sets. */
void put_sets(struct job *job, const struct lock *lock);
/* `before` is NULL for a new prefix. */
void put_changes(struct job *job, const struct locked_set *before, const struct locked_set *after);
void put_bridges(struct job *job, const struct locked_set *set, cJSON *object);
void put_nearby_code(struct job *job, const struct nearby_code *nearby);
void put_gpu_results(struct job *job, const struct gpu_results *results);
void put_extensions(cJSON *object, const struct built_extensions *extensions);
/* These add "project", and the cause "project-incomplete" if its main code lacks something. */
void put_project(struct job *job, const struct project_report *report);
void put_project_check(struct job *job, const struct project_report *report);

/* inspect.c: unpacks an archive into a store of its own, which goes when the job ends. */
int unpack_aside(struct job *job, const char *path, const struct store_entry **out,
		 struct error *err);

/*
 * The verbs of `envd matrix` that have files of their own. `wanted` is a range of torch, or NULL.
 */
int matrix_show(struct job *job, const char *wanted, struct error *err);
int matrix_measure(struct job *job, const char *path, struct error *err);
