#include "sources/toolkits.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/process.h"
#include "net/page_cache.h"

/* A compiler's output is part of build keys, so it must not follow the user's language. */
static struct strings untranslated_environment(struct arena *arena)
{
	struct strings variables = {0};

	for (char **variable = environ; *variable; variable++)
		if (!text_starts(*variable, "LC_ALL="))
			VEC_PUSH(arena, &variables, *variable);
	VEC_PUSH(arena, &variables, "LC_ALL=C");
	return variables;
}

/* "" when the program is NULL or does not answer. */
static const char *ask_program(struct arena *arena, const char *program, const char *option,
			       bool discard_stderr)
{
	const char *command[] = {program, option};
	const struct strings environment = untranslated_environment(arena);
	const struct process process = {.arguments = {.items = command, .count = COUNT_OF(command)},
					.environment = &environment,
					.timeout_seconds = 20,
					.discard_stderr = discard_stderr};
	struct process_result result;

	if (!program || process_run(arena, &process, &result, IGNORE_ERROR) < 0)
		return "";
	return result.exit_status == 0 ? result.output : "";
}

/* NULL if the text has no version after the marker. */
static const char *version_after(struct arena *arena, const char *text, const char *marker)
{
	const char *found = strstr(text, marker), *version = found ? found + strlen(marker) : "";

	return strspn(version, "0123456789")
		       ? arena_strndup(arena, version, strspn(version, "0123456789."))
		       : NULL;
}

const char *compiler_version(struct arena *arena, const char *program, const char *option,
			     const char *marker)
{
	return version_after(arena, ask_program(arena, program, option, true), marker);
}

const struct local_toolkits *local_toolkits_find(struct catalog *catalog)
{
	static const char *const needed[] = {"bin/nvcc", "include/cuda_runtime.h",
					     "include/cublas_v2.h", "include/cusparse.h",
					     "include/cusolverDn.h"};
	struct arena *arena = catalog->arena;
	struct local_toolkits *found;

	if (catalog->toolkits)
		return catalog->toolkits;
	catalog->toolkits = found = NEW(arena, struct local_toolkits);
	VEC_EACH(home, &catalog->settings->cuda_homes) {
		const char *banner, *release;
		size_t present = 0;

		while (present < COUNT_OF(needed) &&
		       path_exists(path_join(arena, *home, needed[present])))
			present++;
		if (present < COUNT_OF(needed))
			continue;
		banner =
			ask_program(arena, path_join(arena, *home, "bin/nvcc"), "--version", false);
		release = version_after(arena, banner, "release ");
		if (release)
			VEC_PUSH(arena, found, (struct local_toolkit){*home, release, banner});
	}
	return found;
}

int local_gcc_major(struct arena *arena)
{
	return (int)strtol(ask_program(arena, process_find(arena, "g++"), "-dumpversion", false),
			   NULL, 10);
}

const char *local_gcc_banner(struct arena *arena)
{
	return ask_program(arena, process_find(arena, "g++"), "--version", false);
}

static bool find_component(struct catalog *catalog, const cJSON *manifest, const char *spellings,
			   struct redist_component *out)
{
	const char *platform =
		text_equal(catalog->machine, "aarch64") ? "linux-sbsa" : "linux-x86_64";
	const struct strings names = strings_split(catalog->arena, spellings, "|");

	VEC_EACH(name, &names) {
		const cJSON *component = json_get(manifest, *name);
		const cJSON *file = json_get(component, platform);

		*out = (struct redist_component){
			.name = *name,
			.version = json_string_or(component, "version", "0"),
			.artifact = {.source = SOURCE_NVIDIA,
				     .path = json_string_or(file, "relative_path", ""),
				     .sha256 = json_string_or(file, "sha256", ""),
				     .size = strtoll(json_string_or(file, "size", "0"), NULL, 10)},
		};
		if (*out->artifact.path && sha256_is_valid(out->artifact.sha256))
			return true;
	}
	return false;
}

int redist_components(struct catalog *catalog, const char *manifest, const struct strings *names,
		      struct redist_components *out, struct error *err)
{
	const struct address *archive = &catalog->settings->nvidia_redist;
	struct http_request request = {.forbidden_is_absent = true};
	struct http_page page;
	cJSON *json;

	*out = (struct redist_components){0};
	if (!archive->url)
		return 0;
	request.url = address_url(catalog->arena, archive, manifest);
	if (page_cache_get(catalog->arena, catalog->http, &request, catalog->max_age, &page, err) <
	    0)
		return catalog_skip(catalog, archive, source_title(SOURCE_NVIDIA), err);
	if (page.absent)
		return 0;
	if (json_parse(catalog->arena, page.body, &json, err) < 0) {
		error_context(err, "%s", manifest);
		error_reclassify(err, STATUS_SOURCE, CAUSE_BAD_INDEX);
		return catalog_skip(catalog, archive, source_title(SOURCE_NVIDIA), err);
	}
	VEC_EACH(name, names) {
		struct redist_component component;

		if (!find_component(catalog, json, *name, &component)) {
			out->count = 0;
			break;
		}
		VEC_PUSH(catalog->arena, out, component);
	}
	return 0;
}
