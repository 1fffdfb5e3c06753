#include "output.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "formats/text/encoding.h"

enum {
	REPLACEMENT_CHARACTER = 0xfffd,
	USUAL_WIDTH = 80,
};

static uint32_t replace_control(uint32_t code_point)
{
	/* C0 but for tab and newline, C1, and what breaks a line or changes its direction. */
	static const uint32_t ranges[][2] = {{0, 8},          {0xb, 0x1f},      {0x7f, 0x9f},
					     {0x61c, 0x61c},  {0x200e, 0x200f}, {0x2028, 0x202e},
					     {0x2066, 0x2069}};

	for (size_t i = 0; i < COUNT_OF(ranges) && code_point >= ranges[i][0]; i++)
		if (code_point <= ranges[i][1])
			return REPLACEMENT_CHARACTER;
	return code_point;
}

const char *printable(struct arena *arena, const char *text)
{
	return utf8_map(arena, text, replace_control);
}

const char *printable_line(struct arena *arena, const char *text)
{
	return text_replace(arena, text_replace(arena, printable(arena, text), "\n", " "), "\t",
			    " ");
}

const char *text_at(struct arena *arena, const cJSON *object, const char *key)
{
	return printable(arena, json_string_or(object, key, ""));
}

const char *line_at(struct arena *arena, const cJSON *object, const char *key)
{
	return printable_line(arena, json_string_or(object, key, ""));
}

bool is_terminal(FILE *stream)
{
	return isatty(fileno(stream)) && !text_equal(getenv("TERM"), "dumb");
}

size_t terminal_width(FILE *stream)
{
	struct winsize window = {0};

	ioctl(fileno(stream), TIOCGWINSZ, &window);
	return window.ws_col ? window.ws_col : USUAL_WIDTH;
}

const char *styled(struct arena *arena, FILE *stream, const char *style, const char *text)
{
	const char *no_color = getenv("NO_COLOR");

	if (!*text || (no_color && *no_color) || !is_terminal(stream))
		return text;
	return arena_printf(arena, "\033[%sm%s\033[0m", style, text);
}

void print_message(struct arena *arena, const char *label, const char *text)
{
	const char *style = text_equal(label, "error") ? STYLE_ERROR : STYLE_WARNING;

	fprintf(stderr, "%s%s%s\n", styled(arena, stderr, style, label), *label ? ": " : "",
		text_replace(arena, printable(arena, text), "\n", "\n  "));
}

void print_causes(struct arena *arena, const cJSON *result)
{
	const cJSON *causes = json_get(result, "causes"), *cause;

	fflush(stdout);
	cJSON_ArrayForEach(cause, causes) {
		print_message(arena, "error", json_string_or(cause, "message", ""));
		if (json_string(cause, "advice"))
			print_message(arena, "", json_string(cause, "advice"));
		if (json_string(cause, "fix"))
			fprintf(stderr, "  %s\n", text_at(arena, cause, "fix"));
	}
}

static void print_indented(struct arena *arena, const char *lead, const char *text)
{
	if (text)
		printf("   %s%s\n", lead,
		       text_replace(arena, printable(arena, text), "\n", "\n   "));
}

void print_findings(struct arena *arena, const cJSON *result)
{
	const cJSON *causes = json_get(result, "causes"), *cause;
	int number = 0;

	cJSON_ArrayForEach(cause, causes) {
		const struct strings evidence = json_strings(arena, cause, "evidence");

		printf("\n%d. %s\n", ++number,
		       text_replace(arena, text_at(arena, cause, "message"), "\n", "\n   "));
		VEC_EACH(line, &evidence)
			print_indented(arena, "- ", *line);
		print_indented(arena, "", json_string(cause, "advice"));
		print_indented(arena, "  ", json_string(cause, "fix"));
	}
	fflush(stdout);
}

void print_text(struct arena *arena, const cJSON *result)
{
	fputs(text_at(arena, result, "text"), stdout);
}

void print_json(struct arena *arena, const cJSON *value)
{
	puts(printable(arena, json_compact(arena, value)));
}

void table_add(struct table *table, const char *first, const char *second, const char *last)
{
	struct table_row row = {{first, second, last}};

	for (size_t i = 0; i < TABLE_COLUMNS; i++)
		row.cells[i] = row.cells[i] ? printable_line(table->arena, row.cells[i]) : "";
	VEC_PUSH(table->arena, &table->rows, row);
}

void table_print(const struct table *table)
{
	int widths[TABLE_COLUMNS] = {0};

	VEC_EACH(row, &table->rows)
		for (size_t i = 0; i < TABLE_COLUMNS; i++)
			if (widths[i] < (int)strlen(row->cells[i]))
				widths[i] = (int)strlen(row->cells[i]);
	VEC_EACH(row, &table->rows) {
		const char *const *cells = row->cells;

		printf("%*s%-*s  %-*s%s%s\n", table->indent, "", widths[0], cells[0],
		       *cells[2] ? widths[1] : 0, cells[1], *cells[2] ? "  " : "", cells[2]);
	}
}
