/* What a project's install tells: what was read, what is missing, and what to try. */
#include "base/file.h"
#include "formats/name.h"
#include "formats/timestamp.h"
#include "ops/project_plan.h"
#include "ops/project_record.h"

struct account {
	struct job *job;
	const struct project *project;
	struct project_gaps missing; /* the main code cannot start without these */
	struct project_gaps doubts;  /* only some of the project needs these */
};

static void add_gap(struct account *account, bool is_needed, struct project_gap gap)
{
	struct project_gaps *gaps = is_needed ? &account->missing : &account->doubts;

	VEC_EACH(known, &account->missing)
		if (text_equal(known->name, gap.name))
			return;
	VEC_PUSH(account->job->arena, gaps, gap);
}

static const struct project_gap *find_gap(const struct project_gaps *gaps, const char *name)
{
	VEC_EACH(gap, gaps)
		if (text_equal(gap->name, name))
			return gap;
	return NULL;
}

/* Scripts at the top find the project's modules whether it is installed or not. */
static bool starts_uninstalled(const struct project *project)
{
	VEC_EACH(file, &project->code.entry_points)
		if (strchr(*file, '/'))
			return false;
	VEC_EACH(module, &project->code.absent)
		if (module->reach == REACH_MAIN)
			return false;
	return true;
}

static bool is_needed(const struct project *project, const struct project_package *package)
{
	if (!package)
		return false;
	if (package->import && package->import->reach == REACH_MAIN)
		return !package->import->in_function;
	/* With no code to go by, whatever the files ask for is needed. */
	if (!project->code.entry_points.count)
		return package->demand == DEMAND_DECLARED || package->is_out_of_reach;
	return package->demand == DEMAND_IMPORTED ||
	       (package->is_own && package->demand == DEMAND_DECLARED &&
		!starts_uninstalled(project));
}

static void add_left_out(struct account *account, struct project_gap gap)
{
	const struct project_package *package = map_get(&account->project->by_name, gap.name);

	if (is_needed(account->project, package) && package->import)
		gap.origin = package->import->origin;
	else if (!gap.origin && package && package->said.count)
		gap.origin = package->said.items[0].need.origin;
	add_gap(account, is_needed(account->project, package), gap);
}

static const char *advice_on_absent(const struct account *account, const char *module)
{
	struct job *job = account->job;
	const struct import_name *row = NULL;
	const struct name_tables *names;

	if (matrix_names(job->matrix, &names, IGNORE_ERROR) == 0)
		row = names_import(names, module);
	if (row && row->advice)
		return row->advice;
	if (row && row->distributions.count)
		return arena_printf(job->arena, "It comes with %s.", row->distributions.items[0]);
	return "The project's files name no package for it, and envd does not guess. Once you know "
	       "which it is: envd install NAME";
}

/* A package that was left out says better why its module is not there. */
static bool is_explained(const struct account *account, const struct check_failure *failure)
{
	const struct project_gaps *lists[] = {&account->missing, &account->doubts};

	for (size_t i = 0; failure->absent && i < (failure->is_fatal ? 1 : COUNT_OF(lists)); i++) {
		VEC_EACH(gap, lists[i]) {
			const struct project_package *package =
				map_get(&account->project->by_name, gap->name);

			if (text_equal(gap->origin, failure->origin) ||
			    (package && package->import &&
			     module_is_within(package->import->name, failure->absent)))
				return true;
		}
	}
	return false;
}

static void add_failure(struct account *account, const struct lock *lock,
			const struct check_failure *failure)
{
	struct arena *arena = account->job->arena;
	const struct locked_package *lacking =
		lock && failure->lacking
			? locked_find(&lock->packages, failure->lacking, LOCKED_PYTHON)
			: NULL;
	struct buffer advice = {.arena = arena};

	if (is_explained(account, failure))
		return;
	if (failure->absent && !failure->user) {
		buffer_puts(&advice, advice_on_absent(account, failure->absent));
	} else {
		buffer_printf(&advice, "%s", failure->message);
		if (failure->user)
			buffer_printf(&advice, ", met by %s", failure->user);
		if (lacking)
			buffer_printf(&advice, " (%s is %s)", lacking->name, lacking->version);
		buffer_puts(&advice, text_ends(buffer_text(&advice), ".") ? "" : ".");
		if (failure->library)
			buffer_printf(&advice, " This machine lacks the library %s.",
				      failure->library);
	}
	add_gap(account, failure->is_fatal,
		(struct project_gap){failure->name, failure->origin, buffer_text(&advice)});
}

