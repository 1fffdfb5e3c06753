#include "sources/interpreter.h"

#include <sys/stat.h>

#include "base/embedded.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "formats/binary/elf.h"
#include "formats/python/specifier.h"

enum {
	PROBE_SECONDS = 20
};

/* What scripts/describe_python.py prints. */
enum probe_line {
	LINE_IMPLEMENTATION,
	LINE_VERSION,
	LINE_ABI,
	LINE_EXECUTABLE,
	LINE_STDLIB,
	LINE_INCLUDE,
	LINE_COUNT,
};

extern const struct embedded_file embedded_python_probes[];
extern const char embedded_python_probes_hash[];

/* `environment` is as in struct process. The output is "" unless the script succeeds. */
static int run_script(struct arena *arena, const char *python, const char *script,
		      const struct strings *environment, const char **output, struct error *err)
{
	const char *command[] = {python, "-I", "-S",
				 "-B",   "-c", embedded_find(embedded_python_probes, script).data};
	const struct process process = {.arguments = {.items = command, .count = COUNT_OF(command)},
					.environment = environment,
					.timeout_seconds = PROBE_SECONDS,
					.discard_stderr = true};
	struct process_result result;
	const int started = process_run(arena, &process, &result, err);

	*output = started == 0 && result.exit_status == 0 ? result.output : "";
	return started;
}

/* Gives no lines if Python does not start. */
static struct strings probe_libraries(struct arena *arena, const char *python,
				      const char *library_path)
{
	struct strings environment = {0};
	const char *output;

	if (library_path)
		VEC_PUSH(arena, &environment,
			 arena_printf(arena, "LD_LIBRARY_PATH=%s", library_path));
	run_script(arena, python, "list_libraries.py", &environment, &output, IGNORE_ERROR);
	return strings_split(arena, output, "\n");
}

/* The loader reports a library by its real path, and a folder may hold only a link to that. */
static bool supplies_any(struct arena *arena, const char *folder, const struct strings *loaded)
{
	const struct strings libraries = folder_find(arena, folder, "*.so*");

	VEC_EACH(library, &libraries)
		if (strings_contain(loaded, path_absolute(arena, *library)))
			return true;
	return false;
}

/*
 * Many Pythons that a cluster's modules load work only with $LD_LIBRARY_PATH. Gives the folders of
 * it that this one cannot do without, joined by colons; NULL if there are none.
 */
static const char *library_path_needed(struct arena *arena, const char *python)
{
	const char *whole = variable_value("LD_LIBRARY_PATH");
	struct strings with, without, folders, used = {0};

	if (!whole)
		return NULL;
	with = probe_libraries(arena, python, whole);
	folders = strings_split(arena, whole, ":");
	VEC_EACH(folder, &folders)
		if (supplies_any(arena, *folder, &with))
			strings_add_once(arena, &used, path_absolute(arena, *folder));
	if (!with.count || !used.count)
		return NULL;
	without = probe_libraries(arena, python, NULL);
	if (without.count && text_equal(without.items[0], with.items[0]))
		return NULL;
	return strings_join(arena, &used, ":");
}

/* NULL for a script, such as pyenv's, since it may start another interpreter tomorrow. */
static const char *probe_cache_path(struct catalog *catalog, const char *path)
{
	struct arena *arena = catalog->arena;
	struct stat status;
	const char *libraries = variable_value("LD_LIBRARY_PATH"), *identity;

	if (!elf_is_file(path) || stat(path, &status) < 0)
		return NULL;
	/* With another library path it may load another libpython, or none. */
	identity = arena_printf(arena, "%s %lld %lld %s%s", path, (long long)status.st_size,
				(long long)status.st_ctime, embedded_python_probes_hash,
				libraries ? libraries : "");
	return catalog_home_path(catalog, "cache/interpreters",
				 sha256_of(arena, slice_of(identity)));
}

static int run_probe(struct catalog *catalog, const char *path, struct slice *answer,
		     struct error *err)
{
	const char *cached = probe_cache_path(catalog, path), *output;

	if (cached && file_read(catalog->arena, cached, 1 << 16, answer, IGNORE_ERROR) == 0)
		return 0;
	if (run_script(catalog->arena, path, "describe_python.py", NULL, &output, err) < 0)
		return err->status == STATUS_LOCAL
			       ? error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT)
			       : -1;
	*answer = slice_of(output);
	if (cached && answer->length)
		file_publish(cached, *answer, IGNORE_ERROR);
	return 0;
}

int interpreter_probe(struct catalog *catalog, const char *program, struct interpreter *out,
		      struct error *err)
{
	struct arena *arena = catalog->arena;
	const char *path = strchr(program, '/') ? program : process_find(arena, program);
	struct strings lines;
	struct slice answer;

