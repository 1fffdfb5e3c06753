/*
 * Telling what envd made in a home from what else is there, since the home may be any folder of the
 * user's. A name alone proves little: other programs also name their files by a hash. So each test
 * also looks inside, or for the lock file that envd takes before it makes the thing.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Parts of patterns for path_matches(). HEX_16 is what random_hex() gives. */
#define HEX_4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define HEX_16 HEX_4 HEX_4 HEX_4 HEX_4
#define HEX_40 HEX_16 HEX_16 HEX_4 HEX_4
#define HEX_64 HEX_16 HEX_16 HEX_16 HEX_16
/* What file_publish() and usage_evict() add to a name, and leave if they are killed. */
#define ASIDE_SUFFIX "." HEX_16 ".tmp"

/* Each takes a path whose name has the right form. */
bool is_own_entry(const char *path);
bool is_own_build(const char *path);
bool is_own_repository(const char *path);
bool is_own_channel_index(const char *path);
bool is_own_page(const char *path);

/* The failure of a job that needs a place which holds something of the user's. */
int refuse_foreign(const char *path, struct error *err);
