/*
 * The compatibility matrix: the facts under matrices/ and a lab's own, kept in SQLite and read into
 * plain structs. What the facts mean together is compat/rules.h.
 *
 * A matrix lives as long as its arena. It holds every row and never changes once it is open, so any
 * thread may read it.
 *
 * A field called a range is a specifier for version_in(), and NULL there matches everything.
 * Versions ascend. In the other tables, a row that a higher layer adds comes first (db/layers.h).
 */
#pragma once

#include "base/json.h"
#include "db/capability.h"
#include "db/names.h"

/* A product, under the name that the driver or the PCI database gives it. Names can repeat. */
struct gpu_model {
	const char *name;
	int capability;
	struct strings pci_ids; /* four lower-case hex digits each */
};

struct architecture {
	int capability;
	const char *name;              /* "Ampere" */
	int first_driver, last_driver; /* branches; 0 for no bound */
	bool tegra;                    /* shares no cubins with its neighbours... */
	const char *generic_from_cuda; /* ...until this CUDA version; NULL for never */
	int same_as;                   /* another number for the same chip, or 0 */
};

struct driver_branch {
	int branch;       /* 470 */
	const char *cuda; /* the version that it reports */
};

struct toolkit {
	const char *cuda;          /* "11.3" */
	const char *driver;        /* the driver that it was first released with */
	const char *lowest_driver; /* through minor-version compatibility, where there is any */
	struct capabilities targets;
	int highest_gcc;
};

/* Holds from `cudnn` up to the next row for the same CUDA major. */
struct cudnn_series {
	const char *cudnn;
	int cuda_major;
	int lowest, highest; /* capabilities */
	bool jit;            /* runs on newer majors too */
};

/* The limit that torch's own extension builder puts on gcc. */
struct compiler_limit {
	const char *torch, *nvcc; /* ranges */
	int highest_gcc;
};

/* A package whose builds the matrix knows, so that the planner can hold them to the hardware. */
struct gpu_package {
	const char *name;       /* normalised */
	const char *builds;     /* the name of the table that holds its builds */
	struct strings origins; /* where they come from, best first */
	/*
	 * The origin that has a folder for each variant, and labels its versions so: "2.5.1+cu118".
	 */
	const char *own_index;
};

/* One build of a GPU package. */
struct torch_build {
	const struct gpu_package *package; /* NULL stands for matrix_framework() */
	const char *version;               /* without a local part */
	const char *machine;               /* "x86_64" or "aarch64" */
	const char *origin;                /* "pypi", "pytorch" or "conda-forge" */
	const char *variant;               /* "cu113" or "cpu" */
	const char *cuda;                  /* "11.3"; NULL for a CPU build */
	struct capabilities cubins, ptx;
	/*
	 * On conda-forge, the lowest series allowed, which is often a major alone. NULL if unknown.
	 */
	const char *cudnn;
	struct strings pythons; /* "3.9"; free-threaded ones end in t */
	const char *glibc_min;
	bool cxx11_abi;
	const char *confidence; /* "measured", "read", "inferred", "recalled" or NULL */
};

/* What compiling an extension against a range of torch versions takes. */
struct torch_compile {
	const char *torch;           /* range */
	struct capabilities targets; /* what TORCH_CUDA_ARCH_LIST may hold */
	int preferred_gcc, lowest_gcc;
	const char *nvcc; /* range: those that know torch's C++ standard */
};

struct companion {
	const char *torch; /* one version */
	const char *package, *specifier;
	bool same_build; /* compiled against torch: it must share torch's origin and variant */
	const char *confidence; /* may be NULL */
};

enum bound_when {
	BOUND_ALWAYS,   /* limits the package, if it is in the set */
	BOUND_REQUIRED, /* torch needs it installed */
	BOUND_BUILD,    /* building an extension needs it */
};

/* A requirement that torch's own metadata lacks. */
struct bound {
	const char *torch; /* range */
	const char *package;
	const char *specifier; /* "" for any version */
	enum bound_when when;
	const char *reason; /* a sentence, with no final stop */
};

enum severity {
	SEVERITY_FATAL,
	SEVERITY_PARTIAL,
};

/* Applies where all its conditions hold. */
struct defect {
	const char *torch, *cuda, *capability, *glibc; /* ranges; a capability is spelled "8.6" */
	struct strings origins;                        /* empty for all */
	enum severity severity;
	const char *text; /* what goes wrong, with no final stop */
};

/* A CPython minor that conda-forge supplies. */
struct python_minor {
	const char *version;
};

enum package_role {
	ROLE_NONE,
	ROLE_IGNORED,       /* a dependency on it is dropped */
	ROLE_CUDA_RUNTIME,  /* its version is the CUDA runtime's */
	ROLE_CUDNN,         /* its version is cuDNN's */
	ROLE_CPU_ONLY,      /* asking for it asks for a CPU build of torch */
	ROLE_PART_OF_TORCH, /* each build of torch brings the version that it needs */
};

