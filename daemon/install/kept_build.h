/*
 * A finished build, in HOME/builds/KEY/: its wheel, and a record of what that
 * is and who vouched for it.
 */
#pragma once

#include "formats/envd/build_record.h"
#include "install/build_run.h"
#include "lock/lock.h"

/* Also keeps the folder from eviction until the command ends. */
NEVER_NULL const char *kept_build_folder(struct catalog *catalog, const char *key);
/* Whoever makes or replaces a build holds this. See file_lock(). */
int kept_build_lock(struct catalog *catalog, const char *key, struct error *err);

/* These give NULL where the folder has none. */
const char *kept_build_wheel(struct arena *arena, const char *folder);
const struct build_record *kept_build_record(struct arena *arena, const char *folder);
/* NULL in *out where the wheel or its record is missing or damaged, or they disagree. */
int kept_build_load(struct catalog *catalog, const char *folder, const struct store_entry **out,
		    struct error *err);

/* An unsigned record of a wheel that was made from the package. */
int kept_build_describe(struct catalog *catalog, const struct locked_set *set,
			const struct locked_package *package, const char *wheel,
			struct build_record *out, struct error *err);
/*
 * Makes a folder with a wheel the kept build of the record's key, whose file lock the caller holds.
 */
int kept_build_add(struct catalog *catalog, const char *folder, const struct build_record *record,
		   struct error *err);

/*
 * shared_builds.c: builds that a lab shares through its cache. Whatever goes wrong there is a
 * warning: these fail only for a cancel or a local fault. Editables are never shared.
 */

/*
 * Makes the lab's build a kept one, if a trusted key has signed it and its wheel has the signed
 * hash. The caller holds the key's lock.
 */
int shared_build_take(struct catalog *catalog, const struct locked_package *package,
		      const char *key, struct error *err);
/* Publishes the package's kept build, if the settings say so and the lab has none. */
int shared_build_offer(struct catalog *catalog, const struct locked_package *package,
		       struct error *err);
/* Where builds are published, says that a compiled editable's is not, and what to do instead. */
void shared_build_note_editable(struct catalog *catalog, const struct locked_package *package);

/*
 * Answers a question of build_ask() from the wheel that the lab has built of exactly this plan,
 * where asking the source would take a toolchain. Returns 1, 0 if there is no such wheel, or -1.
 */
int shared_build_answer(struct catalog *catalog, const struct source_build *source,
			const char *question, struct slice *out, struct error *err);
