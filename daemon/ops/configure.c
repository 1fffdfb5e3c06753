#include "ops/configure.h"

#include "base/file.h"
#include "base/process.h"
#include "base/signature.h"
#include "defaults.h"
#include "formats/size.h"
#include "formats/url.h"
#include "ops/choices.h"

enum {
	MOST_JOBS = 4096
};

static bool is_none(const struct choice *choice)
{
	return text_equal(choice->values.items[0], "none");
}

static int blame(const struct choice *choice, struct error *err)
{
	return error_context(err, strchr(choice->origin, '/') ? "in '%s'" : "in %s",
			     choice->origin);
}

static int to_address(struct arena *arena, const struct choice *choice, const char *text,
		      struct address *out, struct error *err)
{
	const char *url =
		place_is_path(text) ? url_from_path(arena, choice_path(arena, choice, text)) : text;
	size_t length = strlen(url);

	if (url_check_download(url, err) < 0)
		return blame(choice, err);
	while (length > strlen("file:///") && url[length - 1] == '/')
		length--;
	*out = (struct address){arena_strndup(arena, url, length), choice->built_in};
	return 0;
}

/* A page keeps its final slash: servers tell the two apart, and relative links depend on it. */
static int to_addresses(struct arena *arena, const struct choice *choice, bool are_pages,
			struct addresses *out, struct error *err)
{
	if (!choice || is_none(choice))
		return 0;
	VEC_EACH(text, &choice->values) {
		struct address address = {.url = ""};

		if (to_address(arena, choice, *text, &address, err) < 0)
			return -1;
		if (are_pages && text_ends(*text, "/") && text_starts(address.url, "http"))
			address.url = arena_printf(arena, "%s/", address.url);
		VEC_PUSH(arena, out, address);
	}
	return 0;
}

static int to_one_address(struct arena *arena, const struct choice *choice, struct address *out,
			  struct error *err)
{
	return !choice || is_none(choice)
		       ? 0
		       : to_address(arena, choice, choice->values.items[0], out, err);
}

static int to_flag(struct arena *arena, const struct choice *choice, bool *out, struct error *err)
{
	const struct strings yes = values_of(arena, "true yes on 1 y t", " ");
	const struct strings no = values_of(arena, "false no off 0 n f", " ");
	const char *word = choice ? text_lower(arena, choice->values.items[0]) : "false";

	*out = strings_contain(&yes, word);
	if (!choice || *out || strings_contain(&no, word))
		return 0;
	error_input(err, "'%s' must be true or false, not '%s'", choice->key, word);
	return blame(choice, err);
}

/* no-index turns off each index that is not given somewhere stronger. */
static const struct choice *find_index(const struct choices *choices, const char *key,
				       bool no_index)
{
	const struct choice *choice = choices_find(choices, key);

	return choice && no_index && choices_find(choices, "no-index") < choice ? NULL : choice;
}

static int choose_sources(const struct choices *choices, struct settings *out, struct error *err)
{
	struct arena *arena = choices->arena;
	bool no_index;

	if (to_flag(arena, choices_find(choices, "no-index"), &no_index, err) < 0 ||
	    to_one_address(arena, find_index(choices, "index-url", no_index), &out->index, err) <
		    0 ||
	    to_addresses(arena, find_index(choices, "extra-index-url", no_index), false,
			 &out->extra_indexes, err) < 0 ||
	    to_one_address(arena, find_index(choices, "torch-index", no_index), &out->torch_index,
			   err) < 0 ||
	    to_addresses(arena, choices_find(choices, "find-links"), true, &out->find_links, err) <
		    0 ||
	    to_one_address(arena, choices_find(choices, "conda-channel"), &out->conda_channel,
			   err) < 0 ||
	    to_addresses(arena, choices_find(choices, "debian-mirror"), false, &out->debian_mirrors,
			 err) < 0)
		return -1;
	return to_one_address(arena, choices_find(choices, "nvidia-redist"), &out->nvidia_redist,
			      err);
}

static void add_default(struct choices *choices, const char *key, struct strings values)
{
	choices_add(choices, (struct choice){key, values, BUILT_IN, NULL, true, NULL});
}