struct conda_name {
	const char *name;
	const char *distribution; /* its normalised Python name; NULL for a native package */
	enum package_role role;
	bool supplies; /* conda-forge's builds are candidates for the distribution */
};

struct wheel_role {
	const char *pattern; /* a glob over normalised names */
	enum package_role role;
};

/* What a package's releases need of the GPUs and the driver, which their metadata cannot say. */
struct gpu_wheel {
	const char *pattern;  /* an extended glob over normalised names, and over NAME-EXTRA */
	const char *versions; /* range; NULL for all */
	/* "12" or "11.8"; or "name" or "version", where that of the release says it; or NULL. */
	const char *cuda;
	struct strings cubins, ptx; /* as in "9.0a", for x86_64; empty where nobody has looked */
	struct strings libraries;   /* the sonames of CUDA's libraries that it loads */
	const char *torch_cuda;     /* range: the CUDAs of torch that it has a library for */
	const char *defect;         /* why it is of no use at all, as in "is empty"; or NULL */
	bool is_library;            /* of use only to other packages */
	bool is_optional;           /* it is of use without its GPU code */
	bool only_if_typed;         /* optional unless the user names it */
	bool shares_files; /* with its builds for other CUDAs, whose names differ only in that */
	bool compiles_at_import;
};

/* A library that comes under another name, or with another extra, for each CUDA. */
struct gpu_family {
	const char *name;        /* asking for this gives the variant that fits */
	const char *pattern;     /* an extended glob over the names that it also comes under */
	struct strings variants; /* names, or NAME[EXTRA], best first */
	const char *for_cpu;     /* the name to take where no variant runs; or NULL */
};

/* The package of NVIDIA's that has a library, for one major of CUDA. */
struct library_wheel {
	const char *library; /* its soname */
	int cuda_major;
	const char *package;
	const char *versions; /* range; NULL for all */
};

/* A few lines of Python that run a package on a GPU. */
struct gpu_check {
	const char *pattern; /* an extended glob over normalised names */
	const char *text;
};

struct toolchain_file {
	const char *path;     /* below the mirror's root: "pool/..." */
	const char *sha256;   /* of the prefix, where there is one */
	int64_t size;         /* of the whole file */
	int64_t prefix_bytes; /* when not 0, only this much is needed */
};

struct toolchain_files VEC(struct toolchain_file);

/* One way to obtain an nvcc. */
struct toolchain_offer {
	const char *nvcc;   /* "11.8" */
	const char *origin; /* "debian", "conda-forge" or "nvidia" */
	const char *machine;
	struct toolchain_files files; /* debian */
	struct strings specs;         /* conda-forge: match specs */
	const char *manifest;         /* nvidia: "redistrib_11.4.4.json" */
	struct strings components;    /* nvidia: "a|b" takes whichever the manifest has */
	bool never_installed;         /* nobody has built an extension with it */
};

struct host_compiler {
	int gcc;
	const char *machine;
	struct strings specs; /* conda match specs; add a sysroot's */
};

struct sysroot {
	const char *nvcc; /* range */
	const char *machine;
	const char *glibc;
	struct strings specs;
};

enum api_kind {
	API_IDENTIFIER,
	API_HEADER,
	API_EXPRESSION, /* in C++ or CUDA */
	API_PYTHON,
	API_FLAG, /* of a compiler, in a build script */
};

/* How source that uses an API is made to build on a torch without it. */
enum api_port {
	PORT_NONE,
	PORT_HEADERS,
	PORT_REWRITE,
	PORT_FLAGS,
};

/* Something that an extension's source may use, and that not every torch has. */
struct torch_api {
	const char *symbol;
	enum api_kind kind;
	const char *pattern;      /* a POSIX extended expression; NULL to match the symbol itself */
	const char *first, *gone; /* the first torch with it, and without it; NULL for no bound */
	enum api_port port;
	const char *rewrite; /* what replaces a match */
	const char *advice;
};

/* An error's text, and what can be told from it. */
struct signature {
	const char *name;
	const char *pattern; /* a POSIX extended expression */
	/* What it proves by itself, "none" if that the environment is not at fault, or NULL. */
	const char *cause;
	struct strings suspects; /* the causes that can give this text */
	struct strings needs;    /* the facts that tell them apart */
	int weight;
	bool circumstance; /* it is no error, and counts only beside one that suspects its cause */
	const char *meaning, *advice;
	const char *fix;     /* requirements that mend it, with spaces between them, or NULL */
	const char *options; /* of the `envd install` that mends it, or NULL */
	const char *command; /* one that mends it and installs nothing, or NULL */
	bool rebuilds;       /* envd's own build of the source mends it */
	bool is_guess;       /* `cause` is only the commonest one */
	struct strings
		packages; /* it counts only where one of these GPU packages fails; or empty */
};

/* A host of prebuilt wheels, under the name that recipes and locks use for it. */
struct wheel_site {
	const char *name;
	const char *url; /* "none" turns it off */
};

