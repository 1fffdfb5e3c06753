/*
 * Opening the matrix. The warm path is one read transaction. Whatever changes the file does so
 * under a lock of our own, since SQLite's locks cannot cover moving a damaged file away.
 */
#include "db/matrix.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "db/names_read.h"
#include "db/schema.h"
#include "db/tables.h"

#define FILE_NAME "matrix.db"

struct matrix_reader {
	struct arena *arena;             /* the matrix's own */
	sqlite3 *database;               /* NULL until it is needed, if the rows were read ahead */
	const struct gpu_models *gpus;   /* if they were */
	const struct name_tables *names; /* if they were, or have been asked for */
	const struct matrix *substitute; /* in memory, once the file no longer serves */
};

/* What matrix_read_ahead() has found. */
static struct {
	struct arena *arena;
	struct stat file;
	const struct matrix *matrix; /* NULL if the file was of no use */
} ahead;

static int read_tables(struct arena *arena, struct matrix *matrix, struct error *err)
{
	for (const struct table *table = matrix_tables; table->name; table++)
		if (table->offset && table_read(arena, matrix->reader->database, table,
						(char *)matrix + table->offset, err) < 0)
			return -1;
	return 0;
}

/* 1 if the database has this schema and this revision, else 0. */
static int is_loaded(const struct matrix *matrix, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;
	const int current = schema_is_current(matrix->reader->database, err);

	if (current <= 0)
		return current;
	if (sql_prepare(matrix->reader->database, "SELECT 1 FROM loaded WHERE revision = ?", &query,
			err) < 0)
		return -1;
	sqlite3_bind_text(query, 1, matrix->revision, -1, SQLITE_STATIC);
	return sql_step(query, err);
}

static int load_layers(const struct matrix *matrix, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *insert = NULL;

	if (schema_migrate(matrix->reader->database, err) < 0)
		return -1;
	for (const struct table *table = matrix_tables; table->name; table++) {
		AUTO_ARENA struct arena *scratch = arena_new();
		struct layered_rows rows;

		if (layers_rows(scratch, matrix->layers, table->name, &rows, err) < 0 ||
		    table_load(matrix->reader->database, table, &rows, err) < 0)
			return -1;
	}
	if (sql_run(matrix->reader->database, "DELETE FROM loaded", err) < 0 ||
	    sql_prepare(matrix->reader->database, "INSERT INTO loaded VALUES (?)", &insert, err) <
		    0)
		return -1;
	sqlite3_bind_text(insert, 1, matrix->revision, -1, SQLITE_STATIC);
	return sql_finish(insert, err);
}

static int refresh_and_read(struct arena *arena, struct matrix *matrix, bool may_write,
			    struct error *err)
{
	const int loaded = is_loaded(matrix, err);

	if (loaded < 0)
		return -1;
	if (!loaded && !may_write)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "the matrix is out of date");
	if (!loaded && load_layers(matrix, err) < 0)
		return -1;
	return read_tables(arena, matrix, err);
}

static int open_database(struct arena *arena, struct matrix *matrix, bool may_write,
			 struct error *err)
{
	const int flags = SQLITE_OPEN_READWRITE | (may_write ? SQLITE_OPEN_CREATE : 0);

	if (sql_open(arena, matrix->path ? matrix->path : ":memory:", flags,
		     &matrix->reader->database, err) < 0 ||
	    sql_run(matrix->reader->database, may_write ? "BEGIN IMMEDIATE" : "BEGIN", err) < 0)
		return -1;
	if (refresh_and_read(arena, matrix, may_write, err) == 0 &&
	    sql_run(matrix->reader->database, "COMMIT", err) == 0)
		return 0;
	sqlite3_exec(matrix->reader->database, "ROLLBACK", NULL, NULL, NULL);
	return -1;
}

static int lock_file(struct arena *arena, const char *path, struct error *err)
{
	return file_lock(arena_printf(arena, "%s.lock", path), true, err);
}

static int set_aside(struct arena *arena, const char *path, struct error *err)
{
	unlink(arena_printf(arena, "%s-journal", path));
	if (rename(path, arena_printf(arena, "%s.damaged", path)) < 0)
		return error_errno(err, "cannot move the damaged file '%s' away", path);
	return 0;
}

static int repair_file(struct arena *arena, struct matrix *matrix, struct error *err)
{
	AUTO_CLOSE const int lock = lock_file(arena, matrix->path, err);

	if (lock < 0)
		return -1;
	if (open_database(arena, matrix, true, err) == 0)
		return 0;
	if (err->cause != CAUSE_DATABASE_DAMAGED || set_aside(arena, matrix->path, err) < 0)
		return -1;
	return open_database(arena, matrix, true, err);
}

static int open_file(struct arena *arena, struct matrix *matrix, struct error *err)
{
	if (open_database(arena, matrix, false, err) == 0)
		return 0;
	return err->cause == CAUSE_DATABASE_TOO_NEW ? -1 : repair_file(arena, matrix, err);
}

