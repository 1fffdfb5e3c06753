/* `envd config`: each setting with its origin, and changes to the user's file. */
#include "commands/job.h"
#include "config/entries.h"
#include "config/load.h"
#include "config/user_config.h"
#include "formats/web/url.h"

/* Where these settings are not given, the network's code and libcurl look at other variables. */
static const char *const usual_variables[][2] = {
	{"ca-bundle", "SSL_CERT_FILE"},  {"ca-bundle", "REQUESTS_CA_BUNDLE"},
	{"ca-bundle", "CURL_CA_BUNDLE"}, {"proxy", "https_proxy"},
	{"proxy", "HTTPS_PROXY"},        {"proxy", "http_proxy"},
	{"proxy", "all_proxy"},          {"proxy", "ALL_PROXY"},
};

static const char *placed(struct arena *arena, const struct setting *setting,
			  const struct setting_entry *entry, const char *value)
{
	return setting->is_place && place_is_path(value) && !text_equal(value, "none")
		       ? setting_entry_path(arena, entry, value)
		       : value;
}

/* A proxy's address may have no scheme. */
static const char *shown_value(struct arena *arena, const char *name, const char *value)
{
	const char *user_end = text_equal(name, "proxy") ? strrchr(value, '@') : NULL;

	if (url_scheme(arena, value))
		return text_without_credentials(arena, url_without_credentials(arena, value));
	return user_end ? user_end + 1 : value;
}

/* Extra indexes add up from several places. `found` is the strongest, or NULL. */
static struct setting_entry extra_indexes_in_force(const struct job *job,
						   const struct setting_entries *entries,
						   const struct setting_entry *found)
{
	const struct setting_entry *off = setting_entries_find(entries, "no-index");
	struct strings origins = {0}, values = {0};
	struct setting_entry entry = found ? *found : (struct setting_entry){.program = "uv"};

	VEC_EACH(index, &job->context->settings.extra_indexes) {
		const char *path = url_to_path(job->arena, index->url);

		VEC_PUSH(job->arena, &values, path ? path : index->url);
		strings_add_once(job->arena, &origins, index->origin);
	}
	if (values.count)
		entry.origin = strings_join(job->arena, &origins, ", ");
	else if (off && off < found)
		entry = *off;
	entry.values = values;
	return entry;
}

/* The strongest choice, as the other settings and the machine leave it. It may have no values. */
static struct setting_entry in_force(const struct job *job, const struct setting_entries *entries,
				     const struct setting *setting)
{
	const struct settings *settings = &job->context->settings;
	const char *name = setting->name;
	const struct setting_entry *found = setting_entries_find(entries, name);
	struct setting_entry entry = {.values = values_of(job->arena, setting->usual, ""),
				      .origin = BUILT_IN};

	if (text_equal(name, "extra-index-url") && (found || settings->extra_indexes.count))
		return extra_indexes_in_force(job, entries, found);
	if (!found) {
		if (text_equal(name, "home"))
			entry.values = values_of(job->arena, settings->home, "");
		else if (text_equal(name, "cuda-home"))
			entry.values = settings->cuda_homes;
		else if (text_equal(name, "trusted-host") && settings->trusted_hosts.count)
			entry = (struct setting_entry){
				.values = settings->trusted_hosts,
				.origin = setting_entries_find(entries, CONDA_SSL_VERIFY)->origin,
				.program = "conda"};
		return entry;
	}
	entry = *found;
	if (text_equal(name, "public-index")) {
		entry.values = settings->public_indexes;
	} else if (text_equal(name, "trusted-host")) {
		entry.values = settings->trusted_hosts;
	} else if (text_equal(entry.values.items[0], "none")) {
		entry.values.count = 0;
	} else if (text_equal(name, "token-file") && !settings->lab.token_file) {
		entry = (struct setting_entry){.origin = BUILT_IN};
	} else if ((text_equal(name, "index-url") && !settings->index.url) ||
		   (text_equal(name, "torch-index") && !settings->torch_index.url)) {
		entry = *setting_entries_find(entries, "no-index");
		entry.values.count = 0;
	}
	return entry;
}

static const char *origin_kind(const struct setting_entry *entry)
{
	if (text_equal(entry->origin, BUILT_IN))
		return "default";
	if (text_starts(entry->origin, "--"))
		return "flag";
	return strpbrk(entry->origin, "/.") ? "file" : "variable";
}

static void show_setting(struct job *job, const struct setting *setting,
			 const struct setting_entry *entry, cJSON *item)
{
	struct strings values = {0};

	VEC_EACH(value, &entry->values)
		VEC_PUSH(job->arena, &values,
			 shown_value(job->arena, setting->name,
				     placed(job->arena, setting, entry, *value)));
	json_put(item, "name", setting->name);
	if (setting->shape == SHAPE_LIST)
		json_put_strings(item, "value", &values);
	else
		json_put_or_null(item, "value", values.count ? values.items[0] : NULL);
	json_put(item, "origin", origin_kind(entry));
	json_put_or_null(item, "from", text_equal(entry->origin, BUILT_IN) ? NULL : entry->origin);
	json_put(item, "program", entry->program ? entry->program : "envd");
}

