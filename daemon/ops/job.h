/* What every command works with, and the steps that several share. Private to ops/. */
#pragma once

#include "compat/choose.h"
#include "db/matrix.h"
#include "plan/plan.h"

struct job {
	struct arena *arena;
	const struct reporter *reporter;
	cJSON *options; /* a copy, to which requirements files may add */
	struct strings operands;
	const cJSON *detection;
	cJSON *result;

	/* From job_open(). */
	struct index_uses index_uses; /* from the project's files, for the settings */
	struct settings settings;
	const struct matrix *matrix;
	/* From job_choose_host(). */
	struct host host;
	struct catalog *catalog;
	/* For job_plan(), and from it. */
	struct leeway leeway;
	struct moved_pins moved;
};

/* One that adds causes to the result and returns 0 has found a problem. */
int op_build(struct job *job, struct error *err);
int op_bundle(struct job *job, struct error *err);
int op_cache(struct job *job, struct error *err);
int op_config(struct job *job, struct error *err);
int op_detect(struct job *job, struct error *err);
int op_diagnose(struct job *job, struct error *err);
int op_doctor(struct job *job, struct error *err);
int op_export(struct job *job, struct error *err);
int op_inspect(struct job *job, struct error *err);
int op_install(struct job *job, struct error *err);
int op_list(struct job *job, struct error *err);
int op_matrix(struct job *job, struct error *err);
/* For completion: the names of the option "kind", as "names", each with a "name" and an "about". */
int op_names(struct job *job, struct error *err);
int op_remove(struct job *job, struct error *err);
int op_resolve(struct job *job, struct error *err);
int op_rollback(struct job *job, struct error *err);
int op_sync(struct job *job, struct error *err);
int op_why(struct job *job, struct error *err);

struct host_options job_host_options(const struct job *job);
int job_open(struct job *job, struct error *err);
/* Reads the settings anew, and starts a new catalog, once files have added to the options. */
int job_configure(struct job *job, struct error *err);
/*
 * The host that the options name, or this machine. Where that has no GPU and `earlier` was made for
 * some, as on a login node, those GPUs stand, with a warning. `earlier` may be NULL.
 */
int job_choose_host(struct job *job, const struct lock *earlier, struct error *err);

NEVER_NULL const char *job_in_home(const struct job *job, const char *folder, const char *name);
NEVER_NULL const char *job_prefix(const struct job *job);
NEVER_NULL const char *job_lock_path(const struct job *job);

/* These set *out to NULL when there is no lock to read. */
int read_lock_file(struct job *job, const char *path, const struct lock **out, struct error *err);
int read_prefix_lock(struct job *job, bool previous, const struct lock **out, struct error *err);
/* The same, but that is an error. */
int require_prefix_lock(struct job *job, const struct lock **out, struct error *err);
/* Leaves a file that already says the same alone. */
int write_lock_file(struct job *job, const char *path, const struct lock *lock, struct error *err);

/*
 * planning.c: keeps the choices of `earlier`, which may be NULL, but for what --upgrade names. The
 * lock's request is the given one as --exclude-newer and --relax leave it.
 */
int job_plan(struct job *job, enum scope scope, const struct request *asked,
	     const struct lock *earlier, struct lock *out, struct error *err);
/* fleet.c: after a refusal for several machines, names two that conflict and a set for each. */
void explain_fleet(struct job *job, const struct problem *problem, struct error *err);
/* Puts the plan into the result. */
void job_show_plan(struct job *job, const struct lock *lock);
