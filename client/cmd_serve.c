#include "client.h"
#include "formats/text/units.h"

static int serve(struct invocation *invocation, struct outcome *out, struct error *err)
{
	return service_lab_server(invocation->options, &invocation->operands, invocation->reporter,
				  out->result, err);
}

static void show_credentials(struct arena *arena, const cJSON *list, const char *field,
			     const char *title)
{
	struct table table = {.arena = arena};
	const cJSON *each;

	table_add(&table, title, "MADE", "STATE");
	cJSON_ArrayForEach(each, list) {
		const char *state = json_flag(each, "signs") ? "signs" : "in force";

		table_add(&table, json_string(each, field), json_string(each, "created"),
			  json_flag(each, "revoked") ? "revoked" : state);
	}
	table_print(&table);
}

static void show_pins(struct arena *arena, const cJSON *pins)
{
	struct table table = {.arena = arena};
	const cJSON *each;

	table_add(&table, "PIN", "BY", "STORED");
	cJSON_ArrayForEach(each, pins)
		table_add(&table, json_string(each, "name"), json_string(each, "by"),
			  size_text(arena, json_integer(each, "bytes")));
	table_print(&table);
}

/* A new token or key is alone on stdout, so that it can be sent to a file. */
static void show_serve(struct arena *arena, const cJSON *result)
{
	if (!json_flag(result, "ok"))
		return;
	if (json_string(result, "token"))
		puts(json_string(result, "token"));
	else if (json_string(result, "key"))
		puts(json_string(result, "key"));
	else if (json_get(result, "tokens"))
		show_credentials(arena, json_get(result, "tokens"), "name", "TOKEN");
	else if (json_get(result, "keys"))
		show_credentials(arena, json_get(result, "keys"), "key", "KEY");
	else if (json_get(result, "pins"))
		show_pins(arena, json_get(result, "pins"));
}

static const struct verb verbs[] = {
	{"token add", "NAME", "print a new token, which lets its holder publish"},
	{"token list", "", "list the tokens"},
	{"token revoke", "NAME", "end a token; its builds stay"},
	{"key add", "", "make a signing key, and print its public half"},
	{"key list", "", "list the keys"},
	{"key revoke", "KEY", "end a key, and withdraw its builds"},
	{"pin list", "", "list the pinned sets"},
	{"pin remove", "NAME", "drop a pin"},
	{0},
};

const struct command serve_command = {
	.name = "serve",
	.operands = "[VERB]",
	.verbs = verbs,
	.summary = "Be the lab's cache of downloads and builds, or manage its tokens and keys",
	.most_operands = 3,
	.option_groups = OPTIONS_SERVE | OPTIONS_SOURCES,
	.run = serve,
	.show = show_serve,
};
