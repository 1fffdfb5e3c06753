/*
 * What the files of one unpacked build of torch say about it, whether it came as a wheel or as a
 * conda package. Results live in the arena. Safe on any thread, given that thread's own arena.
 */
#pragma once

#include "base/events.h"
#include "db/matrix.h"
#include "formats/binary/fatbin.h"

struct store_entry;

struct torch_files {
	struct strings libraries;           /* the paths of torch's own */
	bool has_libraries;                 /* other than Python's bindings */
	const char *version, *cuda, *cudnn; /* NULL where no file says */
	struct gpu_code found;              /* all that its own libraries hold */
	/*
	 * Of those, what it was configured for. The rest belongs to a cuDNN or cuBLAS that was
	 * linked in, or to a few kernels for one chip.
	 */
	struct capabilities cubins, ptx;
	bool configuration_known; /* otherwise nothing was left out */
	const char *glibc;        /* the newest symbol version that its libraries ask for */
};

/* `paths` are the regular files below `root`. */
int torch_files_read(struct arena *arena, const char *root, const struct strings *paths,
		     struct torch_files *out, struct error *err);
/* The same for the torch/ that lies in `folder`, such as site-packages. */
int torch_files_read_installed(struct arena *arena, const char *folder, struct torch_files *out,
			       struct error *err);
/* Those two leave out the C++ ABI, because reading symbols takes most of the time. */
int torch_files_read_abi(const struct torch_files *files, bool *cxx11_abi, struct error *err);
/* Whether a path is that of one of torch's own libraries, and not of one that it bundles. */
bool torch_files_is_own(const char *path);

/* torch_measure.c: an archive of torch as a row of the matrix. */
struct torch_measurement {
	struct arena *arena;
	const struct matrix *matrix;
	const struct reporter *reporter;
	/* The caller fills in those above, and these are the result. */
	struct torch_build build;
	struct torch_files files;
};

/* For a wheel, call this first: it refuses the wrong kind of wheel before that is unpacked. */
int torch_measure_wheel_name(struct torch_measurement *measured, const char *name,
			     struct error *err);
int torch_measure_files(struct torch_measurement *measured, const struct store_entry *entry,
			struct error *err);
