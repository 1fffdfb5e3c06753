/*
 * What one command works with: its options, the settings, the matrix, the host and the sources.
 *
 * The caller fills in the first group of fields, and then calls context_open() and one of
 * context_choose_host() or context_open_sources(). Everything lives in the context's arena. Code
 * that only fetches or builds takes the catalog alone.
 */
#pragma once

#include "cluster/partitions.h"
#include "compat/choose.h"
#include "config/load.h"
#include "lock/lock.h"

#define DEFAULT_PREFIX ".venv"
#define DEFAULT_LOCK "envd.lock"

/* The command line, but for the settings. A text that was not given is NULL. */
struct install_options {
	struct strings packages; /* the operands */
	struct strings editables, requirement_files, constraint_files;
	struct strings extras, groups, no_binary,
		only_binary; /* each may hold several, with commas */
	struct strings sources, build_variables;
	struct strings bridges, no_bridges; /* these too */
	struct strings upgrades;            /* "" stands for every package */
	const char *python, *era, *exclude_newer, *compilers;
	bool pre, prefer_binary, require_hashes, relax, refresh;
	bool stack_only; /* plan torch, CUDA and Python from the matrix, and ask no source */
	bool no_run;     /* run nothing on a GPU */
	const char *prefix, *lock, *bundle;
	const char *lock_output; /* where `resolve` writes its lock */
	bool dry_run;
	struct host_options hosts;
	struct strings partitions; /* context_learn_nodes() adds their nodes to `hosts` */
	bool no_cpu;               /* forget an earlier --cpu */
	bool each;                 /* plan a set for each machine that is named */
	const char *machine;       /* the name of the set to use, of a lock's several */
	struct strings dropped_machines;
};

struct context {
	struct arena *arena;
	const struct reporter *reporter;
	struct install_options options;
	struct given_settings given; /* the project's files may add sources to these */
	struct detection detection;  /* what the client found on this machine, or all zero */

	/* From context_open(). */
	struct settings settings;
	const struct matrix *matrix;

	struct host host;        /* from context_choose_host() */
	struct catalog *catalog; /* from that, or from context_open_sources() */
	struct node_kinds nodes; /* from context_learn_nodes() */
	const struct map
		*agreed; /* as in struct problem, while a lock's several sets are planned */
};

/* Reads the settings and the matrix, completes the detection, and recovers a killed change. */
int context_open(struct context *context, struct error *err);
/* Reads the settings alone. If there was a catalog, a new one replaces it. */
int context_configure(struct context *context, struct error *err);
/* Finds out what the nodes of --partition are, which may take a short job on each kind. */
int context_learn_nodes(struct context *context, struct error *err);
/*
 * Takes the host that the options name, or this machine. Where that has no GPU and `earlier` was
 * made for some, as on a login node, it takes those GPUs and warns. Where `earlier` was made with
 * --cpu, that still holds. `earlier` may be NULL.
 */
int context_choose_host(struct context *context, const struct locked_set *earlier,
			struct error *err);
/* For a command that plans for no host: starts a catalog for this processor architecture. */
void context_open_sources(struct context *context, const char *machine);

/* Plans for this host from now on. The catalog stays if it is for the same processor. */
void context_use_host(struct context *context, const struct host *host);

/* Whether the --cpu that made this set still holds. The set may be NULL. */
bool context_recalls_cpu(const struct context *context, const struct locked_set *set);
/* Whether compute nodes will use what this command installs, and will have no network. */
bool context_is_for_cluster(const struct context *context);
/* Whether the plan is for machines that may lack this one's Python and compilers. */
bool context_is_portable(const struct context *context);

NEVER_NULL const char *context_prefix(const struct context *context);
NEVER_NULL const char *context_lock_path(const struct context *context);
/* Whether the command names what to install, by operands, -r or -e. */
bool options_name_packages(const struct install_options *options);
