/* Joining a lab's cache, leaving it, and ceasing to trust a key. */
#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "commands/cache_verbs.h"
#include "config/entries.h"
#include "config/load.h"
#include "config/user_config.h"
#include "formats/web/url.h"
#include "net/cache_client.h"
#include "store/usage.h"

static int read_key(struct arena *arena, const char *text, const char **out, struct error *err)
{
	*out = text_lower(arena, slice_dup(arena, slice_trim(slice_of(text))));
	if (signing_key_is_valid(*out))
		return 0;
	/* It is not quoted, as it may be a token in the wrong place. */
	error_input(err, "a key is 64 hex digits");
	return error_advice(err, "'envd serve key list' shows the lab's, on its server.");
}

static void set_keys(struct user_config *config, const struct strings *keys)
{
	cJSON *holder = json_new(config->arena);

	json_put_strings(holder, "keys", keys);
	/* An empty list would not override the keys of the machine's config file. */
	if (keys->count)
		user_config_set(config, "trusted-keys", json_get(holder, "keys"));
	else
		user_config_set_text(config, "trusted-keys", "none");
}

static int save(struct job *job, const struct user_config *config, struct error *err)
{
	static const char *const variables[] = {"ENVD_CACHE_SERVER", "ENVD_TRUSTED_KEYS",
						"ENVD_TOKEN_FILE"};

	for (size_t i = 0; i < COUNT_OF(variables); i++)
		if (variable_value(variables[i]))
			report_warning(job->reporter, "setting-overridden",
				       "%s is set, and outranks the config file", variables[i]);
	json_put(job->result, "config", config->path);
	return user_config_write(config, err);
}

static int check_keys(struct job *job, const struct cache_server_facts *facts,
		      const struct strings *keys, struct error *err)
{
	VEC_EACH(key, keys) {
		const bool revoked = strings_contain(&facts->revoked, *key);

		if (!revoked && strings_contain(&facts->keys, *key))
			continue;
		error_set(err, STATUS_PROBLEM, revoked ? CAUSE_KEY_REVOKED : CAUSE_KEY_UNKNOWN,
			  "'%s' %s the key %s", job->context->settings.lab.url,
			  revoked ? "has revoked" : "does not have", *key);
		return error_advice(err,
				    "Ask whoever runs the lab's cache for its address and key.");
	}
	return 0;
}

/* The token is tried from a private copy, so that a failure leaves the present one as it is. */
static int check_server(struct job *job, const struct strings *keys, const char *token,
			struct error *err)
{
	struct lab_settings *lab = &job->context->settings.lab;
	struct cache_server_facts facts;
	const char *folder;

	if (!lab->url)
		return error_input(err, "to use no lab's cache, run 'envd cache leave'");
	if (token) {
		if (scratch_make(job->arena, job->context->settings.home, "join", &folder, err) < 0)
			return -1;
		lab->token_file = path_join(job->arena, folder, "token");
		if (file_write(lab->token_file, slice_of(token), 0600, err) < 0)
			return -1;
	}
	if (cache_client_describe(job->arena, job->context->catalog->http, &facts, err) < 0)
		return error_context(err, "cannot join");
	if (token && facts.refuses_token) {
		error_set(err, STATUS_SOURCE, CAUSE_SOURCE_DENIED,
			  "'%s' does not accept that token", lab->url);
		return error_advice(err,
				    "Ask for a new one, or join without it, for reading only.");
	}
	return check_keys(job, &facts, keys, err);
}

/* Each server's token has a file of its own, since a lost one cannot be shown again. */
static int keep_token(struct job *job, struct user_config *config, const char *token,
		      struct error *err)
{
	struct arena *arena = job->arena;
	const char *origin = url_origin(arena, job->context->settings.lab.url);
	const char *name = arena_printf(arena, "token-%.12s", sha256_of(arena, slice_of(origin)));

	user_config_set_text(config, "token-file", name);
	return secret_publish(path_join(arena, user_config_path(arena, "envd"), name),
			      slice_of(arena_printf(arena, "%s\n", token)), err);
}

int cache_join(struct job *job, struct error *err)
{
	struct arena *arena = job->arena;
	const struct strings given = json_strings(arena, job->options, "key");
	const char *token_file = json_string(job->options, "token-file"), *token = NULL;
	struct strings keys = {0}, trusted = {0};
	struct lab_settings before;
	struct user_config config;

	if (!given.count) {
		error_input(err, "joining takes the lab's public key, as --key KEY");
		return error_advice(err, "'envd serve key list' shows it, on the lab's server.");
	}
	VEC_EACH(text, &given) {
		const char *key;

		if (read_key(arena, *text, &key, err) < 0)
			return -1;
		strings_add_once(arena, &keys, key);
	}
	*given_values(arena, &job->context->given, "cache-server") =
		values_of(arena, job->operands.items[0], "");
	if ((token_file && cache_client_read_token(arena, token_file, &token, err) < 0) ||
	    settings_load_lab_from_files(arena, &before, err) < 0 || cache_open(job, err) < 0 ||
	    check_server(job, &keys, token, err) < 0 || user_config_read(arena, &config, err) < 0)
		return -1;
	/* Another lab's keys, token and `publish` setting do not carry over. */
	if (!before.url || text_equal(before.url, job->context->settings.lab.url)) {
		trusted = before.keys;
	} else {
		user_config_set(&config, "token-file", NULL);
		user_config_set(&config, "publish", NULL);
	}
	VEC_EACH(key, &keys)
		strings_add_once(arena, &trusted, *key);
	user_config_set_text(&config, "cache-server", job->context->settings.lab.url);
	set_keys(&config, &trusted);
	if (json_flag(job->options, "publish"))
		user_config_set(&config, "publish", json_get(job->options, "publish"));
	if (token && keep_token(job, &config, token, err) < 0)
		return -1;
	json_put(job->result, "server", job->context->settings.lab.url);
	return save(job, &config, err);
}

int cache_leave(struct job *job, struct error *err)
{
	static const char *const keys[] = {"trusted-keys", "token-file", "publish"};
	struct lab_settings before;
	struct user_config config;

	if (settings_load_lab_from_files(job->arena, &before, err) < 0 ||
	    user_config_read(job->arena, &config, err) < 0)
		return -1;
	json_put_or_null(job->result, "server", before.url);
	if (!before.url)
		return 0;
	/* The machine's own config may name it too. */
	user_config_set_text(&config, "cache-server", "none");
	for (size_t i = 0; i < COUNT_OF(keys); i++)
		user_config_set(&config, keys[i], NULL);
	if (before.token_file)
		report_note(job->reporter, "your token stays in '%s'", before.token_file);
	return save(job, &config, err);
}

int cache_distrust(struct job *job, struct error *err)
{
	struct strings kept = {0};
	struct lab_settings before;
	struct user_config config;
	const char *key;

	if (read_key(job->arena, job->operands.items[0], &key, err) < 0 ||
	    settings_load_lab_from_files(job->arena, &before, err) < 0 ||
	    cache_open(job, err) < 0 || user_config_read(job->arena, &config, err) < 0)
		return -1;
	VEC_EACH(trusted, &before.keys)
		if (!text_equal(*trusted, key))
			VEC_PUSH(job->arena, &kept, *trusted);
	if (kept.count == before.keys.count)
		report_warning(job->reporter, "key-unknown", "no config file trusts that key");
	else
		set_keys(&config, &kept);
	if (save(job, &config, err) < 0)
		return -1;
	return cache_drop_signed(job, &(struct strings){&key, 1, 1}, err);
}
