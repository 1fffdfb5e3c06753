/*
 * The client's way to work: hand over a request, get events while it runs, and then the result.
 *
 * The daemon is per user, and starts on demand or by systemd. It leaves when idle. Each request
 * runs in a process forked from it, with the client's folder, umask and environment, so that jobs
 * cannot disturb each other and the daemon outlives any of them. Jobs share downloads and builds
 * through the store's locks, which hold with no daemon as well.
 */
#pragma once

#include "base/events.h"
#include "base/json.h"

struct outcome {
	enum status status;
	cJSON *result; /* the object that --json prints */
};

/*
 * Runs a request (commands/command_table.h) in the daemon, starting one if need be, or in this
 * process when `in_process` is set or no daemon can be had. Fails only when the job dies without a
 * result.
 */
int service_run(struct arena *arena, cJSON *request, bool in_process,
		const struct reporter *reporter, struct outcome *out, struct error *err);

/* Cancels what service_run() waits for. Safe in a signal handler. */
void service_cancel(void);

/* A result for what the client does by itself: a failure, or with NULL an empty success. */
NEVER_NULL cJSON *service_result(struct arena *arena, const struct error *err);

/*
 * Finishes or undoes a killed command's change to a prefix, for a command that needs no job. Fails
 * if the prefix is damaged, which only a change can repair.
 */
int service_recover(const char *prefix, const struct reporter *reporter, struct error *err);

/* envd's home, for a command that needs no job. */
int service_home(struct arena *arena, const cJSON *options, const char **out, struct error *err);

/* `envd serve`, which works in this process. See commands_serve(). */
int service_lab_server(const cJSON *options, const struct strings *operands,
		       const struct reporter *reporter, cJSON *result, struct error *err);

/* Asks the daemon for its process id, and with `stop` to leave. *pid is 0 when none is running. */
int service_control(struct arena *arena, const cJSON *options, bool stop, int *pid,
		    struct error *err);

/* Runs the daemon in this process, until it is idle or told to stop. */
int service_run_daemon(struct arena *arena, const cJSON *options, struct error *err);

/* `envd jobs`, which reads the jobs' records in the client's own process and needs no daemon. */

enum {
	/* As an id: the newest job that is running, or else the newest. */
	LATEST_JOB = 0
};

/* Adds "jobs" to the result, the oldest first. */
int jobs_list(struct arena *arena, const cJSON *options, cJSON *result, struct error *err);

/* Reports the job's events, past and future, and gives its command's name and its outcome. */
int jobs_follow(struct arena *arena, const cJSON *options, int64_t id,
		const struct reporter *reporter, const char **command, struct outcome *out,
		struct error *err);

/* Waits until the job has ended, and adds it to the result as the only one of "jobs". */
int jobs_cancel(struct arena *arena, const cJSON *options, int64_t id, cJSON *result,
		struct error *err);
