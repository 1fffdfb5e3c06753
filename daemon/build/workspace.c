#include "build/workspace.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"
#include "build/port.h"
#include "formats/text/scan.h"
#include "sources/interpreter.h"

/* What one compiler may take; torch's headers are most of it. */
#define TORCH_JOB_BYTES (INT64_C(3) << 30)
#define PLAIN_JOB_BYTES (INT64_C(1) << 30)

static const char *const fixed_variables[] = {
	"LC_ALL=C.UTF-8",
	"PYTHONNOUSERSITE=1",
	"PYTHONDONTWRITEBYTECODE=1",
	"PYTHONUNBUFFERED=1",
	"PYTHONHASHSEED=0",
	"SOURCE_DATE_EPOCH=315532800", /* 1980, the first date that a zip file can hold */
	"CUDA_VISIBLE_DEVICES=",       /* the builder's own GPUs have no say */
};

#define SET(arena, space, ...)                                                                     \
	strings_set_variable(arena, &(space)->environment, arena_printf(arena, __VA_ARGS__))

static void set_cuda_variables(struct arena *arena, const struct build_spec *spec,
			       struct workspace *space)
{
	const struct strings for_torch = capabilities_texts(arena, &spec->targets);
	struct strings for_cmake = {0}, for_nvcc = {0};

	VEC_EACH(target, &spec->targets) {
		VEC_PUSH(arena, &for_cmake, arena_printf(arena, "%d-real", *target));
		VEC_PUSH(arena, &for_nvcc,
			 arena_printf(arena, "-gencode=arch=compute_%d,code=sm_%d", *target,
				      *target));
	}
	SET(arena, space, "CUDA_HOME=%s", space->cuda_home);
	SET(arena, space, "CUDA_PATH=%s", space->cuda_home);
	if (!spec->targets.count)
		return;
	SET(arena, space, "FORCE_CUDA=1");
	SET(arena, space, "TORCH_CUDA_ARCH_LIST=%s", strings_join(arena, &for_torch, ";"));
	SET(arena, space, "CUDAARCHS=%s", strings_join(arena, &for_cmake, ";"));
	SET(arena, space, "ENVD_GENCODE=%s", strings_join(arena, &for_nvcc, " "));
}

static void set_compiler_variables(struct arena *arena, const struct build_spec *spec,
				   struct workspace *space)
{
	const char *lib = text_shell_word(arena, path_join(arena, spec->prefix, "lib"));

	SET(arena, space, "CC=gcc");
	SET(arena, space, "CXX=g++");
	/* The planner has checked the compiler; torch 1.12's own table refuses every GCC 10. */
	SET(arena, space, "TORCH_DONT_CHECK_COMPILER_ABI=1");
	/* torch would use ccache, whose key lacks the GPUs that envd's nvcc wrapper adds. */
	SET(arena, space, "TORCH_NO_COMPILER_WRAPPER=1");
	/* Python's own link line is for the compiler that built it: 3.7's has --sysroot=/. */
	SET(arena, space, "LDSHARED=gcc -shared -pthread -L%s", lib);
	SET(arena, space, "LDCXXSHARED=g++ -shared -pthread -L%s", lib);
	if (space->cuda_home)
		set_cuda_variables(arena, spec, space);
}

/* shims/site/sitecustomize.py has torch report these to a build script. */
static void set_pretended_gpus(struct arena *arena, const struct build_spec *spec,
			       struct workspace *space)
{
	const struct strings targets = capabilities_texts(arena, &spec->targets);

	SET(arena, space, "ENVD_CAPABILITIES=%s", strings_join(arena, &targets, " "));
	SET(arena, space, "PYTHONPATH=%s/site", space->shims);
}

/* For build scripts that look for a library themselves. The compilers are told by their wrappers.
 */