static void add_defaults(struct choices *choices)
{
	struct arena *arena = choices->arena;
	const struct strings snapshot = values_of(arena, DEFAULT_DEBIAN_SNAPSHOT, "");
	struct strings mirrors = apt_mirrors(arena);
	const bool from_apt = mirrors.count;

	strings_extend(arena, &mirrors, &snapshot);
	choices_add(choices,
		    (struct choice){.key = "debian-mirror",
				    .values = mirrors,
				    .origin = from_apt ? system_path(arena, "/etc/apt") : BUILT_IN,
				    .built_in = true,
				    .program = from_apt ? "apt" : NULL});
	add_default(choices, "index-url", values_of(arena, DEFAULT_INDEX_URL, ""));
	add_default(choices, "torch-index", values_of(arena, DEFAULT_TORCH_INDEX, ""));
	add_default(choices, "conda-channel", values_of(arena, DEFAULT_CONDA_CHANNEL, ""));
	add_default(choices, "nvidia-redist", values_of(arena, DEFAULT_NVIDIA_REDIST, ""));
}

static void add_if_folder(struct arena *arena, const char *path, struct strings *homes)
{
	if (path && path_is_folder(path))
		strings_add_once(arena, homes, path_absolute(arena, path));
}

static struct strings find_cuda_homes(struct arena *arena)
{
	const char *local = system_path(arena, "/usr/local"), *nvcc = process_find(arena, "nvcc");
	const struct strings names = folder_names(arena, local);
	struct strings homes = {0};

	add_if_folder(arena, variable_value("CUDA_HOME"), &homes);
	add_if_folder(arena, variable_value("CUDA_PATH"), &homes);
	if (nvcc)
		add_if_folder(arena,
			      path_parent(arena, path_parent(arena, path_absolute(arena, nvcc))),
			      &homes);
	VEC_EACH(name, &names)
		if (text_equal(*name, "cuda") || text_starts(*name, "cuda-"))
			add_if_folder(arena, path_join(arena, local, *name), &homes);
	return homes;
}

static struct strings choose_cuda_homes(const struct choices *choices)
{
	const struct choice *choice = choices_find(choices, "cuda-home");
	struct strings homes = {0};

	if (!choice)
		return find_cuda_homes(choices->arena);
	if (!is_none(choice))
		VEC_EACH(path, &choice->values)
			VEC_PUSH(choices->arena, &homes,
				 choice_path(choices->arena, choice, *path));
	return homes;
}

static int choose_network(const struct choices *choices, struct settings *out, struct error *err)
{
	struct arena *arena = choices->arena;
	const struct choice *hosts = choices_find(choices, "allow-hosts");
	const struct choice *bundle = choices_find(choices, "ca-bundle");
	const struct choice *proxy = choices_find(choices, "proxy");

	if (hosts)
		out->allow_hosts =
			values_of(arena, strings_join(arena, &hosts->values, ","), ", []");
	if (bundle && !is_none(bundle))
		out->ca_bundle = choice_path(arena, bundle, bundle->values.items[0]);
	/* To libcurl, an empty address means no proxy whatever the variables say. */
	if (proxy)
		out->proxy = is_none(proxy) ? "" : proxy->values.items[0];
	if (proxy && *out->proxy &&
	    url_check(arena_printf(arena, "%s%s", strstr(out->proxy, "://") ? "" : "http://",
				   out->proxy),
		      err) < 0)
		return blame(proxy, err);
	return to_flag(arena, choices_find(choices, "offline"), &out->offline, err);
}

static int choose_building(const struct choices *choices, struct settings *out, struct error *err)
{
	static const char *const wishes[] = {
		[SANDBOX_AUTO] = "auto", [SANDBOX_REQUIRE] = "require", [SANDBOX_OFF] = "off"};
	const struct choice *jobs = choices_find(choices, "jobs");
	const struct choice *sandbox = choices_find(choices, "sandbox");

	if (jobs && !text_equal(jobs->values.items[0], "auto")) {
		const char *text = jobs->values.items[0];

		out->jobs = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
		if (out->jobs < 1 || out->jobs > MOST_JOBS) {
			error_input(err, "'jobs' must be a number from 1 to %d, not '%s'",
				    MOST_JOBS, text);
			return blame(jobs, err);
		}
	}
	for (out->sandbox = SANDBOX_AUTO; out->sandbox < COUNT_OF(wishes); out->sandbox++)
		if (!sandbox || text_equal(sandbox->values.items[0], wishes[out->sandbox]))
			return 0;
	error_input(err, "'sandbox' must be auto, require or off, not '%s'",
		    sandbox->values.items[0]);
	return blame(sandbox, err);
}

static int choose_lab_address(struct arena *arena, const struct choice *choice, const char **out,
			      struct error *err)
{
	struct address address = {0};

	if (to_one_address(arena, choice, &address, err) < 0)
		return -1;
	*out = address.url;
	if (!*out ||
	    (text_starts(*out, "http") && !url_credentials(arena, *out) && !strpbrk(*out, "?#")))
		return 0;
	error_input(err, "the lab's cache needs an http or https URL with no password or query");
	error_advice(err, "A token goes into a file, which --token-file names.");
	return blame(choice, err);
}

