#include "server/flight.h"

#include <pthread.h>
#include <time.h>

#include "base/cancel.h"
#include "base/file.h"
#include "server/pull.h"

enum {
	MOST_FLIGHTS = 256,
	MOST_IDLE_SESSIONS = 16,
};

/* Connections to upstream, which the next flight takes over. */
struct session {
	struct arena *arena;
	struct http *http;
};

struct flights {
	const struct lab *lab;
	pthread_mutex_t mutex; /* guards what follows, and each flight's `next` and `holders` */
	pthread_cond_t ended;
	struct flight *aloft;
	size_t threads;
	/* Each thread joins the one that ended before it, so only the last is left to join. */
	pthread_t last_ended;
	bool any_ended;
	struct session idle[MOST_IDLE_SESSIONS];
	size_t idle_count;
};

struct flight {
	struct arena *arena; /* its thread's, until that lets go */
	struct flights *flights;
	struct flight *next;
	size_t holders;
	struct wanted wanted;
	int64_t started_ms;

	pthread_mutex_t mutex; /* guards what follows */
	pthread_cond_t changed;
	enum flight_stage stage;
	struct content content;
	int64_t length;
	const struct error *failure;
};

static void close_sessions(void *object)
{
	struct flights *flights = object;

	while (flights->idle_count)
		arena_free(flights->idle[--flights->idle_count].arena);
}

struct flights *flights_new(struct arena *arena, const struct lab *lab)
{
	struct flights *flights = NEW(arena, struct flights);

	*flights = (struct flights){
		.lab = lab, .mutex = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};
	arena_defer(arena, close_sessions, flights);
	return flights;
}

void flights_wait(struct flights *flights)
{
	pthread_mutex_lock(&flights->mutex);
	while (flights->threads)
		pthread_cond_wait(&flights->ended, &flights->mutex);
	pthread_mutex_unlock(&flights->mutex);
	if (flights->any_ended)
		pthread_join(flights->last_ended, NULL);
}

static struct session borrow_session(struct flights *flights)
{
	struct session session = {0};

	pthread_mutex_lock(&flights->mutex);
	if (flights->idle_count)
		session = flights->idle[--flights->idle_count];
	pthread_mutex_unlock(&flights->mutex);
	if (!session.arena) {
		session.arena = arena_new();
		session.http = http_new(session.arena, &flights->lab->settings, NULL);
	}
	return session;
}

/* One that has failed is dropped, since it would hold that server unreachable for good. */
static void return_session(struct flights *flights, struct session session, bool failed)
{
	bool kept;

	pthread_mutex_lock(&flights->mutex);
	kept = !failed && flights->idle_count < MOST_IDLE_SESSIONS;
	if (kept)
		flights->idle[flights->idle_count++] = session;
	pthread_mutex_unlock(&flights->mutex);
	if (!kept)
		arena_free(session.arena);
}

static void let_go(void *object)
{
	struct flight *flight = object;
	bool last;

	pthread_mutex_lock(&flight->flights->mutex);
	last = --flight->holders == 0;
	pthread_mutex_unlock(&flight->flights->mutex);
	if (last)
		arena_free(flight->arena);
}

void flight_announce(struct flight *flight, const struct content *content)
{
	pthread_mutex_lock(&flight->mutex);
	flight->content = *content;
	flight->stage = FLIGHT_ARRIVING;
	pthread_cond_broadcast(&flight->changed);
	pthread_mutex_unlock(&flight->mutex);
}

void flight_advance(struct flight *flight, int64_t length)
{
	pthread_mutex_lock(&flight->mutex);
	flight->length = length;
	pthread_cond_broadcast(&flight->changed);
	pthread_mutex_unlock(&flight->mutex);
}

/* It leaves the list first, so that whoever hears of a failure and asks again gets a new try. */
static void land(struct flight *flight, const struct content *content, const struct error *failure)
{
	struct flight **link = &flight->flights->aloft;

	pthread_mutex_lock(&flight->flights->mutex);
	while (*link != flight)
		link = &(*link)->next;
	*link = flight->next;
	pthread_mutex_unlock(&flight->flights->mutex);

	pthread_mutex_lock(&flight->mutex);
	flight->stage = FLIGHT_LANDED;
	flight->content = *content;
	flight->length = content->blob.size;
	flight->failure = failure ? arena_memdup(flight->arena, failure, sizeof(*failure)) : NULL;
	pthread_cond_broadcast(&flight->changed);
	pthread_mutex_unlock(&flight->mutex);
}

static void end_thread(struct flights *flights)
{
	pthread_t earlier;
	bool has_earlier;

	pthread_mutex_lock(&flights->mutex);
	earlier = flights->last_ended;
	has_earlier = flights->any_ended;
	flights->last_ended = pthread_self();
	flights->any_ended = true;
	flights->threads--;
	pthread_cond_broadcast(&flights->ended);
	pthread_mutex_unlock(&flights->mutex);
	if (has_earlier)
		pthread_join(earlier, NULL);
}

