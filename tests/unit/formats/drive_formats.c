/*
 * Answers questions about the text formats, for comparison with other implementations. Each line of
 * input is a command and its arguments, separated by tabs, and gets one line of JSON: null where
 * the text was refused.
 */
#include <stdio.h>

#include "base/file.h"
#include "formats/conda/conda_spec.h"
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/text/toml.h"

enum {
	MAX_FIELDS = 8
};

static cJSON *sign_of(int order)
{
	return cJSON_CreateNumber(order < 0 ? -1 : order > 0);
}

static int number(const char *text)
{
	return (int)strtol(text, NULL, 10);
}

static cJSON *ask_version(struct arena *arena, char **arguments, struct error *err)
{
	struct version version;
	cJSON *answer;

	if (version_parse(arena, arguments[0], &version, err) < 0)
		return NULL;
	answer = cJSON_CreateObject();
	json_put(answer, "text", version.text);
	json_put(answer, "public", version_public(arena, &version));
	json_put_or_null(answer, "local", version.local);
	cJSON_AddBoolToObject(answer, "prerelease", version_is_prerelease(&version));
	return answer;
}

static cJSON *ask_compare(struct arena *arena, char **arguments, struct error *err)
{
	struct version a, b;

	if (version_parse(arena, arguments[0], &a, err) < 0 ||
	    version_parse(arena, arguments[1], &b, err) < 0)
		return NULL;
	return sign_of(version_compare(&a, &b));
}

static cJSON *ask_match(struct arena *arena, char **arguments, struct error *err)
{
	struct specifiers set;
	struct version version;
	cJSON *answer;

	if (specifiers_parse(arena, arguments[0], PARSE_STRICT, &set, err) < 0 ||
	    version_parse(arena, arguments[1], &version, err) < 0)
		return NULL;
	answer = cJSON_CreateObject();
	cJSON_AddBoolToObject(answer, "matches", specifiers_match(&set, &version));

	return answer;
}

static cJSON *ask_marker(struct arena *arena, char **arguments, struct error *err)
{
	const struct marker_environment environment =
		marker_environment(arguments[1], arguments[2], arguments[3]);
	const struct marker *marker;

	if (marker_parse(arena, arguments[0], &marker, err) < 0)
		return NULL;
	return cJSON_CreateBool(marker_evaluate(marker, &environment));
}

static cJSON *ask_requirement(struct arena *arena, char **arguments, struct error *err)
{
	struct requirement requirement;
	cJSON *answer;

	if (requirement_parse(arena, arguments[0], PARSE_STRICT, &requirement, err) < 0)
		return NULL;
	answer = cJSON_CreateObject();
	json_put(answer, "name", requirement.name);
	json_put_strings(answer, "extras", &requirement.extras);
	json_put(answer, "specifiers", requirement.specifiers.text);
	json_put_or_null(answer, "url", requirement.url);
	json_put_or_null(answer, "marker", requirement.marker_text);
	return answer;
}

static cJSON *ask_rank(struct arena *arena, char **arguments, struct error *err)
{
	const struct wheel_target target = {3, number(arguments[1]), arguments[2], arguments[3],
					    2, number(arguments[4])};
	struct wheel_name wheel;

	if (wheel_name_parse(arena, arguments[0], &wheel, err) < 0)
		return NULL;
	return cJSON_CreateNumber(wheel_rank(&wheel.tags, &target));
}

static cJSON *ask_conda_match(struct arena *arena, char **arguments, struct error *err)
{
	struct conda_spec spec;

	if (conda_spec_parse(arena, arguments[0], &spec, err) < 0)
		return NULL;
	return cJSON_CreateBool(conda_spec_match(&spec, arguments[1], arguments[2]));
}

/* The form of toml-test's expected results, except that dates and times are strings. */
static cJSON *tagged(const cJSON *value)
{
	cJSON *copy = cJSON_IsArray(value) ? cJSON_CreateArray() : cJSON_CreateObject();

	for (const cJSON *item = value->child; item; item = item->next) {
		if (cJSON_IsArray(value))
			cJSON_AddItemToArray(copy, tagged(item));
		else
			cJSON_AddItemToObject(copy, item->string, tagged(item));
	}
	if (cJSON_IsBool(value)) {
		json_put(copy, "type", "bool");
		json_put(copy, "value", cJSON_IsTrue(value) ? "true" : "false");
	} else if (cJSON_IsNumber(value)) {
		json_put(copy, "type", strpbrk(value->valuestring, ".eEn") ? "float" : "integer");
	} else if (cJSON_IsString(value)) {
		json_put(copy, "type", "string");
	}
	json_put(copy, "value", value->valuestring);
	return copy;
}

static cJSON *ask_toml(struct arena *arena, char **arguments, struct error *err)
{
	struct slice text;
	cJSON *root;

	if (file_read(arena, arguments[0], 1 << 24, &text, err) < 0)
		return cJSON_CreateString(err->message);
	return toml_parse(arena, text, &root, err) < 0 ? NULL : tagged(root);
}

static const struct {
	const char *name;
	size_t argument_count;
	cJSON *(*ask)(struct arena *arena, char **arguments, struct error *err);
} commands[] = {
	{"version", 1, ask_version},
	{"compare", 2, ask_compare},
	{"match", 2, ask_match},
	{"marker", 4, ask_marker},
	{"requirement", 1, ask_requirement},
	{"rank", 5, ask_rank},
	{"conda-match", 3, ask_conda_match},
	{"toml", 1, ask_toml},
};

static bool answer_line(char *line)
{
	AUTO_ARENA struct arena *arena = arena_new();
	char *fields[MAX_FIELDS];
	size_t count = 0;
	struct error err;

	line[strcspn(line, "\n")] = '\0';
	do
		fields[count++] = strsep(&line, "\t");
	while (line && count < MAX_FIELDS);
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (text_equal(commands[i].name, fields[0]) &&
		    commands[i].argument_count == count - 1) {
			cJSON *answer = commands[i].ask(arena, fields + 1, &err);

			puts(answer ? text_replace(arena, json_compact(arena, answer), "\xC0\x80",
						   "\\u0000")
				    : "null");
			cJSON_Delete(answer);
			return true;
		}
	}
	return false;
}

int main(void)
{
	char *line = NULL;
	size_t capacity = 0;
	bool understood = true;

	while (understood && getline(&line, &capacity, stdin) > 0)
		understood = answer_line(line);
	free(line);
	return understood ? 0 : 2;
}
