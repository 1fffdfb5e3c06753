#include "ops/settle.h"

#include "base/file.h"
#include "base/hash.h"
#include "db/recipe.h"
#include "ops/compile.h"
#include "ops/needs.h"
#include "ops/shared_builds.h"
#include "ops/verify.h"
#include "plan/build_imports.h"
#include "plan/describe.h"
#include "sources/known_metadata.h"

enum {
	MOST_PLANS = 200,
	MOST_REALISATIONS = 5, /* each may compile */
	MOST_UNFIT_WHEELS = 8, /* of one package; each may come with another torch to download */
	ANSWER_LIMIT = 16 << 20,
};

/* The questions to one source's backend. */
struct inquiry {
	struct job *job;
	const struct lock *lock;
	struct locked_package *package;
	bool may_fetch_torch;
	struct build_job *work; /* NULL until the backend has to run */
	struct arena *scratch;  /* holds the build's prefix */
};

/* A setup.py may answer differently under another Python, beside another torch, or with other
 * variables. */
static const char *answer_path(const struct inquiry *inquiry, const char *question)
{
	const struct locked_build *build = inquiry->package->build;
	const struct lock *lock = inquiry->lock;
	struct job *job = inquiry->job;
	const struct strings variables =
		request_build_variables(job->arena, &lock->request, inquiry->package->name);

	return arena_printf(
		job->arena, "%s.%s.%.16s",
		metadata_path(job->catalog, &inquiry->package->artifact, build->subdirectory),
		question,
		sha256_of(job->arena,
			  slice_of(arena_printf(
				  job->arena, "%s %s %s %d%s", lock->python, lock->host.machine,
				  build->uses_torch ? lock->stack.torch : "", build->uses_cuda,
				  strings_join(job->arena, &variables, "\n")))));
}

static bool awaits_torch(const struct inquiry *inquiry)
{
	const struct locked_build *build = inquiry->package->build;
	struct job *job = inquiry->job;
	const struct locked_package *torch = locked_find(&build->requires, TORCH, LOCKED_PYTHON);

	if (strings_contain(&build->uses, locked_reference(job->arena, TORCH, LOCKED_PYTHON)))
		torch = locked_find(&inquiry->lock->packages, TORCH, LOCKED_PYTHON);
	return torch && !inquiry->may_fetch_torch &&
	       !(torch->artifact.sha256 &&
		 store_lookup(job->arena, &job->catalog->store, torch->artifact.sha256));
}

/* Returns 1 with the answer, 0 if that would take a download of torch, or -1. */
static int ask(struct inquiry *inquiry, const char *question, struct slice *out, struct error *err)
{
	const char *path = answer_path(inquiry, question);
	struct job *job = inquiry->job;

	if (file_read(job->arena, path, ANSWER_LIMIT, out, err) == 0)
		return 1;
	if (awaits_torch(inquiry))
		return 0;
	if (!inquiry->work) {
		const int shared = shared_build_answer(job, inquiry->lock, inquiry->package,
						       question, out, err);

		if (shared != 0)
			return shared;
		inquiry->work = NEW(job->arena, struct build_job);
		report_note(job->reporter, "asking %s's source what it needs",
			    inquiry->package->name);
		if (compile_prepare(job, inquiry->scratch, inquiry->lock, inquiry->package,
				    inquiry->work, err) < 0)
			return -1;
	}
	if (build_ask(job->arena, inquiry->work, question, out, err) < 0 ||
	    file_publish(path, *out, err) < 0)
		return -1;
	return 1;
}

/* Returns 1 if the plan has to be made again. */
static int inquire(struct inquiry *inquiry, struct error *err)
{
	struct locked_package *package = inquiry->package;
	struct locked_build *build = package->build;
	struct job *job = inquiry->job;
	struct strings required;
	struct slice answer;
	int known = ask(inquiry, ASK_REQUIRES, &answer, err);

	if (known <= 0)
		return known;
	required = strings_split(job->arena, answer.data, "\n");
	if (build_requires_keep(job->catalog, &package->artifact, build->subdirectory, answer) &&
	    !needs_met_in_build(job, inquiry->lock, build, &required))
		return 1;
	if (!build->is_estimate)
		return 0;
	known = ask(inquiry, ASK_METADATA, &answer, err);
	if (known <= 0)
		return known;
	build->is_estimate = false;
	return metadata_keep(job->catalog, &package->artifact, build->subdirectory, answer);
}

int settle_inquire(struct job *job, const struct lock *lock, bool installs, bool is_kept,
		   struct error *err)
{
	int news = 0;

