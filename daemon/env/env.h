/*
 * Environments are ordinary prefixes, filled from the store. Files are reflinked or copied, but for
 * compiled libraries, which may be read-only hard links. This header describes what a prefix should
 * hold and makes new ones; env/transaction.h changes one that someone uses.
 *
 * The caller owns a spec and all that it points to. Calls use every core, and return when done.
 */
#pragma once

#include "base/events.h"
#include "base/json.h"
#include "db/bridges.h"
#include "store/manifest.h"

enum env_package_kind {
	ENV_CONDA,
	ENV_WHEEL,
};

struct env_package {
	const char *name, *version;
	const char *id; /* the archive's SHA-256 */
	enum env_package_kind kind;
	const struct store_entry *entry; /* may be NULL where env_has() is true */
	/* Files installed before this time may have come from a repack (store/integrity.h). */
	int64_t repacked_until;
};

struct env_packages VEC(struct env_package);

struct env_link {
	const char *path; /* from the top of the prefix */
	const char *target;
};

/* Libraries in NVIDIA's wheels that a package needs, and would not find by itself. */
struct env_preload {
	const char *id;           /* the package's */
	struct strings modules;   /* importing one of these... */
	struct strings libraries; /* ...first loads these, by their sonames */
};

struct env_preloads VEC(struct env_preload);

/* Of two packages with the same path, a wheel wins over a conda package, then the later name. */
struct env_spec {
	const char *python_version; /* "3.9"; NULL for a prefix with no Python */
	/* An interpreter of this machine, to make a venv of; NULL when a package supplies it. */
	const char *base_python;
	const char *base_version; /* of that interpreter: "3.11.2" */
	struct env_packages packages;
	/* What activation adds: folders for the front of PATH, and NAME=VALUE. */
	struct strings programs, variables;
	cJSON *package_variables;          /* by id, what each package asks for; or NULL */
	struct VEC(struct env_link) links; /* to files of this machine */
	struct bridges bridges;
	struct env_preloads preloads;
};

/*
 * Fills `folder`, which must be missing or empty. Shebangs and placeholders name `prefix`, where
 * the caller will move it, or the folder itself when that is NULL. On failure the caller removes
 * it.
 */
int env_populate(const char *folder, const char *prefix, const struct env_spec *spec,
		 const struct reporter *reporter, struct error *err);
/* Puts one file of the store at `place`, which must not exist, as a link or a copy. */
int env_take_stored(const char *stored, const char *place, struct error *err);

/* Where this Python looks for the bytecode of a source, whose path ends with ".py". */
NEVER_NULL const char *env_bytecode_path(struct arena *arena, const char *source,
					 const char *python_version);

/* The "NAME=VALUE" that a conda package wants set in an active prefix. None of its code is run. */
struct strings env_package_variables(struct arena *arena, const struct store_entry *entry,
				     const char *prefix);
/* The `package_variables` that a prefix was last made with at this place, or NULL. */
const cJSON *env_recorded_variables(struct arena *arena, const char *prefix);

/* The preloads that a prefix was last made with, for those of the spec's packages that it had. */
struct env_preloads env_recorded_preloads(struct arena *arena, const char *prefix,
					  const struct env_spec *spec);

struct env_change {
	const char *package;
	const char *path; /* absolute */
	bool is_missing;
};

struct env_changes VEC(struct env_change);

/*
 * The files that are no longer as envd placed them, in the order of their packages. Bytecode does
 * not count, nor does a file that was only touched. It needs no transaction.
 */
int env_find_changes(struct arena *arena, const char *prefix, struct env_changes *out,
		     struct error *err);

/*
 * These wait until what was written is on the disk, so that a power cut cannot take it. This one
 * syncs a file, or a folder's list of names. Where that cannot be asked for, it is no failure.
 */
int env_sync_path(const char *path, struct error *err);
/* Every file and folder of a tree, but for hard links to the same path in `former`, if given. */
int env_sync_tree(const char *root, const char *former, struct error *err);
