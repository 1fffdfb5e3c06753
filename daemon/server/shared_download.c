#include "server/shared_download.h"

#include <time.h>

#include "base/error.h"
#include "base/file.h"

enum {
	MOST_DOWNLOADS = 256,
	MOST_IDLE_SESSIONS = 16,
};

/* Open connections to upstream, which the next download takes over. */
struct session {
	struct arena *arena;
	struct http *http;
};

struct download_table {
	const struct server *server;
	pthread_mutex_t mutex; /* guards what follows, and each download's `next` */
	pthread_cond_t ended;
	struct shared_download *running;
	size_t threads;
	/* Each thread joins the one that ended before it, so only the last is left to join. */
	pthread_t last_ended;
	bool any_ended;
	struct session idle[MOST_IDLE_SESSIONS];
	size_t idle_count;
};

struct shared_download {
	struct arena *arena; /* only its thread allocates from it; the last holder frees it */
	struct download_table *table;
	struct shared_download *next;
	_Atomic size_t holders;
	struct wanted wanted;
	int64_t started_ms;

	pthread_mutex_t mutex; /* guards what follows */
	pthread_cond_t changed;
	enum download_stage stage;
	struct content content;
	int64_t length;
	const struct error *failure;
};

static void close_sessions(void *object)
{
	struct download_table *table = object;

	while (table->idle_count)
		arena_free(table->idle[--table->idle_count].arena);
}

struct download_table *download_table_new(struct arena *arena, const struct server *server)
{
	struct download_table *table = NEW(arena, struct download_table);

	*table = (struct download_table){.server = server,
					 .mutex = PTHREAD_MUTEX_INITIALIZER,
					 .ended = PTHREAD_COND_INITIALIZER};
	arena_defer(arena, close_sessions, table);
	return table;
}

void download_table_wait(struct download_table *table)
{
	pthread_mutex_lock(&table->mutex);
	while (table->threads)
		pthread_cond_wait(&table->ended, &table->mutex);
	pthread_mutex_unlock(&table->mutex);
	if (table->any_ended)
		pthread_join(table->last_ended, NULL);
}

static struct session borrow_session(struct download_table *table)
{
	struct session session = {0};

	pthread_mutex_lock(&table->mutex);
	if (table->idle_count)
		session = table->idle[--table->idle_count];
	pthread_mutex_unlock(&table->mutex);
	if (!session.arena) {
		session.arena = arena_new();
		session.http = http_new(session.arena, &table->server->settings, NULL);
	}
	return session;
}

/* A session that has failed is dropped: it would remember that host as unreachable for good. */
static void return_session(struct download_table *table, struct session session, bool failed)
{
	bool kept;

	pthread_mutex_lock(&table->mutex);
	kept = !failed && table->idle_count < MOST_IDLE_SESSIONS;
	if (kept)
		table->idle[table->idle_count++] = session;
	pthread_mutex_unlock(&table->mutex);
	if (!kept)
		arena_free(session.arena);
}

static void release(void *object)
{
	struct shared_download *download = object;

	if (--download->holders == 0)
		arena_free(download->arena);
}

void download_announce(struct shared_download *download, const struct content *content)
{
	AUTO_LOCK(&download->mutex);

	download->content = *content;
	download->stage = DOWNLOAD_ARRIVING;
	pthread_cond_broadcast(&download->changed);
}

void download_advance(struct shared_download *download, int64_t length)
{
	AUTO_LOCK(&download->mutex);

	download->length = length;
	pthread_cond_broadcast(&download->changed);
}

/* It leaves the list first, so that a client that retries after a failure starts a new download. */
static void finish(struct shared_download *download, const struct content *content,
		   const struct error *failure)
{
	struct shared_download **link = &download->table->running;

	pthread_mutex_lock(&download->table->mutex);
	while (*link != download)
		link = &(*link)->next;
	*link = download->next;
	pthread_mutex_unlock(&download->table->mutex);

	pthread_mutex_lock(&download->mutex);
	download->stage = DOWNLOAD_FINISHED;
	download->content = *content;
	download->length = content->blob.size;
	download->failure =
		failure ? arena_memdup(download->arena, failure, sizeof(*failure)) : NULL;
	pthread_cond_broadcast(&download->changed);
	pthread_mutex_unlock(&download->mutex);
}

static void end_thread(struct download_table *table)
{
	pthread_t earlier;
	bool has_earlier;

	pthread_mutex_lock(&table->mutex);
	earlier = table->last_ended;
	has_earlier = table->any_ended;
	table->last_ended = pthread_self();
	table->any_ended = true;
	table->threads--;
	pthread_cond_broadcast(&table->ended);
	pthread_mutex_unlock(&table->mutex);
	if (has_earlier)
		pthread_join(earlier, NULL);
}

