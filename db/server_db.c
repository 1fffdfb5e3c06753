/* The server's database: its layout, and the one connection that threads share. */
#include <fcntl.h>
#include <pthread.h>

#include "base/file.h"
#include "base/map.h"
#include "base/thread.h"
#include "db/server_db_query.h"

/* In order. One that has been released is never edited: add the next. */
static const char *const migrations[] = {
	"CREATE TABLE blobs (sha256 TEXT PRIMARY KEY, size INT, stamp INT, used INT) WITHOUT ROWID;"
	"CREATE INDEX blobs_by_use ON blobs (used);"
	"CREATE TABLE resources (key TEXT PRIMARY KEY, status INT, sha256 TEXT, url TEXT,"
	" content_type TEXT, etag TEXT, last_modified TEXT, start INT, file_size INT, checked INT);"
	"CREATE INDEX resources_by_blob ON resources (sha256);"
	"CREATE TABLE links (digest TEXT PRIMARY KEY) WITHOUT ROWID;"
	"CREATE TABLE pins (item TEXT, name TEXT, owner TEXT, PRIMARY KEY (item, name));"
	"CREATE TABLE builds (key TEXT PRIMARY KEY, sha256 TEXT, record TEXT, seconds INT,"
	" created INT);"
	"CREATE INDEX builds_by_blob ON builds (sha256);"
	"CREATE TABLE credentials (kind TEXT, id TEXT, name TEXT, secret TEXT, created INT,"
	" PRIMARY KEY (kind, id));"
	"CREATE TABLE counters (name TEXT PRIMARY KEY, value INT);",

	"CREATE TABLE public_blobs (sha256 TEXT PRIMARY KEY, is_proven INT) WITHOUT ROWID;"
	"INSERT INTO public_blobs SELECT sha256, 0 FROM blobs;"
	"REPLACE INTO public_blobs SELECT sha256, 1 FROM builds;",

	"ALTER TABLE credentials ADD COLUMN expires INT NOT NULL DEFAULT 0;",
};

struct server_db {
	pthread_mutex_t mutex; /* recursive, since a transaction holds it too */
	sqlite3 *connection;
	struct arena *arena;
	struct map statements;
	struct room_maker room;
};

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

static sqlite3_stmt *compiled(struct server_db *db, const char *sql)
{
	sqlite3_stmt *statement = map_get(&db->statements, sql);

	if (!statement &&
	    sqlite3_prepare_v2(db->connection, sql, -1, &statement, NULL) == SQLITE_OK) {
		arena_defer(db->arena, finalize, statement);
		map_put(db->arena, &db->statements, sql, statement);
	}
	return statement;
}

struct query query_begin(struct server_db *db, const char *sql, const struct value *values)
{
	sqlite3_stmt *statement;

	pthread_mutex_lock(&db->mutex);
	statement = compiled(db, sql);
	for (int i = 0; values && i < sqlite3_bind_parameter_count(statement); i++) {
		if (values[i].is_text)
			sqlite3_bind_text(statement, i + 1, values[i].text, -1, SQLITE_STATIC);
		else
			sqlite3_bind_int64(statement, i + 1, values[i].number);
	}
	return (struct query){db, statement};
}

void query_end(const struct query *query)
{
	sqlite3_reset(query->statement);
	pthread_mutex_unlock(&query->db->mutex);
}

int query_next(const struct query *query, struct error *err)
{
	if (!query->statement)
		return sql_error(query->db->connection, err);
	return sql_step(query->statement, err);
}

int64_t query_number(const struct query *query, int column)
{
	return sqlite3_column_int64(query->statement, column);
}

const char *query_text(struct arena *arena, const struct query *query, int column)
{
	return sql_text(arena, query->statement, column);
}

int query_run(struct server_db *db, const char *sql, const struct value *values, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(db, sql, values);

	return query_next(&query, err);
}

