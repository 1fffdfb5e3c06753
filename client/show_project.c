#include "show.h"

enum {
	MOST_NAMED = 4,
	MOST_DOUBTS = 5,
};

static const char *some_of(struct arena *arena, struct strings names)
{
	if (names.count > MOST_NAMED) {
		names.items[MOST_NAMED - 1] =
			arena_printf(arena, "%zu more", names.count - MOST_NAMED + 1);
		names.count = MOST_NAMED;
	}
	return printable_line(arena, strings_in_words(arena, &names, "and"));
}

static void show_evidence(struct arena *arena, const cJSON *project)
{
	const cJSON *files = json_get(project, "passed"), *file;
	const struct strings entry_points = json_strings(arena, project, "entry_points");
	const struct strings notes = json_strings(arena, project, "notes");
	struct strings read = json_strings(arena, project, "read"), passed = {0};

	if (read.count)
		printf("Read %s.\n", printable_line(arena, strings_in_words(arena, &read, "and")));
	cJSON_ArrayForEach(file, files)
		VEC_PUSH(arena, &passed,
			 arena_printf(arena, "%s (%s)", line_at(arena, file, "file"),
				      line_at(arena, file, "reason")));
	if (passed.count)
		printf("Passed over %s.\n", some_of(arena, passed));
	VEC_EACH(note, &notes)
		printf("Note: %s.\n", printable_line(arena, *note));
	if (entry_points.count)
		printf("Followed the imports of %s.\n", some_of(arena, entry_points));
	if (json_string(project, "era"))
		printf("Preferred the versions of %s, a date taken from %s.\n",
		       line_at(arena, project, "era"), line_at(arena, project, "era_origin"));
}

static void show_changes(struct arena *arena, const cJSON *result)
{
	const cJSON *moved = json_get(result, "moved"), *item;
	const cJSON *extensions = json_get(json_get(result, "project"), "extensions");
	struct strings built = {0};

	cJSON_ArrayForEach(item, moved)
		printf("Moved %s to %s%s%s%s\n", line_at(arena, item, "from"),
		       line_at(arena, item, "to"), json_string(item, "reason") ? ": " : "",
		       line_at(arena, item, "reason"),
		       text_ends(line_at(arena, item, "reason"), ".") ? "" : ".");
	cJSON_ArrayForEach(item, extensions)
		VEC_PUSH(arena, &built, json_string_or(item, "folder", ""));
	if (built.count)
		printf("Built in place: %s.\n", some_of(arena, built));
}

static void show_possible_needs(struct arena *arena, const cJSON *project)
{
	const cJSON *doubts = json_get(project, "doubts"), *doubt;
	int shown = 0;

	if (cJSON_GetArraySize(doubts))
		puts("Parts of the project may also need:");
	cJSON_ArrayForEach(doubt, doubts) {
		const char *advice = json_string_or(doubt, "advice", "");

		if (shown++ == MOST_DOUBTS) {
			printf("  and %d more, which --json lists\n",
			       cJSON_GetArraySize(doubts) - MOST_DOUBTS);
			break;
		}
		printf("  %s (%s): %s\n", line_at(arena, doubt, "name"),
		       line_at(arena, doubt, "origin"),
		       printable_line(arena, arena_strndup(arena, advice, strcspn(advice, "\n"))));
	}
}

static void show_check(struct arena *arena, const cJSON *project)
{
	const cJSON *checked = json_get(project, "checked");
	const struct strings unchecked = json_strings(arena, checked, "unchecked");
	const long long imports = json_integer(checked, "imports");
	const long long names = json_integer(checked, "names");

	if (json_string(checked, "not_run"))
		printf("Found the modules that it imports, and ran none: %s.\n",
		       line_at(arena, checked, "not_run"));
	else if (imports)
		printf("Checked on the CPU: %lld of its imports%s.\n", imports,
		       names ? arena_printf(arena, ", and %lld name%s that it takes from them",
					    names, names == 1 ? "" : "s")
			     : "");
	if (unchecked.count)
		printf("Not checked, for want of a GPU, a network, your home or a place to write: "
		       "%s.\n",
		       some_of(arena, unchecked));
	show_possible_needs(arena, project);
}

void show_project(struct arena *arena, const cJSON *result)
{
	const cJSON *project = json_get(result, "project");

	if (!project)
		return;
	putchar('\n');
	show_evidence(arena, project);
	show_changes(arena, result);
	show_check(arena, project);
	if (json_flag(result, "ok") && json_get(result, "prefix") &&
	    json_string(project, "command"))
		printf("Try:\n  %s\n", line_at(arena, project, "command"));
}

void show_project_check(struct arena *arena, const cJSON *result)
{
	if (!json_get(result, "project"))
		return;
	puts("\nThe project in this folder:");
	show_check(arena, json_get(result, "project"));
}
