#include "service/worker.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "commands/command_table.h"
#include "service/endpoint.h"
#include "service/record.h"

enum {
	REQUEST_TIMEOUT_SECONDS = 30,
	STOP_TIMEOUT_MS = 2000,
};

struct audience {
	const struct channel *client;
	struct record record;
	const char *out_of_memory; /* the reply for that, made while there is memory */
};

static void forward_event(void *context, const struct event *event)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct audience *audience = context;
	struct pollfd writable = {.fd = audience->client->fd, .events = POLLOUT};

	record_event(&audience->record, event);
	/* A client that is suspended misses some progress, rather than holding the job up. */
	if (event->kind != EVENT_PROGRESS || poll(&writable, 1, 0) > 0)
		channel_send(audience->client, event_to_message(scratch, event));
}

static void *watch_for_cancel(void *argument)
{
	const struct channel *channel = argument;
	char byte;

	if (channel->received.length || TEMP_FAILURE_RETRY(read(channel->fd, &byte, 1)) > 0)
		cancel_request();
	return NULL;
}

static cJSON *reply_of(struct arena *arena, enum status status, cJSON *result)
{
	cJSON *reply = json_new(arena);

	cJSON_AddNumberToObject(reply, "status", status);
	cJSON_AddItemReferenceToObject(reply, "result", result);
	return reply;
}

/* The next command on the prefix undoes its change, as after a kill. */
static void end_out_of_memory(void *context)
{
	const struct audience *audience = context;
	const size_t length = strlen(audience->out_of_memory);

	fd_write_all(audience->record.fd, audience->out_of_memory, length);
	fd_write_all(audience->client->fd, audience->out_of_memory, length);
	_exit(STATUS_LOCAL);
}

static const char *out_of_memory_reply(struct arena *arena)
{
	struct error err;

	memory_error(&err);
	return arena_printf(
		arena, "%s\n",
		json_compact(arena, reply_of(arena, err.status, commands_result(arena, &err))));
}

static void serve_job(struct arena *arena, struct channel *channel, const cJSON *request)
{
	const char *records = json_string(request, "records");
	struct audience audience = {channel, record_begin(records, request),
				    out_of_memory_reply(arena)};
	const struct reporter reporter = {forward_event, &audience};
	cJSON *reply, *result;
	struct error err = {0};
	pthread_t watcher;
	const bool watching = thread_start(&watcher, watch_for_cancel, channel) == 0;

	memory_on_exhaustion(end_out_of_memory, &audience);
	if (context_adopt(arena, request, &err) < 0)
		result = commands_result(arena, &err);
	else
		result = commands_run(arena, request, &reporter, &err.status);
	reply = reply_of(arena, err.status, result);
	record_end(&audience.record, reply);
	channel_send(channel, reply);
	memory_on_exhaustion(NULL, NULL);
	shutdown(channel->fd, SHUT_RDWR);
	records_trim(records);
	if (watching)
		pthread_join(watcher, NULL);
}

static void serve_control(struct arena *arena, pid_t parent, const struct channel *channel,
			  const char *verb)
{
	const int64_t deadline = clock_ms() + STOP_TIMEOUT_MS;
	cJSON *reply = json_new(arena);

	cJSON_AddNumberToObject(reply, "pid", parent);
	if (text_equal(verb, "stop") && getppid() == parent && kill(parent, SIGTERM) == 0)
		while (getppid() == parent && clock_ms() < deadline)
			poll(NULL, 0, 1);
	channel_send(channel, reply);
}

void worker_serve(pid_t parent, int connection)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct channel channel = {.fd = connection, .received = {.arena = arena}};
	cJSON *greeting = json_new(arena);
	const cJSON *request;

	/* Signals for the daemon's group, such as its terminal's, are not for the job. */
	setpgid(0, 0);
	json_put(greeting, "identity", endpoint_identity(arena));
	channel_send(&channel, greeting);
	request = channel_receive_within(arena, &channel, REQUEST_TIMEOUT_SECONDS);
	if (json_string(request, "control"))
		serve_control(arena, parent, &channel, json_string(request, "control"));
	else if (request)
		serve_job(arena, &channel, request);
}
