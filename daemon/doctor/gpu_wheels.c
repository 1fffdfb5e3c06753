/* Packages with GPU code besides torch, against the GPUs and the driver, by the resolver's rules.
 */
#include "compat/rules.h"
#include "doctor/doctor.h"
#include "formats/python/requirement.h"

static struct wheel_verdict judge(const struct doctor *doctor,
				  const struct distribution *distribution)
{
	return wheel_judge(doctor->arena, doctor->matrix, distribution->name, distribution->version,
			   doctor->host);
}

/* Markers are not evaluated, since the extras that were asked for are not recorded. */
static bool names_in_requirements(struct arena *arena, const struct distribution *user,
				  const char *name)
{
	VEC_EACH(text, &user->requires)
		if (text_equal(name_normalise(arena, arena_strndup(arena, *text,
								   strcspn(*text, " <>=!~;@[("))),
			       name))
			return true;
	return false;
}

/*
 * A package that loads the library, other than torch and those that are reported themselves; or
 * NULL. pip leaves an earlier torch's libraries behind, and those do no harm.
 */
static const struct distribution *user_of(const struct doctor *doctor,
					  const struct distribution *library)
{
	VEC_EACH(each, &doctor->environment->distributions) {
		struct wheel_verdict own;

		if (matrix_gpu_package(doctor->matrix, each->name) ||
		    !names_in_requirements(doctor->arena, each, library->name))
			continue;
		own = judge(doctor, each);
		if (own.row && !own.row->is_library && !own.cause &&
		    strtol(own.cuda, NULL, 10) == strtol(judge(doctor, library).cuda, NULL, 10))
			return each;
	}
	return NULL;
}

/* The newest series of cuDNN before this release that has code for every GPU, as a specifier. */
static const char *cudnn_that_fits(const struct doctor *doctor, const struct distribution *cudnn)
{
	const char *above = NULL;
	bool below_fits = false;

	VEC_EACH(row, &doctor->matrix->cudnn) {
		const bool fits = !wheel_judge(doctor->arena, doctor->matrix, cudnn->name,
					       row->cudnn, doctor->host)
					   .cause;

		if (below_fits && !fits)
			above = row->cudnn;
		below_fits = fits;
	}
	return above ? arena_printf(doctor->arena, "<%s", above) : NULL;
}

static const char *fix_for(const struct doctor *doctor, const struct distribution *distribution,
			   const struct wheel_verdict *verdict)
{
	const char *range = verdict->cause == CAUSE_CUDNN_MISMATCH
				    ? cudnn_that_fits(doctor, distribution)
				    : NULL;

	VEC_EACH(row, &doctor->matrix->gpu_wheels)
		if (!range && text_equal(row->pattern, distribution->name) && row->versions &&
		    !cuda_judge(doctor->arena, doctor->matrix, row->cuda, doctor->host).cause)
			range = row->versions;
	return range ? fix_require(doctor, distribution->name, range) : NULL;
}

static const char *advice_on_variants(const struct doctor *doctor,
				      const struct wheel_verdict *verdict)
{
	VEC_EACH(variant, &verdict->row->variants) {
		const char *name = text_replace(
			doctor->arena, text_replace(doctor->arena, *variant, "[", "-"), "]", "");

		if (!wheel_judge(doctor->arena, doctor->matrix, name, NULL, doctor->host).cause)
			return arena_printf(doctor->arena,
					    "Remove it, and install %s in its place.", *variant);
	}
	return "Replace it with its build for a CUDA that this machine runs.";
}

void check_gpu_wheels(struct doctor *doctor)
{
	VEC_EACH(distribution, &doctor->environment->distributions) {
		const struct wheel_verdict verdict = judge(doctor, distribution);
		const struct distribution *user;
		struct finding *finding;

		if (!verdict.cause || verdict.row->is_optional ||
		    environment_distribution(doctor->environment, distribution->name) !=
			    distribution)
			continue;
		user = verdict.row->is_library ? user_of(doctor, distribution) : NULL;
		if (verdict.row->is_library && !user)
			continue;
		finding = add_finding(doctor, cause_name(verdict.cause), WEIGHT_LIBRARY, "%s %s %s",
				      distribution->name, distribution->version, verdict.reason);
		add_evidence(doctor, &finding->evidence, "it is in %s", distribution->folder);
		if (user)
			add_evidence(doctor, &finding->evidence, "%s %s loads it", user->name,
				     user->version);
		finding->fix = fix_for(doctor, distribution, &verdict);
		finding->advice = finding->fix ? "Install a release that runs here:"
					       : advice_on_variants(doctor, &verdict);
	}
}
