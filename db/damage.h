/* A file that is not the database that it should be, which its owner sets aside and makes again. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define DATABASE_DAMAGED "database-damaged"

static inline bool database_is_damaged(const struct error *err)
{
	return text_equal(err->code, DATABASE_DAMAGED);
}