static void *fly(void *object)
{
	struct flight *flight = object;
	struct flights *flights = flight->flights;
	const struct lab *lab = flights->lab;
	const struct session session = borrow_session(flights);
	struct content content = {0};
	struct error err;
	const bool failed =
		pull(flight->arena, lab, session.http, flight, &flight->wanted, &content, &err) < 0;

	if (failed)
		lab_warn(lab, &err);
	return_session(flights, session, failed);
	land(flight, &content, failed ? &err : NULL);
	if (!failed && pull_share(lab, &flight->wanted, &content, &err) < 0)
		lab_warn(lab, &err);
	let_go(flight);
	end_thread(flights);
	return NULL;
}

/* The bucket gives whatever has a flight's hash, and that need not be what is at its URL. */
static bool brings(const struct flight *flight, const struct wanted *wanted)
{
	const char *sha256 = flight->wanted.sha256;

	if (!text_equal(flight->wanted.key, wanted->key))
		return false;
	if (sha256 && !wanted->sha256)
		return !flight->flights->lab->bucket;
	return !sha256 || text_equal(sha256, wanted->sha256);
}

static struct flight *find_aloft(const struct flights *flights, const struct wanted *wanted)
{
	struct flight *flight = flights->aloft;

	while (flight && !brings(flight, wanted))
		flight = flight->next;
	return flight;
}

static struct flight *take_off(struct flights *flights, const struct wanted *wanted,
			       struct error *err)
{
	struct arena *arena = arena_new();
	struct flight *flight = NEW(arena, struct flight);
	pthread_t thread;

	*flight = (struct flight){.arena = arena,
				  .flights = flights,
				  .next = flights->aloft,
				  .holders = 1,
				  .wanted = *wanted,
				  .started_ms = clock_ms(),
				  .mutex = PTHREAD_MUTEX_INITIALIZER,
				  .changed = PTHREAD_COND_INITIALIZER};
	flight->wanted.key = arena_strdup(arena, wanted->key);
	flight->wanted.url = arena_strdup(arena, wanted->url);
	flight->wanted.sha256 = arena_strdup(arena, wanted->sha256);
	flight->wanted.accept = arena_strdup(arena, wanted->accept);
	flight->wanted.commit = arena_strdup(arena, wanted->commit);
	errno = pthread_create(&thread, NULL, fly, flight);
	if (errno) {
		error_errno(err, "cannot start a download");
		arena_free(arena);
		return NULL;
	}
	flights->aloft = flight;
	flights->threads++;
	return flight;
}

int flight_join(struct arena *arena, struct flights *flights, const struct wanted *wanted,
		struct flight **out, bool *started, struct error *err)
{
	struct flight *flight;

	pthread_mutex_lock(&flights->mutex);
	while (!(flight = find_aloft(flights, wanted)) && flights->threads >= MOST_FLIGHTS)
		pthread_cond_wait(&flights->ended, &flights->mutex);
	*started = !flight;
	if (!flight && cancel_check(err) == 0)
		flight = take_off(flights, wanted, err);
	if (flight)
		flight->holders++;
	pthread_mutex_unlock(&flights->mutex);
	if (!flight)
		return -1;
	arena_defer(arena, let_go, flight);
	*out = flight;
	return 0;
}

static int unlock_with_stage(struct flight *flight, struct error *err)
{
	const int result = flight->failure ? -1 : (int)flight->stage;

	if (flight->failure)
		*err = *flight->failure;
	pthread_mutex_unlock(&flight->mutex);
	return result;
}

int flight_await(struct flight *flight, enum flight_stage stage, int64_t age_ms,
		 struct content *out, struct error *err)
{
	int64_t left_ms;

	pthread_mutex_lock(&flight->mutex);
	while (flight->stage < stage && !age_ms)
		pthread_cond_wait(&flight->changed, &flight->mutex);
	while (flight->stage < stage && (left_ms = flight->started_ms + age_ms - clock_ms()) > 0) {
		const int64_t end_ms = wall_clock_ms() + left_ms;

		pthread_cond_timedwait(&flight->changed, &flight->mutex,
				       &(struct timespec){end_ms / 1000, end_ms % 1000 * 1000000});
	}
	*out = flight->content;
	return unlock_with_stage(flight, err);
}

int64_t flight_age(const struct flight *flight)
{
	return clock_ms() - flight->started_ms;
}

int flight_await_bytes(struct flight *flight, int64_t offset, int64_t *length, struct error *err)
{
	pthread_mutex_lock(&flight->mutex);
	while (flight->stage != FLIGHT_LANDED && flight->length <= offset)
		pthread_cond_wait(&flight->changed, &flight->mutex);
	*length = flight->length;
	return unlock_with_stage(flight, err);
}
