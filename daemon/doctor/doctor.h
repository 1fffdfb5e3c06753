/*
 * Examining an environment by reading it: nothing in it is changed, and none of its packages is
 * run. What stops it from working becomes a finding; what may or may not is a warning.
 */
#pragma once

#include "check/finding.h"
#include "compat/host.h"
#include "config/settings.h"
#include "inspect/binary_scan.h"

/* A binary that has GPU code, or an extension whose package has none. */
struct shown_binary {
	const struct scanned_package *package;
	const struct scanned_binary *file;
	struct gpu_code code; /* for torch's libraries, only what torch was configured for */
};

struct doctor {
	/* The caller fills these in. */
	struct arena *arena;
	const struct matrix *matrix;
	const struct settings *settings;
	const struct reporter *reporter;
	const struct environment *environment;
	const struct host *host;
	const char *host_options; /* such as " --gpu A100", to end a fix with; or "" */
	struct findings findings;

	/* doctor_run() fills these in. */
	struct recorded_files records;
	struct loader *loader; /* NULL without a torch, or if Python is a script */
	struct binary_scan scan;
	size_t libraries_shown; /* so many of the loader's are loaded once torch has been used */
	struct VEC(struct shown_binary) binaries;
	const char *cudnn, *nvcc, *gcc; /* the versions that would be used; NULL if unknown */
	bool torch_cannot_run;
};

/* Runs every check, and adds to the findings. */
int doctor_run(struct doctor *doctor, struct error *err);
/* How the code runs on a GPU, supposing that torch's CUDA compiled it. */
enum gpu_support doctor_gpu_support(const struct doctor *doctor, const struct gpu_code *code,
				    int gpu);

/* Whether a finding's fix, which may be NULL, is one that envd can run as it stands. */
bool fix_is_applicable(const struct doctor *doctor, const char *fix);

struct environment_copy {
	struct strings arguments; /* for `envd install` */
	struct strings left_out;  /* the packages that there is no safe way to ask for */
};

/* copy.c: the environment's packages at their versions, of which the install moves what it must. */
struct environment_copy doctor_plan_copy(const struct doctor *doctor);

/* The rest serves the checks. A finding that can cause others weighs more than they do. */
enum finding_weight {
	WEIGHT_FILES = 10,
	WEIGHT_DEPENDENCY = 20,
	WEIGHT_EXTENSION_CODE = 30,
	WEIGHT_PAIRING = 40,
	WEIGHT_LIBRARY = 50,
	WEIGHT_TORCH = 60,
	WEIGHT_DAMAGE = 70,
	WEIGHT_WRONG_TORCH = 80,
};

/* The pointer is valid until the next finding is added. */
PRINTF_LIKE(4)
NEVER_NULL struct finding *add_finding(struct doctor *doctor, const char *code,
				       enum finding_weight weight, const char *format, ...);
/* Adds a line of evidence. Beyond a few lines, it only says that there is more. */
PRINTF_LIKE(3)
void add_evidence(struct doctor *doctor, struct strings *evidence, const char *format, ...);
/* "torch 1.13.1 (cu117)" */
NEVER_NULL const char *torch_title(const struct doctor *doctor);
/* "torchvision 0.14.1" */
NEVER_NULL const char *package_title(const struct doctor *doctor,
				     const struct scanned_package *package);

/* The checks. These need a torch. */
void check_libraries(struct doctor *doctor);
void check_extension_libraries(struct doctor *doctor, const struct scanned_package *package);
void check_shadowed_libraries(struct doctor *doctor);
void check_torch_hardware(struct doctor *doctor);
void check_torch_pairing(struct doctor *doctor);
void check_torch_bounds(struct doctor *doctor);
void check_compilers(struct doctor *doctor);
/* These do not. */
void check_shadowed_packages(struct doctor *doctor);
void check_extension_code(struct doctor *doctor);
void check_gpu_wheels(struct doctor *doctor);
void check_overlaps(struct doctor *doctor);
int check_changed_files(struct doctor *doctor, struct error *err);

/* Another distribution whose metadata names this one, under any marker; or NULL. */
const struct distribution *dependant_of(const struct doctor *doctor, const char *name);
/* From the file's real name, or cuDNN's header beside it; NULL where neither says. */
const char *library_version(struct arena *arena, const char *path);
bool library_is_cudnn(const char *name);
/* Whether LD_LIBRARY_PATH or LD_PRELOAD put it in the process. */
bool library_is_override(const struct library *library);
/* Whether the library has symbol versions, and this one is not among them. */
bool library_lacks_version(const struct elf_info *elf, const char *version);

/* fix_commands.c: the shell commands that fix a finding. */

/* Anyone may have published under the name of a package that did not come from an index. */
bool came_from_index(const struct doctor *doctor, const struct distribution *installed);
/* Installs a version within `specifier`, which may be "". */
NEVER_NULL const char *fix_require(const struct doctor *doctor, const char *name,
				   const char *specifier);
/* Installs these requirements from the Python index. */
NEVER_NULL const char *fix_require_all(const struct doctor *doctor, const struct strings *wanted);
/* Removes a package, and installs another that has the same files. */
NEVER_NULL const char *fix_swap(const struct doctor *doctor, const char *name, const char *other,
				const char *specifier);
/* Puts a package's files back. `conda_name` is NULL unless conda installed it. */
NEVER_NULL const char *fix_restore(const struct doctor *doctor, const char *name,
				   const char *conda_name);
/* Asks conda for a newer release of one of its packages. */
NEVER_NULL const char *fix_conda_update(const struct doctor *doctor, const char *name);
/* Installs a companion's build for this torch; NULL if the matrix has no pair for it. */
const char *fix_companion(const struct doctor *doctor, const char *name);
/* The same for a companion. Any other package is compiled again, for this torch and these GPUs. */
NEVER_NULL const char *fix_rebuild(const struct doctor *doctor,
				   const struct scanned_package *package);
/* Gives a finding the advice and the command for the nearest build of torch that runs. */
void fix_torch(const struct doctor *doctor, struct finding *finding);
