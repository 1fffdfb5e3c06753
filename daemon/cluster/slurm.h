/*
 * Talking to Slurm through its own commands. Results live in the arena. Only slurm_submit() puts
 * anything into the queue.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Whether this process belongs to one of Slurm's jobs. */
bool slurm_is_in_job(void);
/* For such a process: whether Slurm says that its user has no other job running. */
bool slurm_job_runs_alone(void);

struct slurm_node {
	const char *name, *partition;
	const char *features; /* "" for none */
	struct strings
		gpu_types; /* as its generic resources name them; "" for a GPU with no type */
	long cpus;
	bool takes_jobs; /* it is not down, drained or out of contact */
};

struct slurm_nodes VEC(struct slurm_node);

/* A partition's nodes, of which it needs one. With NULL, those of every partition. */
int slurm_list_nodes(struct arena *arena, const char *partition, struct slurm_nodes *out,
		     struct error *err);
/* A text that changes when the node is rebooted, as it is for a new driver. "" if unknown. */
NEVER_NULL const char *slurm_boot_stamp(struct arena *arena, const char *node);

/* `options` are sbatch's. It finishes though the command is cancelled, so that no id is lost. */
int slurm_submit(struct arena *arena, const struct strings *options, const struct strings *command,
		 const char **id, struct error *err);

struct slurm_state {
	const char *id;
	const char *name;   /* "PENDING", "RUNNING", "TIMEOUT" and so on */
	const char *reason; /* why it is pending; "" if Slurm does not say yet */
	const char *node;   /* "" until it has one */
};

struct slurm_states VEC(struct slurm_state);

/* Leaves out the jobs that Slurm has forgotten, as it does some minutes after their end. */
int slurm_ask_states(struct arena *arena, const struct strings *ids, struct slurm_states *out,
		     struct error *err);
bool slurm_state_is_final(const char *name);
/* It works after the command has been cancelled too. */
int slurm_cancel(const struct strings *ids, struct error *err);