static struct matrix *matrix_new(struct arena *arena, const char *path, const struct layers *layers)
{
	struct matrix *matrix = NEW(arena, struct matrix);

	matrix->path = arena_strdup(arena, path);
	matrix->layers = layers;
	matrix->revision = layers_revision(arena, layers);
	matrix->reader = NEW(arena, struct matrix_reader);
	matrix->reader->arena = arena;
	return matrix;
}

static bool is_file_read_ahead(const struct stat *file)
{
	return ahead.arena && file->st_dev == ahead.file.st_dev &&
	       file->st_ino == ahead.file.st_ino && file->st_size == ahead.file.st_size &&
	       file->st_ctim.tv_sec == ahead.file.st_ctim.tv_sec &&
	       file->st_ctim.tv_nsec == ahead.file.st_ctim.tv_nsec;
}

static void read_ahead(const char *path, const struct stat *file)
{
	static const struct layers shipped_alone;
	AUTO_ARENA struct arena *scratch = arena_new();
	struct matrix *matrix;
	struct gpu_models *gpus;

	arena_free(ahead.arena);
	ahead.arena = arena_new();
	ahead.file = *file;
	ahead.matrix = NULL;
	matrix = matrix_new(ahead.arena, path, &shipped_alone);
	matrix->reader->gpus = gpus = NEW(ahead.arena, struct gpu_models);
	/* The database closes with the scratch, and the rows stay. A writer is not waited for. */
	if (sql_open(scratch, path, SQLITE_OPEN_READONLY, &matrix->reader->database,
		     IGNORE_ERROR) == 0 &&
	    sql_run(matrix->reader->database, "PRAGMA busy_timeout = 0; BEGIN", IGNORE_ERROR) ==
		    0 &&
	    refresh_and_read(ahead.arena, matrix, false, IGNORE_ERROR) == 0 &&
	    table_read(ahead.arena, matrix->reader->database, table_named("gpus"), gpus,
		       IGNORE_ERROR) == 0 &&
	    names_read(ahead.arena, matrix->reader->database, &matrix->reader->names,
		       IGNORE_ERROR) == 0)
		ahead.matrix = matrix;
}

void matrix_read_ahead(const char *home)
{
	char path[PATH_MAX];
	struct stat file;

	snprintf(path, sizeof(path), "%s/" FILE_NAME, home);
	if (stat(path, &file) == 0 && !is_file_read_ahead(&file))
		read_ahead(path, &file);
}

static bool take_rows_read_ahead(struct matrix *matrix)
{
	const struct matrix own = *matrix;
	struct stat file;

	if (!own.path || !ahead.matrix || !text_equal(ahead.matrix->revision, own.revision) ||
	    stat(own.path, &file) < 0 || !is_file_read_ahead(&file))
		return false;
	*matrix = *ahead.matrix;
	matrix->path = own.path;
	matrix->layers = own.layers;
	matrix->reader = own.reader;
	matrix->reader->gpus = ahead.matrix->reader->gpus;
	matrix->reader->names = ahead.matrix->reader->names;
	return true;
}

/* envd takes the lock before it makes the file, so one without a lock file is the user's own. */
static bool is_foreign(struct arena *arena, const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 && file.st_size &&
	       !path_exists(arena_printf(arena, "%s.lock", path));
}

static int open_layers(struct arena *arena, const char *home, const struct layers *layers,
		       const struct matrix **out, struct error *err)
{
	struct matrix *matrix =
		matrix_new(arena, home ? path_join(arena, home, FILE_NAME) : NULL, layers);

	*out = matrix;
	if (home && !is_foreign(arena, matrix->path)) {
		if (take_rows_read_ahead(matrix) || open_file(arena, matrix, err) == 0)
			return 0;
		if (err->status != STATUS_LOCAL || err->cause == CAUSE_DATABASE_TOO_NEW)
			return -1;
	}
	matrix->path = NULL;
	return open_database(arena, matrix, true, err);
}

int matrix_open(struct arena *arena, const char *home, const struct matrix **out, struct error *err)
{
	struct layers *layers = NEW(arena, struct layers);

	if (home && layers_read(arena, home, layers, err) < 0)
		return -1;
	return open_layers(arena, home, layers, out, err);
}

/*
 * Opening does not visit the pages that only later queries read. When one of those is damaged, the
 * file goes, for the next command to rebuild, and this one asks again in memory.
 */
static int open_substitute(struct arena *arena, const struct matrix **matrix, struct error *err)
{
	struct matrix_reader *reader = (*matrix)->reader;
	const char *path = (*matrix)->path;

	if (!path)
		return -1;
	if (err->cause == CAUSE_DATABASE_DAMAGED) {
		AUTO_CLOSE const int lock = lock_file(arena, path, err);

		if (lock >= 0)
			set_aside(arena, path, err);
	}
	if (open_layers(reader->arena, NULL, (*matrix)->layers, matrix, err) < 0)
		return -1;
	reader->substitute = *matrix;
	return 0;
}

