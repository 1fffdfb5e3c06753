/*
 * Builds that a lab shares through its cache. Whatever goes wrong there is a warning: these fail
 * only for a cancel or a local fault. Editables are never shared.
 */
#pragma once

#include "install/build_run.h"

/*
 * Makes the lab's build a kept one, if a trusted key has signed it and its wheel has the signed
 * hash. The caller holds the key's lock.
 */
int shared_build_take(struct catalog *catalog, const struct locked_package *package,
		      const char *key, struct error *err);
/* Publishes the package's kept build, if the settings say so and the lab has none. */
int shared_build_offer(struct catalog *catalog, const struct locked_package *package,
		       struct error *err);

/*
 * Answers a question of build_ask() from the wheel that the lab has built of exactly this plan,
 * where asking the source would take a toolchain. Returns 1, 0 if there is no such wheel, or -1.
 */
int shared_build_answer(struct catalog *catalog, const struct source_build *source,
			const char *question, struct slice *out, struct error *err);
