/* Shows how sets differ: those of a lock from each other, and a prefix's new one from its old. */
#include "base/map.h"
#include "show.h"

enum {
	INDENT = 2,
	WIDEST_LINE = 100
};

static const char *stack_in_words(struct arena *arena, const cJSON *set)
{
	const cJSON *stack = json_get(set, "stack");

	if (!json_string(stack, "torch"))
		return "none";
	return arena_printf(arena, "%s (%s, %s)", json_string(stack, "torch"),
			    json_string_or(stack, "variant", ""),
			    json_string_or(stack, "origin", ""));
}

/* "2.2 for V100 and cpu; 2.3 for RTX 5090". NULL unless there are two versions. */
static const char *versions_in_words(struct arena *arena, const cJSON *versions)
{
	struct strings seen = {0}, parts = {0};
	const cJSON *each;

	cJSON_ArrayForEach(each, versions)
		if (cJSON_IsString(each))
			strings_add_once(arena, &seen, each->valuestring);
	VEC_EACH(version, &seen) {
		struct strings machines = {0};

		cJSON_ArrayForEach(each, versions)
			if (text_equal(cJSON_GetStringValue(each), *version))
				VEC_PUSH(arena, &machines, each->string);
		VEC_PUSH(arena, &parts,
			 arena_printf(arena, "%s for %s", *version,
				      strings_in_words(arena, &machines, "and")));
	}
	return seen.count > 1 ? strings_join(arena, &parts, "; ") : NULL;
}

static void print_wrapped(struct arena *arena, const char *heading, const struct strings *items)
{
	const size_t width =
		terminal_width(stdout) < WIDEST_LINE ? terminal_width(stdout) : WIDEST_LINE;
	size_t column = strlen(heading);

	if (!items->count)
		return;
	fputs(printable_line(arena, heading), stdout);
	for (size_t i = 0; i < items->count; i++) {
		const char *item =
			arena_printf(arena, " %s%s", printable_line(arena, items->items[i]),
				     i + 1 < items->count ? "," : "");

		if (column + strlen(item) >= width) {
			printf("\n%*s", INDENT - 1, "");
			column = INDENT - 1;
		}
		fputs(item, stdout);
		column += strlen(item);
	}
	putchar('\n');
}

/* Groups the packages that some sets lack by the machines that have them. */
static void show_partial(struct arena *arena, const cJSON *differences)
{
	struct strings headings = {0};
	struct map names = {0};
	const cJSON *difference;

	cJSON_ArrayForEach(difference, differences) {
		const cJSON *versions = json_get(difference, "versions"), *each;
		struct strings machines = {0};
		const char *heading;

		cJSON_ArrayForEach(each, versions)
			if (cJSON_IsString(each))
				VEC_PUSH(arena, &machines, each->string);
		if (machines.count == (size_t)cJSON_GetArraySize(versions))
			continue;
		heading = arena_printf(arena,
				       "Only for %s:", strings_in_words(arena, &machines, "and"));
		strings_add_once(arena, &headings, heading);
		VEC_PUSH(
			arena,
			(struct strings *)map_entry(arena, &names, heading, sizeof(struct strings)),
			json_string_or(difference, "name", ""));
	}
	VEC_EACH(heading, &headings)
		print_wrapped(arena, *heading, map_get(&names, *heading));
}

void show_sets(struct arena *arena, const cJSON *result)
{
	const cJSON *sets = json_get(result, "sets"),
		    *differences = json_get(result, "differences"), *each;
	struct table machines = {.arena = arena}, versions = {.arena = arena, .indent = INDENT};

	if (cJSON_GetArraySize(sets) < 2)
		return;
	table_add(&machines, "MACHINE", "TORCH", "PYTHON");
	cJSON_ArrayForEach(each, sets)
		table_add(&machines, json_string(each, "machine"), stack_in_words(arena, each),
			  json_string(each, "python"));
	table_print(&machines);
	cJSON_ArrayForEach(each, differences) {
		const char *words = versions_in_words(arena, json_get(each, "versions"));

		if (words)
			table_add(&versions, json_string(each, "name"), words, NULL);
	}
	puts(versions.rows.count ? "\nThe sets agree on every version but these:"
				 : "\nThe sets agree on every version.");
	table_print(&versions);
	show_partial(arena, differences);
}

void show_package_changes(struct arena *arena, const cJSON *result)
{
	const cJSON *changes = json_get(result, "changes"), *change;
	const bool is_dry = json_flag(result, "dry_run");
	struct table moved = {.arena = arena, .indent = INDENT};
	/* Native packages are listed apart, since few of them were asked for. */
	struct strings added = {0}, removed = {0}, added_native = {0}, removed_native = {0};

	cJSON_ArrayForEach(change, changes) {
		const char *name = json_string_or(change, "name", ""),
			   *detail = json_string(change, "detail");
		const char *from = json_string(change, "from"), *to = json_string(change, "to");
		const bool is_native = text_equal(json_string(change, "kind"), "native");

		if (from && to)
			table_add(&moved, name,
				  detail ? arena_printf(arena, "%s, %s", to, detail)
					 : arena_printf(arena, "%s -> %s", from, to),
				  NULL);
		else
			VEC_PUSH(arena,
				 is_native ? (to ? &added_native : &removed_native)
					   : (to ? &added : &removed),
				 arena_printf(arena, "%s %s", name, to ? to : from));
	}
	if (cJSON_GetArraySize(changes))
		putchar('\n');
	print_wrapped(arena, is_dry ? "Would add:" : "Added:", &added);
	print_wrapped(arena, is_dry ? "Would add, native:" : "Added, native:", &added_native);
	print_wrapped(arena, is_dry ? "Would remove:" : "Removed:", &removed);
	print_wrapped(arena,
		      is_dry ? "Would remove, native:" : "Removed, native:", &removed_native);
	if (moved.rows.count)
		puts(is_dry ? "Would move:" : "Moved:");
	table_print(&moved);
}
