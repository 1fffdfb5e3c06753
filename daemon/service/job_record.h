/*
 * What is kept of each job, so that it can be listed, followed and cancelled with no daemon's help.
 *
 * A record is a file named by the job's number, with a JSON object to a line: a head, then the
 * messages of protocol.h with no credential in them. The job holds a lock on it while it lives.
 */
#pragma once

#include "service/protocol.h"

#define RECORDS_SUFFIX ".jobs"

enum {
	RECORD_FORMAT = 1
};

/* The writer's side. A record that cannot be written is no reason for its job to fail. */
struct job_record {
	int fd;
	int64_t bytes_noted_at;
};

struct job_record job_record_begin(const char *folder, const cJSON *request);
void job_record_event(struct job_record *record, const struct event *event);
void job_record_end(struct job_record *record, const cJSON *reply);

struct job_ids VEC(int64_t);

/* The oldest first. */
struct job_ids job_record_ids(struct arena *arena, const char *folder);
/* A descriptor to read from, or -1. Not for the job's own process: closing it drops the lock. */
int job_record_open(const char *folder, int64_t id);
/* The job's process: -1 once it has gone, and 0 where it cannot be seen from this container. */
pid_t job_record_holder(int fd);

/* Removes all but the records that ended last. */
void job_records_trim(const char *folder, size_t kept);
/* Removes the records of every home that has run no job for a week. */
void job_records_sweep(const char *runtime_folder);
