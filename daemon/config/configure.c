#include "config/configure.h"

#include "base/file.h"
#include "base/process.h"
#include "base/signature.h"
#include "config/configure_sources.h"
#include "defaults.h"
#include "formats/text/size.h"
#include "formats/web/url.h"

enum {
	MOST_JOBS = 4096
};

static void add_default(struct choices *choices, const char *key, struct strings values)
{
	choices_add(choices,
		    (struct choice){
			    .key = key, .values = values, .origin = BUILT_IN, .built_in = true});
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
	if (!choice_is_none(choice))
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

	if (hosts)
		out->allow_hosts =
			values_of(arena, strings_join(arena, &hosts->values, ","), ", []");
	if (bundle && !choice_is_none(bundle))
		out->ca_bundle = choice_path(arena, bundle, bundle->values.items[0]);
	if (choice_to_proxy(arena, choices_find(choices, "proxy"), &out->proxy, err) < 0)
		return -1;
	return choice_to_flag(arena, choices_find(choices, "offline"), &out->offline, err);
}

static int choose_building(const struct choices *choices, struct settings *out, struct error *err)
{
	const struct choice *jobs = choices_find(choices, "jobs");
	const struct choice *sandbox = choices_find(choices, "sandbox");
	const char *wish = sandbox ? sandbox->values.items[0] : "auto";

	if (jobs && !text_equal(jobs->values.items[0], "auto")) {
		const char *text = jobs->values.items[0];

		out->jobs = text[strspn(text, "0123456789")] ? 0 : strtoul(text, NULL, 10);
		if (out->jobs < 1 || out->jobs > MOST_JOBS) {
			error_input(err, "'jobs' must be a number from 1 to %d, not '%s'",
				    MOST_JOBS, text);
			return choice_blame(jobs, err);
		}
	}
	out->sandbox = text_equal(wish, "off") ? SANDBOX_OFF : SANDBOX_ON;
	if (out->sandbox == SANDBOX_OFF || text_equal(wish, "auto") || text_equal(wish, "require"))
		return 0;
	error_input(err, "'sandbox' must be auto, require or off, not '%s'", wish);
	return choice_blame(sandbox, err);
}

static int choose_lab_address(struct arena *arena, const struct choice *choice, const char **out,
			      struct error *err)
{
	struct address address = {0};

	if (choice_to_address(arena, choice, &address, err) < 0)
		return -1;
	*out = address.url;
	if (!*out ||
	    (text_starts(*out, "http") && !url_credentials(arena, *out) && !strpbrk(*out, "?#")))
		return 0;
	error_input(err, "the lab's cache needs an http or https URL with no password or query");
	error_advice(err, "A token goes into a file, which --token-file names.");
	return choice_blame(choice, err);
}

/* A token that was given for one server is not shown to another that a stronger setting names. */
static const char *choose_token_file(const struct choices *choices, const char *url)
{
	struct arena *arena = choices->arena;
	const struct choice *file = choices_find(choices, "token-file");

	if (!file || !url || choice_is_none(file))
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
	if (!choice || choice_is_none(choice))
		return 0;
	VEC_EACH(text, &choice->values) {
		const char *key = text_lower(arena, *text);

		if (!signing_key_is_valid(key)) {
			error_input(err, "each of 'trusted-keys' must be 64 hex digits");
			return choice_blame(choice, err);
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
	return choice_to_flag(arena, choices_find(choices, "publish"), &out->publish, err);
}

static int choose_size(const struct choice *choice, int64_t *out, struct error *err)
{
	if (!choice || choice_is_none(choice))
		return 0;
	if (size_parse(choice->values.items[0], out, err) < 0)
		return choice_blame(choice, err);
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

int configure_home(struct arena *arena, const struct given_settings *given, const char **out,
		   struct error *err)
{
	struct choices choices = {.arena = arena};

	return choices_from_envd(&choices, given, err) < 0 ? -1 : choose_home(&choices, out, err);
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

int configure_gather(struct choices *choices, const struct given_settings *given,
		     const struct reporter *reporter, struct error *err)
{
	if (choices_from_envd(choices, given, err) < 0)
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
	if (choose_home(choices, &out->home, err) < 0 || configure_sources(choices, out, err) < 0 ||
	    choose_building(choices, out, err) < 0 || choose_lab(choices, &out->lab, err) < 0 ||
	    choose_size(choices_find(choices, "max-size"), &out->max_size, err) < 0)
		return -1;
	return choose_network(choices, out, err);
}

int configure(struct arena *arena, const struct given_settings *given,
	      const struct reporter *reporter, struct settings *out, struct error *err)
{
	struct choices choices = {.arena = arena};

	if (configure_gather(&choices, given, reporter, err) < 0 ||
	    configure_from(&choices, out, err) < 0)
		return -1;
	out->index_uses = given->index_uses;
	return 0;
}
