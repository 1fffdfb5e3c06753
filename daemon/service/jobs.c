#include "service/jobs.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "service/endpoint.h"
#include "service/record.h"

enum {
	POLL_MS = 50
};

struct reading {
	int64_t id;
	struct channel channel;
	const cJSON *head;
};

static void close_reading(void *reading)
{
	close(((struct reading *)reading)->channel.fd);
}

/* NULL for one that has gone, is only just being made, or is in a later format. */
static struct reading *open_reading(struct arena *arena, const char *folder, int64_t id)
{
	struct reading *reading = NEW(arena, struct reading);

	reading->id = id;
	reading->channel = (struct channel){record_open(folder, id), {.arena = arena}};
	if (reading->channel.fd < 0)
		return NULL;
	arena_defer(arena, close_reading, reading);
	reading->head = channel_receive(arena, &reading->channel);
	return json_integer(reading->head, "format") == RECORD_FORMAT ? reading : NULL;
}

static bool is_running(const struct reading *reading)
{
	return record_holder(reading->channel.fd) >= 0;
}

static struct reading *open_latest(struct arena *arena, const char *folder)
{
	const struct job_ids ids = record_ids(arena, folder);
	struct reading *latest = NULL;

	VEC_EACH(id, &ids) {
		struct reading *reading = open_reading(arena, folder, *id);

		if (reading && (!latest || !is_running(latest) || is_running(reading)))
			latest = reading;
	}
	return latest;
}

static int find_job(struct arena *arena, const cJSON *options, int64_t id, struct reading **out,
		    struct error *err)
{
	struct endpoint endpoint;

	if (endpoint_find(arena, options, &endpoint, err) < 0)
		return -1;
	*out = id == LATEST_JOB ? open_latest(arena, endpoint.records)
				: open_reading(arena, endpoint.records, id);
	if (*out)
		return 0;
	if (id == LATEST_JOB)
		error_input(err, "there is no job to follow");
	else
		error_input(err, "there is no job %" PRId64, id);
	return error_advice(err, "'envd jobs' lists the jobs of this home on this machine.");
}

static const char *state_of(bool has_result, int64_t status, bool was_running)
{
	if (!has_result)
		return was_running ? "running" : "died";
	if (status == STATUS_CANCELLED)
		return "cancelled";
	return status == STATUS_OK ? "done" : "failed";
}

static cJSON *progress_json(const struct event *event)
{
	cJSON *progress = cJSON_CreateObject();

	json_put(progress, "text", event->text);
	if (event->kind == EVENT_PROGRESS) {
		json_put(progress, "unit", event->unit == PROGRESS_BYTES ? "bytes" : "steps");
		cJSON_AddNumberToObject(progress, "done", (double)event->done);
		cJSON_AddNumberToObject(progress, "total", (double)event->total);
	}
	return progress;
}

static cJSON *number_if(bool is_known, int64_t number)
{
	return is_known ? cJSON_CreateNumber((double)number) : cJSON_CreateNull();
}

static void describe(struct reading *reading, cJSON *job)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	/* Asked first, or a job that ends meanwhile would seem to have died. */
	const pid_t holder = record_holder(reading->channel.fd);
	const struct strings arguments = json_strings(scratch, reading->head, "arguments");
	const cJSON *message, *last_event = NULL;
	struct stat status = {0};
	struct event event;
	bool has_ended;

	while ((message = channel_receive(scratch, &reading->channel)) &&
	       !json_get(message, "result"))
		last_event = message;
	has_ended = message || holder < 0;
	event = event_from_message(last_event);
	fstat(reading->channel.fd, &status);
	cJSON_AddNumberToObject(job, "id", (double)reading->id);
	json_put(job, "command", json_string_or(reading->head, "command", ""));
	json_put_strings(job, "arguments", &arguments);
	json_put(job, "folder", json_string_or(reading->head, "folder", ""));
	json_put(job, "state", state_of(message, json_integer(message, "status"), holder >= 0));
	cJSON_AddNumberToObject(job, "started", (double)json_integer(reading->head, "started"));
	cJSON_AddItemToObject(job, "ended", number_if(has_ended, status.st_mtime));
	cJSON_AddItemToObject(job, "status", number_if(message, json_integer(message, "status")));
	cJSON_AddItemToObject(job, "pid", number_if(!has_ended && holder, holder));
	cJSON_AddItemToObject(job, "progress",
			      last_event ? progress_json(&event) : cJSON_CreateNull());
}

int jobs_list(struct arena *arena, const cJSON *options, cJSON *result, struct error *err)
{
	cJSON *jobs = cJSON_AddArrayToObject(result, "jobs");
	struct endpoint endpoint;
	struct job_ids ids;

	if (endpoint_find(arena, options, &endpoint, err) < 0)
		return -1;
	ids = record_ids(arena, endpoint.records);
	VEC_EACH(id, &ids) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct reading *reading = open_reading(scratch, endpoint.records, *id);

		if (reading)
			describe(reading, json_append(jobs));
	}
	return 0;
}

int jobs_follow(struct arena *arena, const cJSON *options, int64_t id,
		const struct reporter *reporter, const char **command, struct outcome *out,
		struct error *err)
{
	struct reading *reading;

	if (find_job(arena, options, id, &reading, err) < 0)
		return -1;
	*command = json_string_or(reading->head, "command", "");
	for (bool was_running = true; was_running;) {
		was_running = is_running(reading);
		if (channel_relay(arena, &reading->channel, reporter, out))
			return 0;
		poll(NULL, 0, POLL_MS);
	}
	return job_died(err);
}

int jobs_cancel(struct arena *arena, const cJSON *options, int64_t id, cJSON *result,
		struct error *err)
{
	struct reading *reading;
	pid_t holder;

	if (find_job(arena, options, id, &reading, err) < 0)
		return -1;
	holder = record_holder(reading->channel.fd);
	if (holder == 0) {
		error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
			  "job %" PRId64 " runs outside this container", id);
		return error_advice(err, "Cancel it where it was started.");
	}
	if (holder > 0 && kill(holder, SIGTERM) < 0 && errno != ESRCH)
		return error_errno(err, "cannot cancel job %" PRId64, id);
	while (is_running(reading))
		poll(NULL, 0, POLL_MS);
	describe(reading, json_append(cJSON_AddArrayToObject(result, "jobs")));
	return 0;
}
