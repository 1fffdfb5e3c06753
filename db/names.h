/*
 * The matrix's rows on names: what an import, a written name or a used name stands for, and the
 * bounds that packages fail to declare. An open matrix has them as its `names`.
 */
#pragma once

#include "base/text.h"

/* The package that an import means. A module with no row is never guessed at. */
struct import_name {
	const char *module; /* dotted; the longest that starts an import applies */
	/* Normalised. The first is installed; any other has the same module and will do too. */
	struct strings distributions;
	bool shares_files; /* two of them cannot be installed together, as OpenCV's builds cannot */
	bool is_large;     /* a framework of its own: installed only if the main code needs it */
	const char *advice; /* with no distribution: how to get it, as a sentence */
};

enum name_kind {
	NAME_MISTAKEN, /* people write it for `means` */
	NAME_GIT,      /* it lives at `git`, whatever the index has under this name */
	NAME_NAMESAKE, /* the index's package of this name is not what projects mean */
	NAME_WINDOWS,  /* only for Windows or macOS */
	NAME_CONDA,    /* a part of conda itself, which no index has */
	NAME_STANDARD, /* a module of the standard library, which needs no package */
};

/* A name in a project's file that must not be taken from the index as written. */
struct package_name {
	const char *name; /* normalised */
	enum name_kind kind;
	const char *versions; /* range: the row holds unless the file pins one outside it */
	const char *means;    /* normalised; NULL unless NAME_MISTAKEN */
	bool keeps_version;   /* the versions written for `name` are those of `means` */
	const char *git;      /* a URL without "git+"; NULL unless NAME_GIT */
	const char *advice;   /* a sentence, or NULL */
};

/* A name that only some versions of a package have. */
struct used_name {
	const char *name;         /* dotted: "numpy.float". It holds for names below it too. */
	const char *package;      /* normalised, or "python" */
	const char *first, *gone; /* the first version with it, and without it; NULL for no bound */
	const char *advice;       /* what to write instead, as a sentence; or NULL */
};

/* A bound that a package's own metadata lacks. */
struct dependency_bound {
	const char *package;    /* normalised */
	const char *versions;   /* range: of the package; NULL for all */
	const char *dependency; /* normalised, or "python" */
	const char *specifier;  /* "" for any version */
	bool is_required;       /* the package imports it without declaring it */
	const char *reason;     /* a sentence, with no final stop */
};

/* When a version of torch, or a minor version of Python, came out. */
struct release_date {
	const char *package; /* "torch" or "python" */
	const char *version; /* "1.7.1"; "3.8" */
	const char *date;    /* YYYY-MM-DD */
};

/* The package of conda-forge that has a C or C++ header, and the library that goes with it. */
struct header_package {
	const char *header; /* a shell's pattern for what an #include names */
	const char *package;
	const char *versions; /* range: of the package; NULL for all */
	const char *folder;   /* below include/, if the header is named from there; else NULL */
};

/* A package that modules are compiled against, and that has to suit them when they are loaded. */
struct binary_interface {
	const char *package;    /* normalised */
	const char *versions;   /* range: of the one that is installed */
	const char *built_with; /* range: other versions whose modules it is sure to load */
};

enum native_kind {
	NATIVE_PROGRAM, /* people install it for its own sake, so it counts even in an export */
	NATIVE_BASE,    /* every conda environment has it, and what needs it brings it along */
	NATIVE_MANAGED, /* CUDA, BLAS or a compiler: envd chooses those itself */
};

/* What a conda file means by naming a native package. The first row that matches counts. */
struct native_package {
	const char *pattern; /* a shell's pattern for its name */
	enum native_kind kind;
};

/* A program or a library that a Python package uses, and cannot ask an index for. */
struct native_need {
	const char *package;           /* normalised */
	const char *versions;          /* range: of the package; NULL for all */
	const char *program, *library; /* one of them: a name on PATH, or a soname */
	/* conda-forge's packages that have it. The first is installed, and any will do. */
	struct strings suppliers;
	const char *supplier_versions; /* range: those that have the library; NULL for all */
	bool only_if_asked; /* many packages depend on this one and never use that part of it */
};

struct used_names VEC(struct used_name);
struct dependency_bounds VEC(struct dependency_bound);
struct release_dates VEC(struct release_date);

struct name_tables {
	struct VEC(struct import_name) imports;
	struct VEC(struct package_name) packages;
	struct used_names used;
	struct dependency_bounds bounds;
	struct release_dates releases;
	struct VEC(struct header_package) headers;
	struct VEC(struct binary_interface) interfaces;
	struct VEC(struct native_package) natives;
	struct VEC(struct native_need) native_needs;
	const struct name_index *index; /* for the look-ups below */
};

/* For db/matrix.c, once the tables have been read. */
void names_make_index(struct arena *arena, struct name_tables *names);

/* These give NULL where there is no row. */
const struct import_name *names_import(const struct name_tables *names, const char *module);
const struct package_name *names_package(const struct name_tables *names, const char *name);
const struct header_package *names_header(const struct name_tables *names, const char *header);
const struct native_package *names_native(const struct name_tables *names, const char *name);
const char *names_release_date(const struct name_tables *names, const char *package,
			       const char *version);

/* The rows for this name and for each name above it: "scipy.misc.imread", then "scipy.misc". */
struct used_names names_used(struct arena *arena, const struct name_tables *names,
			     const char *name);
/* The rows for all versions of the package. Empty where there is none. */
struct dependency_bounds names_bounds(const struct name_tables *names, const char *package);
