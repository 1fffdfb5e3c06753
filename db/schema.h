/* The layout of matrix.db. Its user_version counts the migrations applied. Private to db/. */
#pragma once

#include "db/sql.h"

/* 1 if no migration is due, else 0. */
int schema_is_current(sqlite3 *database, struct error *err);
/* Call it inside a write transaction. */
int schema_migrate(sqlite3 *database, struct error *err);
