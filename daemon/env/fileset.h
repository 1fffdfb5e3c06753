/*
 * A fileset is one package's files in a prefix; private to this layer. One that is arriving has
 * items, which say how to make each file. One that is installed has the files that resulted.
 *
 * A prefix is filled in three steps: filesets_gather(), filesets_assign_paths() and
 * filesets_place(). Everything lives in the target's arena, and is planned by one thread.
 */
#pragma once

#include "base/map.h"
#include "env/env.h"

/* The prefix that is being filled. */
struct target {
	struct arena *arena;
	const char *prefix; /* where the files will be used, which is not where they are written */
	const char *python_version, *site_packages, *python; /* all NULL without Python */
	const struct reporter *reporter;
};

enum item_kind {
	ITEM_STORED, /* `source`, from the fileset's entry */
	ITEM_TEXT,   /* `content` */
	ITEM_LINK,   /* a symbolic link to `content` */
};

struct item {
	enum item_kind kind;
	const char *path; /* below the prefix */
	const struct store_file *source;
	struct slice content;
	const char *placeholder; /* stands for the prefix in the source */
	bool binary;             /* so that replacing it must keep every offset */
	bool executable, private_copy;
};

/* The higher rank gets a contested path. */
enum fileset_rank {
	RANK_CONDA,
	RANK_WHEEL,
	RANK_VENV,
};

struct fileset {
	const char *name, *version, *id;
	enum fileset_rank rank;
	bool follows_python; /* its paths depend on the interpreter's version */

	const struct store_entry *entry;
	struct VEC(struct item) items;
	struct strings empty_folders;

	struct store_files files;
	struct strings hidden; /* its paths where another fileset's file has won */
};

struct filesets VEC(struct fileset *);

struct target target_of(struct arena *arena, const char *prefix, const struct env_spec *spec,
			const struct reporter *reporter);
int fileset_plan(const struct target *target, const struct env_package *package,
		 struct fileset **out, struct error *err);
/* `venv` and a fileset for each package: the one that `staying` has for its id, or a new plan. */
int filesets_gather(const struct target *target, const struct env_spec *spec, struct fileset *venv,
		    const struct map *staying, struct filesets *out, struct error *err);
/* What makes the folder an environment: pyvenv.cfg, links to the interpreter, activation. */
NEVER_NULL struct fileset *venv_plan(const struct target *target, const struct env_spec *spec);

void activation_plan(const struct target *target, const struct env_spec *spec,
		     struct fileset *venv);

/* Adds the spec's bridges and their loader to site-packages, if it has any. */
void bridges_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv);
/* The same for its preloads. */
void preloads_plan(const struct target *target, const struct env_spec *spec, struct fileset *venv);

/* The steps of fileset_plan(). */
int wheel_plan(const struct target *target, struct fileset *fileset, struct error *err);
int conda_plan(const struct target *target, struct fileset *fileset, struct error *err);
/* Makes the metadata of a conda package's Python distribution agree with the package. */
int conda_correct_metadata(const struct target *target, struct fileset *fileset, struct error *err);
void fileset_add_text(struct arena *arena, struct fileset *fileset, const char *path,
		      const char *text);
/* "NAME.dist-info" or "NAME.egg-info" for a path at or below one in site-packages; else NULL. */
const char *target_metadata_folder(const struct target *target, const char *path);

struct path_owners {
	struct map files;            /* path to fileset */
	struct map folders;          /* all that the paths need */
	struct strings folder_order; /* the same, parents first */
};

/*
 * Sorts the filesets, and gives each path to one of them. The others lose that item or file, and
 * list it as hidden, with a warning if its bytes differ. Items below a package's link to a folder
 * get their real path, so that nothing is written through a link.
 */
int filesets_assign_paths(const struct target *target, const struct filesets *filesets,
			  struct path_owners *out, struct error *err);
/* Makes every item in `folder`, on all cores, and lists it among its fileset's files. */
int filesets_place(const struct target *target, const struct filesets *filesets,
		   const struct path_owners *owners, const char *folder, struct error *err);

/* `path` as seen from `folder`, with "." and ".." worked out; NULL if that leaves the prefix. */
const char *prefix_relative(struct arena *arena, const char *folder, const char *path);

/* The normalised name of a distribution, from that of its .dist-info or .egg-info folder. */
NEVER_NULL const char *distribution_name(struct arena *arena, const char *name);
/*
 * The paths below the prefix that such a folder's RECORD or installed-files.txt lists, whoever
 * installed it. `folder` is relative to `root`, which holds the prefix's files now.
 */
struct strings distribution_files(const struct target *target, const char *root,
				  const char *folder);

/* Puts a #! line before `body` that works for any path of the interpreter. `option` may be "". */
struct slice script_with_interpreter(struct arena *arena, const char *interpreter,
				     const char *option, struct slice body);
/* Adds bin/NAME, which calls what `reference` names: "module:object.attribute [extras]". */
int script_add_entry_point(const struct target *target, struct fileset *fileset, const char *name,
			   const char *reference, struct error *err);

/*
 * Gives an item's bytes, with the prefix where a conda package has the path of its build. A binary
 * placeholder must be no shorter than the prefix. Safe on any thread, given its own arena.
 */
int placeholder_fill(struct arena *arena, const char *source, const struct item *item,
		     const char *prefix, struct slice *out, struct error *err);

/* Writes a .pyc file and its __pycache__, wholly or not at all, and never through a link. */
void bytecode_place(const char *path, struct slice bytecode, bool replaces);

/* Whether the file has other hard links and is no library. A library is made read-only. */
bool is_wrongly_shared(const char *path);
