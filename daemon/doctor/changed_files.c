/*
 * Files that are no longer as their installer left them. Only one that is newer than its package's
 * list is hashed, so an untouched environment costs one stat per file.
 */

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "doctor/doctor.h"
#include "env/env.h"
#include "formats/python/record.h"

static bool is_as_recorded(struct arena *arena, const struct recorded_file *file,
			   const struct stat *status)
{
	char found[SHA256_HEX_SIZE];

	/* Publishers relabel wheels, and leave the RECORD as it was. */
	if (strstr(file->path, ".dist-info/"))
		return true;
	if (file->size >= 0 && file->size != status->st_size)
		return false;
	if (!text_starts(file->hash, "sha256=") && !sha256_is_valid(file->hash))
		return true;
	if (mtime_of(status) <= file->package->installed ||
	    sha256_of_file(file->path, found, IGNORE_ERROR) < 0)
		return true;
	return text_equal(file->hash, found) || text_equal(file->hash, record_hash(arena, found));
}

/* Packages overwrite each other's files, so it is enough that one package's record matches. */
static void check_file(struct doctor *doctor, const struct recorded_file *file,
		       struct env_changes *out)
{
	struct stat status;
	const bool is_missing = stat(file->path, &status) < 0;

	for (const struct recorded_file *claim = map_get(&doctor->records.files, file->path);
	     claim && !is_missing; claim = claim->earlier)
		if (is_as_recorded(doctor->arena, claim, &status))
			return;
	VEC_PUSH(doctor->arena, out,
		 (struct env_change){file->package->name, file->path, is_missing});
}

/* conda and Debian rewrite files after the wheel's RECORD is made, and envd has its own list. */
static bool list_is_trusted(const struct doctor *doctor, const struct recorded_package *package)
{
	const struct distribution *distribution = package->distribution;
	struct slice installer;

	if (!distribution)
		return true;
	/* A copy that is hidden is never imported. */
	if (environment_distribution(doctor->environment, distribution->name) != distribution)
		return false;
	return !distribution->from_conda &&
	       file_read(doctor->arena, path_join(doctor->arena, distribution->info, "INSTALLER"),
			 1 << 10, &installer, IGNORE_ERROR) == 0 &&
	       path_matches("@(pip|uv|Poetry|pdm)*", installer.data);
}

/* When pip takes a package's place, it removes or rewrites the metadata with the rest. */
static bool was_uninstalled(const struct env_changes *changes)
{
	VEC_EACH(change, changes)
		if (change->is_missing
			    ? path_matches("*/site-packages/*-info?(/METADATA|/PKG-INFO)",
					   change->path)
			    : text_ends(change->path, ".dist-info/INSTALLER"))
			return true;
	return false;
}

static void report_changes(struct doctor *doctor, const struct env_changes *changes,
			   bool from_conda)
{
	const char *name = changes->items->package;
	const char *fix = fix_restore(doctor, name, from_conda ? name : NULL);
	const char *message = arena_printf(
		doctor->arena, "%zu %s of %s %s changed since it was installed", changes->count,
		changes->count == 1 ? "file" : "files", name, changes->count == 1 ? "has" : "have");
	struct strings evidence = {0};
	struct finding *finding;
	bool is_damage = false;

	VEC_EACH(change, changes) {
		if (!path_matches("*.@(py|so|so.[0-9]*)", change->path))
			continue;
		add_evidence(doctor, &evidence, "%s %s", change->path,
			     change->is_missing ? "is missing" : "differs");
		is_damage |= !text_ends(change->path, ".py");
	}
	if (!evidence.count) {
		report_warning(doctor->reporter, "files-changed", "%s, but no code: see '%s'",
			       message, changes->items->path);
		return;
	}
	finding = add_finding(doctor, "files-changed", is_damage ? WEIGHT_DAMAGE : WEIGHT_FILES,
			      "%s", message);
	finding->evidence = evidence;
	finding->advice = "Unless you meant that, put them back:";
	finding->fix = fix;
}

static void report_unless_replaced(struct doctor *doctor, const struct env_changes *changes,
				   bool from_conda)
{
	if (changes->count && !was_uninstalled(changes))
		report_changes(doctor, changes, from_conda);
}

static int check_envd_files(struct doctor *doctor, struct error *err)
{
	struct env_changes all, group = {0};

	if (env_find_changes(doctor->arena, doctor->environment->prefix, &all, err) < 0)
		return -1;
	VEC_EACH(change, &all) {
		if (group.count && !text_equal(group.items->package, change->package)) {
			report_unless_replaced(doctor, &group, false);
			group = (struct env_changes){0};
		}
		VEC_PUSH(doctor->arena, &group, *change);
	}
	report_unless_replaced(doctor, &group, false);
	return 0;
}

int check_changed_files(struct doctor *doctor, struct error *err)
{
	VEC_EACH(package, &doctor->records.packages) {
		struct env_changes changes = {0};

		if (cancel_check(err) < 0)
			return -1;
		if (!list_is_trusted(doctor, *package))
			continue;
		VEC_EACH(file, &(*package)->files)
			if (!text_ends((*file)->path, ".pyc"))
				check_file(doctor, *file, &changes);
		report_unless_replaced(doctor, &changes, !(*package)->distribution);
	}
	return doctor->environment->kind == ENVIRONMENT_ENVD ? check_envd_files(doctor, err) : 0;
}
