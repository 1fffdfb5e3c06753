#include "service/service.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

#include "base/file.h"
#include "service/endpoint.h"
#include "service/job_record.h"

enum {
	POLL_MS = 50
};

struct record_reader {
	int64_t id;
	struct channel channel;
	const cJSON *head;
};

/* NULL for a record that has gone, is only just being made, or is in a later format. */
static struct record_reader *open_reader(struct arena *arena, const char *folder, int64_t id)
{
	struct record_reader *reader = NEW(arena, struct record_reader);

	reader->id = id;
	reader->channel = (struct channel){job_record_open(folder, id), {.arena = arena}};
	if (reader->channel.fd < 0)
		return NULL;
	close_with_arena(arena, reader->channel.fd);
	reader->head = channel_receive(arena, &reader->channel);
	return json_integer(reader->head, "format") == RECORD_FORMAT ? reader : NULL;
}

static bool is_running(const struct record_reader *reader)
{
	return job_record_holder(reader->channel.fd) >= 0;
}

static struct record_reader *open_latest(struct arena *arena, const char *folder)
{
	const struct job_ids ids = job_record_ids(arena, folder);
	struct record_reader *latest = NULL;

	VEC_EACH(id, &ids) {
		struct record_reader *reader = open_reader(arena, folder, *id);

		if (reader && (!latest || !is_running(latest) || is_running(reader)))
			latest = reader;
	}
	return latest;
}

static int find_job(struct arena *arena, const cJSON *options, int64_t id,
		    struct record_reader **out, struct error *err)
{
	struct endpoint endpoint;

	if (endpoint_find(arena, options, &endpoint, err) < 0)
		return -1;
	*out = id == LATEST_JOB ? open_latest(arena, endpoint.records)
				: open_reader(arena, endpoint.records, id);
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
		json_put(progress, "unit",
			 event->unit == PROGRESS_BYTES   ? "bytes"
			 : event->unit == PROGRESS_STEPS ? "steps"
							 : "seconds");
		cJSON_AddNumberToObject(progress, "done", (double)event->done);
		cJSON_AddNumberToObject(progress, "total", (double)event->total);
	}
	return progress;
}

static cJSON *number_if(bool is_known, int64_t number)
{
	return is_known ? cJSON_CreateNumber((double)number) : cJSON_CreateNull();
}

static void describe(struct record_reader *reader, cJSON *job)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	/* Asked first, or a job that ends meanwhile would seem to have died. */
	const pid_t holder = job_record_holder(reader->channel.fd);
	const struct strings arguments = json_strings(scratch, reader->head, "arguments");
	const cJSON *message, *last_event = NULL;
	struct stat status = {0};
	struct event event;
	bool has_ended;

	while ((message = channel_receive(scratch, &reader->channel)) &&
	       !json_get(message, "result"))
		last_event = message;
	has_ended = message || holder < 0;
	event = event_from_message(last_event);
	fstat(reader->channel.fd, &status);
	cJSON_AddNumberToObject(job, "id", (double)reader->id);
	json_put(job, "command", json_string_or(reader->head, "command", ""));
	json_put_strings(job, "arguments", &arguments);
	json_put(job, "folder", json_string_or(reader->head, "folder", ""));
	json_put(job, "state", state_of(message, json_integer(message, "status"), holder >= 0));
	cJSON_AddNumberToObject(job, "started", (double)json_integer(reader->head, "started"));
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
	ids = job_record_ids(arena, endpoint.records);
	VEC_EACH(id, &ids) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct record_reader *reader = open_reader(scratch, endpoint.records, *id);

		if (reader)
			describe(reader, json_append(jobs));
	}
	return 0;
}

int jobs_follow(struct arena *arena, const cJSON *options, int64_t id,
		const struct reporter *reporter, const char **command, struct outcome *out,
		struct error *err)
{
	struct record_reader *reader;

	if (find_job(arena, options, id, &reader, err) < 0)
		return -1;
	*command = json_string_or(reader->head, "command", "");
	for (bool was_running = true; was_running;) {
		was_running = is_running(reader);
		if (channel_relay(arena, &reader->channel, reporter, out))
			return 0;
		poll(NULL, 0, POLL_MS);
	}
	return job_died(err);
}

int jobs_cancel(struct arena *arena, const cJSON *options, int64_t id, cJSON *result,
		struct error *err)
{
	struct record_reader *reader;
	pid_t holder;

	if (find_job(arena, options, id, &reader, err) < 0)
		return -1;
	holder = job_record_holder(reader->channel.fd);
	if (holder == 0) {
		error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
			  "job %" PRId64 " runs outside this container", id);
		return error_advice(err, "Cancel it where it was started.");
	}
	if (holder > 0 && kill(holder, SIGTERM) < 0 && errno != ESRCH)
		return error_errno(err, "cannot cancel job %" PRId64, id);
	while (is_running(reader))
		poll(NULL, 0, POLL_MS);
	describe(reader, json_append(cJSON_AddArrayToObject(result, "jobs")));
	return 0;
}
