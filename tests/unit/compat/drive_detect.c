/*
 * drive_detect [--cpu] [--host|--gpu|--driver|--glibc VALUE]...
 * Detects, passes the result through JSON as the client does, chooses a host, and prints it all.
 */
#include <stdio.h>

#include "compat/choose.h"

static void note_warning(void *warnings, const struct event *event)
{
	cJSON *warning = json_append(warnings);

	json_put(warning, "code", event->code);
	json_put(warning, "message", event->text);
}

static struct host_options read_options(struct arena *arena, char **words)
{
	struct host_options options = {0};

	for (; *words; words++) {
		const char *option = *words;

		if (text_equal(option, "--cpu"))
			options.cpu = true;
		else if (!*++words)
			break;
		else if (text_equal(option, "--host"))
			VEC_PUSH(arena, &options.files, *words);
		else if (text_equal(option, "--gpu"))
			VEC_PUSH(arena, &options.gpus, *words);
		else if (text_equal(option, "--driver"))
			options.driver = *words;
		else
			options.glibc = *words;
	}
	return options;
}

static int choose(struct arena *arena, const struct host_options *options, cJSON *result,
		  struct error *err)
{
	const struct reporter reporter = {note_warning, cJSON_AddArrayToObject(result, "warnings")};
	cJSON *message = cJSON_AddObjectToObject(result, "detection");
	struct detection sent, received;
	const struct matrix *matrix;
	struct host host;

	detect_host(arena, &sent);
	detection_to_json(arena, &sent, message);
	if (detection_from_json(arena, message, &received, err) < 0 ||
	    matrix_open(arena, NULL, &matrix, err) < 0 ||
	    host_choose(arena, matrix, &received, options, &reporter, &host, err) < 0)
		return -1;
	host_to_json(arena, &host, cJSON_AddObjectToObject(result, "host"));
	return 0;
}

int main(int argc, char **argv)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct host_options options = read_options(arena, argv + (argc > 0));
	cJSON *result = json_new(arena);
	struct error err = {0};

	if (choose(arena, &options, result, &err) < 0) {
		cJSON_AddNumberToObject(result, "status", err.status);
		json_put(result, "code", cause_name(err.cause));
		json_put(result, "message", err.message);
		json_put(result, "advice", err.advice);
	}
	fputs(json_canonical(arena, result), stdout);
	return 0;
}
