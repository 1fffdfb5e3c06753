/* `envd serve`: the lab's server, and its verbs `status`, `token`, `key` and `pin`. */
#include "base/file.h"
#include "commands/command_table.h"
#include "formats/text/encoding.h"
#include "formats/text/units.h"
#include "server/access.h"
#include "server/metrics.h"
#include "server/routes.h"
#include "server/status.h"

enum {
	LONGEST_NAME = 64,
	HOUR_SECONDS = 60 * 60,
	DAY_SECONDS = 24 * HOUR_SECONDS,
	SOON_SECONDS = 14 * DAY_SECONDS,
};

struct admin_task {
	struct arena *arena;
	struct server server;
	const char *kind; /* the first operand, which for a token or a key is its CREDENTIAL_* */
	const char *operand;
	const char *expires; /* as typed, or NULL */
	const struct reporter *onward;
	cJSON *result;
};

static void put_time(struct arena *arena, cJSON *object, const char *key, int64_t seconds)
{
	json_put_or_null(object, key, seconds ? time_text(arena, seconds) : NULL);
}

static void put_number(cJSON *object, const char *key, int64_t number)
{
	cJSON_AddNumberToObject(object, key, (double)number);
}

static cJSON *append_credential(struct arena *arena, cJSON *array,
				const struct credential *credential)
{
	cJSON *item = json_append(array);

	json_put(item, credential->name ? "name" : "key",
		 credential->name ? credential->name : credential->id);
	json_put(item, "created", time_text(arena, credential->created_ms / 1000));
	cJSON_AddBoolToObject(item, "revoked", credential->revoked);
	if (credential->name) {
		put_time(arena, item, "expires", credential->expires);
		cJSON_AddBoolToObject(item, "expired", token_has_expired(credential));
	}
	return item;
}

static int list_credentials(const struct admin_task *task, struct error *err)
{
	const bool are_keys = text_equal(task->kind, CREDENTIAL_KEY);
	cJSON *array = cJSON_AddArrayToObject(task->result, are_keys ? "keys" : "tokens");
	struct credentials all = {0};
	bool has_signer = false;

	if (db_credential_list(task->arena, task->server.db, task->kind, &all, err) < 0)
		return -1;
	VEC_EACH(each, &all) {
		cJSON *item = append_credential(task->arena, array, each);

		if (are_keys)
			cJSON_AddBoolToObject(item, "signs", !each->revoked && !has_signer);
		has_signer |= !each->revoked;
	}
	return 0;
}

/* Two servers may each have given a token the same name. */
static int find_unrevoked(const struct admin_task *task, struct credentials *out, struct error *err)
{
	struct credentials all = {0};

	if (db_credential_list(task->arena, task->server.db, task->kind, &all, err) < 0)
		return -1;
	VEC_EACH(each, &all)
		if (!each->revoked && text_equal(each->name ? each->name : each->id, task->operand))
			VEC_PUSH(task->arena, out, *each);
	return 0;
}

static bool is_a_name(const char *text)
{
	size_t characters = 0;

	/* UTF-8's continuation bytes are not counted. */
	for (const char *at = text; *at; at++)
		characters += (*at & 0xc0) != 0x80;
	return characters && characters <= LONGEST_NAME && utf8_is_printable(text);
}

/* Takes "90d", "12h", a date or a time. Gives 0 for NULL and for "never". */
static int parse_expiry(const char *text, int64_t *out, struct error *err)
{
	const int64_t now = wall_clock_ms() / 1000;

	*out = 0;
	if (!text || text_equal(text, "never"))
		return 0;
	if (path_matches("[0-9]?([0-9])?([0-9])?([0-9])?([0-9])[dh]", text))
		*out = now +
		       strtol(text, NULL, 10) * (text_ends(text, "d") ? DAY_SECONDS : HOUR_SECONDS);
	else
		*out = timestamp_parse(text);
	if (*out > now)
		return 0;
	error_input(err, "--expires: '%s' is %s", text,
		    *out ? "not in the future" : "neither a duration nor a date");
	return error_advice(err, "Write it as 90d, 12h, YYYY-MM-DD or never.");
}

