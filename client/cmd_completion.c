/*
 * The shells' scripts, texts/completion.*, know nothing of envd: at each key press they run
 * `envd completion words`, which answers from the tables of commands and options.
 */
#include <ctype.h>
#include <strings.h>

#include "options.h"

/* What a word of a usage line stands for. Any other word in capitals gets no suggestions. */
static const struct placeholder {
	const char *word;
	const char *names;    /* a kind that commands/names.c lists */
	const char *fallback; /* for when nothing else fits */
} placeholders[] = {
	{"FILE", NULL, ":files"},
	{"PATH", NULL, ":files"},
	{"ARGUMENT", NULL, ":files"},
	{"VALUE", NULL, ":files"},
	{"DIR", NULL, ":folders"},
	{"PROGRAM", NULL, ":programs"},
	{"REQUIREMENT", "extensions", ":files"},
	{"SOURCE", "extensions", ":files"},
	{"GPU", "gpus", NULL},
	{"PACKAGE", "packages", NULL},
	{"SETTING", "settings", NULL},
	{"TABLE", "tables", NULL},
};

struct line {
	struct arena *arena;
	const struct command *command;
	struct strings operands;
	cJSON *values;                 /* of the options so far, such as --prefix */
	const struct option *awaiting; /* whose value is being typed */
	bool options_ended;
	const char *lead, *typed; /* the last word, split after any "--name=" */
	struct buffer offers;
	const char *fallback;
};

static void offer(struct line *line, const char *word, const char *description)
{
	if (strncasecmp(word, line->typed, strlen(line->typed)) == 0)
		buffer_printf(&line->offers, "%s%s%s%s\n", line->lead, word,
			      description ? "\t" : "", description ? description : "");
}

/* In this process, since a key press should start no daemon. A failure offers nothing. */
static void offer_names(struct line *line, const char *kind)
{
	const struct reporter silent = {display_event, display_new(line->arena, true)};
	cJSON *request = json_new(line->arena);
	const cJSON *names, *each;
	struct outcome outcome;

	json_put(request, "command", "names");
	json_put(line->values, "kind", kind);
	cJSON_AddItemReferenceToObject(request, "options", line->values);
	if (service_run(line->arena, request, true, &silent, &outcome, IGNORE_ERROR) < 0)
		return;
	names = json_get(outcome.result, "names");
	cJSON_ArrayForEach(each, names)
		offer(line, json_string_or(each, "name", ""), json_string(each, "about"));
}

static void offer_commands(struct line *line)
{
	for (const struct command *const *command = commands; *command; command++)
		offer(line, (*command)->name, (*command)->summary);
}

/* For one word of a usage line, such as "[URL|FILE]" or "auto|require|off". */
static void offer_values(struct line *line, const char *usage)
{
	const struct strings words = strings_split(line->arena, usage, "[|].");

	VEC_EACH(word, &words) {
		/* "none" and its like would hide the paths that mostly stand there. */
		if (islower((unsigned char)**word) || **word == ':') {
			if (*line->typed || !line->fallback)
				offer(line, *word, NULL);
		} else if (text_equal(*word, "COMMAND")) {
			offer_commands(line);
		}
		for (size_t i = 0; i < COUNT_OF(placeholders); i++) {
			if (!text_equal(*word, placeholders[i].word))
				continue;
			if (placeholders[i].names)
				offer_names(line, placeholders[i].names);
			line->fallback = placeholders[i].fallback;
		}
	}
}

static void offer_operand(struct line *line, const char *usage, size_t index)
{
	const struct strings words = strings_split(line->arena, usage, " ");

	if (index < words.count)
		offer_values(line, words.items[index]);
	else if (strstr(usage, "..."))
		offer_values(line, words.items[words.count - 1]);
}

