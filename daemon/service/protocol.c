#include "service/protocol.h"

#include <limits.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/hash.h"

enum {
	MESSAGE_LIMIT = 64 << 20
};

int channel_send(const struct channel *channel, const cJSON *message)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *line = arena_printf(scratch, "%s\n", json_compact(scratch, message));

	return fd_write_all(channel->fd, line, strlen(line));
}

cJSON *channel_receive(struct arena *arena, struct channel *channel)
{
	struct buffer *received = &channel->received;
	const char *end;
	cJSON *message;
	size_t length, searched = 0;

	while (!(end = memchr(buffer_text(received) + searched, '\n',
			      received->length - searched))) {
		char chunk[65536];
		const ssize_t got = TEMP_FAILURE_RETRY(read(channel->fd, chunk, sizeof(chunk)));

		if (got <= 0 || received->length > MESSAGE_LIMIT)
			return NULL;
		searched = received->length;
		buffer_add(received, chunk, (size_t)got);
	}
	length = (size_t)(end - received->data) + 1;
	if (json_parse(arena, (struct slice){received->data, length}, &message, IGNORE_ERROR) < 0)
		return NULL;
	received->length -= length;
	memmove(received->data, end + 1, received->length + 1);
	return message;
}

static void set_receive_timeout(int connection, int seconds)
{
	const struct timeval timeout = {.tv_sec = seconds};

	setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
}

cJSON *channel_receive_within(struct arena *arena, struct channel *channel, int seconds)
{
	cJSON *message;

	set_receive_timeout(channel->fd, seconds);
	message = channel_receive(arena, channel);
	set_receive_timeout(channel->fd, 0);
	return message;
}

bool channel_relay(struct arena *arena, struct channel *channel, const struct reporter *reporter,
		   struct outcome *out)
{
	for (;;) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const cJSON *message = channel_receive(scratch, channel);
		struct event event;

		if (!message)
			return false;
		if (json_get(message, "result")) {
			*out = (struct outcome){(enum status)json_integer(message, "status"),
						json_copy(arena, json_get(message, "result"))};
			return true;
		}
		event = event_from_message(message);
		reporter->sink(reporter->context, &event);
	}
}

int job_died(struct error *err)
{
	error_set(err, STATUS_LOCAL, CAUSE_JOB_DIED, "the daemon's job ended without a result");
	return error_advice(err, "Run the command again; with --no-daemon it shows what ends it.");
}

cJSON *event_to_message(struct arena *arena, const struct event *event)
{
	cJSON *message = json_new(arena);

	cJSON_AddNumberToObject(message, "event", event->kind);
	json_put(message, "code", event->code);
	json_put(message, "text", event->text);
	cJSON_AddNumberToObject(message, "unit", event->unit);
	cJSON_AddNumberToObject(message, "done", (double)event->done);
	cJSON_AddNumberToObject(message, "total", (double)event->total);
	return message;
}

struct event event_from_message(const cJSON *message)
{
	return (struct event){
		.kind = (enum event_kind)json_integer(message, "event"),
		.code = json_string(message, "code"),
		.text = json_string_or(message, "text", ""),
		.unit = (enum progress_unit)json_integer(message, "unit"),
		.done = json_integer(message, "done"),
		.total = json_integer(message, "total"),
	};
}

int context_capture(struct arena *arena, cJSON *request, struct error *err)
{
	const mode_t mask = umask(0);
	struct strings variables = {0};
	char folder[PATH_MAX];
	cpu_set_t processors;

	umask(mask);
	if (!getcwd(folder, sizeof(folder)))
		return error_errno(err, "cannot tell which folder this is");
	for (char **variable = environ; *variable; variable++)
		VEC_PUSH(arena, &variables, *variable);
	json_put(request, "folder", folder);
	cJSON_AddNumberToObject(request, "umask", mask);
	/* The job takes on the client's CPU affinity, which decides how many compilers it runs. */
	if (sched_getaffinity(0, sizeof(processors), &processors) == 0)
		json_put(request, "processors",
			 hex_encode(arena, (unsigned char *)&processors, sizeof(processors)));
	json_put_strings(request, "environment", &variables);
	return 0;
}

int context_adopt(struct arena *arena, const cJSON *request, struct error *err)
{
	const struct strings variables = json_strings(arena, request, "environment");
	const char *folder = json_string_or(request, "folder", "");
	const char *affinity = json_string(request, "processors");
	cpu_set_t processors;

	clearenv();
	VEC_EACH(variable, &variables)
		putenv((char *)*variable);
	umask((mode_t)json_integer(request, "umask"));
	if (hex_decode(affinity, (unsigned char *)&processors, sizeof(processors)))
		sched_setaffinity(0, sizeof(processors), &processors);
	return chdir(folder) < 0 ? error_errno(err, "cannot enter the folder '%s'", folder) : 0;
}