	if (!path)
		return error_input(err, "there is no program '%s' on PATH", program);
	if (run_probe(catalog, path_absolute(arena, path), &answer, err) < 0)
		return -1;
	lines = strings_split(arena, answer.data, "\n");
	if (lines.count != LINE_COUNT || !text_equal(lines.items[LINE_IMPLEMENTATION], "cpython") ||
	    !version_in(lines.items[LINE_VERSION], ">=3.6"))
		return error_input(err, "'%s' is not a working CPython of 3.6 or later", path);
	*out = (struct interpreter){
		.path = lines.items[LINE_EXECUTABLE],
		.version = lines.items[LINE_VERSION],
		.abi = lines.items[LINE_ABI],
		.has_headers = path_exists(path_join(arena, lines.items[LINE_INCLUDE], "Python.h")),
		.stdlib = lines.items[LINE_STDLIB],
		.library_path = library_path_needed(arena, lines.items[LINE_EXECUTABLE]),
	};
	return 0;
}

const char *interpreter_library_path(struct arena *arena, const char *prefix)
{
	const char *python = path_absolute(arena, path_join(arena, prefix, "bin/python"));

	/* conda's finds its libraries by itself. */
	if (path_exists(path_join(arena, path_parent(arena, python), "../conda-meta")))
		return NULL;
	return library_path_needed(arena, python);
}

static void consider(struct catalog *catalog, const char *path, struct interpreters *found)
{
	struct arena *arena = catalog->arena;
	struct interpreter interpreter;

	if (interpreter_probe(catalog, path, &interpreter, IGNORE_ERROR) < 0 ||
	    text_ends(interpreter.abi, "t") ||
	    path_exists(path_join(arena, path_parent(arena, interpreter.path), "../.envd")))
		return;
	VEC_EACH(earlier, found)
		if (text_equal(earlier->path, interpreter.path))
			return;
	VEC_PUSH(arena, found, interpreter);
}

static int newest_first(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)b, *(const char *const *)a);
}

/* Not by folder_list(), which would copy and sort the thousands of other names in /usr/bin. */
static struct strings pythons_in(struct arena *arena, const char *folder)
{
	DIR *listing = opendir(folder);
	struct strings names = {0};

	if (!listing)
		return names;
	for (const struct dirent *entry; (entry = readdir(listing));)
		if (text_starts(entry->d_name, "python3") &&
		    path_matches("python3?(.+([0-9]))", entry->d_name))
			VEC_PUSH(arena, &names, arena_strdup(arena, entry->d_name));
	closedir(listing);
	VEC_SORT(&names, newest_first);
	return names;
}

static void put_dependent_last(struct arena *arena, struct interpreters *all)
{
	struct interpreters ordered = {0};

	VEC_EACH(interpreter, all)
		if (!interpreter->library_path)
			VEC_PUSH(arena, &ordered, *interpreter);
	VEC_EACH(interpreter, all)
		if (interpreter->library_path)
			VEC_PUSH(arena, &ordered, *interpreter);
	*all = ordered;
}

const struct interpreters *interpreters_find(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const char *search = getenv("PATH"), *usual = process_find(arena, "python3");
	const struct strings folders = strings_split(arena, search ? search : "", ":");
	struct interpreters *found;

	if (catalog->interpreters)
		return catalog->interpreters;
	catalog->interpreters = found = NEW(arena, struct interpreters);
	if (usual)
		consider(catalog, usual, found);
	VEC_EACH(folder, &folders) {
		const struct strings names = pythons_in(arena, *folder);

		VEC_EACH(name, &names)
			if (elf_is_file(path_join(arena, *folder, *name)))
				consider(catalog, path_join(arena, *folder, *name), found);
	}
	put_dependent_last(arena, found);
	return found;
}

static const char *newest_pip_in(struct arena *arena, const char *folder)
{
	const struct strings wheels = folder_find(arena, folder, "pip-*.whl");

	VEC_SORT(&wheels, newest_first);
	return wheels.count ? wheels.items[0] : NULL;
}

const char *bundled_pip(struct arena *arena, const char *stdlib)
{
	const char *own = newest_pip_in(arena, path_join(arena, stdlib, "ensurepip/_bundled"));

	/* Debian and Fedora keep the wheel apart, in /usr/share beside their /usr/lib/pythonX.Y. */
	if (own)
		return own;
	return newest_pip_in(arena, path_join(arena, path_parent(arena, path_parent(arena, stdlib)),
					      "share/python-wheels"));
}
