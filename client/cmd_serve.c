#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"
#include "formats/text/units.h"

static int serve(struct invocation *invocation, struct outcome *out, struct error *err)
{
	return service_lab_server(invocation->options, &invocation->operands, invocation->reporter,
				  out->result, err);
}

static const char *state_of(struct arena *arena, const cJSON *credential)
{
	const char *expires = json_string(credential, "expires");

	if (json_flag(credential, "revoked"))
		return "revoked";
	if (expires)
		return arena_printf(arena, "%s %s",
				    json_flag(credential, "expired") ? "expired at"
								     : "in force until",
				    expires);
	return json_flag(credential, "signs") ? "signs" : "in force";
}

static void show_credentials(struct arena *arena, const cJSON *list, const char *field,
			     const char *title)
{
	struct table table = {.arena = arena};
	const cJSON *each;

	table_add(&table, title, "MADE", "STATE");
	cJSON_ArrayForEach(each, list)
		table_add(&table, json_string(each, field), json_string(each, "created"),
			  state_of(arena, each));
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

static const char *running_text(struct arena *arena, const cJSON *server)
{
	if (!json_string(server, "url"))
		return json_flag(server, "running") ? "running" : "not running";
	return arena_printf(arena, "running at %s since %s (%spid %" PRId64 ")",
			    json_string(server, "url"), json_string(server, "started"),
			    json_flag(server, "private") ? "private, " : "",
			    json_integer(server, "pid"));
}

static const char *cap_text(struct arena *arena, const cJSON *server)
{
	const int64_t cap = json_integer(server, "max_bytes");

	return cap ? arena_printf(arena, "the %scap is %s",
				  json_flag(server, "cap_is_default") ? "default " : "",
				  size_text(arena, cap))
		   : "there is no cap";
}

static void show_status(struct arena *arena, const cJSON *server)
{
	const cJSON *expiring = json_get(server, "expiring_tokens");
	struct table table = {.arena = arena};

	table_add(&table, "server", running_text(arena, server), NULL);
	table_add(&table, "root", json_string(server, "root"), NULL);
	table_add(&table, "stored",
		  arena_printf(arena, "%s; %s",
			       size_text(arena, json_integer(server, "stored_bytes")),
			       cap_text(arena, server)),
		  NULL);
	if (json_get(server, "free_bytes"))
		table_add(&table, "free disk", size_text(arena, json_integer(server, "free_bytes")),
			  NULL);
	table_add(&table, "hits",
		  arena_printf(arena, "%" PRId64 ", which saved %s of downloads",
			       json_integer(server, "hits"),
			       size_text(arena, json_integer(server, "saved_bytes"))),
		  NULL);
	table_add(&table, "misses", arena_printf(arena, "%" PRId64, json_integer(server, "misses")),
		  NULL);
	table_add(&table, "failures",
		  arena_printf(arena, "%" PRId64, json_integer(server, "failures")), NULL);
	table_add(&table, "evictions",
		  arena_printf(arena, "%" PRId64, json_integer(server, "evictions")), NULL);
	table_add(&table, "builds",
		  arena_printf(arena, "%" PRId64 " stored (%s), %" PRId64 " served",
			       json_integer(server, "builds"),
			       size_text(arena, json_integer(server, "build_bytes")),
			       json_integer(server, "builds_served")),
		  NULL);
	table_add(
		&table, "keys",
		arena_printf(arena, "%" PRId64 " in force", json_integer(server, "keys_in_force")),
		NULL);
	table_add(&table, "tokens",
		  arena_printf(arena, "%" PRId64 " in force",
			       json_integer(server, "tokens_in_force")),
		  NULL);
	table_print(&table);
	if (!cJSON_GetArraySize(expiring))
		return;
	puts("\nThese tokens expire within two weeks, or have expired:");
	show_credentials(arena, expiring, "name", "TOKEN");
}

/* The shell makes a file that everyone can read, and a token lets its reader publish builds. */
static void print_token(const char *token)
{
	struct stat status;

	if (fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode))
		fchmod(STDOUT_FILENO, status.st_mode & S_IRWXU);
	puts(token);
}

/* A new token or key is alone on stdout, so that it can be sent to a file. */
static void show_serve(struct arena *arena, const cJSON *result)
{
	if (!json_flag(result, "ok"))
		return;
	if (json_string(result, "token"))
		print_token(json_string(result, "token"));
	else if (json_string(result, "key"))
		puts(json_string(result, "key"));
	else if (json_get(result, "tokens"))
		show_credentials(arena, json_get(result, "tokens"), "name", "TOKEN");
	else if (json_get(result, "keys"))
		show_credentials(arena, json_get(result, "keys"), "key", "KEY");
	else if (json_get(result, "server"))
		show_status(arena, json_get(result, "server"));
	else if (json_get(result, "pins"))
		show_pins(arena, json_get(result, "pins"));
}

static const struct verb verbs[] = {
	{"status", "", "say whether it runs, how full it is, and which tokens expire soon"},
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
