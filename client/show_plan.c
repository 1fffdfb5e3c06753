#include "show.h"

static void show_choices(struct arena *arena, const cJSON *result)
{
	const cJSON *choices = json_get(result, "choices"), *choice;
	struct table table = {.arena = arena};

	if (cJSON_GetArraySize(json_get(result, "sets")) > 1) {
		show_sets(arena, result);
		printf("\nThe set for %s:\n", line_at(arena, result, "machine"));
	}
	table_add(&table, "PART", "CHOICE", "REASON");
	cJSON_ArrayForEach(choice, choices)
		table_add(&table, json_string(choice, "part"), json_string(choice, "choice"),
			  json_string(choice, "reason"));
	table_print(&table);
}

static void show_skipped(struct arena *arena, const cJSON *result)
{
	const struct strings skipped = json_strings(arena, result, "skipped");

	if (skipped.count)
		printf("\nPlanned without %s, which could not be reached.\n",
		       printable(arena, strings_in_words(arena, &skipped, "and")));
}

void show_packages(struct arena *arena, const cJSON *result)
{
	const cJSON *packages = json_get(result, "packages"), *package;
	struct table table = {.arena = arena};

	if (!packages)
		return;
	table_add(&table, "PACKAGE", "VERSION", "FROM");
	cJSON_ArrayForEach(package, packages) {
		const bool is_toolchain = text_equal(json_string(package, "kind"), "toolchain");

		table_add(&table, json_string(package, "name"), json_string(package, "version"),
			  arena_printf(arena, "%s%s%s", json_string_or(package, "source", ""),
				       json_flag(package, "built") ? ", built from source" : "",
				       is_toolchain ? ", only to build with" : ""));
	}
	table_print(&table);
}

/* The use in words. db/forms.c lists its forms. */
static const char *use_in_words(struct arena *arena, const char *use)
{
	const char *keyword = strstr(use, "()!");

	if (keyword)
		return arena_printf(arena, "calls %.*s without %s", (int)(keyword - use), use,
				    keyword + strlen("()!"));
	if (text_starts(use, "class "))
		return arena_printf(arena, "has an old-style subclass of %.*s",
				    (int)(strcspn(use, "/") - strlen("class ")),
				    use + strlen("class "));
	if (text_starts(use, "ffi "))
		return "imports a copy of it";
	return arena_printf(arena, "uses %s", use + (*use == '\''));
}

void show_bridges(struct arena *arena, const cJSON *result)
{
	const cJSON *bridges = json_get(result, "bridges"), *bridge;

	if (cJSON_GetArraySize(bridges))
		puts("\nBridges restore what newer versions have removed (--no-bridge NAME leaves "
		     "one out):");
	cJSON_ArrayForEach(bridge, bridges) {
		const char *use = json_string(bridge, "use"), *user = json_string(bridge, "user");
		const char *reason =
			!use ? "you asked for it"
			     : arena_printf(arena, "%s%s%s %s", user ? user : "", user ? "'s " : "",
					    json_string_or(bridge, "file", ""),
					    use_in_words(arena, use));

		printf("  %s: %s\n    %s\n", line_at(arena, bridge, "name"),
		       line_at(arena, bridge, "restores"), printable_line(arena, reason));
	}
}

void show_plan(struct arena *arena, const cJSON *result)
{
	if (!json_flag(result, "ok") && !json_get(result, "project"))
		return;
	show_choices(arena, result);
	if (!json_flag(result, "stack_only")) {
		printf("\n");
		show_packages(arena, result);
	}
	show_bridges(arena, result);
	show_skipped(arena, result);
	show_project(arena, result);
}

void show_installed(struct arena *arena, const cJSON *result)
{
	const char *shell = getenv("SHELL");
	const cJSON *packages = json_get(result, "packages"), *package;
	const char *prefix = text_at(arena, result, "prefix");
	size_t count = 0;

	if (!json_flag(result, "ok") && !json_get(result, "project"))
		return;
	cJSON_ArrayForEach(package, packages)
		count += !text_equal(json_string(package, "kind"), "toolchain") &&
			 !text_equal(json_string(package, "source"), "system");
	if (json_flag(result, "dry_run")) {
		show_choices(arena, result);
		show_package_changes(arena, result);
		printf("\n%s\n", cJSON_GetArraySize(json_get(result, "changes"))
					 ? "This was a dry run: nothing was changed."
					 : "No package would change.");
		return;
	}
	if (!json_flag(result, "changed")) {
		show_sets(arena, result);
		printf("%s is up to date.\n", prefix);
		show_project(arena, result);
		return;
	}
	show_choices(arena, result);
	show_package_changes(arena, result);
	if (!cJSON_GetArraySize(json_get(result, "changes")))
		puts("\nNo package was added, removed or moved.");
	show_bridges(arena, result);
	show_skipped(arena, result);
	printf("\n%s now holds %zu package%s. To use it:\n  source %s\n", prefix, count,
	       count == 1 ? "" : "s",
	       text_shell_word(arena,
			       arena_printf(arena, "%s/bin/activate%s", prefix,
					    shell && text_ends(shell, "fish") ? ".fish" : "")));
	show_project(arena, result);
}