static void set_library_variables(struct arena *arena, const char *prefix, struct workspace *space)
{
	SET(arena, space, "ENVD_LIBRARIES=%s", prefix);
	SET(arena, space, "CMAKE_PREFIX_PATH=%s", prefix);
	SET(arena, space, "PKG_CONFIG_PATH=%s/lib/pkgconfig:%s/share/pkgconfig", prefix, prefix);
}

static void set_variables(struct arena *arena, const struct build_spec *spec,
			  struct workspace *space)
{
	const size_t jobs = spec->jobs ? spec->jobs
				       : compile_jobs_allowed("/", cpu_count(),
							      spec->torch_version || spec->toolkit
								      ? TORCH_JOB_BYTES
								      : PLAIN_JOB_BYTES);
	const char *libraries = interpreter_library_path(arena, spec->prefix);

	if (libraries)
		SET(arena, space, "LD_LIBRARY_PATH=%s", libraries);
	for (size_t i = 0; i < COUNT_OF(fixed_variables); i++)
		SET(arena, space, "%s", fixed_variables[i]);
	SET(arena, space, "HOME=%s/home", space->root);
	SET(arena, space, "TMPDIR=%s/tmp", space->root);
	SET(arena, space, "PATH=%s/bin:%s%s/bin:/usr/local/bin:/usr/bin:/bin", space->root,
	    space->cuda_home ? arena_printf(arena, "%s/bin:", space->cuda_home) : "", spec->prefix);
	SET(arena, space, "MAX_JOBS=%zu", jobs);
	SET(arena, space, "CMAKE_BUILD_PARALLEL_LEVEL=%zu", jobs);
	set_compiler_variables(arena, spec, space);
	if (spec->libraries.prefix)
		set_library_variables(arena, spec->libraries.prefix, space);
	if (space->cuda_home && spec->targets.count && spec->torch_version)
		set_pretended_gpus(arena, spec, space);
	if (text_equal(spec->backend, BACKEND_IN_PLACE))
		SET(arena, space, "ENVD_TREE=%s", space->source);
	VEC_EACH(variable, &spec->variables)
		SET(arena, space, "%s", *variable);
}

static int copy_editable(struct arena *arena, const struct build_spec *spec,
			 struct workspace *space, struct error *err)
{
	space->copy = NEW(arena, struct editable_copy);
	if (editable_copy_make(arena, spec->source, space->root, space->copy, err) < 0)
		return -1;
	space->source = space->copy->source;
	space->git_folders = space->copy->git_folders;
	return 0;
}

static int copy_source(struct arena *arena, const struct build_spec *spec, struct workspace *space,
		       struct error *err)
{
	space->source = path_join(arena, space->root, "source");
	if (source_copy(spec->source, space->source, err) < 0)
		return -1;
	/*
	 * The sandbox shows the objects that these folders borrow. An archive's own .git is not
	 * among them, since it could name any objects.
	 */
	if (spec->git_folder || spec->follows_links)
		VEC_PUSH(arena, &space->git_folders, path_join(arena, space->source, ".git"));
	return spec->git_folder ? source_copy(spec->git_folder, space->git_folders.items[0], err)
				: 0;
}

static int use_in_place(struct arena *arena, const struct build_spec *spec, struct workspace *space,
			struct error *err)
{
	space->source = spec->source;
	return file_write(path_join(arena, space->root, "bin/git"), shim_text("git.sh"), 0777, err);
}

/*
 * git fails on a settings file that it sees and may not read, as happens under Landlock. The
 * variables that turn those files off are set by a wrapper, since setuptools-scm removes git's
 * variables.
 */
static int wrap_git(struct arena *arena, const struct workspace *space, struct error *err)
{
	static const char script[] = "#!/bin/sh\n"
				     "GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 exec %s \"$@\"\n";
	static const char *const places[] = {"/usr/local/bin/git", "/usr/bin/git"};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		if (access(places[i], X_OK) == 0)
			return file_write(path_join(arena, space->root, "bin/git"),
					  slice_of(arena_printf(arena, script, places[i])), 0777,
					  err);
	return 0;
}

