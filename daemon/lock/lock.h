/*
 * A lock is a list of sets. A set is everything that one environment holds and is built with,
 * exactly enough to install it again through any mirror. Only what the file stores belongs here;
 * docs/internals/formats.md describes that file. A lock's strings belong to an arena.
 */
#pragma once

#include "compat/host.h"
#include "lock/request.h"
#include "sources/catalog.h"

#define TORCH "torch"
#define PYTHON "python"
/*
 * torch needs ninja to compile an extension's files in parallel, and to compile at import at all.
 */
#define NINJA "ninja"

enum locked_kind {
	LOCKED_PYTHON,
	LOCKED_NATIVE,
	LOCKED_TOOLCHAIN,
};

/* A VEC. Its first `sorted` items are in order, so locked_find() can search them by bisection. */
struct locked_packages {
	struct locked_package *items;
	size_t count, capacity, sorted;
};

/* How a package is made from its source. */
struct locked_build {
	const char *recipe, *label; /* NULL without a recipe; the label says which of its sources */
	const char *subdirectory;
	bool uses_torch, uses_cuda, uses_toolchain;
	struct strings uses;              /* packages of the environment that the build sees... */
	struct locked_packages requires;  /* ...and those that only the build sees */
	struct locked_packages libraries; /* conda packages with headers that its compiler lacks */
	const char *tools_date; /* the day whose tools it prefers, if not today's; or NULL */
	const char *key;        /* NULL until every input's hash is known */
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

/* With the runtime and cuDNN that the build itself names, and no targets. */
struct stack stack_of_build(const struct torch_build *build);

/* The origins are source names. Everything is NULL when nothing has to be compiled with it. */
struct toolchain {
	const char *nvcc, *nvcc_origin;
	const char *gcc, *gcc_origin;
	struct locked_packages packages;
	bool is_installed; /* the environment gets it too, for code that compiles at import */
};

/* A bridge that the environment has, and the first use that was found to call for it. */
struct locked_bridge {
	const char *name;       /* of its row in the matrix */
	const char *use, *file; /* NULL for one that was asked for by name */
	const char *user;       /* the package that has that file; NULL for the project itself */
};

struct locked_bridges VEC(struct locked_bridge);

struct locked_set {
	const char *name;       /* of its machine; only a lock of several sets stores it */
	struct request request; /* with its pins where they had to move for this host */
	struct host host;       /* all the machines that the set is for, as one */
	const char *matrix_revision;
	const char *python; /* "3.9" */
	const char *glibc;  /* the oldest that runs every package; NULL for any */
	struct stack stack;
	struct toolchain toolchain;
	struct locked_packages packages; /* sorted by name */
	struct locked_bridges bridges;   /* likewise */
};

/* It is never empty. Format 1 has room for one set, and format 2 is for several. */
struct lock VEC(struct locked_set);

/* A lock that holds a copy of this set alone. */
struct lock lock_of(struct arena *arena, const struct locked_set *set);
/* The set's name, or else one that its GPUs give it: "RTX A5000", "cpu". */
NEVER_NULL const char *locked_set_name(struct arena *arena, const struct locked_set *set);
/* The set of this name, in any case of its letters; or NULL. */
struct locked_set *lock_find_named(struct arena *arena, const struct lock *lock, const char *name);
/* The set that was planned for exactly this host; or NULL. */
struct locked_set *lock_find_for(const struct lock *lock, const struct host *host);

/* A lock may come from anyone, so everything that later names a file is checked here. */
int lock_parse(struct arena *arena, const char *text, struct lock *out, struct error *err);
/* The text of a lock that holds this set alone. Equal sets give equal text. */
NEVER_NULL const char *locked_set_text(struct arena *arena, const struct locked_set *set);
NEVER_NULL const char *lock_text(struct arena *arena, const struct lock *lock);
/* Whether they differ at most in name, --cpu, the matrix's revision and their builds' keys. */
bool locked_sets_are_alike(const struct locked_set *a, const struct locked_set *b);

/*
 * A lock file names local sources relative to its own folder, which is given as an absolute path.
 * These make a copy to be saved there, and undo that for a lock that was read from there.
 */
struct lock lock_relative_to(struct arena *arena, const struct lock *lock, const char *folder);
struct lock lock_placed_in(struct arena *arena, const struct lock *lock, const char *folder);

/* Some indexes state no hashes. Such files get theirs when they are first fetched. */
bool locked_set_lacks_hashes(const struct locked_set *set);

/* The set's "stack" as the file has it, or JSON's null. The caller adds it to a tree. */
NEVER_NULL cJSON *locked_stack_json(struct arena *arena, const struct locked_set *set);

/* NULL where the list does not have it. */
const struct locked_bridge *locked_bridge(const struct locked_bridges *bridges, const char *name);
/* Fills an empty object. */
void locked_bridge_to_json(const struct locked_bridge *bridge, cJSON *object);

NEVER_NULL const char *locked_kind_name(enum locked_kind kind);
struct locked_package *locked_find(const struct locked_packages *packages, const char *name,
				   enum locked_kind kind);
/* The names of a Python package and of all that it needs, directly or not. */
struct strings locked_closure(struct arena *arena, const struct locked_packages *packages,
			      const char *name);
/* The Python package that is installed for a name: itself, or its family's variant. Or NULL. */
struct locked_package *locked_provider(const struct matrix *matrix,
				       const struct locked_packages *packages, const char *name);
/*
 * wheel_judge() for a locked package. A lock does not list extras, so one with a row, such as
 * tensorflow[and-cuda], counts where the package needs that row's libraries.
 */
struct wheel_verdict locked_judge(struct arena *arena, const struct matrix *matrix,
				  const struct locked_package *package, const struct host *host);
/* Appends, keeping track of the order. */
void locked_add(struct arena *arena, struct locked_packages *packages,
		struct locked_package package);
void locked_sort(struct locked_packages *packages);
/* Names and kinds together identify a package: "ninja" and "ninja (native)" can both be there. */
NEVER_NULL const char *locked_reference(struct arena *arena, const char *name,
					enum locked_kind kind);
struct locked_package *locked_dereference(const struct locked_packages *packages,
					  const char *reference);
