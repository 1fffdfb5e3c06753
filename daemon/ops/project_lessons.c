#include "ops/project_lessons.h"

#include <time.h>

#include "formats/timestamp.h"
#include "ops/project_record.h"

enum {
	MOST_TRIALS = 16, /* each installs and imports */
	YEAR = 365 * 24 * 3600,
};

static void drop_trial(struct lessons *lessons)
{
	lessons->untried.items++;
	lessons->untried.count--;
	lessons->untried.capacity--;
}

/* The substitute takes over whatever version was asked of the other. */
static void substitute(struct job *job, const struct remedy *remedy, struct request *request)
{
	const struct strings before = request->requirements;
	bool is_asked = false;

	request->requirements = (struct strings){0};
	VEC_EACH(text, &before) {
		const bool is_it = text_equal(request_entry_name(job->arena, job->matrix, *text),
					      remedy->in_place_of);

		VEC_PUSH(job->arena, &request->requirements,
			 is_it ? arena_printf(job->arena, "%s%s", remedy->package,
					      *text + strcspn(*text, " <>=!~;"))
			       : *text);
		is_asked |= is_it;
	}
	if (!is_asked)
		VEC_PUSH(job->arena, &request->requirements, remedy->package);
}

static void apply(struct job *job, const struct remedy *remedy, struct request *request,
		  struct strings *added)
{
	struct arena *arena = job->arena;
	struct request more = {0};

	if (remedy->in_place_of)
		substitute(job, remedy, request);
	else if (!remedy->from && !request_asks_for(arena, job->matrix, request, remedy->package))
		VEC_PUSH(arena, &more.requirements, remedy->package);
	if (more.requirements.count || remedy->in_place_of)
		strings_add_once(arena, added, remedy->package);
	if (remedy->date)
		VEC_PUSH(arena, &more.dates,
			 arena_printf(arena, "%s=%s", remedy->package, remedy->date));
	request_merge(arena, job->matrix, request, &more);
	if (remedy->bound)
		VEC_PUSH(arena, &request->bounds,
			 arena_printf(arena, "%s%s", remedy->package, remedy->bound));
}

static void record_remedy(const struct remedy *remedy, cJSON *item)
{
	json_put(item, "package", remedy->package);
	json_put(item, "from", remedy->from);
	json_put(item, "bound", remedy->bound);
	json_put(item, "date", remedy->date);
	json_put(item, "in_place_of", remedy->in_place_of);
	json_put(item, "reason", remedy->failure.message);
	json_put(item, "user", remedy->failure.user);
}

static bool is_upgraded(struct job *job, const char *name)
{
	const struct strings upgrades = json_strings(job->arena, job->options, "upgrade");

	VEC_EACH(each, &upgrades)
		if (!**each || text_equal(request_entry_name(job->arena, job->matrix, *each), name))
			return true;
	return false;
}

static void recall_remedies(struct lessons *lessons, const cJSON *record)
{
	const cJSON *remedies = json_get(record, "remedies"), *item;
	const struct locked_packages *locked = &lessons->earlier->packages;

	cJSON_ArrayForEach(item, remedies) {
		const struct remedy remedy = {json_string_or(item, "package", ""),
					      json_string(item, "from"),
					      json_string(item, "bound"),
					      json_string(item, "date"),
					      json_string(item, "in_place_of"),
					      {.message = json_string_or(item, "reason", ""),
					       .user = json_string(item, "user")}};

		if (locked_find(locked, remedy.package, LOCKED_PYTHON) &&
		    (!remedy.failure.user ||
		     locked_find(locked, remedy.failure.user, LOCKED_PYTHON)) &&
		    !is_upgraded(lessons->job, remedy.package) &&
		    !strings_contain(&lessons->plan->request.typed, remedy.package))
			VEC_PUSH(lessons->job->arena, &lessons->kept, remedy);
	}
}

