#include "build/import_check.h"

#include "base/file.h"
#include "base/pattern.h"
#include "build/first_error.h"
#include "build/wheel_build.h"
#include "formats/python/version.h"

/* What shims/try_imports.py says before each module. */
#define IMPORT_MARK "envd imports "
/* The check has no network, no compilers and nowhere to write, and may have no GPU. */
#define NEEDS_MORE_THAN_THE_CHECK_HAS                                                              \
	"lib(cuda|nvidia-[a-z-]+|nvcuvid)\\.so|NVIDIA driver|[Nn]o CUDA (GPU|runtime|device)|"     \
	"no CUDA-capable device|CUDA (is not available|driver)|cudaErrorInsufficientDriver|"       \
	"Unknown compute capability|Read-only file system|PermissionError|"                        \
	"Network is unreachable|name resolution|Ninja is required|CUDA_HOME"
#define LIBRARY_FAULT "([^ /:]+): (cannot open shared object file|version .([A-Z]+)_([0-9.]+))"
#define UNFIT_BINARY                                                                               \
	"undefined symbol|cannot open shared object file|version .* not (found|defined)|"          \
	"Could not load this library|compiled with different CUDA"

enum {
	SIGNAL_STATUS = 128
};

struct import_output {
	const char *module; /* the one being imported */
	struct first_error first_error;
};

static void on_line(void *context, struct slice line)
{
	struct import_output *output = context;
	struct arena *arena = output->first_error.arena;

	if (text_starts(line.data, IMPORT_MARK)) {
		output->module = arena_strdup(arena, line.data + strlen(IMPORT_MARK));
		output->first_error = (struct first_error){.arena = arena};
	} else {
		first_error_feed(&output->first_error, line);
	}
}

static bool says(struct arena *arena, const char *pattern, const char *text, struct match *out)
{
	return pattern_find(pattern_compile(arena, pattern, false), slice_of(text), out);
}

/* On a cluster, `module load` supplies libraries so, and the check does not inherit them. */
static bool is_on_library_path(struct arena *arena, const char *name)
{
	const char *path = getenv("LD_LIBRARY_PATH");
	const struct strings folders = strings_split(arena, path ? path : "", ":;");

	VEC_EACH(folder, &folders)
		if (path_exists(path_join(arena, *folder, name)))
			return true;
	return false;
}

/* Whether the library that the output complains of will be there when the package is used. */
static bool has_library_in_use(struct arena *arena, const char *output, const char *glibc)
{
	struct match fault;

	if (!says(arena, LIBRARY_FAULT, output, &fault))
		return false;
	if (fault.groups[3].data && slice_is(fault.groups[3], "GLIBC"))
		return glibc && version_text_compare(glibc, slice_dup(arena, fault.groups[4])) >= 0;
	return is_on_library_path(arena, slice_dup(arena, fault.groups[1]));
}

static enum import_outcome classify(struct arena *arena, const struct import_check *check,
				    const char *module, const char *detail, bool has_crashed)
{
	if (says(arena, NEEDS_MORE_THAN_THE_CHECK_HAS, detail, NULL) ||
	    has_library_in_use(arena, detail, check->glibc))
		return IMPORT_UNDECIDED;
	/* Python and torch start before the package does, so its binaries are not to blame. */
	if (text_equal(module, "site") || text_equal(module, "torch"))
		return IMPORT_BROKEN;
	return has_crashed || says(arena, UNFIT_BINARY, detail, NULL) ? IMPORT_BINARY_UNFIT
								      : IMPORT_BROKEN;
}

static int explain(struct arena *arena, const struct import_check *check,
		   const struct import_output *output, const struct process_result *result,
		   struct import_result *out, struct error *err)
{
	const bool has_crashed = !result->timed_out && result->exit_status > SIGNAL_STATUS;
	const char *detail = first_error_text(&output->first_error), *how = "failed";

	if (result->timed_out)
		how = arena_printf(arena, "did not end within %d s", check->timeout_seconds);
	else if (has_crashed)
		how = arena_printf(arena, "crashed Python (%s)",
				   strsignal(result->exit_status - SIGNAL_STATUS));
	error_set(err, STATUS_BUILD, CAUSE_IMPORT_FAILED, "importing '%s' %s%s%s", output->module,
		  how, *detail ? "\n" : "", detail);
	out->outcome = classify(arena, check, output->module, detail, has_crashed);
	out->lacks_module = strstr(detail, "No module named");
	if (out->outcome != IMPORT_UNDECIDED)
		return -1;
	report_warning(check->reporter, "unverified",
		       "%s needs something that the check does not have: %s", check->subject,
		       err->message);
	return 0;
}

int import_check_run(const struct import_check *check, struct import_result *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct confinement confinement = check->confinement;
	const char *command[] = {path_join(scratch, confinement.prefix, "bin/python"), "-I", "-B",
				 "-c", shim_text("try_imports.py").data};
	/* Python's start-up comes before any of the modules. */
	struct import_output output = {.module = "site", .first_error = {.arena = scratch}};
	struct process python = {
		.timeout_seconds = check->timeout_seconds, .on_line = on_line, .context = &output};
	struct process_result result;

	*out = (struct import_result){.outcome = IMPORT_UNDECIDED};
	/* Some extensions ask for a device as they are imported. */
	confinement.has_gpus = true;
	python.arguments = (struct strings){command, COUNT_OF(command), COUNT_OF(command)};
	if (check->torch_first)
		VEC_PUSH(scratch, &python.arguments, "torch");
	strings_extend(scratch, &python.arguments, &check->modules);
	if (confined_run(scratch, &confinement, &python, &result, err) < 0) {
		if (err->cause != CAUSE_NO_SANDBOX)
			return -1;
		report_warning(check->reporter, cause_name(err->cause),
			       "%s: the import was not checked, since no sandbox works here; "
			       "--sandbox off checks it without one",
			       check->subject);
		return 0;
	}
	if (result.exit_status != 0 || result.timed_out)
		return explain(scratch, check, &output, &result, out, err);
	out->outcome = IMPORT_WORKS;
	return 0;
}
