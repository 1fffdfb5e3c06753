/*
 * The nvcc and g++ that torch's extension builder would take. They play no part in running what is
 * installed, so a misfit is a warning.
 */
#include "base/file.h"
#include "base/process.h"
#include "compat/rules.h"
#include "doctor/exam.h"

#define WHEN_COMPILING                                                                             \
	"This matters only when pip or torch compiles an extension; 'envd build' brings its own."

enum {
	ANSWER_SECONDS = 20
};

/* The number after `marker` in what the program prints; NULL if it does not answer. */
static const char *ask_version(struct arena *arena, const char *program, const char *option,
			       const char *marker)
{
	const char *command[] = {program, option};
	const struct process process = {.arguments = {.items = command, .count = COUNT_OF(command)},
					.timeout_seconds = ANSWER_SECONDS,
					.discard_stderr = true};
	struct process_result result;
	const char *version;
	struct error failure;

	if (!program || process_run(arena, &process, &result, &failure) < 0 || result.exit_status)
		return NULL;
	version = strstr(result.output, marker);
	version = version ? version + strlen(marker) : "";
	return strspn(version, "0123456789")
		       ? arena_strndup(arena, version, strspn(version, "0123456789."))
		       : NULL;
}

static const char *find_nvcc(struct arena *arena)
{
	static const char *const homes[] = {"CUDA_HOME", "CUDA_PATH"};

	for (size_t i = 0; i < COUNT_OF(homes); i++) {
		const char *home = getenv(homes[i]);

		if (home && *home)
			return path_join(arena, home, "bin/nvcc");
	}
	return process_find(arena, "nvcc");
}

/* NULL for another compiler, such as clang, whose numbers mean something else. */
static const char *find_gcc(struct arena *arena)
{
	const char *chosen = getenv("CXX");

	if (!chosen || !*chosen)
		return process_find(arena, "g++");
	if (strstr(path_name(chosen), "clang"))
		return NULL;
	return strchr(chosen, '/') ? chosen : process_find(arena, chosen);
}

static bool check_nvcc(struct exam *exam, const char *path, const char *nvcc)
{
	const struct torch_build *build = &exam->environment->torch->build;
	struct capabilities targets;
	struct error refusal;

	if (!nvcc_fits(exam->matrix, build, nvcc)) {
		report_warning(exam->reporter, "toolkit-mismatch",
			       "'%s' is CUDA %s, which cannot compile for %s\n" WHEN_COMPILING,
			       path, nvcc, exam_torch_name(exam));
		return false;
	}
	if (extension_targets(exam->arena, exam->matrix, build->version, nvcc, exam->host, &targets,
			      &refusal) < 0)
		report_warning(exam->reporter, cause_name(refusal.cause), "%s\n" WHEN_COMPILING,
			       refusal.message);
	return true;
}

static void check_gcc(struct exam *exam, const char *path, const char *gcc, const char *nvcc)
{
	const struct gcc_majors majors =
		gcc_choices(exam->arena, exam->matrix, &exam->environment->torch->build, nvcc);
	int lowest = majors.count ? majors.items[0] : 0, highest = lowest;
	const long major = strtol(gcc, NULL, 10);

	VEC_EACH(each, &majors) {
		lowest = *each < lowest ? *each : lowest;
		highest = *each > highest ? *each : highest;
	}
	if (majors.count && (major < lowest || major > highest))
		report_warning(
			exam->reporter, "compiler-unsupported",
			"'%s' is gcc %ld, and nvcc %s with %s takes %d to %d\n" WHEN_COMPILING,
			path, major, nvcc, exam_torch_name(exam), lowest, highest);
}

void exam_compilers(struct exam *exam, cJSON *versions)
{
	struct arena *arena = exam->arena;
	const char *nvcc_path = find_nvcc(arena), *gcc_path = find_gcc(arena);
	const char *nvcc = ask_version(arena, nvcc_path, "--version", "release ");
	const char *gcc = ask_version(arena, gcc_path, "-dumpversion", "");

	json_put_or_null(versions, "nvcc", nvcc);
	json_put_or_null(versions, "gcc", gcc);
	if (nvcc && exam->environment->torch->build.cuda && check_nvcc(exam, nvcc_path, nvcc) &&
	    gcc)
		check_gcc(exam, gcc_path, gcc, nvcc);
}
