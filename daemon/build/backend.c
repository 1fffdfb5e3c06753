/* Runs a source's PEP 517 backend in its workspace, keeping the log and reporting progress. */
#include "build/workspace.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/pattern.h"
#include "base/process.h"
#include "build/first_error.h"
#include "build/sandbox/sandbox.h"

#define NO_MODULE "^(ModuleNotFound|Import)Error: No module named '([A-Za-z0-9_.]+)'"

#define NO_HEADER ": No such file or directory"
#define FATAL_ERROR "fatal error: "

enum {
	PROGRESS_INTERVAL_MS = 100,
	STEP_LIMIT = 1 << 30,
	SIGNAL_STATUS = 128,
	ANSWER_LIMIT = 16 << 20,
};

/* What gcc, nvcc, ninja's shell and Python say. */
static const char *const signs_of_no_memory[] = {
	"Killed signal terminated program",
	"internal compiler error: Killed",
	"died due to signal 9",
	"virtual memory exhausted",
	"out of memory allocating",
	"Cannot allocate memory",
	"Catastrophic error: out of memory",
	"LLVM ERROR: out of memory",
	"FAILED: [code=137]",
};
static const char *const signs_of_no_network[] = {
	"Network is unreachable",
	"failure in name resolution",
	"Could not resolve host",
	"Name or service not known",
};

/* One run of the backend. */
struct backend_attempt {
	const struct build_spec *spec;
	const struct reporter *progress; /* NULL for a question, which shows none */
	const char *label;
	int log;
	int log_errno; /* of the first write that failed */
	int64_t steps, reported_at;
	bool lacked_memory, lacked_network;
	bool used_package_headers; /* a compiler was given a folder of a Python package's */
	struct build_fault fault;
	int exit_status;
	struct first_error first_error;
};

int backend_failure(const struct build_spec *spec, enum cause cause, const char *headline,
		    const char *detail, struct error *err)
{
	error_set(err, STATUS_BUILD, cause, "%s %s%s%s", spec->name, headline, *detail ? "\n" : "",
		  detail);
	return error_advice(err, "The whole log is in %s", spec->log_path);
}

static void log_line(struct backend_attempt *attempt, struct slice line)
{
	if (!attempt->log_errno && (fd_write_all(attempt->log, line.data, line.length) < 0 ||
				    fd_write_all(attempt->log, "\n", 1) < 0))
		attempt->log_errno = errno;
}

/* ninja says "[3/7] ...". One step is added for what comes after it: linking and packing. */
static void follow_progress(struct backend_attempt *attempt, const char *line)
{
	int64_t done, total;
	char *end;

	if (*line != '[')
		return;
	done = strtoll(line + 1, &end, 10);
	if (*end != '/')
		return;
	total = strtoll(end + 1, &end, 10);
	if (*end != ']' || done < 0 || done > total || total > STEP_LIMIT)
		return;
	attempt->steps = total + 1;
	if (done == total || clock_ms() - attempt->reported_at >= PROGRESS_INTERVAL_MS) {
		report_progress(attempt->progress, attempt->label, PROGRESS_STEPS, done,
				attempt->steps);
		attempt->reported_at = clock_ms();
	}
}

static bool holds_any(const char *line, const char *const *signs, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (strstr(line, signs[i]))
			return true;
	return false;
}

/* The last one counts, since a script may probe for some headers before it needs another. */
static void note_missing_header(struct backend_attempt *attempt, const char *line)
{
	const char *start = strstr(line, FATAL_ERROR),
		   *end = start ? strstr(start, NO_HEADER) : NULL;
	char header[FAULT_NAME_SIZE];

	if (!end || !attempt->spec->fault || end < start + strlen(FATAL_ERROR))
		return;
	start += strlen(FATAL_ERROR);
	snprintf(header, sizeof(header), "%.*s", (int)(end - start), start);
	if (names_header(&attempt->spec->matrix->names, header))
		memcpy(attempt->fault.header, header, sizeof(header));
}

