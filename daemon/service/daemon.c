/* The daemon: it accepts connections, forks a worker to serve each, and exits when idle. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/thread.h"
#include "commands/command_table.h"
#include "db/matrix.h"
#include "service/endpoint.h"
#include "service/job_record.h"

enum {
	IDLE_MS = 5 * 60 * 1000,
	TICK_MS = 1000,
	REQUEST_TIMEOUT_SECONDS = 30,
	STOP_TIMEOUT_MS = 2000,
	KEPT_RECORDS = 50,
};

struct job_output {
	const struct channel *client;
	struct job_record record;
	const char *out_of_memory; /* the reply for that, made while there is memory */
};

static void forward_event(void *context, const struct event *event)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct job_output *output = context;
	struct pollfd writable = {.fd = output->client->fd, .events = POLLOUT};

	job_record_event(&output->record, event);
	/* A client that is suspended misses some progress, rather than holding the job up. */
	if (event->kind != EVENT_PROGRESS || poll(&writable, 1, 0) > 0)
		channel_send(output->client, event_to_message(scratch, event));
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

/* Nothing is cleaned up: the next command on the prefix undoes the change, as after a kill. */
static void end_out_of_memory(void *context)
{
	const struct job_output *output = context;
	const size_t length = strlen(output->out_of_memory);

	fd_write_all(output->record.fd, output->out_of_memory, length);
	fd_write_all(output->client->fd, output->out_of_memory, length);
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
	struct job_output output = {channel, job_record_begin(records, request),
				    out_of_memory_reply(arena)};
	const struct reporter reporter = {forward_event, &output};
	cJSON *reply, *result;
	struct error err = {0};
	pthread_t watcher;
	const bool watching = thread_start(&watcher, watch_for_cancel, channel) == 0;

	memory_on_exhaustion(end_out_of_memory, &output);
	if (context_adopt(arena, request, &err) < 0)
		result = commands_result(arena, &err);
	else
		result = commands_run(arena, request, &reporter, &err.status);
	reply = reply_of(arena, err.status, result);
	job_record_end(&output.record, reply);
	channel_send(channel, reply);
	memory_on_exhaustion(NULL, NULL);
	shutdown(channel->fd, SHUT_RDWR);
	if (records)
		job_records_trim(records, KEPT_RECORDS);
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

/* Serves one connection's request, in a process that the daemon has forked for it. */
static void worker_serve(pid_t parent, int connection)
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

static void on_termination(int number)
{
	(void)number;
	cancel_request();
}

/* Returns the number of workers started. */
static size_t accept_waiting(int listener)
{
	const pid_t self = getpid();
	size_t started = 0;

	for (int connection; (connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC)) >= 0;) {
		const pid_t worker = peer_is_same_user(connection) ? fork() : -1;

		if (worker == 0) {
			close(listener);
			cancel_forget();
			worker_serve(self, connection);
			_exit(0);
		}
		started += worker > 0;
		close(connection);
	}
	return started;
}

/* The socket that systemd or the starting client has passed on, or else a new one. */
static int take_listener(const struct endpoint *endpoint, struct error *err)
{
	const char *owner = getenv("LISTEN_PID");

	if (owner && strtol(owner, NULL, 10) == getpid())
		return INHERITED_LISTENER;
	return endpoint_listen(endpoint, err);
}

static bool binary_was_replaced(void)
{
	char path[PATH_MAX] = "";

	return readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 &&
	       text_ends(path, " (deleted)");
}

int service_run_daemon(struct arena *arena, const cJSON *options, struct error *err)
{
	const struct sigaction terminate = {.sa_handler = on_termination, .sa_flags = SA_RESTART};
	int64_t last_busy = clock_ms();
	struct endpoint endpoint;
	size_t workers = 0;
	bool is_shared;

	if (endpoint_find(arena, options, &endpoint, err) < 0)
		return -1;
	AUTO_CLOSE int listener = take_listener(&endpoint, err);
	struct pollfd waiting = {.fd = listener, .events = POLLIN};

	if (listener < 0)
		return -1;
	is_shared = listener_is_shared(listener);
	fcntl(listener, F_SETFL, O_NONBLOCK);
	sigaction(SIGTERM, &terminate, NULL);
	sigaction(SIGINT, &terminate, NULL);
	signal(SIGCHLD, SIG_DFL);
	commands_warm_up();
	while (cancel_check(IGNORE_ERROR) == 0 && clock_ms() - last_busy < IDLE_MS) {
		const bool has_client = poll(&waiting, 1, TICK_MS) > 0;

		/* systemd keeps the queue, and starts the new binary for it. */
		if (is_shared && binary_was_replaced())
			break;
		if (has_client) {
			matrix_preload(endpoint.home);
			workers += accept_waiting(listener);
		}
		if (workers)
			last_busy = clock_ms();
		while (workers && waitpid(-1, NULL, WNOHANG) > 0)
			workers--;
	}
	/* Clients that connected before the socket was removed are served. Running jobs go on. */
	if (!is_shared) {
		unlink(endpoint.socket);
		accept_waiting(listener);
	}
	job_records_sweep(path_parent(arena, endpoint.records));
	return 0;
}
