/* Whether a base can run a set, as far as that can be read without running anything. */
#pragma once

#include "image/base.h"

/* By what the lock says, before anything is fetched or built. */
int fit_check_set(const struct context *context, const struct locked_set *set,
		  const struct base_image *base, struct error *err);
/*
 * By the prefix's binaries, since the lock does not say what a build or a supplied Python needs. It
 * warns of libraries that the base lacks, and of builds that hold a path of this machine.
 */
int fit_check_files(const struct context *context, const struct stage *stage,
		    const struct base_image *base, struct error *err);
