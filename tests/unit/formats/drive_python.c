/* Prints the syntax tree of each Python file that is named, as a line of JSON. */
#include <stdio.h>

#include "base/file.h"
#include "base/json.h"
#include "formats/python/syntax.h"

static const char *const kinds[] = {
	"absent",    "name",      "number", "string",      "fstring", "field",
	"attribute", "subscript", "slice",  "call",        "keyword", "starred",
	"list",      "tuple",     "set",    "dict",        "pair",    "comprehension",
	"clause",    "unary",     "binary", "conditional", "lambda",  "parameter",
	"block",     "import",    "from",   "alias",       "assign",  "augmented",
	"annotated", "if",        "branch", "match",       "while",   "for",
	"try",       "handler",   "with",   "def",         "class",   "return",
	"simple",    "unparsed"};

_Static_assert(COUNT_OF(kinds) == PY_UNPARSED + 1, "every kind has a name");

/* [KIND, TEXT, LINE, CHILD...] */
static cJSON *describe(const struct python_node *node)
{
	cJSON *array = cJSON_CreateArray();

	cJSON_AddItemToArray(array, cJSON_CreateString(kinds[node->kind]));
	cJSON_AddItemToArray(array, cJSON_CreateString(node->text));
	cJSON_AddItemToArray(array, cJSON_CreateNumber(node->line));
	PYTHON_EACH(child, node)
		cJSON_AddItemToArray(array, describe(child));
	return array;
}

int main(int count, char **paths)
{
	for (int i = 1; i < count; i++) {
		AUTO_ARENA struct arena *arena = arena_new();
		cJSON *out = json_new(arena);
		struct python_module module;
		struct slice text;
		struct error err;

		if (file_read(arena, paths[i], (size_t)PYTHON_MOST_BYTES * 2, &text, &err) < 0) {
			fprintf(stderr, "%s\n", err.message);
			return 1;
		}
		module = python_parse(arena, text.data);
		cJSON_AddItemToObject(out, "body", describe(module.body));
		cJSON_AddNumberToObject(out, "unparsed", (double)module.unparsed);
		cJSON_AddNumberToObject(out, "python_2_line", module.python_2_line);
		cJSON_AddNumberToObject(out, "async_name_line", module.async_name_line);
		cJSON_AddNumberToObject(out, "minor", module.minor);
		puts(json_compact(arena, out));
	}
	return 0;
}
