/* `envd jobs`, which reads the jobs' records in the client's own process and needs no daemon. */
#pragma once

#include "service/service.h"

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
