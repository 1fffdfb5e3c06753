/* SQLite under the project's error convention. Private to db/. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "base/text.h"

static inline void statement_cleanup(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

#define AUTO_FINALIZE __attribute__((cleanup(statement_cleanup)))

/* Closed with the arena, which rolls back what was not committed. */
int sql_open(struct arena *arena, const char *path, int flags, sqlite3 **out, struct error *err);
/* Records the connection's last error, as STATUS_LOCAL. */
void sql_record_error(sqlite3 *database, struct error *err);
#define sql_error(...) (sql_record_error(__VA_ARGS__), error_result())

int sql_run(sqlite3 *database, const char *sql, struct error *err);
int sql_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **out, struct error *err);
/* 1 for a row, 0 at the end. */
int sql_step(sqlite3_stmt *statement, struct error *err);
/* Runs a statement that gives no rows, and readies it for the next values. */
int sql_finish(sqlite3_stmt *statement, struct error *err);
/* A copy of a column of the current row; NULL for NULL. */
char *sql_text(struct arena *arena, sqlite3_stmt *statement, int column);
int sql_user_version(sqlite3 *database, int *out, struct error *err);
