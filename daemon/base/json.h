/*
 * cJSON with arena lifetimes, and getters that take NULL and wrong types as absent. cJSON's own
 * calls need no check for NULL: memory_prepare() gives it an allocator that does not fail.
 */
#pragma once

#include <cjson/cJSON.h>
#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

/* The tree lives as long as the arena. A syntax error names its line. */
int json_parse(struct arena *arena, struct slice text, cJSON **out, struct error *err);
/* An empty object, to be the root of a tree that lives as long as the arena. */
NEVER_NULL cJSON *json_new(struct arena *arena);
/* A copy of an object, to be added to. It lives as long as the arena. */
NEVER_NULL cJSON *json_copy(struct arena *arena, const cJSON *object);
/* On one line. */
NEVER_NULL const char *json_compact(struct arena *arena, const cJSON *value);
/* Indented, with sorted keys and a final newline: the same value gives the same bytes. */
NEVER_NULL const char *json_canonical(struct arena *arena, const cJSON *value);

cJSON *json_get(const cJSON *object, const char *key);
/* NULL when absent. */
const char *json_string(const cJSON *object, const char *key);
NEVER_NULL const char *json_string_or(const cJSON *object, const char *key, const char *fallback);
/* 0 when absent. */
int64_t json_integer(const cJSON *object, const char *key);
bool json_flag(const cJSON *object, const char *key);
/* The strings of an array; they belong to the tree. */
struct strings json_strings(struct arena *arena, const cJSON *object, const char *key);

/* Adds nothing for NULL. */
void json_put(cJSON *object, const char *key, const char *text);
/* Adds null for NULL. */
void json_put_or_null(cJSON *object, const char *key, const char *text);
void json_put_strings(cJSON *object, const char *key, const struct strings *list);
/* Appends an empty object to an array, and returns it. */
NEVER_NULL cJSON *json_append(cJSON *array);
