/*
 * TOML 1.0, read into a cJSON tree for the getters of base/json.h. The arena owns the tree, which
 * is for reading only: do not add to it or pass it to cJSON_Delete().
 *
 * Dates and times are strings, as written. A number has its value in valuedouble, and its exact
 * decimal text in valuestring. U+0000, which a C string cannot hold, is spelled as bytes C0 80.
 */
#pragma once

#include "base/json.h"

/* An error names its line. */
int toml_parse(struct arena *arena, struct slice text, cJSON **out, struct error *err);
/*
 * For a file of settings as an editor saved it. Beyond TOML, this takes what text_from_file() does,
 * any line ends, and pasted spaces between tokens. Strings keep their bytes, UTF-8 or not.
 */
int toml_parse_settings(struct arena *arena, struct slice bytes, cJSON **out, struct error *err);
/*
 * Only for a value in a tree that these made. Gives where its key, its header or the value itself
 * starts; 0 for NULL and for the root.
 */
size_t toml_line_of(const cJSON *value);