/* Without a check, an import that nothing explains may yet come with another package. */
static void add_unknown_imports(struct account *account, const struct lock *lock)
{
	struct arena *arena = account->job->arena;

	VEC_EACH(use, &account->project->unknown) {
		const char *top = arena_strndup(arena, use->name, strcspn(use->name, "."));

		if (!find_gap(&account->doubts, top) && !find_gap(&account->missing, top) &&
		    !locked_find(&lock->packages, name_normalise(arena, top), LOCKED_PYTHON))
			add_gap(account, false,
				(struct project_gap){top, use->origin,
						     advice_on_absent(account, use->name)});
	}
}

static void put_gaps(cJSON *object, const char *key, const struct project_gaps *gaps)
{
	cJSON *array = cJSON_AddArrayToObject(object, key);

	VEC_EACH(gap, gaps) {
		cJSON *item = json_append(array);

		json_put(item, "name", gap->name);
		json_put_or_null(item, "origin", gap->origin);
		json_put(item, "advice", gap->advice);
	}
}

static void put_check(cJSON *object, const struct project_check *check)
{
	cJSON *checked = cJSON_AddObjectToObject(object, "checked");

	cJSON_AddNumberToObject(checked, "imports", (double)check->imports);
	cJSON_AddNumberToObject(checked, "names", (double)check->names);
	json_put_strings(checked, "unchecked", &check->unchecked);
	json_put_or_null(checked, "not_run", check->not_run);
}

static void put_conclusion(const struct account *account, cJSON *object, const char *advice)
{
	struct arena *arena = account->job->arena;
	struct strings lines = {0};
	cJSON *cause;

	put_gaps(object, "missing", &account->missing);
	put_gaps(object, "doubts", &account->doubts);
	if (!account->missing.count || json_flag(account->job->options, "stack"))
		return;
	VEC_EACH(gap, &account->missing)
		VEC_PUSH(arena, &lines,
			 arena_printf(arena, "%s%s%s%s: %s", gap->name, gap->origin ? " (" : "",
				      gap->origin ? gap->origin : "", gap->origin ? ")" : "",
				      text_replace(arena, gap->advice, "\n", "\n  ")));
	cause = json_append(json_get(account->job->result, "causes"));
	json_put(cause, "code", "project-incomplete");
	json_put(cause, "message",
		 arena_printf(arena, "the project's main code lacks %s\n%s",
			      lines.count == 1 ? account->missing.items[0].name
					       : arena_printf(arena, "%zu things", lines.count),
			      strings_join(arena, &lines, "\n")));
	json_put_or_null(cause, "advice", advice);
	json_put_or_null(cause, "fix", NULL);
	cJSON_AddArrayToObject(cause, "evidence");
}

static void put_evidence(struct job *job, const struct project_plan *plan, cJSON *object)
{
	const struct project *project = &plan->project;
	const bool has_era = timestamp_parse(plan->request.era);
	struct strings read = {0};
	cJSON *passed;

	json_put_or_null(object, "era", has_era ? plan->request.era : NULL);
	json_put_or_null(object, "era_origin", has_era ? plan->era.origin : NULL);
	strings_extend(job->arena, &read, &project->declared.paths);
	VEC_EACH(path, &project->documents.needs.paths)
		strings_add_once(job->arena, &read, *path);
	json_put_strings(object, "read", &read);
	passed = cJSON_AddArrayToObject(object, "passed");
	VEC_EACH(file, &project->manifests.passed) {
		cJSON *item = json_append(passed);

		json_put(item, "file", file->path);
		json_put(item, "reason", file->reason);
	}
	cJSON_AddNumberToObject(object, "files_scanned", (double)project->code.files_read);
	json_put_strings(object, "entry_points", &project->code.entry_points);
	cJSON_AddItemToObject(object, "needs",
			      cJSON_Duplicate(record_needs(job->arena, project), true));
	json_put_strings(object, "notes", &project->manifests.notes);
	cJSON_AddArrayToObject(object, "bridges");
}