static void on_line(void *context, struct slice line)
{
	struct backend_attempt *attempt = context;

	log_line(attempt, line);
	first_error_feed(&attempt->first_error, line);
	follow_progress(attempt, line.data);
	note_missing_header(attempt, line.data);
	attempt->used_package_headers |=
		strstr(line.data, " -I") && strstr(line.data, "/site-packages/");
	attempt->lacked_memory |=
		slice_is(slice_trim(line), "Killed") ||
		holds_any(line.data, signs_of_no_memory, COUNT_OF(signs_of_no_memory));
	attempt->lacked_network |=
		holds_any(line.data, signs_of_no_network, COUNT_OF(signs_of_no_network));
}

static struct strings driver_command(struct arena *arena, const struct build_spec *spec,
				     const struct workspace *space, const char *step,
				     const char *output)
{
	struct strings words = {0};

	VEC_PUSH(arena, &words, path_join(arena, spec->prefix, "bin/python"));
	VEC_PUSH(arena, &words, path_join(arena, space->shims, "run_backend.py"));
	VEC_PUSH(arena, &words, step);
	VEC_PUSH(arena, &words, spec->editable ? "editable" : "wheel");
	VEC_PUSH(arena, &words, output);
	VEC_PUSH(arena, &words, spec->backend ? spec->backend : "setuptools.build_meta:__legacy__");
	strings_extend(arena, &words, &spec->backend_path);
	return words;
}

/* An editable's folder and another environment cannot be moved to a plainer path by envd. */
static const char *path_hint(struct arena *arena, const struct build_spec *spec,
			     const struct workspace *space)
{
	const char *paths[] = {spec->editable ? space->source : NULL, spec->torch_prefix};

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (paths[i] && !path_suits_compilers(paths[i]))
			return arena_printf(arena,
					    "\nBuild tools may be misreading the path '%s'. If so, "
					    "move it to one with no spaces or punctuation.",
					    paths[i]);
	return "";
}

/* Whether a compiler's message is about a file that Cython has made from a .pyx. */
static bool is_in_generated_c(struct arena *arena, const struct workspace *space,
			      const char *message)
{
	const char *file = arena_strndup(arena, message, strcspn(message, ":("));
	const char *pyx, *dot = strrchr(file, '.');

	if (strcasestr(message, "__pyx"))
		return true;
	if (!dot)
		return false;
	pyx = arena_printf(arena, "%.*s.pyx", (int)(dot - file), file);
	return path_exists(path_join(arena, space->project, pyx)) ||
	       path_exists(path_join(arena, space->source, pyx));
}

/*
 * Other tools change what a compiler sees only through the C that they generate and the headers
 * that they bring. torch's headers are the environment's, and stay.
 */
static bool depends_on_tools(struct arena *arena, const struct backend_attempt *attempt,
			     const struct workspace *space)
{
	const struct excerpt *compiler = &attempt->first_error.compiler;

	if (attempt->lacked_memory || attempt->lacked_network ||
	    attempt->exit_status > SIGNAL_STATUS)
		return false;
	if (!compiler->count)
		return true;
	if (*attempt->fault.header && strstr(compiler->lines[0], NO_HEADER))
		return false;
	return is_in_generated_c(arena, space, compiler->lines[0]) ||
	       (attempt->used_package_headers && !attempt->spec->torch_version);
}

static struct build_fault fault_of(struct arena *arena, const struct backend_attempt *attempt,
				   const struct workspace *space, const char *step)
{
	const char *detail = first_error_text(&attempt->first_error);
	struct build_fault fault = attempt->fault;
	struct match match;

	if (pattern_find(pattern_compile(arena, NO_MODULE, false), slice_of(detail), &match))
		snprintf(fault.module, sizeof(fault.module), "%s",
			 slice_dup(arena, match.groups[2]));
	fault.depends_on_tools = depends_on_tools(arena, attempt, space);
	fault.progress = attempt->first_error.compiler.count || !fault.depends_on_tools ? 3
			 : text_equal(step, ASK_REQUIRES)                               ? 1
											: 2;
	return fault;
}