	VEC_EACH(package, &lock->packages) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const struct locked_build *build = package->build;
		const cJSON *recipe;
		int result;

		/* One that has its key comes from a finished lock. */
		if (!build || build->key || !(is_kept || build->is_estimate))
			continue;
		/* A project's needs have been read, so merely showing its plan runs none of its
		 * code. */
		if (!is_kept && strings_contain(&lock->request.own, package->name))
			continue;
		if (compile_recipe(job, build, &recipe, err) < 0)
			return -1;
		if (recipe_source_is_pinned(recipe_source(recipe, build->label)))
			continue;
		result = inquire(&(struct inquiry){job, lock, package, installs, NULL, scratch},
				 err);
		if (result < 0 &&
		    build_imports_learn(job->catalog, &package->artifact, build->subdirectory, err))
			result = 1;
		if (result < 0)
			return error_blame(err, package->name, package->version);
		news |= result;
	}
	return news;
}

/* A wheel knows better than its backend's first answer, which must not overrule it next time. */
static void adopt_what_wheels_said(struct job *job, const struct lock *lock)
{
	VEC_EACH(package, &lock->packages) {
		const struct inquiry inquiry = {.job = job, .lock = lock, .package = package};
		struct slice text;

		if (package->build && metadata_recall_text(job->catalog, &package->artifact,
							   package->build->subdirectory, &text))
			file_publish(answer_path(&inquiry, ASK_METADATA), text, IGNORE_ERROR);
	}
}

static void warn_of_estimates(struct job *job, const struct lock *lock)
{
	VEC_EACH(package, &lock->packages)
		if (package->build && package->build->is_estimate &&
		    !strings_contain(&lock->request.own, package->name))
			report_warning(job->reporter, "estimated",
				       "the version and requirements of %s are an estimate: its "
				       "source needs "
				       "torch to run, which has not been downloaded",
				       package->name);
}

/* The prebuilt wheels that have been installed and did not load, in one command. */
struct unfit_wheels {
	struct strings names;  /* one for each */
	struct strings trials; /* a wheel's hash, and the torch beside it */
};

/* After `err`, from realise(): undoes the trial, unless a new plan would end the same way. */
static int give_up_wheel(struct job *job, const struct lock *lock, struct realisation *realisation,
			 struct unfit_wheels *seen, struct error *err)
{
	const struct locked_package *wheel = realisation->unfit;
	const char *trial =
		arena_printf(job->arena, "%s %s %s %s", wheel->artifact.sha256, lock->stack.torch,
			     lock->stack.origin, lock->stack.variant);
	int failures = 0;

	if (strings_contain(&seen->trials, trial))
		return -1;
	VEC_PUSH(job->arena, &seen->trials, trial);
	VEC_PUSH(job->arena, &seen->names, wheel->name);
	VEC_EACH(name, &seen->names)
		failures += text_equal(*name, wheel->name);
	if (failures == MOST_UNFIT_WHEELS)
		VEC_PUSH(job->arena, &job->leeway.unloadable, wheel->name);
	report_warning(job->reporter, "prebuilt-unfit", "%s", err->message);
	return env_revert(realisation->transaction, err);
}

int settle(struct job *job, const struct request *request, const struct lock *earlier,
	   struct realisation *realisation, bool is_kept, struct lock *lock, struct error *err)
{
	struct unfit_wheels unfit = {0};

	for (int plans = 1, realisations = 0; plans < MOST_PLANS; plans++) {
		int news = realisation ? verify_prebuilt(job, lock, earlier, err) : 0;

		if (!news)
			news = settle_inquire(job, lock, realisation, is_kept, err);
		if (news < 0)
			return -1;
		if (!news && !realisation) {
			warn_of_estimates(job, lock);
			return 0;
		}
		if (!news) {
			describe_caveats(job->arena, job->matrix, lock, job->reporter);
			realisation->stop_on_news = ++realisations < MOST_REALISATIONS;
			if (realise(job, lock, realisation, err) == 0) {
				if (!realisation->has_news)
					return 0;
			} else if (!realisation->unfit ||
				   give_up_wheel(job, lock, realisation, &unfit, err) < 0) {
				return -1;
			}
			adopt_what_wheels_said(job, lock);
		}
		if (job_plan(job, SCOPE_ENVIRONMENT, request, earlier, lock, err) < 0)
			return -1;
	}
	error_set(err, STATUS_PROBLEM, CAUSE_VERSION_CONFLICT,
		  "after %d plans, sources still reveal new requirements", MOST_PLANS);
	return error_advice(err, "Pin the versions of the packages that have no wheel.");
}
