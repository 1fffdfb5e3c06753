/*
 * The kinds of node in Slurm's partitions. Nodes are of one kind if Slurm gives their GPUs the same
 * type or, where it gives none, if they have the same features. A short job on one of them tells
 * its GPU, driver and glibc. The home's cache keeps that until the kind gains or loses a node, or
 * that node is rebooted. Results live in the arena.
 */
#pragma once

#include "base/events.h"
#include "compat/host.h"
#include "config/settings.h"

#define TASK_DETECT "detect"

struct node_kind {
	const char *name; /* "gpu/v100" */
	const char *partition;
	struct strings
		options; /* with which sbatch puts a job on such a node, with one of its GPUs */
	struct host host;
};

struct node_kinds VEC(struct node_kind);

struct partition_query {
	struct strings partitions;
	bool only_gpus; /* leave out the nodes for which Slurm lists no GPU */
	bool refresh;   /* ask every kind again */
};

int partitions_learn(struct arena *arena, const struct settings *settings,
		     const struct reporter *reporter, const struct partition_query *query,
		     struct node_kinds *out, struct error *err);
/* To a refusal on a login node, adds the partitions that have GPUs. It submits nothing. */
void partitions_offer(struct arena *arena, struct error *err);