static void offer_verbs(struct line *line)
{
	const struct strings *operands = &line->operands;
	struct strings offered = {0};

	for (const struct verb *verb = line->command->verbs; verb->name; verb++) {
		const struct strings words = strings_split(line->arena, verb->name, " ");
		size_t same = 0;

		while (same < words.count && same < operands->count &&
		       text_equal(words.items[same], operands->items[same]))
			same++;
		if (same == words.count) {
			offer_operand(line, verb->operands, operands->count - same);
		} else if (same == operands->count &&
			   !strings_contain(&offered, words.items[same])) {
			offer(line, words.items[same], same + 1 == words.count ? verb->help : NULL);
			VEC_PUSH(line->arena, &offered, words.items[same]);
		}
	}
}

static void offer_options(struct line *line)
{
	const char *attached = NULL;
	const struct option *named = line->typed[1] ? option_find(line->typed, &attached) : NULL;

	if (named && named->value && attached) {
		line->lead =
			arena_strndup(line->arena, line->typed, (size_t)(attached - line->typed));
		line->typed = attached;
		offer_values(line, named->value);
		return;
	}
	for (const struct option *option = options; option->name; option++)
		if (option_is_shown_for(option, line->command))
			offer(line, arena_printf(line->arena, "--%s", option->name), option->help);
}

static void take_value(struct line *line, const char *value)
{
	if (line->awaiting->kind == OPTION_VALUE)
		json_put(line->values, line->awaiting->name, option_value(line->arena, value));
	line->awaiting = NULL;
}

/* As parse_arguments() reads a word, but an unfinished line has no mistakes. */
static void read_word(struct line *line, const char *word)
{
	const char *attached;

	if (line->awaiting && !text_starts(word, "--")) {
		take_value(line, word);
	} else if (!line->options_ended && word[0] == '-' && word[1]) {
		const struct option *option = option_find(word, &attached);

		line->options_ended = text_equal(word, "--");
		line->awaiting = option && option->value ? option : NULL;
		if (line->awaiting && attached)
			take_value(line, attached);
	} else if (!line->command) {
		line->command = command_find(word);
	} else {
		VEC_PUSH(line->arena, &line->operands, word);
		line->options_ended |= line->command->ends_options;
	}
}

/*
 * The words are those after "envd", up to the cursor. Gives a line for each candidate for the last,
 * with a tab before any description; or one of ":files", ":folders" and ":programs", which the
 * shell knows better.
 */
static const char *suggest(struct arena *arena, const struct strings *words)
{
	struct line line = {.arena = arena,
			    .values = json_new(arena),
			    .lead = "",
			    .typed = words->count ? words->items[words->count - 1] : "",
			    .offers = {.arena = arena}};

	for (size_t i = 0; i + 1 < words->count; i++)
		read_word(&line, words->items[i]);
	if (*line.typed == '-' && !line.options_ended)
		offer_options(&line);
	else if (line.awaiting)
		offer_values(&line, line.awaiting->value);
	else if (!line.command)
		offer_commands(&line);
	else if (line.command->verbs)
		offer_verbs(&line);
	else
		offer_operand(&line, line.command->operands, line.operands.count);
	if (!line.offers.length && line.fallback)
		buffer_printf(&line.offers, "%s\n", line.fallback);
	return buffer_text(&line.offers);
}

static int complete(struct invocation *invocation, struct outcome *out, struct error *err)
{
	struct arena *arena = invocation->arena;
	const char *name = arena_printf(arena, "completion.%s", invocation->operands.items[0]);
	const char *script = embedded_find(embedded_texts, name).data;
	const struct strings rest = {.items = invocation->operands.items + 1,
				     .count = invocation->operands.count - 1};

	if (script && rest.count)
		return error_input(err, "'envd completion' takes one shell at a time");
	json_put(out->result, "text", script ? script : suggest(arena, &rest));
	return 0;
}

static const struct verb verbs[] = {
	{"bash", "", "the script for bash"},
	{"zsh", "", "the script for zsh, to follow compinit"},
	{"fish", "", "the script for fish"},
	{"words", "[WORD...]", "what can stand in place of the last word; the scripts ask this"},
	{0},
};

const struct command completion_command = {
	.name = "completion",
	.operands = "VERB",
	.verbs = verbs,
	.summary = "Print the script that completes envd's commands in a shell",
	.fewest_operands = 1,
	.most_operands = ANY_NUMBER,
	.run = complete,
	.show = print_text,
};
