/* Private to the TOML reader: its strings, numbers, booleans and dates. */
#pragma once

#include "formats/text/toml.h"

/* The text has '\n' line ends, and holds no control character but tabs and those. */
struct toml_reader {
	struct arena *arena;
	const char *at;
	const char *problem; /* set when a step returns false; the cursor is then at the fault */
	size_t values;
	const char *counted; /* how far the lines have been counted */
	size_t line;
	bool is_lenient; /* as toml_parse_settings() describes */
};

#define toml_fail(reader, ...)                                                                     \
	((reader)->problem = arena_printf((reader)->arena, __VA_ARGS__), false)

/* The cursor is at the opening quote. A key's string cannot be of the triple-quoted kind. */
bool toml_read_string(struct toml_reader *reader, bool is_key, char **out);
/* Fills in the value and its cJSON type. */
bool toml_read_scalar(struct toml_reader *reader, cJSON *value);
