#include "doctor_fix.h"

#include <signal.h>
#include <wordexp.h>

#include "base/file.h"
#include "options.h"

enum {
	/* Each round applies one command, since that often mends several findings. */
	MOST_ROUNDS = 12,
	ANSWER_SIZE = 16,
};

struct fixing {
	struct invocation *doctor;
	struct strings tried;
	cJSON *fixes;
	struct strings left_out; /* of the copy */
};

/* Sources, the home and the like hold for each step too. */
static void pass_options_on(const struct invocation *from, struct invocation *to)
{
	const unsigned groups = to->command->option_groups | OPTIONS_GENERAL | OPTIONS_SOURCES;

	for (const struct option *option = options; option->name; option++)
		if ((option->group & groups) && json_get(from->options, option->name) &&
		    !json_get(to->options, option->name))
			cJSON_AddItemToObject(
				to->options, option->name,
				cJSON_Duplicate(json_get(from->options, option->name), true));
}

/* `words` follow "envd". A failure of the command is in *out. */
static int run_step(const struct fixing *fixing, const struct strings *words, struct outcome *out,
		    struct error *err)
{
	struct arena *arena = fixing->doctor->arena;
	struct invocation step = {
		.arena = arena, .options = json_new(arena), .reporter = fixing->doctor->reporter};

	if (parse_arguments((char **)strings_to_argv(arena, words), &step, err) < 0)
		return -1;
	pass_options_on(fixing->doctor, &step);
	if ((step.command->prepare && step.command->prepare(&step, err) < 0) ||
	    invocation_submit(&step, out, err) < 0)
		return -1;
	if (out->status == STATUS_CANCELLED)
		return error_set(err, STATUS_CANCELLED, CAUSE_CANCELLED, "cancelled");
	return 0;
}

/* The words of commands that are joined by &&, with that as a word. Nothing is run to find them. */
static struct strings words_of(struct arena *arena, const char *fix)
{
	struct strings words = {0};
	wordexp_t split;

	if (wordexp(text_replace(arena, fix, " && envd ", " '&&' envd "), &split,
		    WRDE_NOCMD | WRDE_UNDEF) != 0)
		return words;
	for (size_t i = 0; i < split.we_wordc; i++)
		VEC_PUSH(arena, &words, arena_strdup(arena, split.we_wordv[i]));
	wordfree(&split);
	return words;
}

static void record(const struct fixing *fixing, const char *command, const struct outcome *outcome)
{
	const cJSON *cause = cJSON_GetArrayItem(json_get(outcome->result, "causes"), 0);
	cJSON *item = json_append(fixing->fixes);

	json_put(item, "command", command);
	cJSON_AddBoolToObject(item, "ok", outcome->status == STATUS_OK);
	json_put_or_null(item, "error", json_string(cause, "message"));
}

static int apply(struct fixing *fixing, const char *fix, struct error *err)
{
	struct arena *arena = fixing->doctor->arena;
	struct strings words = words_of(arena, fix), step = {0};
	struct outcome outcome = {0};

	VEC_PUSH(arena, &fixing->tried, fix);
	if (!words.count)
		return 0;
	report_note(fixing->doctor->reporter, "running: %s", fix);
	VEC_PUSH(arena, &words, "&&");
	for (size_t i = 1; i < words.count && outcome.status == STATUS_OK; i++) {
		if (!text_equal(words.items[i], "&&")) {
			VEC_PUSH(arena, &step, words.items[i]);
			continue;
		}
		if (run_step(fixing, &step, &outcome, err) < 0)
			return -1;
		step = (struct strings){0};
		/* The next word is "envd" again. */
		i++;
	}
	record(fixing, fix, &outcome);
	return 0;
}

static const char *next_fix(const struct fixing *fixing, const cJSON *result)
{
	const struct strings fixes = json_strings(fixing->doctor->arena, result, "applicable");

	VEC_EACH(fix, &fixes)
		if (!strings_contain(&fixing->tried, *fix))
			return *fix;
	return NULL;
}