static int explain(struct arena *arena, const struct backend_attempt *attempt,
		   const struct workspace *space, struct error *err)
{
	const char *detail = first_error_text(&attempt->first_error);
	const char *hint = path_hint(arena, attempt->spec, space);

	if (attempt->lacked_memory)
		hint = "\nIt ran out of memory, or was killed, with one compiler at a time.";
	else if (attempt->lacked_network && attempt->spec->sandbox != SANDBOX_OFF)
		hint = "\nIt tried to use the network, which a build has only with --sandbox off.";
	else if (!space->has_compiler)
		hint = "\nThis machine lacks a C or C++ compiler on PATH, which the source may "
		       "need.";
	else if (attempt->exit_status > SIGNAL_STATUS)
		hint = arena_printf(arena, "\nPython ended with: %s",
				    strsignal(attempt->exit_status - SIGNAL_STATUS));
	detail = arena_printf(arena, "%s%s", detail, hint);
	return backend_failure(attempt->spec, CAUSE_BUILD_FAILED, "failed to build",
			       detail + strspn(detail, "\n"), err);
}

/* A link in the path would make envd read, on the build's behalf, a file that the sandbox hides. */
static bool is_own_file(struct arena *arena, const char *path)
{
	struct stat status;

	return text_equal(path_absolute(arena, path), path) && lstat(path, &status) == 0 &&
	       S_ISREG(status.st_mode);
}

static int find_wheel(struct arena *arena, const struct build_spec *spec, const char *output,
		      const char **wheel, struct error *err)
{
	struct strings names;

	if (folder_list(arena, output, &names, err) < 0)
		return -1;
	VEC_EACH(name, &names)
		if (text_ends(*name, ".whl") &&
		    is_own_file(arena, path_join(arena, output, *name))) {
			*wheel = path_join(arena, output, *name);
			return 0;
		}
	return backend_failure(spec, CAUSE_BUILD_FAILED, "failed to build",
			       "Its backend ended without making a wheel.", err);
}

/* A failed build ends its task too, or it would be shown for as long as the command goes on. */
static void end_progress(const struct backend_attempt *attempt)
{
	report_progress(attempt->progress, attempt->label, PROGRESS_STEPS, attempt->steps,
			attempt->steps);
}

static int run_driver(struct arena *arena, const struct process *driver,
		      struct backend_attempt *attempt, struct error *err)
{
	const struct build_spec *spec = attempt->spec;
	struct process_result result;

	VEC_EACH(variable, driver->environment)
		log_line(attempt, slice_of(arena_printf(arena, "# %s", *variable)));
	report_progress(attempt->progress, attempt->label, PROGRESS_STEPS, 0, 0);
	if (process_run(arena, driver, &result, err) < 0)
		return -1;
	attempt->exit_status = result.exit_status;
	attempt->lacked_memory |= result.exit_status == SIGNAL_STATUS + SIGKILL;
	errno = attempt->log_errno;
	return errno ? error_errno(err, "cannot write '%s'", spec->log_path) : 0;
}

/* Returns how many compilers the environment now allows at a time, or 0 if it was one already. */
static long halve_jobs(struct arena *arena, const struct strings *environment)
{
	static const char *const names[] = {"MAX_JOBS=", "CMAKE_BUILD_PARALLEL_LEVEL="};
	long most = 0;

	VEC_EACH(variable, environment)
		for (size_t i = 0; i < COUNT_OF(names); i++) {
			const long jobs =
				text_starts(*variable, names[i])
					? strtol(*variable + strlen(names[i]), NULL, 10) / 2
					: 0;

			if (jobs > 0)
				*variable = arena_printf(arena, "%s%ld", names[i], jobs);
			most = jobs > most ? jobs : most;
		}
	return most;
}

