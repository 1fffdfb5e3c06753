#include "build/sandbox.h"

#include <pthread.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/process.h"
#include "build/sandbox_view.h"

#define MARK_FILE "sandboxed"

enum {
	PROBE_SECONDS = 120
};

// clang-format off
/* Without a session of its own, a build could type into the user's terminal. */
static const char *const isolation[] = {
	"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
	"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
};

/* Not the whole of /etc, where pip, conda and git keep credentials. */
static const char *const system_paths[] = {
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/sys/devices/system/cpu",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/passwd",
	"/etc/group", "/etc/os-release", "/etc/debian_version", "/etc/redhat-release",
};
// clang-format on

struct mounts {
	struct arena *arena;
	struct strings words, shown;
};

static void mount_as(struct mounts *mounts, const char *how, const char *path)
{
	VEC_PUSH(mounts->arena, &mounts->words, how);
	VEC_PUSH(mounts->arena, &mounts->words, path);
	VEC_PUSH(mounts->arena, &mounts->words, path);
	VEC_PUSH(mounts->arena, &mounts->shown, path);
}

/* The machine's own would cover these: /dev/null, mounted as a plain file is, cannot be opened. */
static bool is_made_anew(const char *path)
{
	return text_equal(path, "/tmp") || path_is_within(path, "/proc") ||
	       (path_is_within(path, "/dev") && !text_starts(path, "/dev/shm/"));
}

static void mount_readable(struct mounts *mounts, const char *path)
{
	VEC_EACH(shown, &mounts->shown)
		if (path_is_within(path, *shown))
			return;
	if (access(path, F_OK) == 0 && !is_made_anew(path))
		mount_as(mounts, "--ro-bind", path);
}

static struct strings compose(struct arena *arena, const char *program, const struct build_job *job,
			      const struct workspace *space, const struct strings *inputs)
{
	struct mounts mounts = {.arena = arena};

	VEC_PUSH(arena, &mounts.words, program);
	for (size_t i = 0; i < COUNT_OF(isolation); i++)
		VEC_PUSH(arena, &mounts.words, isolation[i]);
	for (size_t i = 0; i < COUNT_OF(system_paths); i++)
		mount_readable(&mounts, system_paths[i]);
	VEC_EACH(path, inputs)
		mount_readable(&mounts, *path);
	if (job->editable) {
		const char *git_folder = path_join(arena, space->source, ".git");

		mount_as(&mounts, "--bind", space->source);
		/* Its hooks and its configuration name programs that git would run outside. */
		if (path_exists(git_folder))
			mount_as(&mounts, "--ro-bind", git_folder);
	}
	mount_as(&mounts, "--bind", space->root);
	VEC_PUSH(arena, &mounts.words, "--chdir");
	VEC_PUSH(arena, &mounts.words, space->project);
	VEC_PUSH(arena, &mounts.words, "--");
	return mounts.words;
}

/*
 * Kernels and containers may forbid namespaces, and a cluster's Python or compiler may load
 * libraries from anywhere. Sets *fault unless the tools run in there.
 */
static int probe(struct arena *arena, const struct build_job *job, const struct workspace *space,
		 const struct strings *command, const char **fault, struct error *err)
{
	struct process trial = {.environment = &space->environment,
				.timeout_seconds = PROBE_SECONDS};
	struct process_result result;

	strings_extend(arena, &trial.arguments, command);
	VEC_PUSH(arena, &trial.arguments, "/bin/sh");
	VEC_PUSH(arena, &trial.arguments, "-c");
	VEC_PUSH(arena, &trial.arguments,
		 arena_printf(arena, "exec >/dev/null; \"$0\" -ISc ''%s%s",
			      space->has_compiler ? " && g++ -c -xc++ -o /tmp/probe.o /dev/null"
						  : "",
			      space->cuda_home ? " && nvcc --version" : ""));
	VEC_PUSH(arena, &trial.arguments, path_join(arena, job->prefix, "bin/python"));
	if (process_run(arena, &trial, &result, err) < 0)
		return -1;
	if (result.exit_status != 0)
		*fault = arena_printf(arena, "bubblewrap does not work here (%.*s)",
				      (int)strcspn(result.output, "\n"), result.output);
	return 0;
}

/* The tools and mounts that a probe tries, but for the folder that each step of a build gets anew.
 */
static const char *setting_of(struct arena *arena, const struct build_job *job,
			      const struct workspace *space, const struct strings *inputs)
{
	const char *own = path_parent(arena, job->prefix), *resolved = path_absolute(arena, own);
	struct buffer setting = {.arena = arena};

	buffer_printf(&setting, "%d %d %d %s", space->has_compiler, job->compiler_prefix != NULL,
		      space->cuda_home != NULL, job->editable ? job->source : "");
	VEC_EACH(path, inputs)
		if (!path_is_within(*path, own) && !path_is_within(*path, resolved))
			buffer_printf(&setting, "\n%s", *path);
	return sha256_of(arena, buffer_slice(&setting));
}

static int compose_and_probe(struct arena *arena, const char *program, const struct build_job *job,
			     const struct workspace *space, struct strings *out, const char **fault,
			     struct error *err)
{
	/* The last that worked in this process, which is one job's. */
	static char proven[SHA256_HEX_SIZE];
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	struct strings inputs;
	const char *setting;
	int result = 0;

	if (sandbox_view(arena, job, space, &inputs, err) < 0)
		return -1;
	*out = compose(arena, program, job, space, &inputs);
	setting = setting_of(arena, job, space, &inputs);
	*fault = NULL;
	pthread_mutex_lock(&mutex);
	if (!text_equal(setting, proven))
		result = probe(arena, job, space, out, fault, err);
	if (result == 0 && !*fault)
		memcpy(proven, setting, sizeof(proven));
	pthread_mutex_unlock(&mutex);
	return result;
}

int sandbox_command(struct arena *arena, const struct build_job *job, const struct workspace *space,
		    struct strings *out, struct error *err)
{
	const char *program = process_find(arena, "bwrap"), *fault = "bubblewrap is not installed";

	*out = (struct strings){0};
	if (job->sandbox == SANDBOX_OFF)
		return 0;
	if (program && compose_and_probe(arena, path_absolute(arena, program), job, space, out,
					 &fault, err) < 0)
		return -1;
	if (!fault)
		return 0;
	*out = (struct strings){0};
	if (job->sandbox == SANDBOX_REQUIRE) {
		error_set(err, STATUS_LOCAL, "no-sandbox", "cannot build %s in a sandbox: %s",
			  job->name, fault);
		return error_advice(err,
				    "Have bubblewrap installed and user namespaces allowed, or "
				    "build without it: --sandbox auto");
	}
	report_warning(job->reporter, "no-sandbox",
		       "building without a sandbox, since %s; build scripts can reach your files "
		       "and the network",
		       fault);
	return 0;
}

int sandbox_record(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return file_write(path_join(scratch, folder, MARK_FILE), slice_of(""), 0666, err);
}

bool sandbox_made(const char *folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return path_exists(path_join(scratch, folder, MARK_FILE));
}
