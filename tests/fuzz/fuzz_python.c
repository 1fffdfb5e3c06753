/*
 * Python files and notebooks, as offer_files() takes them. The whole input is also parsed as one
 * Python text.
 */
#include "base/file.h"
#include "formats/python/syntax.h"
#include "fuzz.h"
#include "project/code.h"

/* 0 for a kind whose number of children varies. */
static const size_t child_counts[PY_UNPARSED + 1] = {
	[PY_FIELD] = 1,   [PY_ATTRIBUTE] = 1,   [PY_SUBSCRIPT] = 2, [PY_SLICE] = 3,
	[PY_KEYWORD] = 1, [PY_STARRED] = 1,     [PY_PAIR] = 2,      [PY_UNARY] = 1,
	[PY_BINARY] = 2,  [PY_CONDITIONAL] = 3, [PY_LAMBDA] = 2,    [PY_PARAMETER] = 2,
	[PY_ALIAS] = 1,   [PY_AUGMENTED] = 2,   [PY_ANNOTATED] = 3, [PY_BRANCH] = 2,
	[PY_WHILE] = 3,   [PY_FOR] = 4,         [PY_TRY] = 4,       [PY_HANDLER] = 3,
	[PY_WITH] = 2,    [PY_DEF] = 4,         [PY_CLASS] = 3,     [PY_RETURN] = 1,
};

static void check_node(const struct python_node *node, size_t most_lines)
{
	size_t count = 0;

	REQUIRE(node->text && node->line >= 1 && node->line <= most_lines);
	REQUIRE(node->height <= PYTHON_MOST_HEIGHT);
	PYTHON_EACH(child, node) {
		check_node(child, most_lines);
		count++;
	}
	REQUIRE(!child_counts[node->kind] || child_counts[node->kind] == count);
}

static void check_uses(const struct code_uses *uses)
{
	for (size_t i = 1; i < uses->count; i++)
		REQUIRE(strcmp(uses->items[i - 1].name, uses->items[i].name) < 0);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	struct project_tree tree = {.root = "/nonexistent"};
	struct slice rest = input, file;
	struct project_code code;

	check_node(python_parse(arena, slice_dup(arena, input)).body, input.length + 1);
	offer_files(input);
	while (slice_next(&rest, '\f', &file)) {
		const char *path = take_line(arena, &file);

		/* These are the paths that a listing can give. */
		if (!path_stays_inside(path) || strstr(path, "//") || text_ends(path, "/") ||
		    strlen(path) > 100 || project_tree_has(&tree, path))
			continue;
		VEC_PUSH(arena, &tree.files, path);
		map_put(arena, &tree.index, path, path);
	}
	strings_sort(&tree.files);
	REQUIRE(project_code_read(arena, &tree, &(struct code_hints){0}, &code, err) == 0);
	check_uses(&code.imports);
	check_uses(&code.names);
	VEC_EACH(module, &code.absent)
		REQUIRE(path_stays_inside(module->path));
	VEC_EACH(root, &code.import_roots)
		REQUIRE(!**root || path_stays_inside(*root));
}
