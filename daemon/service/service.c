/* The client's side of the socket. */
#include "service/service.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/file.h"
#include "base/process.h"
#include "commands/command_table.h"
#include "config/load.h"
#include "env/transaction.h"
#include "service/endpoint.h"
#include "service/protocol.h"

enum {
	GREETING_SECONDS = 10
};

static volatile sig_atomic_t job_connection = -1;

void service_cancel(void)
{
	const int number = errno;

	cancel_request();
	if (job_connection >= 0)
		fd_write_all(job_connection, "\n", 1);
	errno = number;
}

static _Noreturn void become_daemon(const char *home, int listener)
{
	char pid[32];
	int nothing;

	/* By way of a copy, since dup2() onto itself would leave close-on-exec set. */
	dup2(fcntl(listener, F_DUPFD, INHERITED_LISTENER + 1), INHERITED_LISTENER);
	nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(nothing, fd);
	/* A pipe that the daemon held open would keep the client's caller waiting. */
	process_close_descriptors(INHERITED_LISTENER + 1);
	snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("LISTEN_PID", pid, 1);
	setenv("ENVD_HOME", home, 1);
	if (chdir("/") == 0)
		execl("/proc/self/exe", "envd", "daemon", "run", (char *)NULL);
	_exit(1);
}

/* False, with nothing sent, unless a daemon that can work for this client answers there. */
static bool connect_to(struct arena *arena, const char *socket, struct channel *out)
{
	*out = (struct channel){endpoint_connect(socket), {.arena = arena}};
	if (out->fd < 0)
		return false;
	if (text_equal(
		    json_string(channel_receive_within(arena, out, GREETING_SECONDS), "identity"),
		    endpoint_identity(arena)))
		return true;
	close(out->fd);
	out->fd = -1;
	return false;
}

static bool connect_to_either(struct arena *arena, const struct endpoint *endpoint,
			      struct channel *out)
{
	return connect_to(arena, endpoint->socket, out) ||
	       connect_to(arena, endpoint->shared_socket, out);
}

/* The socket exists before the daemon does, so the first client just waits in its queue. */
static int start_unless_listening(const struct endpoint *endpoint, struct error *err)
{
	AUTO_CLOSE const int listener = endpoint_listen(endpoint, err);
	pid_t child;

	if (listener < 0)
		return err->cause == CAUSE_BUSY ? 0 : -1;
	if (access("/proc/self/exe", X_OK) < 0 || (child = fork()) < 0)
		return error_errno(err, "cannot start it");
	if (child == 0) {
		if (setsid() >= 0 && fork() == 0)
			become_daemon(endpoint->home, listener);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	return 0;
}

static int hand_over(struct arena *arena, cJSON *request, struct channel *channel,
		     struct error *err)
{
	struct endpoint endpoint;

	if (endpoint_find(arena, json_get(request, "options"), &endpoint, err) < 0 ||
	    context_capture(arena, request, err) < 0)
		return -1;
	if (!connect_to_either(arena, &endpoint, channel)) {
		if (start_unless_listening(&endpoint, err) < 0)
			return -1;
		if (!connect_to(arena, endpoint.socket, channel))
			return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
					 "it does not answer");
	}
	json_put(request, "records", endpoint.records);
	channel_send(channel, request);
	return 0;
}

int service_run(struct arena *arena, cJSON *request, bool in_process,
		const struct reporter *reporter, struct outcome *out, struct error *err)
{
	struct channel channel = {.fd = -1};
	bool has_outcome;

	if (!in_process && hand_over(arena, request, &channel, err) < 0 &&
	    err->status == STATUS_LOCAL)
		report_note(reporter, "working without the daemon: %s", err->message);
	if (channel.fd < 0) {
		out->result = commands_run(arena, request, reporter, &out->status);
		return 0;
	}
	job_connection = channel.fd;
	if (cancel_check(IGNORE_ERROR) < 0)
		service_cancel();
	has_outcome = channel_relay(arena, &channel, reporter, out);
	job_connection = -1;
	close(channel.fd);
	return has_outcome ? 0 : job_died(err);
}

cJSON *service_result(struct arena *arena, const struct error *err)
{
	return commands_result(arena, err);
}

int service_recover(const char *prefix, const struct reporter *reporter, struct error *err)
{
	env_recover(prefix, reporter);
	return env_check_state(prefix, err);
}

int service_home(struct arena *arena, const cJSON *options, const char **out, struct error *err)
{
	struct given_settings given;

	if (given_settings_parse(arena, options, &given, err) < 0)
		return -1;
	return settings_load_home(arena, &given, out, err);
}

int service_lab_server(const cJSON *options, const struct strings *operands,
		       const struct reporter *reporter, cJSON *result, struct error *err)
{
	return commands_serve(options, operands, reporter, result, err);
}

int service_control(struct arena *arena, const cJSON *options, bool stop, int *pid,
		    struct error *err)
{
	cJSON *request = json_new(arena);
	struct endpoint endpoint;
	struct channel channel;

	*pid = 0;
	if (endpoint_find(arena, options, &endpoint, err) < 0)
		return -1;
	if (!connect_to_either(arena, &endpoint, &channel))
		return 0;
	json_put(request, "control", stop ? "stop" : "status");
	if (channel_send(&channel, request) == 0)
		*pid = (int)json_integer(channel_receive(arena, &channel), "pid");
	close(channel.fd);
	return 0;
}
