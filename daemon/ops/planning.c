/* A job's options around one plan: upgrades, a date, relaxing, and a second look at the indexes. */
#include "formats/timestamp.h"
#include "ops/job.h"
#include "ops/substitutes.h"

static int apply_date(struct job *job, enum scope scope, struct request *request, struct error *err)
{
	const char *date = json_string(job->options, "exclude-newer");

	if (!date)
		return 0;
	request->exclude_newer = text_equal(date, "none") ? NULL : date;
	if (request->exclude_newer && !timestamp_parse(date)) {
		error_input(err, "--exclude-newer: '%s' is not a date", date);
		return error_advice(err, "Write it as 2021-03-31 or 2021-03-31T12:00:00Z.");
	}
	if (request->exclude_newer && scope == SCOPE_STACK)
		return error_input(
			err, "--stack reads no index, so it has no dates for --exclude-newer");
	return 0;
}

static int relax(struct job *job, const struct problem *problem, struct request *request,
		 struct error *err)
{
	struct request relaxed;

	job->moved = (struct moved_pins){0};
	if (plan_relax(problem, &relaxed, &job->moved, err) < 0)
		return -1;
	*request = relaxed;
	VEC_EACH(pin, &job->moved)
		if (pin->to && !job->leeway.movable.count)
			report_warning(job->reporter, "pin-moved", "moved %s to %s", pin->from,
				       pin->to);
	return 0;
}

/* False if the pages are fresh already. What is missing may have been published since. */
static bool forget_cached_pages(struct catalog *catalog)
{
	if (!catalog->listings.count || !catalog->max_age)
		return false;
	catalog->listings = (struct map){0};
	catalog->max_age = 0;
	return true;
}

/* A project's pins move unasked. None does on the word of a page that may be out of date. */
static int move_pins(struct job *job, const struct problem *problem, struct request *request,
		     struct error *err)
{
	const struct request asked = *request;
	int result;

	if (!problem->leeway.moves_all && !problem->leeway.movable.count)
		return 0;
	result = relax(job, problem, request, err);
	if (problem->leeway.moves_all && !problem->leeway.movable.count)
		return result;
	if ((result < 0 ? err->status == STATUS_PROBLEM : job->moved.count && !problem->locked) &&
	    forget_cached_pages(job->catalog)) {
		*request = asked;
		result = relax(job, problem, request, err);
	}
	/* With the index out of reach everything is missing, and that is the network's fault. */
	if (result == 0 && job->moved.count && catalog_skipped(job->catalog, SOURCE_INDEX)) {
		*request = asked;
		job->moved = (struct moved_pins){0};
	}
	if (result < 0 && !problem->leeway.moves_all)
		plan_suggest_relaxing(problem, err);
	return result;
}

/* The lock does not keep an index's address, so a later command may be run without it. */
static int check_private_origins(struct job *job, const struct lock *earlier,
				 const struct lock *lock, struct error *err)
{
	const struct strings typed = json_strings(job->arena, job->options, "extra-index-url");

	if (!earlier || job->settings.extra_indexes.count || strings_contain(&typed, "none"))
		return 0;
	VEC_EACH(old, &earlier->packages) {
		const struct locked_package *now =
			locked_find(&lock->packages, old->name, old->kind);

		/* A labelled version is one of PyTorch's builds. */
		if (!now || !text_equal(old->artifact.source, SOURCE_EXTRA_INDEX) ||
		    !text_equal(now->artifact.source, SOURCE_INDEX) || strchr(old->version, '+') ||
		    (old->artifact.sha256 &&
		     text_equal(old->artifact.sha256, now->artifact.sha256)))
			continue;
		error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND,
			  "%s came from an extra index that is no longer named, and the main "
			  "index's %s may be another project",
			  old->name, old->name);
		return error_advice(err, "Name that index with --extra-index-url, or take the main "
					 "index's package with --extra-index-url none.");
	}
	return 0;
}

/* Another tool's lock may do without its index only for as long as its hashes hold. */
static int check_origins(struct job *job, const struct lock *earlier, const struct lock *lock,
			 struct error *err)
{
	if (!catalog_skipped(job->catalog, SOURCE_EXTRA_INDEX) ||
	    (!job->moved.count && !json_get(job->options, "upgrade")))
		return check_private_origins(job, earlier, lock, err);
	error_set(
		err, STATUS_SOURCE, CAUSE_SOURCE_UNREACHABLE,
		"the index that the project's lock names cannot be used, so its pins cannot move");
	return error_advice(err, "If that index only mirrors the public one, leave it out with "
				 "--extra-index-url none.");
}

int job_plan(struct job *job, enum scope scope, const struct request *asked,
	     const struct lock *earlier, struct lock *out, struct error *err)
{
	const struct strings upgrades = json_strings(job->arena, job->options, "upgrade");
	struct catalog *catalog = job->catalog;
	struct request request = *asked;
	struct problem problem = {.scope = scope,
				  .catalog = catalog,
				  .matrix = job->matrix,
				  .host = &job->host,
				  .request = &request,
				  .leeway = job->leeway,
				  .locked = strings_contain(&upgrades, "") ? NULL : earlier};

	problem.leeway.moves_all = json_flag(job->options, "relax");
	VEC_EACH(name, &upgrades)
		VEC_PUSH(job->arena, &problem.upgrades,
			 request_entry_name(job->arena, job->matrix, *name));
	if (apply_date(job, scope, &request, err) < 0 ||
	    substitutes_choose(job, &request, err) < 0 ||
	    move_pins(job, &problem, &request, err) < 0)
		return -1;
	/* What is still asked for has been found to fit, and must not go missing unnoticed. */
	problem.leeway.optional = problem.leeway.imported = (struct strings){0};
	if (plan_make(&problem, out, err) == 0)
		return check_origins(job, earlier, out, err);
	/* Trying again would only take as long again. */
	if (err->cause == CAUSE_TOO_COMPLEX)
		return -1;
	if (err->status == STATUS_PROBLEM && forget_cached_pages(catalog) &&
	    plan_make(&problem, out, err) == 0)
		return check_origins(job, earlier, out, err);
	if (err->status == STATUS_PROBLEM)
		explain_fleet(job, &problem, err);
	return -1;
}
