/*
 * Examining an environment by reading it: nothing in it is changed, and none of its packages is
 * run. What stops it from working becomes a finding; what may or may not is a warning.
 */
#pragma once

#include "check/finding.h"
#include "compat/host.h"
#include "config/settings.h"
#include "inspect/survey.h"

struct exam {
	/* The caller fills these in. */
	struct arena *arena;
	const struct matrix *matrix;
	const struct settings *settings;
	const struct reporter *reporter;
	const struct environment *environment;
	const struct host *host;
	const char
		*host_options; /* " --gpu A100", for the commands that mend; "" for this machine */
	struct findings findings;

	struct listing listing;
	struct loader *loader; /* NULL without a torch */
	struct survey survey;
	const char *cudnn; /* the version that would be loaded, where that can be told */
	bool torch_cannot_run;
};

/* Adds the findings to the exam, and what it read to the result. */
int exam_run(struct exam *exam, cJSON *result, struct error *err);

/* The rest is private to the exam's files. A cause of other findings weighs more than they do. */
enum exam_weight {
	WEIGHT_FILES = 10,
	WEIGHT_DEPENDENCY = 20,
	WEIGHT_EXTENSION_CODE = 30,
	WEIGHT_PAIRING = 40,
	WEIGHT_LIBRARY = 50,
	WEIGHT_TORCH = 60,
	WEIGHT_DAMAGE = 70,
	WEIGHT_WRONG_TORCH = 80,
};

/* The pointer holds until the next one is added. */
PRINTF_LIKE(4)
NEVER_NULL struct finding *exam_find(struct exam *exam, const char *code, enum exam_weight weight,
				     const char *format, ...);
/* Beyond a few lines, only says that there is more. */
PRINTF_LIKE(3) void exam_note(struct exam *exam, struct strings *evidence, const char *format, ...);
/* "torch 1.13.1 (cu117)" */
NEVER_NULL const char *exam_torch_name(const struct exam *exam);
/* "torchvision 0.14.1" */
NEVER_NULL const char *exam_package_name(const struct exam *exam,
					 const struct surveyed_package *package);

/* These need a torch. */
void exam_libraries(struct exam *exam, cJSON *result);
void exam_extension_libraries(struct exam *exam, const struct surveyed_package *package);
void exam_shadowed_libraries(struct exam *exam);
void exam_torch(struct exam *exam);
void exam_pairing(struct exam *exam);
void exam_bounds(struct exam *exam);
void exam_compilers(struct exam *exam, cJSON *versions);
/* These do not. */
void exam_shadowed_packages(struct exam *exam);
void exam_gpu_code(struct exam *exam, cJSON *result);
int exam_files(struct exam *exam, struct error *err);

/* From the file's real name, or cuDNN's header beside it; NULL where neither says. */
const char *library_version(struct arena *arena, const char *path);
bool library_is_cudnn(const char *name);
/* Whether a variable of the person's put it in the process. */
bool library_is_imposed(const struct library *library);
/* Whether the library has symbol versions, and this one is not among them. */
bool library_lacks_version(const struct elf_info *elf, const char *version);