struct recipe_name {
	const char *name; /* normalised, as the aliases are */
	struct strings aliases;
	const cJSON *document;
};

struct gpu_models VEC(struct gpu_model);
struct torch_builds VEC(struct torch_build);
struct python_minors VEC(struct python_minor);
struct torch_apis VEC(struct torch_api);

struct matrix {
	const char *revision; /* a short hash of every layer */
	const char *path;     /* NULL when the database is in memory */
	struct gpu_models gpus;
	struct VEC(struct architecture) architectures;
	struct VEC(struct driver_branch) drivers;
	struct VEC(struct toolkit) toolkits;
	struct VEC(struct cudnn_series) cudnn;
	struct VEC(struct compiler_limit) compilers;
	struct VEC(struct gpu_package) gpu_packages;
	struct torch_builds torch_builds;
	struct VEC(struct torch_compile) torch_compile;
	struct VEC(struct companion) companions;
	struct VEC(struct bound) bounds;
	struct VEC(struct defect) defects;
	struct python_minors pythons;
	struct VEC(struct conda_name) conda_names;
	struct VEC(struct wheel_role) wheel_roles;
	struct VEC(struct gpu_wheel) gpu_wheels;
	struct VEC(struct gpu_family) gpu_families;
	struct VEC(struct library_wheel) cuda_libraries;
	struct VEC(struct gpu_check) gpu_checks;
	struct VEC(struct toolchain_offer) toolchains;
	struct VEC(struct host_compiler) host_compilers;
	struct VEC(struct sysroot) sysroots;
	struct torch_apis torch_api;
	struct VEC(struct signature) signatures;
	struct VEC(struct wheel_site) wheel_sites;
	struct name_tables names;
	struct VEC(struct recipe_name) recipes;
	const struct layers *layers;
};

/*
 * Reads HOME/matrix.db, after making it anew from the layers if it holds another revision. A
 * damaged file is set aside and rebuilt, and a home that is NULL or cannot be written gives a
 * database in memory. It fails if a layer's file has been edited into a bad one.
 */
int matrix_open(struct arena *arena, const char *home, const struct matrix **out,
		struct error *err);
/*
 * For a process with one thread that forks jobs. Once HOME/matrix.db is current, it reads the rows
 * and keeps them for every matrix_open() of the same revision. It changes no file, and leaves none
 * open.
 */
void matrix_preload(const char *home);

/* The GPU package that extensions are compiled against, and that a lock's stack describes. */
static inline const struct gpu_package *matrix_framework(const struct matrix *matrix)
{
	return &matrix->gpu_packages.items[0];
}

static inline const struct gpu_package *matrix_package_of(const struct matrix *matrix,
							  const struct torch_build *build)
{
	return build->package ? build->package : matrix_framework(matrix);
}

NEVER_NULL const struct torch_builds *matrix_builds(const struct matrix *matrix,
						    const struct gpu_package *package);
/* The content of matrices/recipes/RECIPE/NAME; its data is NULL if there is no such file. */
struct slice matrix_recipe_file(const char *recipe, const char *name);

/* These give NULL or ROLE_NONE where there is no row. */
const struct gpu_package *matrix_gpu_package(const struct matrix *matrix, const char *name);
/* The document of the recipe with this normalised name or alias; db/recipe.h reads it. */
const cJSON *matrix_find_recipe(const struct matrix *matrix, const char *name);
const struct architecture *matrix_architecture(const struct matrix *matrix, int capability);
/* A NULL variant matches any, which suits PyPI: it has one build of a version. */
const struct torch_build *matrix_torch_build(const struct matrix *matrix, const char *version,
					     const char *machine, const char *origin,
					     const char *variant);
/* The family that has this very name. */
const struct gpu_family *matrix_gpu_family(const struct matrix *matrix, const char *name);
/* With a NULL `cuda`, the first row for that soname. */
const struct library_wheel *matrix_cuda_library(const struct matrix *matrix, const char *soname,
						const char *cuda);
const struct conda_name *matrix_conda_name(const struct matrix *matrix, const char *name);
const struct wheel_site *matrix_wheel_site(const struct matrix *matrix, const char *name);
/* A recipe's own name for any of its aliases; any other name as it is. Both are normalised. */
const char *matrix_canonical_name(const struct matrix *matrix, const char *name);
/* Whether the lab has named this site's address itself. */
bool matrix_wheel_site_is_own(const struct matrix *matrix, const char *name);
/* Whether the package is compiled against one build of torch, as torchvision is. */
bool matrix_is_companion(const struct matrix *matrix, const char *name);
/* Whether it is a GPU package or such a companion. */
bool matrix_has_gpu_builds(const struct matrix *matrix, const char *name);
enum package_role matrix_wheel_role(const struct matrix *matrix, const char *name);

/* version_in(), where a NULL range matches everything. */
bool range_holds(const char *range, const char *version);