/* A source that could not be built is tried again while the project lacks its package. */
static void recall_unbuildable(struct lessons *lessons, const cJSON *record)
{
	struct job *job = lessons->job;
	const struct strings entries = json_strings(job->arena, record, "unbuildable");

	VEC_EACH(entry, &entries) {
		const char *name = request_entry_name(job->arena, job->matrix, *entry);
		const struct project_package *package =
			map_get(&lessons->plan->project.by_name, name);

		if (!is_upgraded(job, name) &&
		    (locked_find(&lessons->earlier->packages, name, LOCKED_PYTHON) ||
		     (package && package->demand == DEMAND_OPTIONAL && !package->is_own)))
			VEC_PUSH(job->arena, &lessons->plan->leeway.unbuildable, *entry);
	}
}

struct lessons lessons_start(struct job *job, struct project_plan *plan, const struct lock *earlier)
{
	struct lessons lessons = {.job = job, .plan = plan, .earlier = earlier};

	if (earlier) {
		recall_remedies(&lessons, earlier->request.project);
		recall_unbuildable(&lessons, earlier->request.project);
	}
	return lessons;
}

struct request lessons_request(const struct lessons *lessons)
{
	struct project_plan *plan = lessons->plan;
	struct job *job = lessons->job;
	struct request request = plan->request;
	struct remedies remedies = {0};
	struct strings added = {0};
	cJSON *record = json_copy(job->arena, plan->record);

	VEC_EACH(remedy, &lessons->kept)
		VEC_PUSH(job->arena, &remedies, *remedy);
	if (lessons->untried.count)
		VEC_PUSH(job->arena, &remedies, lessons->untried.items[0]);
	if (remedies.count)
		cJSON_AddArrayToObject(record, "remedies");
	VEC_EACH(remedy, &remedies) {
		apply(job, remedy, &request, &added);
		record_remedy(remedy, json_append(json_get(record, "remedies")));
	}
	record_put_list(record, "added", &added);
	record_put_list(record, "unbuildable", &plan->leeway.unbuildable);
	request.project = record;
	return request;
}

/* A later sdist often mends the first. A recipe's or a folder's build is too long to try twice. */
static const char *sources_to_avoid(const struct lessons *lessons, const char *name,
				    const char *version)
{
	const struct project_package *package = map_get(&lessons->plan->project.by_name, name);
	struct job *job = lessons->job;
	bool is_final = matrix_has_recipe(job->matrix, name);

	VEC_EACH(gap, &lessons->unbuilt)
		is_final |= text_equal(gap->name, name);
	if (package)
		VEC_EACH(claim, &package->binding)
			is_final |= claim->requirement.url != NULL;
	return is_final ? name : arena_printf(job->arena, "%s<=%s", name, version);
}

bool lessons_take_error(struct lessons *lessons, const struct error *err)
{
	struct project_plan *plan = lessons->plan;
	struct arena *arena = lessons->job->arena;
	const char *name = arena_strdup(arena, err->package), *version = err->version;
	const char *avoided;

	if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL ||
	    err->cause == CAUSE_HASH_MISMATCH)
		return false;
	if (lessons->untried.count) {
		drop_trial(lessons);
		return true;
	}
	/* What the user typed is for the user to change. */
	if (!*name || (err->status != STATUS_BUILD && err->status != STATUS_PROBLEM) ||
	    strings_contain(&plan->request.typed, name) ||
	    strings_contain(&plan->leeway.unbuildable, name))
		return false;
	avoided = sources_to_avoid(lessons, name, version);
	VEC_PUSH(arena, &plan->leeway.unbuildable, avoided);
	VEC_PUSH(arena, &lessons->unbuilt,
		 (struct project_gap){name, NULL,
				      arena_printf(arena, "%s%s%s", err->message,
						   *err->advice ? "\n" : "", err->advice)});
	report_note(lessons->job->reporter, "%s %s cannot be built; planning again without it",
		    name, version);
	return true;
}

