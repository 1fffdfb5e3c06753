#include "inspect/environment.h"

#include "base/embedded.h"
#include "base/file.h"
#include "base/process.h"
#include "formats/python/metadata.h"
#include "formats/python/requirement.h"
#include "formats/python/specifier.h"
#include "formats/web/url.h"

/* What scripts/describe_environment.py puts before each answer. */
#define MARK "envd "

enum {
	PROBE_SECONDS = 60,
	METADATA_LIMIT = 16 << 20,
};

extern const struct embedded_file embedded_inspect_scripts[];

const char *environment_active(void)
{
	const char *venv = variable_value("VIRTUAL_ENV");

	return venv ? venv : variable_value("CONDA_PREFIX");
}

const char *environment_kind_name(enum environment_kind kind)
{
	static const char *const names[] = {
		[ENVIRONMENT_ENVD] = "envd",
		[ENVIRONMENT_CONDA] = "conda",
		[ENVIRONMENT_VENV] = "venv",
		[ENVIRONMENT_SYSTEM] = "system",
	};

	return names[kind];
}

const struct distribution *environment_distribution(const struct environment *environment,
						    const char *name)
{
	return environment_distribution_in(environment, NULL, name);
}

const struct distribution *environment_distribution_in(const struct environment *environment,
						       const char *folder, const char *name)
{
	VEC_EACH(distribution, &environment->distributions)
		if (text_equal(distribution->name, name) &&
		    (!folder || text_equal(distribution->folder, folder)))
			return distribution;
	return NULL;
}

/* Python finds its venv by where the link to it lies, so that last link is not followed. */
static const char *find_python(struct arena *arena, const char *place)
{
	const char *program = place;

	if (path_is_folder(place)) {
		program = path_join(arena, place, "bin/python");
		if (!path_exists(program))
			program = path_join(arena, place, "bin/python3");
	}
	if (!path_exists(program))
		return NULL;
	return path_join(arena, path_absolute(arena, path_parent(arena, program)),
			 path_name(program));
}

static struct strings answers(struct arena *arena, const struct strings *lines, const char *key)
{
	const char *lead = arena_printf(arena, MARK "%s ", key);
	struct strings found = {0};

	VEC_EACH(line, lines)
		if (text_starts(*line, lead))
			VEC_PUSH(arena, &found, *line + strlen(lead));
	return found;
}

static const char *answer(struct arena *arena, const struct strings *lines, const char *key)
{
	const struct strings found = answers(arena, lines, key);

	return found.count ? found.items[0] : "";
}

static int probe(struct arena *arena, const char *python, struct strings *lines, struct error *err)
{
	const char *command[] = {
		python, "-B", "-S", "-c",
		embedded_find(embedded_inspect_scripts, "describe_environment.py").data};
	const struct process process = {.arguments = {.items = command, .count = COUNT_OF(command)},
					.timeout_seconds = PROBE_SECONDS};
	struct process_result result;

	if (process_run(arena, &process, &result, err) < 0) {
		if (err->status != STATUS_LOCAL)
			return -1;
		error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
		return error_advice(err, "If the interpreter that it was made from has moved, make "
					 "the environment again.");
	}
	*lines = strings_split(arena, result.output, "\n");
	if (result.exit_status == 0 &&
	    text_equal(answer(arena, lines, "implementation"), "cpython") &&
	    version_in(answer(arena, lines, "version"), ">=3.6"))
		return 0;
	return error_input(err, "'%s' is not a working CPython of 3.6 or later%s%s", python,
			   result.exit_status && lines->count ? "\n" : "",
			   result.exit_status && lines->count ? lines->items[lines->count - 1]
							      : "");
}

static enum environment_kind kind_of(struct arena *arena, const char *prefix)
{
	if (path_exists(path_join(arena, prefix, ".envd/state.json")))
		return ENVIRONMENT_ENVD;
	if (path_is_folder(path_join(arena, prefix, "conda-meta")))
		return ENVIRONMENT_CONDA;
	return path_exists(path_join(arena, prefix, "pyvenv.cfg")) ? ENVIRONMENT_VENV
								   : ENVIRONMENT_SYSTEM;
}

static struct slice read_if_there(struct arena *arena, const char *folder, const char *name)
{
	return file_read_or_empty(arena, *name ? path_join(arena, folder, name) : folder,
				  METADATA_LIMIT);
}

/* A folder with no readable metadata is skipped, as pip skips it. */
static void add_distribution(struct arena *arena, const char *folder, const char *name,
			     struct distributions *out)
{
	const char *info = path_join(arena, folder, name), *file = "METADATA";
	struct metadata metadata;