/* Making room writes to the database too, and must not set itself off again. */
static bool has_made_room(struct server_db *db, enum durability durability, const struct error *why)
{
	static _Thread_local bool is_making_room;
	bool made;

	if (is_making_room || why->cause != CAUSE_DISK_FULL)
		return false;
	is_making_room = true;
	made = db->room.make(db->room.context, durability == DURABLE);
	is_making_room = false;
	return made;
}

int query_write(struct server_db *db, const char *sql, const struct value *values,
		struct error *err)
{
	while (query_run(db, sql, values, err) < 0)
		if (!has_made_room(db, MAY_BE_LOST, err))
			return -1;
	return 0;
}

int query_list(struct arena *arena, struct server_db *db, const char *sql,
	       const struct value *values, struct strings *out, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(db, sql, values);
	int step;

	while ((step = query_next(&query, err)) > 0)
		VEC_PUSH(arena, out, query_text(arena, &query, 0));
	return step;
}

int query_one_number(struct server_db *db, const char *sql, const struct value *values,
		     int64_t *out, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(db, sql, values);
	const int found = query_next(&query, err);

	*out = found > 0 ? query_number(&query, 0) : 0;
	return found;
}

static int try_transaction(struct server_db *db, enum durability durability, transaction_body *body,
			   const void *context, struct error *err)
{
	AUTO_LOCK(&db->mutex);
	const char *begin = durability == DURABLE ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
						  : "BEGIN IMMEDIATE";
	const bool failed = sql_run(db->connection, begin, err) < 0 || body(db, context, err) < 0 ||
			    sql_run(db->connection, "COMMIT", err) < 0;

	if (failed)
		sqlite3_exec(db->connection, "ROLLBACK", NULL, NULL, NULL);
	sqlite3_exec(db->connection, "PRAGMA synchronous = NORMAL", NULL, NULL, NULL);
	return failed ? -1 : 0;
}

int transaction_run(struct server_db *db, enum durability durability, transaction_body *body,
		    const void *context, struct error *err)
{
	while (try_transaction(db, durability, body, context, err) < 0)
		if (!has_made_room(db, durability, err))
			return -1;
	return 0;
}

static int migrate(struct server_db *db, const void *path, struct error *err)
{
	const int latest = COUNT_OF(migrations);
	int version;

	if (sql_user_version(db->connection, &version, err) < 0)
		return -1;
	if (version < 0 || version > latest) {
		error_set(err, STATUS_LOCAL, CAUSE_DATABASE_TOO_NEW,
			  "'%s' was written by a newer envd (schema %d, where this one knows %d)",
			  (const char *)path, version, latest);
		return error_advice(err, "Upgrade envd, or give this one its own --root.");
	}
	/* A current database is not written to, so that it opens on a full disk. */
	if (version == latest)
		return 0;
	for (; version < latest; version++)
		if (sql_run(db->connection, migrations[version], err) < 0)
			return -1;
	return sql_run(db->connection, arena_printf(db->arena, "PRAGMA user_version = %d", latest),
		       err);
}

static void release(void *object)
{
	struct server_db *db = object;

	arena_free(db->arena);
	pthread_mutex_destroy(&db->mutex);
}

/* WAL's index is shared memory, which a second machine would not see. */
static const char *journal_for(const char *path)
{
	return disk_may_be_shared(path) ? "PRAGMA journal_mode = DELETE"
					: "PRAGMA journal_mode = WAL";
}

int server_db_open(struct arena *arena, const char *path, struct room_maker room,
		   struct server_db **out, struct error *err)
{
	struct server_db *db = *out = NEW(arena, struct server_db);
	/* It holds the signing keys. SQLite gives its journal the same mode. */
	const int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || close(fd) < 0)
		return error_errno(err, "cannot open '%s'", path);
	*db = (struct server_db){.mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP,
				 .arena = arena_new(),
				 .room = room};
	arena_defer(arena, release, db);
	if (sql_open(db->arena, path, SQLITE_OPEN_READWRITE, &db->connection, err) < 0)
		return -1;
	while (sql_run(db->connection, journal_for(path), err) < 0)
		if (!has_made_room(db, DURABLE, err))
			return -1;
	return transaction_run(db, DURABLE, migrate, path, err);
}
