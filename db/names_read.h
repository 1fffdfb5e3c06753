/* Reading the tables of db/names.h. Private to db/. */
#pragma once

#include "db/names.h"
#include "db/sql.h"

/* Call it inside a transaction. A failure leaves *out as it was. */
int names_read(struct arena *arena, sqlite3 *database, const struct name_tables **out,
	       struct error *err);