static const char *command_to_try(struct job *job, const struct project *project)
{
	struct arena *arena = job->arena;
	const char *folder, *command = project_first_command(arena, project, &folder);
	const char *prefix = json_string(job->options, "prefix");
	struct strings roots = {0};

	if (!command)
		return NULL;
	/* The code imports from folders that nothing puts on its path. */
	VEC_EACH(root, &project->code.assumed_roots)
		if (!project->package.is_package)
			VEC_PUSH(arena, &roots,
				 *folder  ? path_absolute(arena, **root ? *root : ".")
				 : **root ? *root
					  : ".");
	if (*folder)
		prefix = path_absolute(arena, job_prefix(job));
	command = prefix ? arena_printf(arena, "envd run --prefix %s %s",
					text_shell_word(arena, prefix), command)
			 : arena_printf(arena, "envd run %s", command);
	if (roots.count)
		command = arena_printf(arena, "PYTHONPATH=%s %s",
				       text_shell_word(arena, strings_join(arena, &roots, ":")),
				       command);
	return *folder ? arena_printf(arena, "cd %s && %s", text_shell_word(arena, folder), command)
		       : command;
}

static void add_unbuilt_extensions(struct account *account, const struct project_gaps *unbuilt)
{
	VEC_EACH(build, &account->project->in_place) {
		const char *folder = build->extension->folder;
		const struct project_gap *gap = find_gap(unbuilt, *folder ? folder : ".");

		if (gap)
			add_gap(account, build->reach == REACH_MAIN, *gap);
	}
}

void project_report(struct job *job, const struct project_plan *plan, const struct lock *lock,
		    const struct project_check *check, const struct project_gaps *unbuilt)
{
	struct account account = {.job = job, .project = &plan->project};
	cJSON *object = cJSON_AddObjectToObject(job->result, "project");

	VEC_EACH(gap, &plan->project.faults)
		add_gap(&account, true, *gap);
	if (plan->project.code.async_name_origin &&
	    version_text_compare(lock->python, ASYNC_KEYWORD_PYTHON) >= 0)
		add_gap(&account, true,
			(struct project_gap){"Python 3.6", plan->project.code.async_name_origin,
					     "It uses 'async' as a name, which later Pythons "
					     "cannot parse, and no set with Python 3.6 fits. In a "
					     "call of cuda(), write non_blocking."});
	VEC_EACH(gap, &plan->project.left_out)
		if (!locked_find(&lock->packages, gap->name, LOCKED_PYTHON))
			add_left_out(&account, *gap);
	VEC_EACH(pin, &job->moved) {
		const struct project_gap *failed = find_gap(unbuilt, pin->name);

		if (!pin->to)
			add_left_out(&account,
				     (struct project_gap){pin->name, NULL,
							  failed ? failed->advice : pin->reason});
	}
	add_unbuilt_extensions(&account, unbuilt);
	if (check) {
		project_find_unmade(job->arena, &plan->project, &account.missing);
		VEC_EACH(failure, &check->failures)
			add_failure(&account, lock, failure);
		put_check(object, check);
	}
	add_unknown_imports(&account, lock);
	put_evidence(job, plan, object);
	json_put_or_null(object, "command", command_to_try(job, &plan->project));
	put_conclusion(&account, object, check ? "Everything else is installed, and stays." : NULL);
}

void project_report_check(struct job *job, const struct project *project,
			  const struct project_check *check)
{
	struct account account = {.job = job, .project = project};
	cJSON *object = cJSON_AddObjectToObject(job->result, "project");

	VEC_EACH(gap, &project->faults)
		add_gap(&account, true, *gap);
	project_find_unmade(job->arena, project, &account.missing);
	VEC_EACH(failure, &check->failures)
		add_failure(&account, NULL, failure);
	put_check(object, check);
	put_conclusion(&account, object, "'envd install' supplies what it can.");
}
