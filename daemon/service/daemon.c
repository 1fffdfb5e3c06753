/* The daemon: accepts connections, forks a worker for each, and leaves when idle. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/cancel.h"
#include "base/file.h"
#include "commands/command_table.h"
#include "db/matrix.h"
#include "service/endpoint.h"
#include "service/record.h"
#include "service/worker.h"

enum {
	IDLE_MS = 5 * 60 * 1000,
	TICK_MS = 1000,
};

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

/* The one that systemd or the starting client made; else a new one. */
static int take_listener(const struct endpoint *endpoint, struct error *err)
{
	const char *owner = getenv("LISTEN_PID");

	if (owner && strtol(owner, NULL, 10) == getpid())
		return INHERITED_LISTENER;
	AUTO_CLOSE int lock = file_lock(endpoint->lock, true, err);
	AUTO_CLOSE int rival = lock < 0 ? -1 : endpoint_connect(endpoint->socket);

	if (rival >= 0)
		return error_set(err, STATUS_PROBLEM, CAUSE_BUSY, "a daemon is already running");
	return lock < 0 ? -1 : endpoint_listen(endpoint, err);
}

static bool binary_was_replaced(void)
{
	char path[PATH_MAX] = "";

	return readlink("/proc/self/exe", path, sizeof(path) - 1) > 0 &&
	       text_ends(path, " (deleted)");
}

int service_serve(struct arena *arena, const cJSON *options, struct error *err)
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
			matrix_read_ahead(endpoint.home);
			workers += accept_waiting(listener);
		}
		if (workers)
			last_busy = clock_ms();
		while (workers && waitpid(-1, NULL, WNOHANG) > 0)
			workers--;
	}
	/* Whoever connected before the name went is still served. Running jobs go on. */
	if (!is_shared) {
		unlink(endpoint.socket);
		accept_waiting(listener);
	}
	records_sweep(path_parent(arena, endpoint.records));
	return 0;
}