/* The one with this name, or all where it is NULL. */
static int show_settings(struct job *job, const char *name, struct error *err)
{
	struct setting_entries entries = {.arena = job->arena};
	cJSON *array;

	if (settings_gather(&entries, &job->context->given, job->reporter, err) < 0 ||
	    settings_from_entries(&entries, &job->context->settings, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(usual_variables); i++)
		setting_entries_add_text(&entries, usual_variables[i][0],
					 getenv(usual_variables[i][1]), "", usual_variables[i][1]);
	array = cJSON_AddArrayToObject(job->result, "settings");
	for (const struct setting *setting = setting_table; setting->name; setting++) {
		const struct setting_entry entry = in_force(job, &entries, setting);

		if (!name || text_equal(name, setting->name))
			show_setting(job, setting, &entry, json_append(array));
	}
	return 0;
}

static int list(struct job *job, struct error *err)
{
	return show_settings(job, NULL, err);
}

static int get(struct job *job, struct error *err)
{
	const char *name = job->operands.items[0];
	const struct setting *setting;

	return setting_find(name, &setting, err) < 0 ? -1 : show_settings(job, name, err);
}

/*
 * Writes the file, and shows the setting's value. Another setting that is bad only gives a warning,
 * so that a file with two faults can be mended one at a time.
 */
static int save(struct job *job, const struct user_config *config, const char *before,
		const char *name, struct error *err)
{
	const bool changed = !text_equal(before, config->text);
	struct error other;

	if (changed && user_config_write(config, err) < 0)
		return -1;
	json_put(job->result, "file", config->path);
	cJSON_AddBoolToObject(job->result, "changed", changed);
	if (show_settings(job, name, &other) < 0)
		report_warning(job->reporter, "bad-setting", "%s", other.message);
	return 0;
}

/* The operands after the name, as the file will hold them: a path must mean the same from there. */
static int read_values(struct job *job, const struct setting *setting, cJSON *holder,
		       struct error *err)
{
	struct setting_entry entry = {.key = setting->name, .origin = "the new value"};
	struct setting_entries alone = {.arena = job->arena};
	struct settings tried;

	for (size_t i = 1; i < job->operands.count; i++) {
		const struct strings values =
			values_of(job->arena, job->operands.items[i], setting->separators);

		VEC_EACH(value, &values)
			VEC_PUSH(job->arena, &entry.values,
				 placed(job->arena, setting, &entry, *value));
	}
	if (!entry.values.count || (entry.values.count > 1 && setting->shape != SHAPE_LIST))
		return error_input(err, "'%s' takes one value%s", setting->name,
				   setting->shape == SHAPE_LIST ? " or more" : "");
	if (setting->shape == SHAPE_LIST)
		json_put_strings(holder, "value", &entry.values);
	else
		json_put(holder, "value", entry.values.items[0]);
	setting_entries_add(&alone, entry);
	return settings_from_entries(&alone, &tried, err);
}

/* Refuses to name another server while the file has a token, which would then be sent to it. */
static int guard_token(struct job *job, const struct user_config *config, const char *server,
		       struct error *err)
{
	const char *joined = json_string(config->settings, "cache-server");

	if (!joined || !json_get(config->settings, "token-file") ||
	    text_equal(url_origin(job->arena, joined), url_origin(job->arena, server)))
		return 0;
	error_input(err, "your config file has a token for another lab's cache");
	return error_advice(err, "Use 'envd cache join' or 'envd cache leave', which see to it.");
}

static int set(struct job *job, struct error *err)
{
	const char *name = job->operands.items[0];
	cJSON *holder = json_new(job->arena);
	const struct setting *setting;
	struct user_config config;
	const char *before, *from;

	if (setting_find(name, &setting, err) < 0 || read_values(job, setting, holder, err) < 0 ||
	    user_config_read(job->arena, &config, err) < 0)
		return -1;
	if (text_equal(name, "cache-server") &&
	    guard_token(job, &config, json_string(holder, "value"), err) < 0)
		return -1;
	before = config.text;
	if (!cJSON_Compare(json_get(config.settings, name), holder->child, true))
		user_config_set(&config, name, holder->child);
	if (save(job, &config, before, name, err) < 0)
		return -1;
	from = json_string(cJSON_GetArrayItem(json_get(job->result, "settings"), 0), "from");
	if (from && !strchr(from, '/'))
		report_warning(job->reporter, "setting-overridden",
			       "%s is set, and outranks the config file", from);
	return 0;
}

/* It takes out a misspelled setting too, which stops every other command. */
static int unset(struct job *job, struct error *err)
{
	const char *name = job->operands.items[0];
	const struct setting *setting;
	struct user_config config;
	const char *before;

	if (user_config_read(job->arena, &config, err) < 0)
		return -1;
	before = config.text;
	if (json_get(config.settings, name))
		user_config_set(&config, name, NULL);
	else if (setting_find(name, &setting, err) < 0)
		return -1;
	return save(job, &config, before, name, err);
}

int command_config(struct job *job, struct error *err)
{
	static const struct job_verb verbs[] = {
		{"list", list, "", 0, 0},
		{"get", get, " SETTING", 1, 1},
		{"set", set, " SETTING VALUE...", 2, SIZE_MAX},
		{"unset", unset, " SETTING", 1, 1},
		{0},
	};

	return job_run_verb(job, "config", verbs, err);
}