static int place_source(struct arena *arena, const struct build_spec *spec, struct workspace *space,
			struct error *err)
{
	const char *below = spec->subdirectory && *spec->subdirectory ? spec->subdirectory : NULL;
	int result;

	if (below &&
	    (!path_stays_inside(below) || !path_is_folder(path_join(arena, spec->source, below))))
		return error_input(err, "the source of %s has no folder '%s'", spec->name, below);
	if (!spec->editable)
		result = copy_source(arena, spec, space, err);
	else if (spec->sandbox == SANDBOX_OFF)
		result = use_in_place(arena, spec, space, err);
	else
		result = copy_editable(arena, spec, space, err);
	if (result < 0 || (spec->sandbox != SANDBOX_OFF && wrap_git(arena, space, err) < 0))
		return -1;
	space->project = below ? path_join(arena, space->source, below) : space->source;
	return port_source(arena, spec, space->project, err);
}

static void lay_out(struct arena *arena, struct workspace *space, bool with_cuda)
{
	space->shims = path_join(arena, space->root, "shims");
	space->cuda_home = with_cuda ? path_join(arena, space->root, "cuda") : NULL;
}

struct workspace workspace_for_prefix(struct arena *arena, const struct build_spec *spec,
				      const char *root, bool with_cuda)
{
	struct workspace space = {.root = root, .source = root, .project = root};

	lay_out(arena, &space, with_cuda);
	set_compiler_variables(arena, spec, &space);
	return space;
}

int workspace_write_tools(struct arena *arena, const struct build_spec *spec,
			  struct workspace *space, struct error *err)
{
	const char *with_torch = spec->torch_prefix ? spec->torch_prefix : spec->prefix;

	if (shims_write(space->shims, err) < 0 ||
	    (spec->toolkit &&
	     cuda_home_assemble(arena, spec->toolkit, with_torch, space->cuda_home, err) < 0) ||
	    launcher_write(arena, spec, space, err) < 0)
		return -1;
	return compiler_wrappers_write(arena, spec, space, err);
}

bool path_suits_compilers(const char *path)
{
	return !path[strspn(path, LETTERS DIGITS "/._-+@")];
}

int workspace_plain_folder(struct arena *arena, const char *wanted, const char **out,
			   struct error *err)
{
	const char *spare = getenv("TMPDIR");

	/* Resolved, as compilers and Python will spell it. */
	*out = path_absolute(arena, wanted);
	if (path_suits_compilers(*out))
		return 0;
	spare = spare && *spare ? path_absolute(arena, spare) : NULL;
	if (!spare || !path_suits_compilers(spare))
		spare = "/var/tmp";
	if (folder_make_temporary(arena, path_join(arena, spare, "envd-build-"), out, err) < 0)
		return error_advice(err,
				    "Compilers cannot work in '%s'. Set TMPDIR to a folder whose "
				    "path has no spaces or punctuation.",
				    wanted);
	return chmod(*out, S_IRWXU) < 0 ? error_errno(err, "cannot protect '%s'", *out) : 0;
}

int workspace_make(struct arena *arena, const struct build_spec *spec, struct workspace *out,
		   struct error *err)
{
	const char *folder;

	*out = (struct workspace){0};
	if (workspace_plain_folder(arena, spec->output_folder, &folder, err) < 0 ||
	    folder_make_temporary(arena, path_join(arena, folder, "build-"), &out->root, err) < 0 ||
	    place_source(arena, spec, out, err) < 0 ||
	    folder_make(path_join(arena, out->root, "home"), err) < 0 ||
	    folder_make(path_join(arena, out->root, "tmp"), err) < 0)
		return -1;
	lay_out(arena, out, spec->toolkit);
	set_variables(arena, spec, out);
	return workspace_write_tools(arena, spec, out, err);
}
