/* The server's life: its start, the maintenance that recurs, and a clean end. */
#include "server/server.h"

#include <errno.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

#include "base/error.h"
#include "server/access.h"
#include "server/builds.h"
#include "server/metrics.h"
#include "server/policy.h"
#include "server/shared_download.h"
#include "server/status.h"

enum {
	MAINTENANCE_SECONDS = 5,
	ROUNDS_PER_MINUTE = 60 / MAINTENANCE_SECONDS,
	REFUSALS_KEPT_SECONDS = 30 * 24 * 60 * 60,
	DRAIN_MS = 20 * 1000,
	DRAIN_POLL_MS = 20,
};

struct maintenance {
	const struct server *server;
	sem_t stop;
	pthread_t thread;
};

int64_t wall_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const char *time_text(struct arena *arena, int64_t seconds)
{
	const time_t moment = seconds;
	char text[32] = "";
	struct tm parts;

	if (gmtime_r(&moment, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return arena_strdup(arena, text);
}

void server_warn(const struct server *server, const struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (err->status != STATUS_CANCELLED)
		report_warning(server->reporter, cause_name(err->cause), "%s",
			       policy_redact(scratch, server, err->message));
}

static int maintain(const struct server *server, int64_t round, struct error *err)
{
	/* A revocation has to arrive even where the disk has no room for the counters. */
	const int saved = metrics_save(server, err);

	reserve_fill(server);
	if (access_share(server, err) < 0 || saved < 0)
		return -1;
	if (round % ROUNDS_PER_MINUTE)
		return 0;
	if (db_resource_forget_refusals(server->db, time(NULL) - REFUSALS_KEPT_SECONDS, err) < 0)
		return -1;
	return builds_import_from_bucket(server, err);
}

static void *maintain_until_stopped(void *object)
{
	struct maintenance *maintenance = object;
	bool was_failing = false;
	int64_t round = 0;

	do {
		struct error err;
		const bool failing = maintain(maintenance->server, round++, &err) < 0;

		if (failing && !was_failing)
			server_warn(maintenance->server, &err);
		was_failing = failing;
	} while (sem_timedwait(&maintenance->stop,
			       &(struct timespec){time(NULL) + MAINTENANCE_SECONDS, 0}) < 0);
	return NULL;
}

static int announce(struct arena *arena, const struct server *server, struct error *err)
{
	const char *join;

	if (access_join_command(arena, server, server->url, &join, err) < 0)
		return -1;
	report_note(server->reporter, "Serving '%s' at %s. A machine joins with:\n%s", server->root,
		    server->url, join);
	report_note(server->reporter, "To let someone %s:\nenvd serve token add NAME --root %s",
		    server->is_private ? "in" : "publish builds",
		    text_shell_word(arena, server->root));
	return 0;
}

static void await_stop(struct server *server, const sigset_t *signals)
{
	struct error err;
	int number;

	while (sigwait(signals, &number) == 0 && number == SIGHUP)
		if (access_log_open(server, &err) < 0)
			server_warn(server, &err);
}

/* A second signal ends the wait. */
static void drain(const struct server *server, const sigset_t *signals)
{
	const struct timespec pause = {.tv_nsec = 1000000L * DRAIN_POLL_MS};
	const int64_t end = clock_ms() + DRAIN_MS;

	while (server->counts[COUNT_OPEN_REQUESTS] && clock_ms() < end) {
		const int number = sigtimedwait(signals, NULL, &pause);

		if (number == SIGINT || number == SIGTERM)
			return;
	}
}

static int serve(struct arena *arena, struct server *server, const sigset_t *signals,
		 struct listener *listener, struct error *err)
{
	struct maintenance maintenance = {.server = server};
	int result;

	sem_init(&maintenance.stop, 0, 0);
	errno = pthread_create(&maintenance.thread, NULL, maintain_until_stopped, &maintenance);
	if (errno)
		return error_errno(err, "cannot start a thread");
	status_record_start(server);
	result = announce(arena, server, err);
	if (result == 0)
		await_stop(server, signals);
	listener_quiesce(listener);
	drain(server, signals);
	cancel_request();
	sem_post(&maintenance.stop);
	pthread_join(maintenance.thread, NULL);
	return result;
}

int server_run(struct arena *arena, const struct server_options *options,
	       const struct reporter *reporter, struct error *err)
{
	struct server *server = NEW(arena, struct server);
	struct listener *listener;
	sigset_t signals;
	int result;

	*server = (struct server){.options = options, .reporter = reporter, .access_log = -1};
	if (server_open(arena, server, err) < 0 || access_ensure_key(server, err) < 0)
		return -1;
	/* Every thread inherits this, so the signals come to sigwait() alone. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	result = listener_start(arena, server, &listener, err);
	if (result == 0) {
		result = serve(arena, server, &signals, listener, err);
		listener_stop(listener);
	}
	download_table_wait(server->downloads);
	if (result == 0 && metrics_save(server, err) < 0)
		server_warn(server, err);
	return result;
}