static void *run_download(void *object)
{
	struct shared_download *download = object;
	struct download_table *table = download->table;
	const struct server *server = table->server;
	const struct session session = borrow_session(table);
	struct content content = {0};
	struct error err;
	const bool failed = cache_fill(download->arena, server, session.http, download,
				       &download->wanted, &content, &err) < 0;

	if (failed)
		server_warn(server, &err);
	return_session(table, session, failed);
	finish(download, &content, failed ? &err : NULL);
	if (!failed && cache_fill_share(server, &download->wanted, &content, &err) < 0)
		server_warn(server, &err);
	release(download);
	end_thread(table);
	return NULL;
}

/*
 * A download with a hash may take its bytes from the bucket, and they need not be those at its URL.
 * So with a bucket, a request that gives no hash cannot join it.
 */
static bool brings(const struct shared_download *download, const struct wanted *wanted)
{
	const char *sha256 = download->wanted.sha256;

	if (!text_equal(download->wanted.key, wanted->key))
		return false;
	if (sha256 && !wanted->sha256)
		return !download->table->server->bucket;
	return !sha256 || text_equal(sha256, wanted->sha256);
}

static struct shared_download *find_running(const struct download_table *table,
					    const struct wanted *wanted)
{
	struct shared_download *download = table->running;

	while (download && !brings(download, wanted))
		download = download->next;
	return download;
}

static struct shared_download *start_download(struct download_table *table,
					      const struct wanted *wanted, struct error *err)
{
	struct arena *arena = arena_new();
	struct shared_download *download = NEW(arena, struct shared_download);
	pthread_t thread;

	*download = (struct shared_download){.arena = arena,
					     .table = table,
					     .next = table->running,
					     .holders = 1,
					     .wanted = *wanted,
					     .started_ms = clock_ms(),
					     .mutex = PTHREAD_MUTEX_INITIALIZER,
					     .changed = PTHREAD_COND_INITIALIZER};
	download->wanted.key = arena_strdup(arena, wanted->key);
	download->wanted.url = arena_strdup(arena, wanted->url);
	download->wanted.sha256 = arena_strdup(arena, wanted->sha256);
	download->wanted.accept = arena_strdup(arena, wanted->accept);
	download->wanted.commit = arena_strdup(arena, wanted->commit);
	errno = pthread_create(&thread, NULL, run_download, download);
	if (errno) {
		error_errno(err, "cannot start a download");
		arena_free(arena);
		return NULL;
	}
	table->running = download;
	table->threads++;
	return download;
}

int download_join(struct arena *arena, struct download_table *table, const struct wanted *wanted,
		  struct shared_download **out, bool *started, struct error *err)
{
	AUTO_LOCK(&table->mutex);

	while (!(*out = find_running(table, wanted)) && table->threads >= MOST_DOWNLOADS)
		pthread_cond_wait(&table->ended, &table->mutex);
	*started = !*out;
	if (!*out && cancel_check(err) == 0)
		*out = start_download(table, wanted, err);
	if (!*out)
		return -1;
	(*out)->holders++;
	arena_defer(arena, release, *out);
	return 0;
}

static int stage_or_failure(const struct shared_download *download, struct error *err)
{
	if (download->failure)
		*err = *download->failure;
	return download->failure ? -1 : (int)download->stage;
}

int download_await(struct shared_download *download, enum download_stage stage, int64_t age_ms,
		   struct content *out, struct error *err)
{
	AUTO_LOCK(&download->mutex);
	int64_t left_ms;

	while (download->stage < stage && !age_ms)
		pthread_cond_wait(&download->changed, &download->mutex);
	while (download->stage < stage &&
	       (left_ms = download->started_ms + age_ms - clock_ms()) > 0) {
		const int64_t end_ms = wall_clock_ms() + left_ms;

		pthread_cond_timedwait(&download->changed, &download->mutex,
				       &(struct timespec){end_ms / 1000, end_ms % 1000 * 1000000});
	}
	*out = download->content;
	return stage_or_failure(download, err);
}

int64_t download_age(const struct shared_download *download)
{
	return clock_ms() - download->started_ms;
}

int download_await_bytes(struct shared_download *download, int64_t offset, int64_t *length,
			 struct error *err)
{
	AUTO_LOCK(&download->mutex);

	while (download->stage != DOWNLOAD_FINISHED && download->length <= offset)
		pthread_cond_wait(&download->changed, &download->mutex);
	*length = download->length;
	return stage_or_failure(download, err);
}
