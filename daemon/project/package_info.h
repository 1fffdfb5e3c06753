/*
 * What a source tree says about itself. None of its code is run, so what it leaves to setup.py is
 * only an estimate until it has been built.
 */
#pragma once

#include "base/json.h"
#include "formats/python/metadata.h"
#include "project/declaration.h"
#include "sources/catalog.h"

struct package_info {
	struct metadata metadata; /* the name and version may be NULL */
	bool is_exact;            /* a build cannot give another version or other requirements */
	const char *backend;      /* NULL for setuptools' legacy one */
	struct strings backend_path, build_requires;
	struct strings imports; /* the top-level modules that setup.py imports */
	bool uses_torch;        /* it is built by torch.utils.cpp_extension */
	struct console_scripts scripts;
	/* It has a name and describes a distribution, and does not only hold tools' settings. */
	bool is_package;
	bool has_cuda, has_native_code;
	const char *folder;          /* where it was read */
	struct strings native_files; /* C, C++ and CUDA, headers too, named from there */
};

/* `files` are the names of the source's files, from the folder. */
int package_info_read(struct arena *arena, const char *folder, const struct strings *files,
		      struct package_info *out, struct error *err);
/* The same for a source by any route. `subdirectory` may be NULL. */
int source_read(struct catalog *catalog, struct artifact *artifact, const char *subdirectory,
		struct package_info *out, struct error *err);
