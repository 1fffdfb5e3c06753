/*
 * Opening the matrix. matrix.db is only a cache of the layers' JSON, so it is never migrated: an
 * envd that finds another revision in it replaces the tables with its own. Every table is read in
 * one transaction, after which the file may change without effect on the reader.
 *
 * Whatever changes the file does so under a lock of our own, since SQLite's locks cannot cover
 * moving a damaged file away.
 */
#include "db/matrix.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "db/tables.h"

#define FILE_NAME "matrix.db"
/* Earlier releases may share the file. They would migrate a lower number, and refuse a higher. */
#define SET_VERSION "PRAGMA user_version = 4;"

/* What matrix_preload() has read, or NULL. It lives as long as the process. */
static const struct matrix *preloaded;
static struct arena *preload_arena;

/* 1 if the database holds the matrix's revision, else 0. */
static int holds_revision(sqlite3 *database, const struct matrix *matrix, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;

	if (sql_prepare(database, "SELECT 1 FROM loaded WHERE revision = ?", &query, err) < 0)
		return -1;
	sqlite3_bind_text(query, 1, matrix->revision, -1, SQLITE_STATIC);
	return sql_step(query, err);
}

static int write_tables(sqlite3 *database, const struct matrix *matrix, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *insert = NULL;

	for (const struct table *table = matrix_tables; table->name; table++) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const struct layered_rows rows = layers_rows(scratch, matrix->layers, table->name);

		if (table->row_size && table_write(database, table, &rows, err) < 0)
			return -1;
	}
	if (sql_run(database, SET_VERSION "DELETE FROM loaded", err) < 0 ||
	    sql_prepare(database, "INSERT INTO loaded VALUES (?)", &insert, err) < 0)
		return -1;
	sqlite3_bind_text(insert, 1, matrix->revision, -1, SQLITE_STATIC);
	return sql_finish(insert, err);
}

static int read_tables(struct arena *arena, sqlite3 *database, struct matrix *matrix,
		       struct error *err)
{
	for (const struct table *table = matrix_tables; table->name; table++)
		if (table->row_size &&
		    table_read(arena, database, table, (char *)matrix + table->offset, err) < 0)
			return -1;
	names_make_index(arena, &matrix->names);
	if (!matrix->gpu_packages.count)
		return error_set(err, STATUS_LOCAL, CAUSE_DATABASE_DAMAGED,
				 "the table 'gpu_packages' is empty");
	VEC_EACH(package, &matrix->gpu_packages)
		VEC_EACH(build, matrix_builds(matrix, package))
			build->package = package;
	return 0;
}

/* The usual case. It waits for no writer, and is false unless the file serves just as it is. */
static bool read_if_current(struct arena *arena, struct matrix *matrix)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	sqlite3 *database;

	return sql_open(scratch, matrix->path, SQLITE_OPEN_READONLY, &database, IGNORE_ERROR) ==
		       0 &&
	       sql_run(database, "PRAGMA busy_timeout = 0; BEGIN", IGNORE_ERROR) == 0 &&
	       holds_revision(database, matrix, IGNORE_ERROR) == 1 &&
	       read_tables(arena, database, matrix, IGNORE_ERROR) == 0;
}

static int refresh_and_read(struct arena *arena, struct matrix *matrix, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	sqlite3 *database;
	int is_current;

	if (sql_open(scratch, matrix->path ? matrix->path : ":memory:",
		     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &database, err) < 0 ||
	    sql_run(database, "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS loaded (revision)",
		    err) < 0 ||
	    (is_current = holds_revision(database, matrix, err)) < 0 ||
	    (!is_current && write_tables(database, matrix, err) < 0) ||
	    read_tables(arena, database, matrix, err) < 0)
		return -1;
	return sql_run(database, "COMMIT", err);
}

static int refresh_file(struct arena *arena, struct matrix *matrix, struct error *err)
{
	const char *path = matrix->path;
	AUTO_CLOSE const int lock = file_lock(arena_printf(arena, "%s.lock", path), true, err);

	if (lock < 0)
		return -1;
	if (refresh_and_read(arena, matrix, err) == 0)
		return 0;
	if (err->cause != CAUSE_DATABASE_DAMAGED)
		return -1;
	unlink(arena_printf(arena, "%s-journal", path));
	if (rename(path, arena_printf(arena, "%s.damaged", path)) < 0)
		return error_errno(err, "cannot move the damaged file '%s' away", path);
	return refresh_and_read(arena, matrix, err);
}

/* envd takes the lock before it makes the file, so one without a lock file is the user's own. */
static bool is_users_file(struct arena *arena, const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && file.st_size &&
	       !path_exists(arena_printf(arena, "%s.lock", path));
}

/* A matrix with its layers and its revision, and no rows yet. */
static int matrix_new(struct arena *arena, const char *home, struct matrix **out, struct error *err)
{
	struct layers *layers = NEW(arena, struct layers);

	if (home && layers_read(arena, home, layers, err) < 0)
		return -1;
	*out = NEW(arena, struct matrix);
	(*out)->path = home ? path_join(arena, home, FILE_NAME) : NULL;
	(*out)->layers = layers;
	(*out)->revision = layers_revision(arena, layers);
	return 0;
}

void matrix_preload(const char *home)
{
	struct matrix *matrix;

	if (preloaded)
		return;
	arena_free(preload_arena);
	preload_arena = arena_new();
	if (matrix_new(preload_arena, home, &matrix, IGNORE_ERROR) == 0 &&
	    read_if_current(preload_arena, matrix))
		preloaded = matrix;
}

int matrix_open(struct arena *arena, const char *home, const struct matrix **out, struct error *err)
{
	struct matrix *matrix;

	if (matrix_new(arena, home, &matrix, err) < 0)
		return -1;
	*out = preloaded && text_equal(preloaded->revision, matrix->revision) ? preloaded : matrix;
	if (*out == preloaded)
		return 0;
	if (home && !is_users_file(arena, matrix->path)) {
		if (read_if_current(arena, matrix) || refresh_file(arena, matrix, err) == 0)
			return 0;
		if (err->status != STATUS_LOCAL)
			return -1;
	}
	matrix->path = NULL;
	return refresh_and_read(arena, matrix, err);
}
