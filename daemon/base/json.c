#include "base/json.h"

enum {
	MAX_COMMAS = 5000000 /* each value takes cJSON 80 bytes */
};

static void delete_tree(void *tree)
{
	cJSON_Delete(tree);
}

/* cJSON says only where it stopped, which is the end of `read`. */
static int refuse(struct slice read, struct error *err)
{
	const size_t line = slice_count(read, '\n') + 1;

	if (slice_count(read, '[') + slice_count(read, '{') >=
	    slice_count(read, ']') + slice_count(read, '}') + CJSON_NESTING_LIMIT)
		return error_input(err,
				   "the JSON on line %zu is nested too deeply; the limit is %d",
				   line, CJSON_NESTING_LIMIT);
	return error_input(err, "malformed JSON on line %zu", line);
}

int json_parse(struct arena *arena, struct slice text, cJSON **out, struct error *err)
{
	const char *end = text.data;
	size_t used;

	if (text.length > MAX_COMMAS && slice_count(text, ',') > MAX_COMMAS)
		return error_input(err, "the JSON has too many values; the limit is %d",
				   MAX_COMMAS);
	*out = text.length ? cJSON_ParseWithLengthOpts(text.data, text.length, &end, false) : NULL;
	used = text.length ? (size_t)(end - text.data) : 0;
	if (*out) {
		arena_defer(arena, delete_tree, *out);
		if (!slice_trim((struct slice){end, text.length - used}).length)
			return 0;
	}
	return refuse((struct slice){text.data, used}, err);
}

cJSON *json_new(struct arena *arena)
{
	cJSON *object = cJSON_CreateObject();

	arena_defer(arena, delete_tree, object);
	return object;
}

const char *json_compact(struct arena *arena, const cJSON *value)
{
	char *text = cJSON_PrintUnformatted(value);

	arena_defer(arena, cJSON_free, text);
	return text;
}

static int compare_keys(const void *a, const void *b)
{
	return strcmp((*(const cJSON *const *)a)->string, (*(const cJSON *const *)b)->string);
}

static void write_canonical(struct buffer *out, const cJSON *value, int depth)
{
	const bool is_object = cJSON_IsObject(value);
	struct VEC(const cJSON *) members = {0};
	bool one_line = !is_object;

	if (!value->child) {
		buffer_puts(out, json_compact(out->arena, value));
		return;
	}
	for (const cJSON *member = value->child; member; member = member->next) {
		VEC_PUSH(out->arena, &members, member);
		one_line = one_line && !member->child;
	}
	if (is_object)
		VEC_SORT(&members, compare_keys);
	buffer_puts(out, is_object ? "{" : "[");
	VEC_EACH(member, &members) {
		if (member != members.items)
			buffer_puts(out, one_line ? ", " : ",");
		if (!one_line)
			buffer_printf(out, "\n%*s", 2 * depth + 2, "");
		if (is_object) {
			const cJSON key = {.type = cJSON_String, .valuestring = (*member)->string};

			buffer_printf(out, "%s: ", json_compact(out->arena, &key));
		}
		write_canonical(out, *member, depth + 1);
	}
	if (!one_line)
		buffer_printf(out, "\n%*s", 2 * depth, "");
	buffer_puts(out, is_object ? "}" : "]");
}

const char *json_canonical(struct arena *arena, const cJSON *value)
{
	struct buffer out = {.arena = arena};

	write_canonical(&out, value, 0);
	buffer_puts(&out, "\n");
	return buffer_text(&out);
}

cJSON *json_get(const cJSON *object, const char *key)
{
	return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

const char *json_string(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(json_get(object, key));
}

const char *json_string_or(const cJSON *object, const char *key, const char *fallback)
{
	const char *text = json_string(object, key);

	return text ? text : fallback;
}

int64_t json_integer(const cJSON *object, const char *key)
{
	const cJSON *number = json_get(object, key);

	if (!number || !cJSON_IsNumber(number) || !(number->valuedouble > -0x1p63) ||
	    !(number->valuedouble < 0x1p63))
		return 0;
	return (int64_t)number->valuedouble;
}

bool json_flag(const cJSON *object, const char *key)
{
	return cJSON_IsTrue(json_get(object, key));
}

struct strings json_strings(struct arena *arena, const cJSON *object, const char *key)
{
	const cJSON *array = json_get(object, key), *item;
	struct strings list = {0};

	cJSON_ArrayForEach(item, array)
		if (cJSON_IsString(item))
			VEC_PUSH(arena, &list, item->valuestring);
	return list;
}

void json_put(cJSON *object, const char *key, const char *text)
{
	if (text)
		cJSON_AddStringToObject(object, key, text);
}

void json_put_or_null(cJSON *object, const char *key, const char *text)
{
	if (text)
		json_put(object, key, text);
	else
		cJSON_AddNullToObject(object, key);
}

void json_put_strings(cJSON *object, const char *key, const struct strings *list)
{
	cJSON *array = cJSON_AddArrayToObject(object, key);

	VEC_EACH(item, list)
		cJSON_AddItemToArray(array, cJSON_CreateString(*item));
}

cJSON *json_append(cJSON *array)
{
	cJSON *object = cJSON_CreateObject();

	cJSON_AddItemToArray(array, object);
	return object;
}

cJSON *json_copy(struct arena *arena, const cJSON *object)
{
	cJSON *copy = object ? cJSON_Duplicate(object, true) : cJSON_CreateObject();

	arena_defer(arena, delete_tree, copy);
	return copy;
}