static const char *trial_key(struct arena *arena, const struct remedy *remedy, const char *message)
{
	return arena_printf(arena, "%s %s %s %s", remedy->package,
			    remedy->bound ? remedy->bound : "", remedy->date ? remedy->date : "",
			    message);
}

static bool is_of_torch(const struct matrix *matrix, const char *name)
{
	return text_equal(name, TORCH) || matrix_is_companion(matrix, name);
}

bool lessons_take_plan(struct lessons *lessons, const struct lock *lock)
{
	const struct remedy *remedy = lessons->untried.count ? lessons->untried.items : NULL;
	const struct locked_package *package =
		remedy ? locked_find(&lock->packages, remedy->package, LOCKED_PYTHON) : NULL;

	if (!remedy)
		return false;
	if (!package || (!remedy->in_place_of && text_equal(package->version, remedy->from)) ||
	    (!is_of_torch(lessons->job->matrix, remedy->package) &&
	     !text_equal(lock->stack.torch, lessons->torch_before)) ||
	    map_get(&lessons->futile,
		    trial_key(lessons->job->arena, remedy, remedy->failure.message))) {
		drop_trial(lessons);
		return true;
	}
	lessons->trials++;
	report_note(lessons->job->reporter, "trying %s %s, since %s", package->name,
		    package->version, remedy->failure.message);
	return false;
}

static const char *years_before(struct arena *arena, const char *date, int years)
{
	const time_t seconds =
		(timestamp_parse(date) ? timestamp_parse(date) : time(NULL)) - (time_t)years * YEAR;

	return timestamp_date(arena, seconds);
}

/* Nothing that the user's lock has is moved for code that may never run. */
static const struct locked_package *movable_package(const struct lessons *lessons,
						    const struct lock *lock, const char *name,
						    const struct check_failure *failure)
{
	const struct locked_package *package =
		name ? locked_find(&lock->packages, name, LOCKED_PYTHON) : NULL;
	const struct matrix *matrix = lessons->job->matrix;

	if (!package || strings_contain(&lock->request.own, name))
		return NULL;
	if (failure->is_fatal)
		return package;
	if (is_of_torch(matrix, name) || matrix_has_recipe(matrix, name) ||
	    (lessons->earlier && locked_find(&lessons->earlier->packages, name, LOCKED_PYTHON)))
		return NULL;
	return package;
}

static void propose_version(struct lessons *lessons, const struct locked_package *package,
			    const struct check_failure *failure, bool is_later, const char *date)
{
	struct arena *arena = lessons->job->arena;
	const char *version = version_without_label(arena, package->version);

	VEC_PUSH(arena, &lessons->untried,
		 (struct remedy){.package = package->name,
				 .from = package->version,
				 .bound = is_later ? arena_printf(arena, ">%s", version)
						   : arena_printf(arena, "<%s",
								  version_minor(arena, version)),
				 .date = date,
				 .failure = *failure});
}

/* The project's last date comes before the newest, which its authors never saw. */
static void propose_versions(struct lessons *lessons, const struct locked_package *package,
			     const struct check_failure *failure)
{
	const struct project_plan *plan = lessons->plan;
	const char *era = plan->request.era, *latest = plan->era.latest;
	struct arena *arena = lessons->job->arena;

	if (timestamp_parse(era) && (latest || !failure->in_function))
		propose_version(lessons, package, failure, true, latest ? latest : era);
	/* Moving by years for the sake of a function that may be dead would break more than it
	 * mends. */
	if (failure->in_function || is_of_torch(lessons->job->matrix, package->name))
		return;
	propose_version(lessons, package, failure, true, REQUEST_NO_DATE);
	propose_version(lessons, package, failure, false, years_before(arena, era, 1));
	propose_version(lessons, package, failure, false, years_before(arena, era, 3));
}

