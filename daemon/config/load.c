#include "config/load.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "config/entries.h"
#include "defaults.h"
#include "formats/text/units.h"
#include "formats/web/url.h"

enum {
	MOST_JOBS = 4096
};

static void add_default(struct setting_entries *entries, const char *key, const char *url)
{
	setting_entries_add(entries,
			    (struct setting_entry){.key = key,
						   .values = values_of(entries->arena, url, ""),
						   .origin = BUILT_IN,
						   .built_in = true});
}

static void add_defaults(struct setting_entries *entries)
{
	struct arena *arena = entries->arena;
	const struct strings snapshot = values_of(arena, DEFAULT_DEBIAN_SNAPSHOT, "");
	struct strings mirrors = apt_mirrors(arena);
	const bool from_apt = mirrors.count;

	strings_extend(arena, &mirrors, &snapshot);
	setting_entries_add(entries,
			    (struct setting_entry){
				    .key = "debian-mirror",
				    .values = mirrors,
				    .origin = from_apt ? system_path(arena, "/etc/apt") : BUILT_IN,
				    .built_in = true,
				    .program = from_apt ? "apt" : NULL});
	add_default(entries, "index-url", DEFAULT_INDEX_URL);
	add_default(entries, "torch-index", DEFAULT_TORCH_INDEX);
	add_default(entries, "conda-channel", DEFAULT_CONDA_CHANNEL);
	add_default(entries, "nvidia-redist", DEFAULT_NVIDIA_REDIST);
}

static void add_if_folder(struct arena *arena, const char *path, struct strings *homes)
{
	if (path && path_is_folder(path))
		strings_add_once(arena, homes, path_absolute(arena, path));
}

static struct strings find_cuda_homes(struct arena *arena)
{
	const struct strings local =
		folder_find(arena, system_path(arena, "/usr/local"), "cuda?(-*)");
	const char *nvcc = process_find(arena, "nvcc");
	struct strings homes = {0};

	add_if_folder(arena, variable_value("CUDA_HOME"), &homes);
	add_if_folder(arena, variable_value("CUDA_PATH"), &homes);
	if (nvcc)
		add_if_folder(arena,
			      path_parent(arena, path_parent(arena, path_absolute(arena, nvcc))),
			      &homes);
	VEC_EACH(path, &local)
		add_if_folder(arena, *path, &homes);
	return homes;
}

static struct strings load_cuda_homes(const struct setting_entries *entries)
{
	const struct setting_entry *entry = setting_entries_find(entries, "cuda-home");
	struct strings homes = {0};

	if (!entry)
		return find_cuda_homes(entries->arena);
	if (!setting_entry_is_none(entry))
		VEC_EACH(path, &entry->values)
			VEC_PUSH(entries->arena, &homes,
				 setting_entry_path(entries->arena, entry, *path));
	return homes;
}

static int load_network(const struct setting_entries *entries, struct settings *out,
			struct error *err)
{
	struct arena *arena = entries->arena;
	const struct setting_entry *hosts = setting_entries_find(entries, "allow-hosts");
	const struct setting_entry *bundle = setting_entries_find(entries, "ca-bundle");

	if (hosts)
		out->allow_hosts =
			values_of(arena, strings_join(arena, &hosts->values, ","), ", []");
	if (!setting_entry_is_none(bundle))
		out->ca_bundle = setting_entry_path(arena, bundle, bundle->values.items[0]);
	if (setting_entry_to_proxy(arena, setting_entries_find(entries, "proxy"), &out->proxy,
				   err) < 0)
		return -1;
	return setting_entry_to_flag(arena, setting_entries_find(entries, "offline"), &out->offline,
				     err);
}

static int load_building(const struct setting_entries *entries, struct settings *out,
			 struct error *err)
{
	const struct setting_entry *jobs = setting_entries_find(entries, "jobs");
	const struct setting_entry *sandbox = setting_entries_find(entries, "sandbox");
	const char *wish = sandbox ? sandbox->values.items[0] : "auto";

