#include "sources/library_path.h"

#include "base/file.h"
#include "base/process.h"

enum {
	PROBE_SECONDS = 20
};

/*
 * The first line says what works: without its own libpython, a Python may load the system's, and
 * without OpenSSL or libffi it starts and lacks modules. The others name the files that it loaded.
 */
static const char probe_script[] =
	"import sys\n"
	"working = [sys.version]\n"
	"for name in '_ssl _ctypes _sqlite3 _bz2 _lzma zlib pyexpat readline'.split():\n"
	"    try:\n"
	"        working.append(__import__(name).__name__)\n"
	"    except ImportError:\n"
	"        pass\n"
	"print(ascii(working))\n"
	"files = {line[line.find(b'/'):] for line in open('/proc/self/maps', 'rb')}\n"
	"sys.stdout.flush()\n"
	"sys.stdout.buffer.writelines(files)\n";

/* No lines if it does not start. */
static struct strings probe(struct arena *arena, const char *python, const char *library_path)
{
	const char *command[] = {python, "-I", "-S", "-B", "-c", probe_script};
	struct strings environment = {0};
	const struct process process = {.arguments = {.items = command, .count = COUNT_OF(command)},
					.environment = &environment,
					.timeout_seconds = PROBE_SECONDS,
					.discard_stderr = true};
	struct process_result result;
	struct error failure;

	if (library_path)
		VEC_PUSH(arena, &environment,
			 arena_printf(arena, "LD_LIBRARY_PATH=%s", library_path));
	if (process_run(arena, &process, &result, &failure) < 0 || result.exit_status)
		return (struct strings){0};
	return strings_split(arena, result.output, "\n");
}

/* The loader reports a library by its real path, and a folder may hold only a link to that. */
static bool supplies_any(struct arena *arena, const char *folder, const struct strings *loaded)
{
	const struct strings names = folder_names(arena, folder);

	VEC_EACH(name, &names)
		if (strstr(*name, ".so") &&
		    strings_contain(loaded, path_absolute(arena, path_join(arena, folder, *name))))
			return true;
	return false;
}

const char *library_path_needed(struct arena *arena, const char *python)
{
	const char *whole = variable_value("LD_LIBRARY_PATH");
	struct strings with, without, folders, used = {0};

	if (!whole)
		return NULL;
	with = probe(arena, python, whole);
	folders = strings_split(arena, whole, ":");
	VEC_EACH(folder, &folders)
		if (supplies_any(arena, *folder, &with))
			strings_add_once(arena, &used, path_absolute(arena, *folder));
	if (!with.count || !used.count)
		return NULL;
	without = probe(arena, python, NULL);
	if (without.count && text_equal(without.items[0], with.items[0]))
		return NULL;
	return strings_join(arena, &used, ":");
}
