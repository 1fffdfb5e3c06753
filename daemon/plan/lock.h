/*
 * A plan: everything that an environment holds and what it is built with, exactly enough to install
 * it again through any mirror. A lock's strings belong to an arena. docs/formats.md has the file.
 */
#pragma once

#include "compat/host.h"
#include "plan/request.h"
#include "sources/catalog.h"

#define TORCH "torch"
#define PYTHON "python"
/* torch compiles an extension's files side by side only if it finds this, and at import not
 * without. */
#define NINJA "ninja"

enum locked_kind {
	LOCKED_PYTHON,
	LOCKED_NATIVE,
	LOCKED_TOOLCHAIN,
};

/* A VEC, which locked_find() searches by halves as far as it is known to be in order. */
struct locked_packages {
	struct locked_package *items;
	size_t count, capacity, sorted;
};

/* How a package is made from its source. */
struct locked_build {
	const char *recipe, *label; /* NULL without a recipe; the label says which of its sources */
	const char *subdirectory;
	bool uses_torch, uses_cuda, uses_toolchain;
	struct strings uses;             /* packages of the environment that the build sees... */
	struct locked_packages requires; /* ...and those that only the build sees */
	const char *key;                 /* NULL until every input's hash is known */
	bool is_estimate; /* its backend has yet to confirm the version and needs; never stored */
	const char
		*in_tree; /* a copy of the source, of which only modules are made; never stored */
};

struct locked_package {
	const char *name, *version;
	enum locked_kind kind;
	struct artifact artifact;   /* for this machine's own Python, its path is the ABI */
	struct strings needs;       /* names */
	struct locked_build *build; /* NULL when it comes ready */
};

/* The GPU stack. `torch` is NULL when there is none. */
struct stack {
	const char *torch, *origin, *variant;
	const char *cuda, *cuda_runtime, *cudnn; /* NULL for a CPU build */
	struct capabilities archs, targets;
};

/* The origins are source names. Everything is NULL when nothing has to be compiled with it. */
struct toolchain {
	const char *nvcc, *nvcc_origin;
	const char *gcc, *gcc_origin;
	struct locked_packages packages;
	bool is_installed; /* the environment gets it too, for code that compiles at import */
};

/* An environment of someone else's making, whose packages a build uses where they lie. */
struct lender {
	const char *prefix;
	const char *base;       /* its interpreter's own prefix */
	struct strings folders; /* of its import path */
};

struct lock {
	struct request request;
	struct host host; /* the whole fleet, as one */
	const char *matrix_revision;
	const char *python; /* "3.9" */
	const char *glibc;  /* the oldest that runs every package; NULL for any */
	struct stack stack;
	struct toolchain toolchain;
	struct locked_packages packages; /* sorted by name */
	const struct lender *lender;     /* holds the packages of SOURCE_SYSTEM; never stored */
};

NEVER_NULL const char *lock_text(struct arena *arena, const struct lock *lock);
/* A lock may come from anyone, so everything that later names a file is checked here. */
int lock_parse(struct arena *arena, const char *text, struct lock *out, struct error *err);
/*
 * A copy to save in `folder`, which is absolute, and the reverse for one that was read from there.
 */
struct lock lock_relative_to(struct arena *arena, const struct lock *lock, const char *folder);
struct lock lock_placed_in(struct arena *arena, const struct lock *lock, const char *folder);
/* The "stack" of the JSON output, or JSON's null. The caller adds it to a tree. */
NEVER_NULL cJSON *lock_stack_json(struct arena *arena, const struct lock *lock);

NEVER_NULL const char *locked_kind_name(enum locked_kind kind);
struct locked_package *locked_find(const struct locked_packages *packages, const char *name,
				   enum locked_kind kind);
/* Appends, keeping track of the order. */
void locked_add(struct arena *arena, struct locked_packages *packages,
		struct locked_package package);
void locked_sort(struct locked_packages *packages);
/* Names and kinds together identify a package: "ninja" and "ninja (native)" can both be there. */
NEVER_NULL const char *locked_reference(struct arena *arena, const char *name,
					enum locked_kind kind);
struct locked_package *locked_dereference(const struct locked_packages *packages,
					  const char *reference);