	if (jobs && !text_equal(jobs->values.items[0], "auto")) {
		const char *text = jobs->values.items[0];

		out->jobs = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
		if (out->jobs < 1 || out->jobs > MOST_JOBS) {
			error_input(err, "'jobs' must be a number from 1 to %d, not '%s'",
				    MOST_JOBS, text);
			return setting_entry_blame(jobs, err);
		}
	}
	out->sandbox = text_equal(wish, "off") ? SANDBOX_OFF : SANDBOX_ON;
	if (out->sandbox == SANDBOX_OFF || text_equal(wish, "auto") || text_equal(wish, "require"))
		return 0;
	error_input(err, "'sandbox' must be auto, require or off, not '%s'", wish);
	return setting_entry_blame(sandbox, err);
}

static const char *load_text(const struct setting_entries *entries, const char *key)
{
	const struct setting_entry *entry = setting_entries_find(entries, key);

	return setting_entry_is_none(entry) ? NULL : entry->values.items[0];
}

/* sbatch judges the values. It would take a word with no dash for the job's script. */
static int load_slurm(const struct setting_entries *entries, struct slurm_settings *out,
		      struct error *err)
{
	const struct setting_entry *options = setting_entries_find(entries, "sbatch-option");

	*out = (struct slurm_settings){.build_on = load_text(entries, "build-on"),
				       .account = load_text(entries, "account"),
				       .qos = load_text(entries, "qos"),
				       .time = load_text(entries, "time")};
	if (setting_entry_is_none(options))
		return 0;
	out->options = options->values;
	VEC_EACH(option, &out->options) {
		if (text_starts(*option, "--") && (*option)[2])
			continue;
		error_input(err, "'%s' is not a long option of sbatch's, such as --mem=32G",
			    *option);
		return setting_entry_blame(options, err);
	}
	return 0;
}

static int load_lab_address(struct arena *arena, const struct setting_entry *entry,
			    const char **out, struct error *err)
{
	struct address address = {0};

	if (setting_entry_to_address(arena, entry, &address, err) < 0)
		return -1;
	*out = address.url;
	if (!*out ||
	    (text_starts(*out, "http") && !url_credentials(arena, *out) && !strpbrk(*out, "?#")))
		return 0;
	error_input(err, "the lab's cache needs an http or https URL with no password or query");
	error_advice(err, "A token goes into a file, which --token-file names.");
	return setting_entry_blame(entry, err);
}

/* A token that was given for one server is not shown to another that a stronger setting names. */
static const char *load_token_file(const struct setting_entries *entries, const char *url)
{
	struct arena *arena = entries->arena;
	const struct setting_entry *file = setting_entries_find(entries, "token-file");

	if (!url || setting_entry_is_none(file))
		return NULL;
	for (const struct setting_entry *each = file; each < entries->items + entries->count;
	     each++) {
		if (!text_equal(each->key, "cache-server"))
			continue;
		if (!text_equal(url_origin(arena, each->values.items[0]), url_origin(arena, url)))
			return NULL;
		break;
	}
	return setting_entry_path(arena, file, file->values.items[0]);
}

static int load_keys(struct arena *arena, const struct setting_entry *entry, struct strings *out,
		     struct error *err)
{
	if (setting_entry_is_none(entry))
		return 0;
	VEC_EACH(text, &entry->values) {
		const char *key = text_lower(arena, *text);

		if (!signing_key_is_valid(key)) {
			error_input(err, "each of 'trusted-keys' must be 64 hex digits");
			return setting_entry_blame(entry, err);
		}
		VEC_PUSH(arena, out, key);
	}
	return 0;
}

static int load_lab(const struct setting_entries *entries, struct lab_settings *out,
		    struct error *err)
{
	struct arena *arena = entries->arena;

