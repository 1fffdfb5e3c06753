/* What envd itself is told: by options, by variables and in its config files. */
#include "base/file.h"
#include "config/entries.h"
#include "formats/text/toml.h"

/* no-index is first, so that it outranks the indexes that are given beside it. */
const struct setting setting_table[] = {
	{"no-index", SHAPE_FLAG, false, "", "false"},
	{"home", SHAPE_TEXT, true, "", NULL},
	{"index-url", SHAPE_TEXT, true, "", NULL},
	{"extra-index-url", SHAPE_LIST, true, ", \t\n", NULL},
	{"public-index", SHAPE_LIST, false, ", \t\n", NULL},
	{"find-links", SHAPE_LIST, true, ", \t\n", NULL},
	{"torch-index", SHAPE_TEXT, true, "", NULL},
	{"conda-channel", SHAPE_TEXT, true, "", NULL},
	{"debian-mirror", SHAPE_LIST, true, ", \t\n", NULL},
	{"nvidia-redist", SHAPE_TEXT, true, "", NULL},
	{"cuda-home", SHAPE_LIST, true, ":", NULL},
	{"allow-hosts", SHAPE_LIST, false, ", \t\n", NULL},
	{"ca-bundle", SHAPE_TEXT, true, "", NULL},
	{"trusted-host", SHAPE_LIST, false, ", \t\n", NULL},
	{"proxy", SHAPE_TEXT, false, "", NULL},
	{"offline", SHAPE_FLAG, false, "", "false"},
	{"jobs", SHAPE_NUMBER, false, "", "auto"},
	{"sandbox", SHAPE_TEXT, false, "", "auto"},
	{"build-on", SHAPE_TEXT, false, "", "none"},
	{"account", SHAPE_TEXT, false, "", NULL},
	{"qos", SHAPE_TEXT, false, "", NULL},
	{"time", SHAPE_TEXT, false, "", NULL},
	{"sbatch-option", SHAPE_LIST, false, "\n", NULL},
	/* Before cache-server, so that the next such entry is the server that the token is for. */
	{"token-file", SHAPE_TEXT, true, "", NULL},
	{"cache-server", SHAPE_TEXT, false, "", NULL},
	{"trusted-keys", SHAPE_LIST, false, ", \t\n", NULL},
	{"publish", SHAPE_FLAG, false, "", "false"},
	{"max-size", SHAPE_TEXT, false, "", NULL},
	{0},
};

static int read_value(struct arena *arena, const struct setting *key, const cJSON *value,
		      struct strings *out, struct error *err)
{
	static const char *const expected[] = {"a string", "a list of strings", "true or false",
					       "a number"};
	const cJSON *item;
	bool fits = cJSON_IsString(value);

	if (fits) {
		*out = values_of(arena, value->valuestring, key->separators);
	} else if (key->shape == SHAPE_FLAG) {
		fits = cJSON_IsBool(value);
		VEC_PUSH(arena, out, cJSON_IsTrue(value) ? "true" : "false");
	} else if (key->shape == SHAPE_NUMBER) {
		fits = cJSON_IsNumber(value);
		VEC_PUSH(arena, out, arena_printf(arena, "%g", value->valuedouble));
	} else if (key->shape == SHAPE_LIST && cJSON_IsArray(value)) {
		cJSON_ArrayForEach(item, value)
			VEC_PUSH(arena, out, arena_strdup(arena, cJSON_GetStringValue(item)));
		fits = !strings_contain(out, NULL);
	}
	return fits ? 0 : error_input(err, "'%s' must be %s", key->name, expected[key->shape]);
}

struct strings *given_values(struct arena *arena, struct given_settings *given, const char *name)
{
	return map_entry(arena, &given->values, name, sizeof(struct strings));
}

int given_settings_parse(struct arena *arena, const cJSON *object, struct given_settings *out,
			 struct error *err)
{
	*out = (struct given_settings){0};
	for (const struct setting *key = setting_table; key->name; key++) {
		const cJSON *value = json_get(object, key->name);

		if (value && !cJSON_IsNull(value) &&
		    read_value(arena, key, value, given_values(arena, out, key->name), err) < 0)
			return -1;
	}
	return 0;
}

/* `path` is that of the config file that gave them, or NULL for flags. */
static void add_given(struct setting_entries *entries, const struct given_settings *given,
		      const char *path)
{
	struct arena *arena = entries->arena;

	for (const struct setting *key = setting_table; key->name; key++) {
		const struct strings *values = map_get(&given->values, key->name);

		if (values)
			setting_entries_add(
				entries,
				(struct setting_entry){
					.key = key->name,
					.values = *values,
					.origin = path ? path
						       : arena_printf(arena, "--%s", key->name),
					.folder = path ? path_parent(arena, path) : NULL,
					.files = given->files});
	}
}

static void add_variables(struct setting_entries *entries)
{
	for (const struct setting *key = setting_table; key->name; key++) {
		const char *name = variable_for(entries->arena, "ENVD", key->name);

		setting_entries_add_text(entries, key->name, getenv(name), key->separators, name);
	}
}

int setting_find(const char *name, const struct setting **out, struct error *err)
{
	const struct setting *nearest = setting_table;

	for (const struct setting *key = setting_table; key->name; key++)
		if (text_distance(name, key->name) < text_distance(name, nearest->name))
			nearest = key;
	*out = nearest;
	if (text_equal(name, nearest->name))
		return 0;
	error_input(err, "there is no setting '%s'", name);
	return text_distance(name, nearest->name) > 4
		       ? error_advice(err, "'envd config' lists them.")
		       : error_advice(err, "Did you mean '%s'?", nearest->name);
}

static int add_file(struct setting_entries *entries, const char *path, struct error *err)
{
	const struct setting *setting;
	struct given_settings given;
	const cJSON *member;
	struct slice text;
	cJSON *root;

	if (!path || !path_exists(path))
		return 0;
	if (file_read(entries->arena, path, CONFIG_FILE_LIMIT, &text, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (toml_parse_settings(entries->arena, text, &root, err) < 0 ||
	    given_settings_parse(entries->arena, root, &given, err) < 0)
		return error_context(err, "in '%s'", path);
	add_given(entries, &given, path);
	cJSON_ArrayForEach(member, root)
		if (setting_find(member->string, &setting, err) < 0)
			return error_context(err, "in '%s'", path);
	return 0;
}

int setting_entries_from_envd(struct setting_entries *entries, const struct given_settings *given,
			      struct error *err)
{
	add_given(entries, given, NULL);
	add_variables(entries);
	return setting_entries_from_files(entries, err);
}

int setting_entries_from_files(struct setting_entries *entries, struct error *err)
{
	if (add_file(entries, user_config_path(entries->arena, "envd/config.toml"), err) < 0)
		return -1;
	return add_file(entries, system_path(entries->arena, "/etc/envd/config.toml"), err);
}
