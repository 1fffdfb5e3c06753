/* The server's life: start, the chores that recur, and a clean end. */
#include "server/server.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

#include "base/cancel.h"
#include "server/access.h"
#include "server/access_log.h"
#include "server/builds.h"
#include "server/flight.h"
#include "server/listener.h"
#include "server/metrics.h"
#include "server/reserve.h"

enum {
	CHORE_SECONDS = 5,
	CHORES_PER_MINUTE = 60 / CHORE_SECONDS,
	REFUSALS_KEPT_SECONDS = 30 * 24 * 60 * 60,
	DRAIN_MS = 20 * 1000,
	DRAIN_POLL_MS = 20,
};

struct chores {
	const struct lab *lab;
	sem_t stop;
	pthread_t thread;
};

static int do_chores(const struct lab *lab, int64_t round, struct error *err)
{
	/* A revocation has to arrive even where the disk has no room for the counters. */
	const int saved = metrics_save(lab, err);

	reserve_fill(lab);
	if (access_share(lab, err) < 0 || saved < 0)
		return -1;
	if (round % CHORES_PER_MINUTE)
		return 0;
	if (lab_resource_forget_refusals(lab->db, time(NULL) - REFUSALS_KEPT_SECONDS, err) < 0)
		return -1;
	return builds_learn(lab, err);
}

static void *keep_house(void *object)
{
	struct chores *chores = object;
	bool was_failing = false;
	int64_t round = 0;

	do {
		struct error err;
		const bool failing = do_chores(chores->lab, round++, &err) < 0;

		if (failing && !was_failing)
			lab_warn(chores->lab, &err);
		was_failing = failing;
	} while (sem_timedwait(&chores->stop, &(struct timespec){time(NULL) + CHORE_SECONDS, 0}) <
		 0);
	return NULL;
}

static int announce(struct arena *arena, const struct lab *lab, struct error *err)
{
	const char *join;

	if (access_join_command(arena, lab, lab->url, &join, err) < 0)
		return -1;
	report_note(lab->reporter, "Serving '%s' at %s. A machine joins with:\n%s", lab->root,
		    lab->url, join);
	report_note(lab->reporter, "To let someone %s:\nenvd serve token add NAME --root %s",
		    lab->is_private ? "in" : "publish builds", text_shell_word(arena, lab->root));
	return 0;
}

static void await_stop(const struct lab *lab, const sigset_t *signals)
{
	struct error err;
	int number;

	while (sigwait(signals, &number) == 0 && number == SIGHUP)
		if (access_log_reopen(lab->log, &err) < 0)
			lab_warn(lab, &err);
}

/* A second signal ends the wait. */
static void drain(const struct lab *lab, const sigset_t *signals)
{
	const struct timespec pause = {.tv_nsec = 1000000L * DRAIN_POLL_MS};
	const int64_t end = clock_ms() + DRAIN_MS;

	while (metrics_get(lab->metrics, COUNT_OPEN_REQUESTS) && clock_ms() < end) {
		const int number = sigtimedwait(signals, NULL, &pause);

		if (number == SIGINT || number == SIGTERM)
			return;
	}
}

static int serve(struct arena *arena, const struct lab *lab, const sigset_t *signals,
		 struct listener *listener, struct error *err)
{
	struct chores chores = {.lab = lab};
	int result;

	sem_init(&chores.stop, 0, 0);
	errno = pthread_create(&chores.thread, NULL, keep_house, &chores);
	if (errno)
		return error_errno(err, "cannot start a thread");
	result = announce(arena, lab, err);
	if (result == 0)
		await_stop(lab, signals);
	listener_quiesce(listener);
	drain(lab, signals);
	cancel_request();
	sem_post(&chores.stop);
	pthread_join(chores.thread, NULL);
	return result;
}

int server_run(struct arena *arena, const cJSON *options, const struct reporter *reporter,
	       struct error *err)
{
	struct lab *lab = NEW(arena, struct lab);
	struct listener *listener;
	sigset_t signals;
	int result;

	if (lab_open_to_serve(arena, options, reporter, lab, err) < 0 ||
	    access_ensure_key(lab, err) < 0)
		return -1;
	/* Every thread inherits this, so the signals come to sigwait() alone. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	result = listener_start(arena, options, lab, &listener, err);
	if (result == 0) {
		result = serve(arena, lab, &signals, listener, err);
		listener_stop(listener);
	}
	flights_wait(lab->flights);
	if (result == 0 && metrics_save(lab, err) < 0)
		lab_warn(lab, err);
	return result;
}