	if (load_lab_address(arena, setting_entries_find(entries, "cache-server"), &out->url, err) <
	    0)
		return -1;
	out->is_named = setting_entries_find(entries, "cache-server");
	out->token_file = load_token_file(entries, out->url);
	if (load_keys(arena, setting_entries_find(entries, "trusted-keys"), &out->keys, err) < 0)
		return -1;
	return setting_entry_to_flag(arena, setting_entries_find(entries, "publish"), &out->publish,
				     err);
}

static int load_size(const struct setting_entry *entry, int64_t *out, struct error *err)
{
	if (setting_entry_is_none(entry))
		return 0;
	if (size_parse(entry->values.items[0], out, err) < 0)
		return setting_entry_blame(entry, err);
	/* 0 asks for nothing to be kept, and not for no cap. */
	*out = *out ? *out : 1;
	return 0;
}

static int load_home(const struct setting_entries *entries, const char **out, struct error *err)
{
	struct arena *arena = entries->arena;
	const struct setting_entry *entry = setting_entries_find(entries, "home");
	const char *data = variable_value("XDG_DATA_HOME");
	const char *usual;

	if (entry) {
		*out = setting_entry_path(arena, entry, entry->values.items[0]);
		return 0;
	}
	usual = path_below(arena, data ? data : home_path(arena, ".local/share"), "envd");
	if (!usual) {
		error_input(err, "there is no home folder to keep envd's files in");
		return error_advice(err, "Set ENVD_HOME.");
	}
	*out = path_absolute(arena, usual);
	return 0;
}

int settings_load_home(struct arena *arena, const struct given_settings *given, const char **out,
		       struct error *err)
{
	struct setting_entries entries = {.arena = arena};

	return setting_entries_from_envd(&entries, given, err) < 0 ? -1
								   : load_home(&entries, out, err);
}

int settings_load_lab_from_files(struct arena *arena, struct lab_settings *out, struct error *err)
{
	struct setting_entries entries = {.arena = arena};

	*out = (struct lab_settings){0};
	return setting_entries_from_files(&entries, err) < 0 ? -1 : load_lab(&entries, out, err);
}

static void add_program(struct setting_entries *entries, const char *program,
			void (*read_settings)(struct setting_entries *entries))
{
	size_t next = entries->count;

	read_settings(entries);
	while (next < entries->count)
		entries->items[next++].program = program;
}

int settings_gather(struct setting_entries *entries, const struct given_settings *given,
		    const struct reporter *reporter, struct error *err)
{
	if (setting_entries_from_envd(entries, given, err) < 0)
		return -1;
	add_program(entries, "pip", setting_entries_from_pip);
	add_program(entries, "uv", setting_entries_from_uv);
	add_program(entries, "conda", setting_entries_from_conda);
	add_defaults(entries);
	VEC_EACH(reason, &entries->skipped_files)
		report_warning(reporter, "bad-setting", "%s", *reason);
	return 0;
}

int settings_from_entries(const struct setting_entries *entries, struct settings *out,
			  struct error *err)
{
	*out = (struct settings){.cuda_homes = load_cuda_homes(entries),
				 .names_cuda_homes = setting_entries_find(entries, "cuda-home")};
	if (load_home(entries, &out->home, err) < 0 ||
	    settings_load_sources(entries, out, err) < 0 || load_building(entries, out, err) < 0 ||
	    load_slurm(entries, &out->slurm, err) < 0 || load_lab(entries, &out->lab, err) < 0 ||
	    load_size(setting_entries_find(entries, "max-size"), &out->max_size, err) < 0)
		return -1;
	return load_network(entries, out, err);
}

int settings_load(struct arena *arena, const struct given_settings *given,
		  const struct reporter *reporter, struct settings *out, struct error *err)
{
	struct setting_entries entries = {.arena = arena};

	if (settings_gather(&entries, given, reporter, err) < 0 ||
	    settings_from_entries(&entries, out, err) < 0)
		return -1;
	out->index_uses = given->index_uses;
	return 0;
}