static int mend(struct fixing *fixing, struct outcome *out, struct error *err)
{
	for (int round = 0; round < MOST_ROUNDS && next_fix(fixing, out->result); round++)
		if (apply(fixing, next_fix(fixing, out->result), err) < 0 ||
		    invocation_submit(fixing->doctor, out, err) < 0)
			return -1;
	return 0;
}

static void set_option(struct invocation *invocation, const char *name, const char *value)
{
	cJSON_DeleteItemFromObjectCaseSensitive(invocation->options, name);
	if (value)
		json_put(invocation->options, name, value);
}

/* The copy has a lock file of its own, so that this folder's is neither read nor written. */
static int make_copy(struct fixing *fixing, const cJSON *copy, struct outcome *out,
		     struct error *err)
{
	struct arena *arena = fixing->doctor->arena;
	const char *prefix = json_string_or(copy, "prefix", "");
	const struct strings arguments = json_strings(arena, copy, "arguments");
	struct strings words = strings_split(arena, "install", " ");

	fixing->left_out = json_strings(arena, copy, "left_out");
	strings_extend(arena, &words, &arguments);
	set_option(fixing->doctor, "copy", NULL);
	set_option(fixing->doctor, "prefix", prefix);
	set_option(fixing->doctor, "lock", json_string(copy, "lock"));
	if (run_step(fixing, &words, out, err) < 0)
		return -1;
	record(fixing, json_string_or(copy, "command", ""), out);
	return out->status == STATUS_OK ? invocation_submit(fixing->doctor, out, err) : 0;
}

static bool agrees_to_copy(const struct invocation *invocation, const cJSON *result)
{
	char answer[ANSWER_SIZE];

	if (json_string(invocation->options, "copy"))
		return true;
	if (json_flag(invocation->options, "json") || !isatty(STDIN_FILENO) ||
	    !isatty(STDERR_FILENO))
		return false;
	print_findings(invocation->arena, result);
	fprintf(stderr,
		"\nenvd leaves this environment as it is. Make a mended copy at '%s'? [y/N] ",
		line_at(invocation->arena, json_get(result, "copy"), "prefix"));
	/* There is no job to cancel while the question waits, so Ctrl-C has to end envd. */
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
	return fgets(answer, sizeof(answer), stdin) && (*answer == 'y' || *answer == 'Y');
}

int doctor_fix(struct invocation *invocation, struct outcome *out, struct error *err)
{
	cJSON *holder = json_new(invocation->arena);
	struct fixing fixing = {.doctor = invocation,
				.fixes = cJSON_AddArrayToObject(holder, "fixes")};

	if (invocation_submit(invocation, out, err) < 0)
		return -1;
	if (json_get(out->result, "copy") && agrees_to_copy(invocation, out->result) &&
	    make_copy(&fixing, json_get(out->result, "copy"), out, err) < 0)
		return -1;
	if (mend(&fixing, out, err) < 0)
		return -1;
	cJSON_AddItemToObject(out->result, "fixes", cJSON_DetachItemFromObject(holder, "fixes"));
	json_put_strings(out->result, "not_copied", &fixing.left_out);
	return 0;
}

void show_fixes(struct arena *arena, const cJSON *result)
{
	const cJSON *fixes = json_get(result, "fixes"), *fix, *copy = json_get(result, "copy");
	const struct strings left_out = json_strings(arena, result, "not_copied");

	cJSON_ArrayForEach(fix, fixes) {
		printf("%s %s\n", json_flag(fix, "ok") ? "Applied:" : "Failed: ",
		       line_at(arena, fix, "command"));
		if (json_string(fix, "error"))
			printf("  %s\n",
			       text_replace(arena, text_at(arena, fix, "error"), "\n", "\n  "));
	}
	if (left_out.count)
		printf("The copy lacks %s, whose source is not recorded.\n",
		       printable_line(arena, strings_in_words(arena, &left_out, "and")));
	if (copy)
		printf("envd does not change an environment that it did not make. For a mended "
		       "copy:\n  %s\n",
		       line_at(arena, copy, "command"));
	if (copy || cJSON_GetArraySize(fixes))
		putchar('\n');
}