static int add_token(const struct admin_task *task, struct error *err)
{
	struct credentials namesakes = {0};
	const char *token;
	int64_t expires;

	if (!is_a_name(task->operand))
		return error_input(err, "a token's name is 1 to %d printable characters",
				   LONGEST_NAME);
	if (parse_expiry(task->expires, &expires, err) < 0 ||
	    find_unrevoked(task, &namesakes, err) < 0)
		return -1;
	VEC_EACH(namesake, &namesakes) {
		if (token_has_expired(namesake))
			continue;
		error_input(err, "'%s' has a token already", task->operand);
		return error_advice(err,
				    "It cannot be shown again. Revoke it, or choose another name.");
	}
	if (access_add_token(task->arena, &task->server, task->operand, expires, &token, err) < 0)
		return -1;
	json_put(task->result, "token", token);
	put_time(task->arena, task->result, "expires", expires);
	return 0;
}

static int add_key(const struct admin_task *task, struct error *err)
{
	const char *key;

	if (access_add_key(task->arena, &task->server, &key, err) < 0)
		return -1;
	json_put(task->result, "key", key);
	return 0;
}

static int revoke_all(const struct admin_task *task, struct error *err)
{
	struct credentials found = {0};

	if (find_unrevoked(task, &found, err) < 0)
		return -1;
	if (!found.count) {
		error_input(err, "no %s '%s' is in force", task->kind, task->operand);
		return error_advice(err, "See 'envd serve %s list'.", task->kind);
	}
	VEC_EACH(each, &found)
		if (access_revoke(&task->server, each, err) < 0)
			return -1;
	return list_credentials(task, err);
}

static int revoke_key(const struct admin_task *task, struct error *err)
{
	struct credentials left = {0};

	if (revoke_all(task, err) < 0 || access_keys(task->arena, &task->server, &left, err) < 0)
		return -1;
	if (!left.count)
		report_warning(task->server.reporter, "no-signing-key",
			       "no build can be published until 'envd serve key add' makes a key");
	return 0;
}

static int list_pins(const struct admin_task *task, struct error *err)
{
	return pins_to_json(task->arena, &task->server, task->result, err);
}

static int remove_pin(const struct admin_task *task, struct error *err)
{
	struct pins pins = {0};

	if (db_pin_list(task->arena, task->server.db, &pins, err) < 0)
		return -1;
	VEC_EACH(pin, &pins) {
		if (!text_equal(pin->name, task->operand))
			continue;
		if (db_pin_set(task->server.db, pin->name, NULL, &(struct strings){0}, err) < 0)
			return -1;
		return list_pins(task, err);
	}
	error_input(err, "there is no pin '%s'", task->operand);
	return error_advice(err, "See 'envd serve pin list'.");
}

static bool has_successor(const struct credentials *tokens, const struct credential *token)
{
	/* The list starts with the oldest. */
	for (const struct credential *later = token + 1; later < tokens->items + tokens->count;
	     later++)
		if (text_equal(later->name, token->name))
			return true;
	return false;
}

/* An expired token needs attention until it is revoked, or its holder has had another. */
static void put_token_status(struct arena *arena, const struct credentials *tokens, cJSON *object)
{
	cJSON *expiring = cJSON_AddArrayToObject(object, "expiring_tokens");
	const int64_t soon = wall_clock_ms() / 1000 + SOON_SECONDS;
	int in_force = 0;

	VEC_EACH(token, tokens) {
		const bool has_expired = token_has_expired(token);

		if (token->revoked || (has_expired && has_successor(tokens, token)))
			continue;
		in_force += !has_expired;
		if (token->expires && token->expires < soon)
			append_credential(arena, expiring, token);
	}
	put_number(object, "tokens_in_force", in_force);
}

static int show_status(struct admin_task *task, struct error *err)
{
	const struct server *server = &task->server;
	struct server_status status;
	cJSON *object;

	if (server_open_to_read(task->arena, &task->server, err) < 0 ||
	    status_read(task->arena, &task->server, &status, err) < 0)
		return -1;
	object = cJSON_AddObjectToObject(task->result, "server");
	json_put(object, "root", server->root);
	cJSON_AddBoolToObject(object, "running", status.is_running);
	if (status.is_running && status.url) {
		json_put(object, "url", status.url);
		put_number(object, "pid", status.pid);
		put_time(task->arena, object, "started", status.started);
		cJSON_AddBoolToObject(object, "private", status.is_private);
	}
	put_number(object, "stored_files", status.stored.files);
	put_number(object, "stored_bytes", status.stored.bytes);
	put_number(object, "max_bytes", status.cap);
	cJSON_AddBoolToObject(object, "cap_is_default", server->max_size == DEFAULT_CAP);
	if (status.free_bytes != INT64_MAX)
		put_number(object, "free_bytes", status.free_bytes);
	put_number(object, "hits", server->counts[COUNT_HITS] + server->counts[COUNT_STALE]);
	put_number(object, "misses", server->counts[COUNT_MISSES]);
	put_number(object, "failures", server->counts[COUNT_FAILURES]);
	put_number(object, "saved_bytes", server->counts[COUNT_SAVED_BYTES]);
	put_number(object, "evictions", server->counts[COUNT_EVICTIONS]);
	put_number(object, "builds", status.builds.files);
	put_number(object, "build_bytes", status.builds.bytes);
	put_number(object, "builds_served", server->counts[COUNT_BUILDS_SERVED]);
	put_number(object, "keys_in_force", (int64_t)status.keys.count);
	put_token_status(task->arena, &status.tokens, object);
	return 0;
}