/* A server often lacks the libraries for windows, which a package's other build does without. */
static void propose_substitutes(struct lessons *lessons, const struct name_tables *names,
				const struct locked_package *package,
				const struct check_failure *failure)
{
	VEC_EACH(row, &names->imports)
		if (row->shares_files && strings_contain(&row->distributions, package->name))
			VEC_EACH(other, &row->distributions)
				if (text_starts(*other, package->name) &&
				    !text_equal(*other, package->name))
					VEC_PUSH(lessons->job->arena, &lessons->untried,
						 (struct remedy){.package = *other,
								 .from = package->version,
								 .in_place_of = package->name,
								 .failure = *failure});
}

static bool has_row_on(const struct name_tables *names, const struct check_failure *failure)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return !failure->user && names_used(scratch, names, failure->name).count;
}

static void propose(struct lessons *lessons, const struct lock *lock,
		    const struct check_failure *failure)
{
	const struct locked_package *lacking =
		movable_package(lessons, lock, failure->lacking, failure);
	const struct locked_package *user = movable_package(lessons, lock, failure->user, failure);
	const struct import_name *row;
	const struct name_tables *names;

	/* The planner has weighed such a name already. */
	if (matrix_names(lessons->job->matrix, &names, IGNORE_ERROR) < 0 ||
	    has_row_on(names, failure))
		return;
	row = failure->absent && failure->user ? names_import(names, failure->absent) : NULL;
	if (row && row->distributions.count && !names_package(names, row->distributions.items[0])) {
		const struct locked_package *there =
			movable_package(lessons, lock, row->distributions.items[0], failure);

		if (there)
			lacking = there;
		else if (!locked_find(&lock->packages, row->distributions.items[0], LOCKED_PYTHON))
			VEC_PUSH(lessons->job->arena, &lessons->untried,
				 (struct remedy){.package = row->distributions.items[0],
						 .failure = *failure});
	}
	if (lacking && failure->library)
		propose_substitutes(lessons, names, lacking, failure);
	else if (lacking)
		propose_versions(lessons, lacking, failure);
	if (user && !failure->library)
		propose_versions(lessons, user, failure);
}

static size_t count_fatal(const struct project_check *check)
{
	size_t count = 0;

	VEC_EACH(failure, &check->failures)
		count += failure->is_fatal;
	return count;
}

/* The same import failing in the very package that was moved is no progress. */
static bool has_helped(const struct lessons *lessons, const struct project_check *check)
{
	const struct remedy *remedy = &lessons->untried.items[0];

	VEC_EACH(failure, &check->failures)
		if (text_equal(failure->message, remedy->failure.message) ||
		    (text_equal(failure->name, remedy->failure.name) && !failure->absent &&
		     text_equal(failure->lacking, remedy->package) && remedy->from))
			return false;
	return count_fatal(check) <= lessons->fatal_before;
}

bool lessons_take_check(struct lessons *lessons, const struct lock *lock,
			const struct project_check *check)
{
	struct arena *arena = lessons->job->arena;

	if (lessons->untried.count && !has_helped(lessons, check)) {
		VEC_EACH(failure, &check->failures)
			map_put(arena, &lessons->futile,
				trial_key(arena, lessons->untried.items, failure->message),
				failure->message);
		drop_trial(lessons);
		if (lessons->trials >= MOST_TRIALS)
			lessons->untried = (struct remedies){0};
		return true;
	}
	if (lessons->untried.count)
		VEC_PUSH(arena, &lessons->kept, lessons->untried.items[0]);
	lessons->untried = (struct remedies){0};
	lessons->torch_before = lock->stack.torch;
	lessons->fatal_before = count_fatal(check);
	VEC_EACH(failure, &check->failures) {
		if (lessons->trials >= MOST_TRIALS ||
		    strings_contain(&lessons->handled, failure->message))
			continue;
		VEC_PUSH(arena, &lessons->handled, failure->message);
		propose(lessons, lock, failure);
		if (lessons->untried.count)
			return true;
	}
	return false;
}