/* A token that was given for one server is not shown to another that a stronger setting names. */
static const char *choose_token_file(const struct choices *choices, const char *url)
{
	struct arena *arena = choices->arena;
	const struct choice *file = choices_find(choices, "token-file");

	if (!file || !url || is_none(file))
		return NULL;
	for (const struct choice *each = file; each < choices->items + choices->count; each++) {
		if (!text_equal(each->key, "cache-server"))
			continue;
		if (!text_equal(url_origin(arena, each->values.items[0]), url_origin(arena, url)))
			return NULL;
		break;
	}
	return choice_path(arena, file, file->values.items[0]);
}

static int choose_keys(struct arena *arena, const struct choice *choice, struct strings *out,
		       struct error *err)
{
	if (!choice || is_none(choice))
		return 0;
	VEC_EACH(text, &choice->values) {
		const char *key = text_lower(arena, *text);

		if (!signing_key_is_valid(key)) {
			error_input(err, "each of 'trusted-keys' must be 64 hex digits");
			return blame(choice, err);
		}
		VEC_PUSH(arena, out, key);
	}
	return 0;
}

static int choose_lab(const struct choices *choices, struct lab_settings *out, struct error *err)
{
	struct arena *arena = choices->arena;

	if (choose_lab_address(arena, choices_find(choices, "cache-server"), &out->url, err) < 0)
		return -1;
	out->is_named = choices_find(choices, "cache-server");
	out->token_file = choose_token_file(choices, out->url);
	if (choose_keys(arena, choices_find(choices, "trusted-keys"), &out->keys, err) < 0)
		return -1;
	return to_flag(arena, choices_find(choices, "publish"), &out->publish, err);
}

static int choose_size(const struct choice *choice, int64_t *out, struct error *err)
{
	if (!choice || is_none(choice))
		return 0;
	if (size_parse(choice->values.items[0], out, err) < 0)
		return blame(choice, err);
	/* 0 asks for nothing to be kept, and not for no cap. */
	*out = *out ? *out : 1;
	return 0;
}

static int choose_home(const struct choices *choices, const char **out, struct error *err)
{
	struct arena *arena = choices->arena;
	const struct choice *choice = choices_find(choices, "home");
	const char *data = variable_value("XDG_DATA_HOME");
	const char *usual;

	if (choice) {
		*out = choice_path(arena, choice, choice->values.items[0]);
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

int configure_home(struct arena *arena, const cJSON *options, const char **out, struct error *err)
{
	struct choices choices = {.arena = arena};

	return choices_from_envd(&choices, options, err) < 0 ? -1 : choose_home(&choices, out, err);
}

int configure_lab_of_files(struct arena *arena, struct lab_settings *out, struct error *err)
{
	struct choices choices = {.arena = arena};

	*out = (struct lab_settings){0};
	return choices_from_files(&choices, err) < 0 ? -1 : choose_lab(&choices, out, err);
}

static void add_program(struct choices *choices, const char *program,
			void (*read_settings)(struct choices *choices))
{
	size_t next = choices->count;

	read_settings(choices);
	while (next < choices->count)
		choices->items[next++].program = program;
}

int configure_gather(struct choices *choices, const cJSON *options, const struct reporter *reporter,
		     struct error *err)
{
	if (choices_from_envd(choices, options, err) < 0)
		return -1;
	add_program(choices, "pip", choices_from_pip);
	add_program(choices, "uv", choices_from_uv);
	add_program(choices, "conda", choices_from_conda);
	add_defaults(choices);
	VEC_EACH(complaint, &choices->complaints)
		report_warning(reporter, "bad-setting", "%s", *complaint);
	return 0;
}

int configure_from(const struct choices *choices, struct settings *out, struct error *err)
{
	*out = (struct settings){.cuda_homes = choose_cuda_homes(choices)};
	if (choose_home(choices, &out->home, err) < 0 || choose_sources(choices, out, err) < 0 ||
	    choose_building(choices, out, err) < 0 || choose_lab(choices, &out->lab, err) < 0 ||
	    choose_size(choices_find(choices, "max-size"), &out->max_size, err) < 0)
		return -1;
	return choose_network(choices, out, err);
}

int configure(struct arena *arena, const cJSON *options, struct settings *out, struct error *err)
{
	struct choices choices = {.arena = arena};

	return configure_gather(&choices, options, NULL, err) < 0
		       ? -1
		       : configure_from(&choices, out, err);
}
