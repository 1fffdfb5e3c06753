#include "formats/python/version.h"
#include "show.h"

enum {
	VERSION_WIDTH = 8,
	CELL_WIDTH = 2,
};

static const struct mark {
	char sign;
	const char *cause, *meaning;
} marks[] = {
	{'+', "runs", "runs"},
	{'~', "caveat", "runs with a caveat"},
	{'a', "arch-unsupported", "has no code for the GPU's architecture"},
	{'d', "driver-too-old", "needs a newer driver"},
	{'n', "cudnn-mismatch", "its cuDNN has no code for the GPU"},
	{'g', "glibc-too-old", "needs a newer glibc"},
	{'x', "known-defect", "has a known defect"},
	{'-', NULL, "does not run"},
};

static const struct mark *mark_of(const cJSON *build)
{
	const char *cause =
		json_string_or(build, "cause", json_string(build, "caveat") ? "caveat" : "runs");
	const struct mark *mark = marks;

	while (mark->cause && !text_equal(mark->cause, cause))
		mark++;
	return mark;
}

static const char *column_of(const cJSON *build)
{
	return json_string_or(build, "cuda", "cpu");
}

static bool is_in_grid(const cJSON *build)
{
	return !text_equal(json_string(build, "cause"), "cpu-build");
}

static bool opens_group(const struct strings *columns, const char *const *column)
{
	return column == columns->items ||
	       strtol(column[-1], NULL, 10) != strtol(*column, NULL, 10);
}

/* Gives a line its cell for a column, with a gap before each CUDA major. */
static void add_cell(struct buffer *line, const struct strings *columns, const char *const *column,
		     const char *text)
{
	buffer_printf(line, "%s%-*s", opens_group(columns, column) ? "  " : "",
		      text_equal(*column, "cpu") ? CELL_WIDTH + 1 : CELL_WIDTH, text);
}

static void print_line(const struct buffer *line)
{
	puts(printable(line->arena, slice_dup(line->arena, slice_trim(buffer_slice(line)))));
}

static struct buffer start_line(struct arena *arena, const char *label)
{
	struct buffer line = {.arena = arena};

	buffer_printf(&line, "%-*s", VERSION_WIDTH, label);
	return line;
}

static void print_heading(struct arena *arena, const struct strings *columns)
{
	struct buffer majors = start_line(arena, "CUDA"), minors = start_line(arena, "torch");

	VEC_EACH(column, columns) {
		const size_t major = strcspn(*column, ".");

		add_cell(&majors, columns, column,
			 opens_group(columns, column) ? arena_strndup(arena, *column, major) : "");
		add_cell(&minors, columns, column, *column + major + ((*column)[major] == '.'));
	}
	print_line(&majors);
	print_line(&minors);
}

/* The builds of one version follow each other, and in a cell the best comes first. */
static const cJSON *find_cell(const cJSON *first, const char *column)
{
	const char *version = json_string(first, "version");

	for (const cJSON *build = first;
	     build && text_equal(json_string(build, "version"), version); build = build->next)
		if (text_equal(column_of(build), column))
			return build;
	return NULL;
}

static void print_grid(struct arena *arena, const cJSON *builds)
{
	bool used[COUNT_OF(marks)] = {0};
	struct strings columns = {0};
	const char *version = NULL;
	const cJSON *build;

	cJSON_ArrayForEach(build, builds)
		if (is_in_grid(build))
			strings_add_once(arena, &columns, column_of(build));
	VEC_SORT(&columns, versions_oldest_first);
	print_heading(arena, &columns);
	cJSON_ArrayForEach(build, builds) {
		struct buffer line;

		if (text_equal(json_string(build, "version"), version))
			continue;
		version = json_string_or(build, "version", "");
		line = start_line(arena, version);
		VEC_EACH(column, &columns) {
			const cJSON *cell = find_cell(build, *column);

			if (cell)
				used[mark_of(cell) - marks] = true;
			add_cell(&line, &columns, column,
				 cell ? arena_strndup(arena, &mark_of(cell)->sign, 1) : ".");
		}
		print_line(&line);
	}
	putchar('\n');
	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (used[i])
			printf("  %c  %s\n", marks[i].sign, marks[i].meaning);
	puts("  .  no such build\n"
	     "A cell shows the best of its origins. 'envd matrix show VERSION' gives each, with "
	     "reasons.");
}

static void print_reasons(struct arena *arena, const cJSON *builds)
{
	struct table table = {.arena = arena};
	const cJSON *build;

	cJSON_ArrayForEach(build, builds) {
		const char *caveat = json_string(build, "caveat");
		const char *verdict = caveat ? arena_printf(arena, "runs, but %s", caveat) : "runs";

		if (json_string(build, "reason"))
			verdict = arena_printf(arena, "no: %s", json_string(build, "reason"));
		table_add(&table,
			  arena_printf(arena, "%s %s", json_string_or(build, "version", ""),
				       json_string_or(build, "variant", "")),
			  json_string(build, "origin"), verdict);
	}
	table_print(&table);
}

static void print_host(struct arena *arena, const cJSON *host)
{
	const cJSON *gpus = json_get(host, "gpus"), *gpu;
	struct strings names = {0};

	cJSON_ArrayForEach(gpu, gpus)
		VEC_PUSH(arena, &names,
			 arena_printf(arena, "%s (%s)", json_string_or(gpu, "name", "a GPU"),
				      json_string_or(gpu, "capability", "")));
	printf("For %s on %s, driver %s, glibc %s:\n\n",
	       names.count ? printable(arena, strings_in_words(arena, &names, "and")) : "no GPU",
	       text_at(arena, host, "machine"),
	       printable_line(arena, json_string_or(host, "driver", "unknown")),
	       printable_line(arena, json_string_or(host, "glibc", "unknown")));
}

void show_grid(struct arena *arena, const cJSON *result)
{
	print_host(arena, json_get(result, "host"));
	(json_string(result, "torch") ? print_reasons : print_grid)(arena,
								    json_get(result, "builds"));
}
