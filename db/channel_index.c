#include "db/channel_index.h"

#include <stdio.h>

#include "base/file.h"
#include "db/sql.h"

enum {
	FORMAT = 1
};

struct channel_writer {
	const char *path, *temporary;
	sqlite3 *database;
	sqlite3_stmt *insert;
};

struct channel_index {
	sqlite3_stmt *query;
};

static void finalize_statement(void *statement)
{
	sqlite3_finalize(statement);
}

static int prepare_kept(struct arena *arena, sqlite3 *database, const char *sql, sqlite3_stmt **out,
			struct error *err)
{
	if (sql_prepare(database, sql, out, err) < 0)
		return -1;
	arena_defer(arena, finalize_statement, *out);
	return 0;
}

int channel_writer_begin(struct arena *arena, const char *path, struct channel_writer **out,
			 struct error *err)
{
	struct channel_writer *writer = NEW(arena, struct channel_writer);
	char *temporary = arena_printf(arena, "%s.part", path);
	/* Nobody else sees the file yet, so it needs no journal. */
	const char *setup = arena_printf(arena,
					 "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
					 "PRAGMA synchronous = OFF; PRAGMA temp_store = MEMORY;"
					 "PRAGMA user_version = %d; BEGIN;"
					 "CREATE TABLE records (name TEXT, record TEXT)",
					 FORMAT);

	*out = writer;
	writer->path = arena_strdup(arena, path);
	writer->temporary = temporary;
	unlink(temporary);
	remove_with_arena(arena, temporary);
	if (folder_make(path_parent(arena, path), err) < 0 ||
	    sql_open(arena, temporary, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
		     &writer->database, err) < 0 ||
	    sql_run(writer->database, setup, err) < 0)
		return -1;
	return prepare_kept(arena, writer->database, "INSERT INTO records VALUES (?, ?)",
			    &writer->insert, err);
}

int channel_writer_add(struct channel_writer *writer, const char *name, struct slice record,
		       struct error *err)
{
	if (sqlite3_bind_text(writer->insert, 1, name, -1, SQLITE_STATIC) != SQLITE_OK ||
	    sqlite3_bind_text64(writer->insert, 2, record.data, record.length, SQLITE_STATIC,
				SQLITE_UTF8) != SQLITE_OK)
		return sql_error(writer->database, err);
	return sql_finish(writer->insert, err);
}

int channel_writer_commit(struct channel_writer *writer, struct error *err)
{
	if (sql_run(writer->database, "CREATE INDEX by_name ON records (name); COMMIT", err) < 0 ||
	    file_sync(writer->temporary, err) < 0)
		return -1;
	if (rename(writer->temporary, writer->path) < 0)
		return error_errno(err, "cannot replace '%s'", writer->path);
	return 0;
}

int channel_index_open(struct arena *arena, const char *path, struct channel_index **out,
		       struct error *err)
{
	sqlite3 *database;
	int format;

	*out = NEW(arena, struct channel_index);
	/* One transaction for the reader's whole life saves each query its locking. */
	if (sql_open(arena, path, SQLITE_OPEN_READONLY, &database, err) < 0 ||
	    sql_run(database, "BEGIN", err) < 0 || sql_user_version(database, &format, err) < 0)
		return -1;
	if (format != FORMAT)
		return error_set(err, STATUS_LOCAL, CAUSE_DATABASE_DAMAGED,
				 "'%s' is not a channel index of this envd", path);
	return prepare_kept(arena, database,
			    "SELECT record FROM records WHERE name = ? ORDER BY rowid",
			    &(*out)->query, err);
}

int channel_index_records(struct arena *arena, struct channel_index *index, const char *name,
			  struct strings *out, struct error *err)
{
	int step;

	sqlite3_bind_text(index->query, 1, name, -1, SQLITE_STATIC);
	while ((step = sql_step(index->query, err)) > 0) {
		const char *record = sql_text(arena, index->query, 0);

		if (record)
			VEC_PUSH(arena, out, record);
	}
	sqlite3_reset(index->query);
	return step;
}
