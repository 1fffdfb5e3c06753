/* CUDA toolkits and compilers that are on this machine, or in NVIDIA's redistributable archives. */
#pragma once

#include "sources/catalog.h"

struct local_toolkit {
	const char *home;
	const char *nvcc;   /* "12.4" */
	const char *banner; /* all that it says of its version */
};

struct local_toolkits VEC(struct local_toolkit);

/* Those among the settings' CUDA homes that have nvcc and the headers that torch includes. */
NEVER_NULL const struct local_toolkits *local_toolkits_find(struct catalog *catalog);
/* The version after `marker` in what it prints. NULL if the program is NULL or does not say. */
const char *compiler_version(struct arena *arena, const char *program, const char *option,
			     const char *marker);
/* The major version of the g++ on PATH; 0 when there is none. */
int local_gcc_major(struct arena *arena);
NEVER_NULL const char *local_gcc_banner(struct arena *arena);

struct redist_component {
	const char *name, *version;
	struct artifact artifact;
};

struct redist_components VEC(struct redist_component);

/*
 * Looks components up in one of NVIDIA's manifests; "a|b" takes whichever it has. *out stays empty
 * if the archive is off or skipped, or lacks the manifest or a component.
 */
int redist_components(struct catalog *catalog, const char *manifest, const struct strings *names,
		      struct redist_components *out, struct error *err);
