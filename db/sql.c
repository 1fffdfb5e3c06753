#include "db/sql.h"

#include <errno.h>

enum {
	BUSY_TIMEOUT_MS = 10000
};

static void close_database(void *database)
{
	sqlite3_close_v2(database);
}

static enum cause cause_of(sqlite3 *database, int result)
{
	const int number = sqlite3_system_errno(database);

	switch (result) {
	case SQLITE_IOERR:
	case SQLITE_CANTOPEN:
		return number == ENOSPC || number == EDQUOT ? CAUSE_DISK_FULL : CAUSE_LOCAL_FAULT;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
	case SQLITE_ERROR: /* our statements are fixed, so a table or a column is amiss */
		return CAUSE_DATABASE_DAMAGED;
	case SQLITE_FULL:
		return CAUSE_DISK_FULL;
	default:
		return CAUSE_LOCAL_FAULT;
	}
}

void sql_record_error(sqlite3 *database, struct error *err)
{
	const char *path = sqlite3_db_filename(database, "main");

	error_record(err, STATUS_LOCAL, cause_of(database, sqlite3_errcode(database)),
		     "cannot use the database '%s': %s",
		     path && *path ? path : ":memory:", sqlite3_errmsg(database));
}

int sql_open(struct arena *arena, const char *path, int flags, sqlite3 **out, struct error *err)
{
	const int result = sqlite3_open_v2(path, out, flags | SQLITE_OPEN_NOMUTEX, NULL);

	arena_defer(arena, close_database, *out);
	if (result != SQLITE_OK)
		return error_set(err, STATUS_LOCAL, cause_of(*out, result),
				 "cannot open the database '%s': %s", path, sqlite3_errstr(result));
	sqlite3_busy_timeout(*out, BUSY_TIMEOUT_MS);
	return 0;
}

int sql_run(sqlite3 *database, const char *sql, struct error *err)
{
	if (sqlite3_exec(database, sql, NULL, NULL, NULL) != SQLITE_OK)
		return sql_error(database, err);
	return 0;
}

int sql_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **out, struct error *err)
{
	if (sqlite3_prepare_v2(database, sql, -1, out, NULL) != SQLITE_OK)
		return sql_error(database, err);
	return 0;
}

int sql_step(sqlite3_stmt *statement, struct error *err)
{
	const int result = sqlite3_step(statement);

	if (result != SQLITE_ROW && result != SQLITE_DONE)
		return sql_error(sqlite3_db_handle(statement), err);
	return result == SQLITE_ROW;
}

int sql_finish(sqlite3_stmt *statement, struct error *err)
{
	const int result = sql_step(statement, err);

	sqlite3_reset(statement);
	sqlite3_clear_bindings(statement);
	return result < 0 ? -1 : 0;
}

char *sql_text(struct arena *arena, sqlite3_stmt *statement, int column)
{
	return arena_strdup(arena, (const char *)sqlite3_column_text(statement, column));
}

int sql_user_version(sqlite3 *database, int *out, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;

	if (sql_prepare(database, "PRAGMA user_version", &query, err) < 0 ||
	    sql_step(query, err) < 0)
		return -1;
	*out = sqlite3_column_int(query, 0);
	return 0;
}