static const struct verb {
	const char *noun, *name;
	bool has_operand;
	int (*run)(const struct admin_task *task, struct error *err);
} verbs[] = {
	{"token", "add", true, add_token},        {"token", "list", false, list_credentials},
	{"token", "revoke", true, revoke_all},    {"key", "add", false, add_key},
	{"key", "list", false, list_credentials}, {"key", "revoke", true, revoke_key},
	{"pin", "list", false, list_pins},        {"pin", "remove", true, remove_pin},
};

static const struct verb *find_verb(const struct strings *words)
{
	const char *name = words->count > 1 ? words->items[1] : "list";

	for (const struct verb *verb = verbs; verb < verbs + COUNT_OF(verbs); verb++)
		if (text_equal(verb->noun, words->items[0]) && text_equal(verb->name, name) &&
		    verb->has_operand == (words->count > 2))
			return verb;
	return NULL;
}

/* A bucket that is down must not stand in the way of a revocation. */
static void try_to_share(struct server *server)
{
	struct error err;

	if (access_share(server, &err) < 0)
		server_drop_bucket(server, &err);
}

static void keep_warning(void *context, const struct event *event)
{
	const struct admin_task *task = context;

	if (event->kind == EVENT_WARNING) {
		cJSON *warning = json_append(json_get(task->result, "warnings"));

		json_put(warning, "code", event->code);
		json_put(warning, "message", event->text);
	}
	task->onward->sink(task->onward->context, event);
}

static int administer(struct admin_task *task, const struct strings *words, struct error *err)
{
	const struct verb *verb = find_verb(words);

	if (words->count == 1 && text_equal(words->items[0], "status"))
		return show_status(task, err);
	if (!verb) {
		error_input(err, "'envd serve' does not take '%s'",
			    strings_join(task->arena, words, " "));
		return error_advice(err, "See 'envd serve --help'.");
	}
	task->kind = verb->noun;
	task->operand = words->items[words->count - 1];
	if (server_open_to_administer(task->arena, &task->server, err) < 0)
		return -1;
	try_to_share(&task->server);
	if (verb->run(task, err) < 0)
		return -1;
	try_to_share(&task->server);
	return 0;
}

int commands_serve(const cJSON *options, const struct strings *operands,
		   const struct reporter *reporter, cJSON *result, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct server_options typed = {
		.root = json_string(options, "root"),
		.listen = json_string(options, "listen"),
		.tls_cert = json_string(options, "tls-cert"),
		.tls_key = json_string(options, "tls-key"),
		.bucket = json_string(options, "s3"),
		.access_log = json_string(options, "access-log"),
		.max_size = json_string(options, "max-size"),
		.max_upload = json_string(options, "max-upload"),
		.git_sources = json_strings(arena, options, "git-source"),
		.is_private = json_flag(options, "private"),
	};
	struct admin_task task = {.arena = arena,
				  .expires = json_string(options, "expires"),
				  .onward = reporter,
				  .result = result};
	const struct verb *verb = operands->count ? find_verb(operands) : NULL;

	if (task.expires && (!verb || verb->run != add_token))
		return error_input(err, "--expires is for 'envd serve token add' alone");
	if (given_settings_parse(arena, options, &typed.given, err) < 0)
		return -1;
	if (!operands->count)
		return server_run(arena, &typed, reporter, err);
	task.server = (struct server){.options = &typed,
				      .reporter = &(struct reporter){keep_warning, &task}};
	return administer(&task, operands, err);
}
