/* Options may stand before or after the command and its operands. */

#include "formats/text/scan.h"
#include "options.h"
#include "usage_errors.h"

static bool is_bare_name(const char *text)
{
	return text && is_alnum(*text) && !text[strspn(text, LETTERS DIGITS "-_.")];
}

/* Reads the option at **next, and moves on past any value that it takes. */
static int read_option(struct invocation *invocation, char ***next, struct error *err)
{
	cJSON *given = invocation->options;
	const char *value;
	const struct option *option = option_find(**next, &value);

	if (!option)
		return refuse_option(invocation, **next, err);
	if (option->kind == OPTION_FLAG && value)
		return error_input(err, "--%s takes no value", option->name);
	if (option->kind == OPTION_OPTIONAL_NAME && !value)
		value = invocation->command && is_bare_name((*next)[1]) ? *++*next : "";
	if (option->kind != OPTION_FLAG && !value) {
		if (!(*next)[1] || text_starts((*next)[1], "--"))
			return error_input(err, "--%s needs a value: %s", option->name,
					   option->value);
		value = *++*next;
	}
	if (option->kind != OPTION_OPTIONAL_NAME && value && !*value)
		return error_input(err, "the value of --%s is empty", option->name);
	if (text_equal(option->name, "gpu") &&
	    check_gpu_is_quoted(invocation->arena, value, (*next)[1], err) < 0)
		return -1;
	if (value)
		value = option_value(invocation->arena, value);
	if (option->kind == OPTION_FLAG || option->kind == OPTION_VALUE) {
		cJSON_DeleteItemFromObjectCaseSensitive(given, option->name);
		cJSON_AddItemToObject(given, option->name,
				      value ? cJSON_CreateString(value) : cJSON_CreateTrue());
		return 0;
	}
	if (!json_get(given, option->name))
		cJSON_AddArrayToObject(given, option->name);
	cJSON_AddItemToArray(json_get(given, option->name), cJSON_CreateString(value));
	return 0;
}

/* What follows a verb is for whoever does its work to check. */
static int check_verb(const struct invocation *invocation, struct error *err)
{
	const struct strings *operands = &invocation->operands;

	for (size_t i = 0; i < 2 && i < operands->count; i++) {
		const struct strings known = verb_words(invocation->arena, invocation->command,
							i ? operands->items[0] : NULL);

		if (known.count && !strings_contain(&known, operands->items[i]))
			return refuse_verb(invocation, i, &known, err);
	}
	return 0;
}

static int check_against_command(const struct invocation *invocation, struct error *err)
{
	const struct command *command = invocation->command;
	const size_t count = invocation->operands.count;
	const struct strings verbs = verb_words(invocation->arena, command, NULL);
	/* A script may pass the same places, sources and host to every command. */
	const unsigned harmless = OPTIONS_GENERAL | OPTIONS_PLACES | OPTIONS_SOURCES | OPTIONS_HOST;

	for (const struct option *option = options; option->name; option++)
		if (json_get(invocation->options, option->name) &&
		    !((command->option_groups | harmless) & option->group))
			return refuse_misplaced(invocation, option, err);
	if (check_verb(invocation, err) < 0)
		return -1;
	if (count > command->most_operands)
		return refuse_operand(invocation,
				      invocation->operands.items[command->most_operands], err);
	if (count >= command->fewest_operands)
		return strstr(command->operands, "REQUIREMENT")
			       ? check_requirements(invocation, err)
			       : 0;
	error_input(err, "'envd %s' needs %s", command->name,
		    verbs.count ? strings_in_words(invocation->arena, &verbs, "or")
				: command->operands);
	return error_advice(err, "See 'envd %s --help'.", command->name);
}

static int read_arguments(char **next, struct invocation *invocation, struct error *err)
{
	bool options_ended = false;

	for (; *next; next++) {
		if (!options_ended && text_equal(*next, "--")) {
			options_ended = true;
		} else if (!options_ended && (*next)[0] == '-' && (*next)[1]) {
			if (read_option(invocation, &next, err) < 0)
				return -1;
		} else if (!invocation->command && text_equal(*next, "help")) {
			cJSON_AddTrueToObject(invocation->options, "help");
		} else if (!invocation->command) {
			invocation->command = command_find(*next);
			if (!invocation->command)
				return refuse_command(invocation->arena, *next, err);
		} else {
			VEC_PUSH(invocation->arena, &invocation->operands, *next);
			options_ended |= invocation->command->ends_options;
		}
	}
	if (json_flag(invocation->options, "help") || json_flag(invocation->options, "version"))
		return 0;
	if (invocation->command)
		return check_against_command(invocation, err);
	error_input(err, "no command was given");
	return error_advice(err, "See 'envd --help'.");
}

int parse_arguments(char **arguments, struct invocation *invocation, struct error *err)
{
	if (read_arguments(arguments, invocation, err) == 0)
		return 0;
	for (; *arguments; arguments++)
		if (text_equal(*arguments, "--json"))
			cJSON_AddTrueToObject(invocation->options, "json");
	return -1;
}