	if (!text_ends(name, ".dist-info"))
		file = path_is_folder(info) ? "PKG-INFO" : "";
	if (metadata_parse(arena, read_if_there(arena, info, file), &metadata, IGNORE_ERROR) < 0)
		return;
	if (!metadata.requires_dist.count)
		metadata_add_egg_requires(arena, read_if_there(arena, info, "requires.txt"),
					  &metadata);
	VEC_PUSH(arena, out,
		 (struct distribution){
			 .name = name_normalise(arena, metadata.name),
			 .version = metadata.version,
			 .folder = folder,
			 .info = info,
			 .from_conda = slice_is(slice_trim(read_if_there(arena, info, "INSTALLER")),
						"conda"),
			 .requires = metadata.requires_dist});
}

/* By PEP 610. In conda's packages that file names a folder on the machine that built them. */
const char *distribution_source(struct arena *arena, const struct distribution *distribution,
				bool *is_editable)
{
	const struct slice text = read_if_there(arena, distribution->info, "direct_url.json");
	const char *url, *commit, *path;
	cJSON *record;

	*is_editable = false;
	if (distribution->from_conda || json_parse(arena, text, &record, IGNORE_ERROR) < 0)
		return NULL;
	url = url_without_credentials(arena, json_string_or(record, "url", ""));
	commit = json_string(json_get(record, "vcs_info"), "commit_id");
	if (commit)
		return arena_printf(arena, "git+%s@%s", url, commit);
	path = url_to_path(arena, url);
	*is_editable = path && json_flag(json_get(record, "dir_info"), "editable");
	if (path)
		return path_exists(path) ? path : NULL;
	return *url ? url : NULL;
}

bool distribution_has_module(const struct distribution *distribution, const char *module)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings modules = strings_split(
		scratch, read_if_there(scratch, distribution->info, "top_level.txt").data, "\r\n");

	return strings_contain(&modules, module);
}

static void add_distributions(struct arena *arena, const char *folder, struct distributions *out)
{
	const struct strings names = folder_names(arena, folder);

	VEC_EACH(name, &names)
		if (text_ends(*name, ".dist-info") || text_ends(*name, ".egg-info") ||
		    text_equal(*name, "EGG-INFO"))
			add_distribution(arena, folder, *name, out);
}

/* The records are named NAME-VERSION-BUILD.json, and only the name may hold a dash. */
static int read_conda_packages(struct arena *arena, struct environment *out, struct error *err)
{
	const char *folder = path_join(arena, out->prefix, "conda-meta");
	struct strings names;

	if (folder_list(arena, folder, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names) {
		char *stem, *build, *version;

		if (!text_ends(*name, ".json"))
			continue;
		stem = arena_strndup(arena, *name, strlen(*name) - strlen(".json"));
		build = strrchr(stem, '-');
		version = build ? memrchr(stem, '-', (size_t)(build - stem)) : NULL;
		if (!version)
			continue;
		*version = *build = '\0';
		VEC_PUSH(arena, &out->conda_packages,
			 (struct conda_package){stem, version + 1, build + 1,
						path_join(arena, folder, *name)});
	}
	return 0;
}

static void take_answers(struct arena *arena, const struct strings *lines, struct environment *out)
{
	const struct strings folders = answers(arena, lines, "path");
	const char *include = answer(arena, lines, "include");
	const char *user_site = path_absolute(arena, answer(arena, lines, "user"));

	out->prefix = path_absolute(arena, answer(arena, lines, "prefix"));
	out->kind = kind_of(arena, out->prefix);
	out->version = answer(arena, lines, "version");
	out->abi = answer(arena, lines, "abi");
	out->machine = answer(arena, lines, "machine");
	out->base = path_absolute(arena, answer(arena, lines, "base"));
	out->include = path_exists(path_join(arena, include, "Python.h")) ? include : NULL;
	out->site_packages = path_absolute(arena, answer(arena, lines, "site"));
	VEC_EACH(folder, &folders)
		if (path_is_folder(*folder))
			strings_add_once(arena, &out->import_path, path_absolute(arena, *folder));
	out->user_site = strings_contain(&out->import_path, user_site) ? user_site : NULL;
}

int environment_read(struct arena *arena, const struct matrix *matrix, const char *place,
		     struct environment *out, struct error *err)
{
	struct strings lines;

	*out = (struct environment){.python = find_python(arena, place)};
	if (!out->python) {
		error_input(err,
			    path_exists(place) ? "'%s' is not an environment: it has no bin/python"
					       : "there is no environment at '%s'",
			    place);
		return error_advice(err, "Name one with --prefix.");
	}
	if (probe(arena, out->python, &lines, err) < 0)
		return -1;
	take_answers(arena, &lines, out);
	VEC_EACH(folder, &out->import_path)
		add_distributions(arena, *folder, &out->distributions);
	if (read_conda_packages(arena, out, err) < 0)
		return -1;
	VEC_EACH(folder, &out->import_path)
		if (!out->torch &&
		    installed_torch_read(arena, matrix, out, *folder, &out->torch, err) < 0)
			return -1;
	return 0;
}
