/* Asking nvidia-smi, which finds its libraries on systems where we cannot. */
#include "base/file.h"
#include "base/process.h"
#include "compat/probe.h"

enum {
	TIMEOUT_SECONDS = 15,
	EXIT_BAD_ARGUMENT = 2,
	EXIT_VERSION_MISMATCH = 18,
};

static const char *find_program(struct arena *arena, const char *root)
{
	const char *on_path = process_find(arena, "nvidia-smi");
	const char *in_wsl = path_join(arena, root, WSL_FOLDER "/nvidia-smi");

	if (on_path)
		return on_path;
	return path_exists(in_wsl) ? in_wsl : NULL;
}

static int query(struct arena *arena, const char *program, const char *fields,
		 struct process_result *out)
{
	struct process process = {.timeout_seconds = TIMEOUT_SECONDS};

	VEC_PUSH(arena, &process.arguments, program);
	VEC_PUSH(arena, &process.arguments, arena_printf(arena, "--query-gpu=%s", fields));
	VEC_PUSH(arena, &process.arguments, "--format=csv,noheader");
	return process_run(arena, &process, out, IGNORE_ERROR);
}

static const char *next_field(struct arena *arena, struct slice *line)
{
	struct slice field;

	return slice_next(line, ',', &field) ? slice_dup(arena, slice_trim(field)) : "";
}

/* Warnings come mixed with the answer; they have no driver's version in the second field. */
static void read_line(struct arena *arena, struct slice line, struct probe *probe)
{
	const char *name = next_field(arena, &line);
	const char *driver = next_field(arena, &line);
	const int capability = capability_parse(next_field(arena, &line));

	if (!driver_is_valid(driver))
		return;
	probe->driver = driver;
	VEC_PUSH(arena, &probe->gpus, (struct gpu){.name = name, .capability = capability});
}

static struct probe complaint(struct arena *arena, const struct process_result *result)
{
	struct slice output = slice_trim(slice_of(result->output));
	const bool mismatch = result->exit_status == EXIT_VERSION_MISMATCH ||
			      strstr(result->output, "version mismatch");
	struct slice line;

	if (result->timed_out)
		return probe_fault(DETECTED_DRIVER_BROKEN, "nvidia-smi hangs");
	if (!slice_next(&output, '\n', &line))
		return probe_fault(DETECTED_DRIVER_MISSING, "nvidia-smi lists no GPU");
	return probe_fault(mismatch ? DETECTED_DRIVER_MISMATCH : DETECTED_DRIVER_MISSING,
			   arena_printf(arena, "nvidia-smi says '%.200s'", slice_dup(arena, line)));
}

struct probe probe_smi(struct arena *arena, const char *root)
{
	const char *program = find_program(arena, root);
	struct probe probe = {.state = DETECTED_GPU};
	struct process_result result;
	struct slice output, line;

	if (!program || query(arena, program, "name,driver_version,compute_cap", &result) < 0)
		return probe_silent();
	/* Older drivers do not know the last field. */
	if (result.exit_status == EXIT_BAD_ARGUMENT &&
	    query(arena, program, "name,driver_version", &result) < 0)
		return probe_silent();
	for (output = slice_of(result.output); slice_next(&output, '\n', &line);)
		read_line(arena, line, &probe);
	return probe.gpus.count ? probe : complaint(arena, &result);
}
