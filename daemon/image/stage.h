/*
 * The image's prefix, filled in a scratch folder with the paths that it will have in the image. It
 * has neither the lock nor envd's state. Everything lives in the context's arena.
 */
#pragma once

#include "install/context.h"

#define PREFIX_IN_LAYER "opt/env"
#define IMAGE_PREFIX "/opt/env"
/* The one date that every file of the prefix has: the start of 2000, which a zip file can hold. */
#define IMAGE_TIME 946684800
#define IMAGE_TIME_TEXT "2000-01-01T00:00:00Z"

struct staged_file {
	const char *path;   /* below the prefix */
	const char *source; /* the file, link or folder on this machine */
};

struct staged_files VEC(struct staged_file);

/* In the order of their layers: those that change most often come last. */
enum part_kind {
	PART_NATIVE,
	PART_PYTHON,
	PART_BUILT,
	PART_ENVD, /* activation, bridges and empty folders */
	PART_KINDS,
};

/* One package's files. */
struct part {
	const char *name; /* "torch 1.11.0" */
	enum part_kind kind;
	struct staged_files files;
	int64_t size; /* without bytecode */
};

struct stage {
	struct locked_set set; /* as the image has it */
	const char *scratch, *folder;
	struct VEC(struct part *) parts;
	struct strings programs, variables; /* as activation sets them */
};

/* Fetches and builds what the set needs. The prefix has no bytecode yet. */
int stage_make(struct context *context, const struct locked_set *set, const char *scratch,
	       struct stage *out, struct error *err);

/* bytecode.c: has the prefix's own interpreter compile it, confined, and adds it to the parts. */
int stage_compile_bytecode(const struct context *context, struct stage *stage, struct error *err);

/* portable_set.c: a copy of the set that needs no Python, compiler or folder of this machine's. */
int set_make_portable(struct context *context, const struct locked_set *set, struct locked_set *out,
		      struct error *err);

/* stage_compilers.c: adds the set's toolchain to the folder, if the environment has one. */
#define STAGED_TOOLCHAIN ".envd/toolchain"
int stage_add_compilers(struct catalog *catalog, const struct stage *stage, struct error *err);