static int confine(struct arena *arena, const struct build_spec *spec,
		   const struct workspace *space, struct process *driver, struct error *err)
{
	static const char *const tools[] = {"gcc", "g++", "cc", "c++", "as", "ld"};
	struct sandbox_view view = view_of_system(arena, space->root);

	view.temporary = path_join(arena, space->root, "tmp");
	view_show(&view, spec->prefix);
	view_show_installation(&view, path_join(arena, spec->prefix, "bin/python"));
	VEC_EACH(variable, &space->environment)
		if (text_starts(*variable, "LD_LIBRARY_PATH="))
			view_show_list(&view, strchr(*variable, '=') + 1);
	view_show(&view, spec->compiler_prefix);
	view_show(&view, spec->libraries.prefix);
	view_show_installation(&view, spec->objects.ccache);
	for (size_t i = 0; !spec->compiler_prefix && i < COUNT_OF(tools); i++)
		view_show_installation(&view, process_find(arena, tools[i]));
	if (spec->toolkit)
		VEC_EACH(tree, &spec->toolkit->trees)
			view_show(&view, *tree);
	VEC_EACH(path, &spec->readable)
		view_show(&view, *path);
	VEC_EACH(git_folder, &space->git_folders)
		view_show_borrowed_objects(&view, *git_folder);
	if (spec->follows_links &&
	    view_show_link_targets(&view, space->copy ? space->copy->top : space->source,
				   spec->source, err) < 0)
		return -1;
	if (sandbox_enclose(&view, driver, err) < 0)
		return error_context(err, "cannot build %s", spec->name);
	return 0;
}

/* A retry works in the same folder, so ninja keeps the files that it has finished. */
static int run_step(struct arena *arena, const struct build_spec *spec,
		    const struct workspace *space, const char *step, const char *output,
		    struct error *err)
{
	struct strings environment = {0};
	struct backend_attempt attempt;
	struct process driver = {.arguments = driver_command(arena, spec, space, step, output),
				 .environment = &environment,
				 .folder = space->project,
				 .on_line = on_line,
				 .context = &attempt};

	strings_extend(arena, &environment, &space->environment);
	/* Another command may be asking the same source at this moment, and has the same log. */
	if (folder_make(output, err) < 0 ||
	    file_publish_unsynced(spec->log_path, slice_of(""), 0666, err) < 0 ||
	    (spec->sandbox != SANDBOX_OFF && confine(arena, spec, space, &driver, err) < 0))
		return -1;
	AUTO_CLOSE int log = open(spec->log_path, O_WRONLY | O_CLOEXEC);

	if (log < 0)
		return error_errno(err, "cannot open '%s'", spec->log_path);
	for (;;) {
		long jobs;

		attempt = (struct backend_attempt){
			.spec = spec,
			.progress = text_equal(step, "build") ? spec->reporter : NULL,
			.label = arena_printf(arena, "building %s", spec->name),
			.log = log,
			.steps = 1,
			.first_error = {.arena = arena, .source = space->source}};
		if (run_driver(arena, &driver, &attempt, err) < 0)
			return -1;
		if (attempt.exit_status == 0)
			break;
		jobs = attempt.lacked_memory ? halve_jobs(arena, driver.environment) : 0;
		if (!jobs && spec->fault)
			*spec->fault = fault_of(arena, &attempt, space, step);
		if (!jobs) {
			end_progress(&attempt);
			return explain(arena, &attempt, space, err);
		}
		report_warning(spec->reporter, "out-of-memory",
			       "%s ran out of memory; going on with %ld compiler%s at a time",
			       spec->name, jobs, jobs > 1 ? "s" : "");
	}
	end_progress(&attempt);
	return 0;
}

int backend_run(struct arena *arena, const struct build_spec *spec, const struct workspace *space,
		const char **wheel, struct error *err)
{
	const char *output = path_join(arena, space->root, "made");

	if (run_step(arena, spec, space, "build", output, err) < 0 ||
	    (spec->sandbox != SANDBOX_OFF && sandbox_record(spec->output_folder, err) < 0))
		return -1;
	return find_wheel(arena, spec, output, wheel, err);
}

int backend_ask(struct arena *arena, const struct build_spec *spec, const struct workspace *space,
		const char *question, struct slice *answer, struct error *err)
{
	const char *output = path_join(arena, space->root, "made");

	if (run_step(arena, spec, space, question, output, err) < 0)
		return -1;
	if (!is_own_file(arena, path_join(arena, output, question)) ||
	    file_read(arena, path_join(arena, output, question), ANSWER_LIMIT, answer,
		      IGNORE_ERROR) < 0)
		return backend_failure(spec, CAUSE_BUILD_FAILED, "failed to build",
				       "Its backend ended without saying what it needs.", err);
	return 0;
}
