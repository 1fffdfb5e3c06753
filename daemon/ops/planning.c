/* A job's options around one plan: upgrades, a date, relaxing, and a second look at the indexes. */
#include "formats/timestamp.h"
#include "ops/job.h"
#include "plan/plan.h"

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
	struct moved_pins moved = {0};
	struct request relaxed;
	cJSON *array;

	if (plan_relax(problem, &relaxed, &moved, err) < 0)
		return -1;
	*request = relaxed;
	cJSON_DeleteItemFromObjectCaseSensitive(job->result, "moved");
	array = cJSON_AddArrayToObject(job->result, "moved");
	VEC_EACH(pin, &moved) {
		cJSON *item = json_append(array);

		json_put(item, "name", pin->name);
		json_put(item, "from", pin->from);
		json_put(item, "to", pin->to);
		report_warning(job->reporter, "pin-moved", "moved %s to %s", pin->from, pin->to);
	}
	return 0;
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
				  .locked = strings_contain(&upgrades, "") ? NULL : earlier};

	VEC_EACH(name, &upgrades)
		VEC_PUSH(job->arena, &problem.upgrades,
			 request_entry_name(job->arena, job->matrix, *name));
	if (apply_date(job, scope, &request, err) < 0 ||
	    (json_flag(job->options, "relax") && relax(job, &problem, &request, err) < 0))
		return -1;
	if (plan_make(&problem, out, err) == 0)
		return 0;
	/* Trying again would only take as long again. */
	if (text_equal(err->code, "too-complex"))
		return -1;
	/* What is missing may have been published since the pages were cached. */
	if (err->status == STATUS_PROBLEM && catalog->listings.count && catalog->max_age) {
		catalog->listings = (struct map){0};
		catalog->max_age = 0;
		if (plan_make(&problem, out, err) == 0)
			return 0;
	}
	if (err->status == STATUS_PROBLEM)
		explain_fleet(job, &problem, err);
	return -1;
}
