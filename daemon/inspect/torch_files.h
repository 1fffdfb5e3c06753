/*
 * What the files of one unpacked build of torch say about it, whether it came as a wheel or as a
 * conda package. Results live in the arena. Safe on any thread, given that thread's own arena.
 */
#pragma once

#include "db/capability.h"
#include "formats/binary/fatbin.h"

struct torch_files {
	bool has_libraries;
	const char *version, *cuda, *cudnn; /* NULL where no file says */
	struct gpu_code found;              /* all that its own libraries hold */
	/*
	 * Of those, what it was configured for. The rest belongs to a cuDNN or cuBLAS that was
	 * linked in, or to a few kernels for one chip.
	 */
	struct capabilities cubins, ptx;
	bool configuration_known; /* otherwise nothing was left out */
	const char *glibc;        /* the newest symbol version that its libraries ask for */
	bool cxx11_abi;
};

/* `paths` are the regular files below `root`. */
int torch_files_read(struct arena *arena, const char *root, const struct strings *paths,
		     struct torch_files *out, struct error *err);
/* The same for the torch/ that lies in `folder`, such as site-packages. */
int torch_files_read_installed(struct arena *arena, const char *folder, struct torch_files *out,
			       struct error *err);
/* That, but for `glibc` and `cxx11_abi`, which take most of the time. */
int torch_files_read_gpu_code(struct arena *arena, const char *folder, struct torch_files *out,
			      struct error *err);
/* Whether a path is that of one of torch's own libraries, and not of one that it bundles. */
bool torch_files_is_own(const char *path);
