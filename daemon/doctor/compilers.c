/*
 * The nvcc and g++ that torch's extension builder would take. They play no part in running what is
 * installed, so a misfit is a warning.
 */
#include "base/file.h"
#include "base/process.h"
#include "compat/rules.h"
#include "doctor/doctor.h"
#include "sources/toolkits.h"

#define WHEN_COMPILING                                                                             \
	"This matters only when pip or torch compiles an extension; 'envd build' brings its own."

static const char *find_nvcc(struct arena *arena)
{
	const char *home = variable_value(variable_value("CUDA_HOME") ? "CUDA_HOME" : "CUDA_PATH");

	return home ? path_join(arena, home, "bin/nvcc") : process_find(arena, "nvcc");
}

/* NULL for another compiler, such as clang, whose numbers mean something else. */
static const char *find_gcc(struct arena *arena)
{
	const char *chosen = variable_value("CXX");

	if (!chosen)
		return process_find(arena, "g++");
	if (strstr(path_name(chosen), "clang"))
		return NULL;
	return strchr(chosen, '/') ? chosen : process_find(arena, chosen);
}

static bool check_nvcc(struct doctor *doctor, const char *path, const char *nvcc)
{
	const struct torch_build *build = &doctor->environment->torch->build;
	struct capabilities targets;
	struct error refusal;

	if (!nvcc_fits(doctor->matrix, build, nvcc)) {
		report_warning(doctor->reporter, "toolkit-mismatch",
			       "'%s' is CUDA %s, which cannot compile for %s\n" WHEN_COMPILING,
			       path, nvcc, torch_title(doctor));
		return false;
	}
	if (extension_targets(doctor->arena, doctor->matrix, build->version, nvcc, doctor->host,
			      &targets, &refusal) < 0)
		report_warning(doctor->reporter, cause_name(refusal.cause), "%s\n" WHEN_COMPILING,
			       refusal.message);
	return true;
}

static void check_gcc(struct doctor *doctor, const char *path, const char *gcc, const char *nvcc)
{
	const struct gcc_majors majors = gcc_choices(doctor->arena, doctor->matrix,
						     &doctor->environment->torch->build, nvcc);
	const long major = strtol(gcc, NULL, 10);

	if (majors.best_first.count && (major < majors.lowest || major > majors.highest))
		report_warning(
			doctor->reporter, "compiler-unsupported",
			"'%s' is gcc %ld, and nvcc %s with %s takes %d to %d\n" WHEN_COMPILING,
			path, major, nvcc, torch_title(doctor), majors.lowest, majors.highest);
}

void check_compilers(struct doctor *doctor)
{
	struct arena *arena = doctor->arena;
	const char *nvcc_path = find_nvcc(arena), *gcc_path = find_gcc(arena);

	doctor->nvcc = compiler_version(arena, nvcc_path, "--version", "release ");
	doctor->gcc = compiler_version(arena, gcc_path, "-dumpversion", "");
	if (doctor->nvcc && doctor->environment->torch->build.cuda &&
	    check_nvcc(doctor, nvcc_path, doctor->nvcc) && doctor->gcc)
		check_gcc(doctor, gcc_path, doctor->gcc, doctor->nvcc);
}
