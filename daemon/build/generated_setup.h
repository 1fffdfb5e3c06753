/*
 * A setup.py for an extension that has none, so that it is planned and built like any other. Safe
 * on any thread.
 */
#pragma once

#include "project/extensions.h"

/*
 * Writes it and a pyproject.toml into `folder`, a copy of the extension's, over any that are there.
 * `has_torch` is about the environment that the build is for.
 */
int generated_setup_write(enum extension_kind kind, const char *folder, bool has_torch,
			  struct error *err);
