/* Libraries that two packages both list, with different bytes. Installers let the later one win. */
#include "base/file.h"
#include "compat/rules_wheel.h"
#include "doctor/doctor.h"

/* What one package has lost to another. */
struct overlap {
	const struct distribution *loser, *winner;
	struct strings paths;
};

struct overlaps VEC(struct overlap);

/* Sizes tell whose file is there, since two builds of a library hardly ever have the same. */
static const struct distribution *winner_of(const struct doctor *doctor,
					    const struct recorded_file *file)
{
	const struct recorded_file *claims = map_get(&doctor->records.files, file->path);
	struct stat status;

	if (!claims || !claims->earlier || file->size < 0 ||
	    !path_matches("*.so*(.+([0-9]))", file->path) || stat(file->path, &status) < 0 ||
	    status.st_size == file->size)
		return NULL;
	for (const struct recorded_file *claim = claims; claim; claim = claim->earlier)
		if (claim->size == status.st_size)
			return claim->package->distribution;
	return NULL;
}

static void note(struct arena *arena, struct overlaps *overlaps, const struct distribution *loser,
		 const struct distribution *winner, const char *path)
{
	struct overlap *found = NULL;

	VEC_EACH(each, overlaps)
		if (each->loser == loser && each->winner == winner)
			found = each;
	if (!found) {
		VEC_PUSH(arena, overlaps, (struct overlap){.loser = loser, .winner = winner});
		found = &overlaps->items[overlaps->count - 1];
	}
	VEC_PUSH(arena, &found->paths, path);
}

/*
 * A build for another CUDA cannot stand in for the one that a package needs. Other overlaps, as of
 * OpenCV's builds, are often harmless.
 */
static void report(struct doctor *doctor, const struct overlap *overlap)
{
	const struct distribution *loser = overlap->loser, *winner = overlap->winner;
	const struct gpu_wheel *row = wheel_judge(doctor->arena, doctor->matrix, loser->name,
						  loser->version, doctor->host)
					      .row;
	const struct distribution *user = dependant_of(doctor, loser->name);
	const char *message =
		arena_printf(doctor->arena, "%s %s has overwritten libraries of %s %s",
			     winner->name, winner->version, loser->name, loser->version);
	struct finding *finding;

	if (!row || !row->shares_files || !user) {
		report_warning(doctor->reporter, "files-overlap", "%s: see '%s'", message,
			       overlap->paths.items[0]);
		return;
	}
	finding = add_finding(doctor, "files-overlap", WEIGHT_LIBRARY, "%s", message);
	add_evidence(doctor, &finding->evidence, "%s %s needs the latter", user->name,
		     user->version);
	VEC_EACH(path, &overlap->paths)
		add_evidence(doctor, &finding->evidence, "both list %s", *path);
	finding->advice =
		"Use builds for one major of CUDA throughout. Given all your packages at once, "
		"'envd install' chooses those.";
}

void check_overlaps(struct doctor *doctor)
{
	struct overlaps overlaps = {0};

	VEC_EACH(package, &doctor->records.packages) {
		const struct distribution *loser = (*package)->distribution;

		VEC_EACH(file, &(*package)->files) {
			const struct distribution *winner = loser ? winner_of(doctor, *file) : NULL;

			if (winner && !text_equal(winner->name, loser->name))
				note(doctor->arena, &overlaps, loser, winner, (*file)->path);
		}
	}
	VEC_EACH(overlap, &overlaps)
		report(doctor, overlap);
}
