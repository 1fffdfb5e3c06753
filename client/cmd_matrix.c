#include "formats/envd/matrix_document.h"
#include "show.h"

static void show_counts(struct arena *arena, const cJSON *result)
{
	const cJSON *counts = json_get(result, "counts"), *each;

	printf("%-16s%8s%8s%8s\n", "table", "shipped", "update", "lab");
	cJSON_ArrayForEach(each, counts)
		printf("%-16s%8d%8d%8d\n", line_at(arena, each, "table"),
		       (int)json_integer(each, "shipped"), (int)json_integer(each, "update"),
		       (int)json_integer(each, "lab"));
	printf("The revision is %s.\n", line_at(arena, result, "revision"));
	if (json_string(result, "address"))
		printf("Updates come from %s.\n", text_at(arena, result, "address"));
}

static void show_rows(struct arena *arena, const cJSON *result)
{
	const cJSON *rows = json_get(result, "rows"), *each;

	if (text_equal(json_string(result, "table"), "recipes")) {
		show_recipes(arena, rows);
		return;
	}
	cJSON_ArrayForEach(each, rows)
		printf("%-8s %s\n", line_at(arena, each, "layer"),
		       printable(arena, document_row_text(arena, json_get(each, "row"))));
}

static void show_change(struct arena *arena, const cJSON *result)
{
	printf("Rows: %d added, %d overridden, %d as they were. The revision is %s.\n",
	       (int)json_integer(result, "added"), (int)json_integer(result, "overridden"),
	       (int)json_integer(result, "unchanged"), line_at(arena, result, "revision"));
}

static void show_reset(struct arena *arena, const cJSON *result)
{
	if (json_string(result, "kept"))
		printf("The rows are dropped. A copy is in '%s'.\n",
		       text_at(arena, result, "kept"));
	else
		printf("There were no such rows.\n");
}

static void show_document(struct arena *arena, const cJSON *result)
{
	fputs(printable(arena, document_text(arena, result)), stdout);
}

/* The comparison goes to stderr, so that stdout can be imported. */
static void show_measured(struct arena *arena, const cJSON *result)
{
	const cJSON *measured = json_get(result, "measured");
	const cJSON *differences = json_get(measured, "differences"), *each;

	show_document(arena, result);
	fflush(stdout);
	cJSON_ArrayForEach(each, differences)
		print_message(arena, json_string_or(each, "field", ""),
			      arena_printf(arena, "the matrix has %s, the file %s",
					   document_row_text(arena, json_get(each, "matrix")),
					   document_row_text(arena, json_get(each, "file"))));
	if (!cJSON_GetArraySize(differences))
		print_message(arena, "",
			      json_flag(measured, "known")
				      ? "The matrix says the same."
				      : "The matrix has no row for this build.");
}

static void show_matrix(struct arena *arena, const cJSON *result)
{
	static const struct {
		const char *key; /* the first that the result has tells its verb */
		void (*show)(struct arena *arena, const cJSON *result);
	} views[] = {
		{"counts", show_counts},     {"rows", show_rows},       {"builds", show_grid},
		{"measured", show_measured}, {"tables", show_document}, {"added", show_change},
		{"kept", show_reset},
	};

	for (size_t i = 0; json_flag(result, "ok") && i < COUNT_OF(views); i++) {
		if (json_get(result, views[i].key)) {
			views[i].show(arena, result);
			return;
		}
	}
}

static const struct verb verbs[] = {
	{"list", "[TABLE]", "the tables, or one table's rows (the default)"},
	{"show", "[VERSION]", "which builds of torch run on a GPU"},
	{"import", "FILE", "add rows or a recipe to the lab's"},
	{"export", "[all]", "print the lab's rows, or every row in force"},
	{"update", "[URL|FILE]", "take rows that someone else maintains"},
	{"reset", "lab|update", "drop the lab's rows, or the last update"},
	{"measure", "FILE", "turn a wheel with GPU code, or conda's torch, into a row"},
	{0},
};

const struct command matrix_command = {
	.name = "matrix",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "See which builds of torch run on a GPU, and add a lab's own facts",
	.most_operands = 2,
	.option_groups = OPTIONS_HOST,
	.show = show_matrix,
};
