/* What a setup.py passes to setup(), as far as reading can tell. It is never run. */
#pragma once

#include "project/declaration.h"

struct setup_script {
	struct declaration declaration;
	struct strings imports; /* the top-level modules that it imports anywhere */
	bool calls_setup;

	bool has_extensions;    /* even if it takes one of the switches */
	size_t extension_line;  /* of the first */
	struct strings modules; /* dotted */
	/*
	 * Paths and patterns, from the script's folder. The unnamed are those whose modules
	 * cythonize() names after their files.
	 */
	struct strings sources, unnamed_sources;
	bool hides_sources;      /* some could not be worked out */
	struct strings switches; /* environment variables without which it builds no module */
};

/* Never fails: what cannot be worked out is absent. Results live in the arena. */
struct setup_script setup_script_read(struct arena *arena, const char *text);
