#include "build/import_check.h"

#include "base/file.h"
#include "base/process.h"
#include "build/first_error.h"
#include "build/shims.h"

/* What shims/try_imports.py says before each module. */
#define IMPORT_MARK "envd imports "

enum {
	SIGNAL_STATUS = 128
};

struct watch {
	const char *module; /* the one being imported */
	struct first_error first_error;
};

static void on_line(void *context, struct slice line)
{
	struct watch *watch = context;
	struct arena *arena = watch->first_error.arena;

	if (text_starts(line.data, IMPORT_MARK)) {
		watch->module = arena_strdup(arena, line.data + strlen(IMPORT_MARK));
		watch->first_error = (struct first_error){.arena = arena};
	} else {
		first_error_feed(&watch->first_error, line);
	}
}

static int explain(struct arena *arena, const struct watch *watch,
		   const struct process_result *result, int timeout_seconds, struct error *err)
{
	const char *detail = first_error_text(&watch->first_error), *how = "failed";

	if (result->timed_out)
		how = arena_printf(arena, "did not end within %d s", timeout_seconds);
	else if (result->exit_status > SIGNAL_STATUS)
		how = arena_printf(arena, "crashed Python (%s)",
				   strsignal(result->exit_status - SIGNAL_STATUS));
	return error_set(err, STATUS_BUILD, CAUSE_IMPORT_FAILED, "importing '%s' %s%s%s",
			 watch->module, how, *detail ? "\n" : "", detail);
}

int check_imports_confined(const struct confinement *confinement, const struct strings *modules,
			   bool torch_first, int timeout_seconds, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *command[] = {path_join(scratch, confinement->prefix, "bin/python"), "-I", "-B",
				 "-c", shim_text("try_imports.py").data};
	struct confinement with_gpus = *confinement;
	/* Python's start-up comes before any of them. */
	struct watch watch = {.module = "site", .first_error = {.arena = scratch}};
	struct process python = {
		.timeout_seconds = timeout_seconds, .on_line = on_line, .context = &watch};
	struct process_result result;

	/* Some extensions ask for a device as they are imported. */
	with_gpus.has_gpus = true;
	for (size_t i = 0; i < COUNT_OF(command); i++)
		VEC_PUSH(scratch, &python.arguments, command[i]);
	if (torch_first)
		VEC_PUSH(scratch, &python.arguments, "torch");
	strings_extend(scratch, &python.arguments, modules);
	if (confined_run(scratch, &with_gpus, &python, &result, err) < 0) {
		if (err->cause != CAUSE_NO_SANDBOX)
			return -1;
		return error_set(err, STATUS_LOCAL, CAUSE_NO_SANDBOX,
				 "the import was not checked, since no sandbox works here; "
				 "--sandbox off checks it without one");
	}
	if (result.exit_status == 0 && !result.timed_out)
		return 0;
	return explain(scratch, &watch, &result, timeout_seconds, err);
}
