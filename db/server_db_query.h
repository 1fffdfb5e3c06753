/* Statements on the server's database, which threads take turns to use. For server_db*.c only. */
#pragma once

#include "db/server_db.h"
#include "db/sql.h"

struct value {
	bool is_text;
	const char *text;
	int64_t number;
};

// clang-format off
#define TEXT(value) {.is_text = true, .text = (value)}
#define NUMBER(value) {.number = (value)}
// clang-format on
/* One for each of a statement's parameters. */
#define VALUES(...) ((const struct value[]){__VA_ARGS__})

struct query {
	struct server_db *db;
	sqlite3_stmt *statement; /* NULL when it could not be prepared */
};

/* The database is this thread's until query_end(). `sql` must be a literal: it is compiled once. */
struct query query_begin(struct server_db *db, const char *sql, const struct value *values);
void query_end(const struct query *query);
#define AUTO_QUERY __attribute__((cleanup(query_end)))

/* 1 for a row, 0 at the end. */
int query_next(const struct query *query, struct error *err);
int64_t query_number(const struct query *query, int column);
const char *query_text(struct arena *arena, const struct query *query, int column);

/* Runs a statement to its first row, and returns whether it had one. */
int query_run(struct server_db *db, const char *sql, const struct value *values, struct error *err);
/* The same for a change outside a transaction. On a full disk it makes room and tries again. */
int query_write(struct server_db *db, const char *sql, const struct value *values,
		struct error *err);
/* Appends the first column of each row. */
int query_list(struct arena *arena, struct server_db *db, const char *sql,
	       const struct value *values, struct strings *out, struct error *err);
/* The first column of the first row, or 0. Returns whether there was a row. */
int query_one_number(struct server_db *db, const char *sql, const struct value *values,
		     int64_t *out, struct error *err);

enum durability {
	MAY_BE_LOST,
	DURABLE,
};

typedef int transaction_body(struct server_db *db, const void *context, struct error *err);

/* On a full disk it makes room and runs the body again. */
int transaction_run(struct server_db *db, enum durability durability, transaction_body *body,
		    const void *context, struct error *err);