static const struct matrix *one_to_ask(const struct matrix *matrix)
{
	return matrix->reader->substitute ? matrix->reader->substitute : matrix;
}

/* Another envd, or an import, may have loaded other rows since. That also calls for a substitute.
 */
static int begin_reading(const struct matrix *matrix, struct error *err)
{
	struct matrix_reader *reader = matrix->reader;
	int loaded;

	if (!reader->database && sql_open(reader->arena, matrix->path, SQLITE_OPEN_READWRITE,
					  &reader->database, err) < 0)
		return -1;
	loaded = sql_run(reader->database, "BEGIN", err) < 0 ? -1 : is_loaded(matrix, err);
	if (loaded == 0)
		return error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT, "the matrix has changed");
	return loaded;
}

static int end_reading(const struct matrix *matrix, int result)
{
	sqlite3_exec(matrix->reader->database, "ROLLBACK", NULL, NULL, NULL);
	return result;
}

static int read_table(struct arena *arena, const struct matrix *matrix, const char *table,
		      void *vector, struct error *err)
{
	return begin_reading(matrix, err) < 0 ? -1
					      : table_read(arena, matrix->reader->database,
							   table_named(table), vector, err);
}

static int read_on_demand(struct arena *arena, const struct matrix *matrix, const char *table,
			  void *vector, struct error *err)
{
	matrix = one_to_ask(matrix);
	while (end_reading(matrix, read_table(arena, matrix, table, vector, err)) < 0)
		if (open_substitute(arena, &matrix, err) < 0)
			return -1;
	return 0;
}

int matrix_gpus(struct arena *arena, const struct matrix *matrix, struct gpu_models *out,
		struct error *err)
{
	if (!matrix->reader->gpus)
		return read_on_demand(arena, matrix, "gpus", out, err);
	*out = *matrix->reader->gpus;
	return 0;
}

int matrix_torch_apis(struct arena *arena, const struct matrix *matrix, struct torch_apis *out,
		      struct error *err)
{
	return read_on_demand(arena, matrix, "torch_api", out, err);
}

int matrix_signatures(struct arena *arena, const struct matrix *matrix, struct signatures *out,
		      struct error *err)
{
	return read_on_demand(arena, matrix, "signatures", out, err);
}

static int read_names(struct matrix_reader *owner, const struct matrix *matrix, struct error *err)
{
	if (begin_reading(matrix, err) < 0)
		return -1;
	return names_read(owner->arena, matrix->reader->database, &owner->names, err);
}

int matrix_names(const struct matrix *matrix, const struct name_tables **out, struct error *err)
{
	struct matrix_reader *owner = matrix->reader;

	matrix = one_to_ask(matrix);
	while (!owner->names && end_reading(matrix, read_names(owner, matrix, err)) < 0)
		if (open_substitute(owner->arena, &matrix, err) < 0)
			return -1;
	*out = owner->names;
	return 0;
}

static int read_recipe(struct arena *arena, const struct matrix *matrix, const char *name,
		       const cJSON **out, struct error *err)
{
	AUTO_FINALIZE sqlite3_stmt *query = NULL;
	const char *text;
	cJSON *document;
	int found;

	if (begin_reading(matrix, err) < 0 ||
	    sql_prepare(matrix->reader->database, "SELECT document FROM recipes WHERE name = ?",
			&query, err) < 0)
		return -1;
	sqlite3_bind_text(query, 1, name, -1, SQLITE_STATIC);
	found = sql_step(query, err);
	if (found <= 0)
		return found;
	text = sql_text(arena, query, 0);
	if (!text || json_parse(arena, slice_of(text), &document, err) < 0)
		return error_set(err, STATUS_LOCAL, CAUSE_DATABASE_DAMAGED,
				 "the stored recipe '%s' is unreadable", name);
	*out = document;
	return 0;
}

/* A recipe's own name goes before another's alias. */
static const char *recipe_called(const struct matrix *matrix, const char *name)
{
	const char *found = NULL;

	VEC_EACH(recipe, &matrix->recipes)
		if (text_equal(recipe->name, name) ||
		    (!found && strings_contain(&recipe->aliases, name)))
			found = recipe->name;
	return found;
}

int matrix_recipe(struct arena *arena, const struct matrix *matrix, const char *name,
		  const cJSON **out, struct error *err)
{
	const char *recipe = recipe_called(matrix, name);

	*out = NULL;
	matrix = one_to_ask(matrix);
	while (recipe && end_reading(matrix, read_recipe(arena, matrix, recipe, out, err)) < 0)
		if (open_substitute(arena, &matrix, err) < 0)
			return -1;
	return 0;
}
