/* The server's builds, credentials and counters. */
#include "db/server_db_query.h"

#define SELECT_CREDENTIALS                                                                         \
	"SELECT kind, id, name, secret, created, expires, EXISTS (SELECT 1 FROM credentials"       \
	" WHERE kind = '" CREDENTIAL_REVOCATION "' AND id = subject.id)"                           \
	" FROM credentials AS subject"

struct change {
	const char *sql;
	const struct value *values;
};

static int run_change(struct server_db *db, const void *context, struct error *err)
{
	const struct change *change = context;

	return query_run(db, change->sql, change->values, err);
}

static int write_durably(struct server_db *db, const char *sql, const struct value *values,
			 struct error *err)
{
	return transaction_run(db, DURABLE, run_change, &(struct change){sql, values}, err);
}

int db_build_put(struct server_db *db, const struct build_record *record, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *text = build_record_text(scratch, record);

	return write_durably(db, "REPLACE INTO builds VALUES (?, ?, ?, ?, ?)",
			     VALUES(TEXT(record->key), TEXT(record->sha256), TEXT(text),
				    NUMBER(record->seconds), NUMBER(record->created)),
			     err);
}

int db_build_find(struct arena *arena, struct server_db *db, const char *key, const char **record,
		  struct error *err)
{
	AUTO_QUERY const struct query query =
		query_begin(db, "SELECT record FROM builds WHERE key = ?", VALUES(TEXT(key)));
	const int found = query_next(&query, err);

	*record = found > 0 ? query_text(arena, &query, 0) : NULL;
	return found;
}

int db_build_list(struct arena *arena, struct server_db *db, struct strings *out, struct error *err)
{
	return query_list(arena, db, "SELECT record FROM builds ORDER BY created DESC, rowid DESC",
			  NULL, out, err);
}

int db_build_seconds(struct server_db *db, const char *sha256, int64_t *out, struct error *err)
{
	return query_one_number(db, "SELECT seconds FROM builds WHERE sha256 = ?",
				VALUES(TEXT(sha256)), out, err);
}

int db_credential_add(struct server_db *db, const struct credential *credential, struct error *err)
{
	return write_durably(db, "INSERT OR IGNORE INTO credentials VALUES (?, ?, ?, ?, ?, ?)",
			     VALUES(TEXT(credential->kind), TEXT(credential->id),
				    TEXT(credential->name), TEXT(credential->secret),
				    NUMBER(credential->created_ms), NUMBER(credential->expires)),
			     err);
}

static struct credential read_credential(struct arena *arena, const struct query *query)
{
	return (struct credential){
		.kind = query_text(arena, query, 0),
		.id = query_text(arena, query, 1),
		.name = query_text(arena, query, 2),
		.secret = query_text(arena, query, 3),
		.created_ms = query_number(query, 4),
		.expires = query_number(query, 5),
		.revoked = query_number(query, 6),
	};
}

int db_credential_find(struct arena *arena, struct server_db *db, const char *kind, const char *id,
		       struct credential *out, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(
		db, SELECT_CREDENTIALS " WHERE kind = ? AND id = ?", VALUES(TEXT(kind), TEXT(id)));
	const int found = query_next(&query, err);

	if (found > 0)
		*out = read_credential(arena, &query);
	return found;
}

int db_credential_list(struct arena *arena, struct server_db *db, const char *kind,
		       struct credentials *out, struct error *err)
{
	AUTO_QUERY const struct query query = query_begin(
		db, SELECT_CREDENTIALS " WHERE ?1 IS NULL OR kind = ?1 ORDER BY created, id",
		VALUES(TEXT(kind)));
	int step;

	while ((step = query_next(&query, err)) > 0)
		VEC_PUSH(arena, out, read_credential(arena, &query));
	return step;
}

int db_counter_get(struct server_db *db, const char *name, int64_t *out, struct error *err)
{
	return query_one_number(db, "SELECT value FROM counters WHERE name = ?", VALUES(TEXT(name)),
				out, err);
}

int db_counter_set(struct server_db *db, const char *name, int64_t value, struct error *err)
{
	return query_run(db,
			 "INSERT INTO counters VALUES (?1, ?2)"
			 " ON CONFLICT (name) DO UPDATE SET value = ?2 WHERE value != ?2",
			 VALUES(TEXT(name), NUMBER(value)), err);
}
