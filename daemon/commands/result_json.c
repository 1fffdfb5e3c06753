/* The JSON of plans, projects and causes. docs/reference/commands.md describes it. */
#include "commands/job.h"
#include "formats/web/url.h"
#include "install/project_request.h"
#include "lock/differences.h"
#include "plan/explain/describe.h"
#include "sources/url_variables.h"

/* Parsers quote what they refuse, and that may be a URL with a password. */
const char *without_secrets(struct arena *arena, const char *message)
{
	return message ? text_without_credentials(arena, message_without_values(arena, message))
		       : NULL;
}

cJSON *put_cause(struct arena *arena, cJSON *result, const char *code, const char *message,
		 const char *advice, const char *fix)
{
	cJSON *cause = json_append(json_get(result, "causes"));

	json_put(cause, "code", code);
	json_put(cause, "message", without_secrets(arena, message));
	json_put_or_null(cause, "advice", without_secrets(arena, advice));
	json_put_or_null(cause, "fix", without_secrets(arena, fix));
	return cause;
}

void put_findings(struct job *job, struct findings *findings)
{
	findings_sort(findings);
	VEC_EACH(finding, findings) {
		cJSON *cause = json_append(json_get(job->result, "causes"));

		/* Evidence quotes what people paste, and that may be a URL with a password. */
		VEC_EACH(line, &finding->evidence)
			*line = text_without_credentials(job->arena, *line);
		json_put(cause, "code", finding->code);
		json_put(cause, "message", finding->message);
		json_put_strings(cause, "evidence", &finding->evidence);
		json_put_or_null(cause, "advice", finding->advice);
		json_put_or_null(cause, "fix", finding->fix);
	}
}

void put_gpu_code(struct arena *arena, cJSON *object, const struct gpu_code *code)
{
	const struct strings cubins = gpu_targets_spell(arena, &code->cubins);
	const struct strings ptx = gpu_targets_spell(arena, &code->ptx);

	json_put_strings(object, "cubins", &cubins);
	json_put_strings(object, "ptx", &ptx);
}

static void put_packages(const struct locked_packages *packages, cJSON *array)
{
	VEC_EACH(package, packages) {
		cJSON *item = json_append(array);

		json_put(item, "name", package->name);
		json_put(item, "version", package->version);
		json_put(item, "kind", locked_kind_name(package->kind));
		json_put_or_null(item, "source", package->artifact.source);
		cJSON_AddBoolToObject(item, "built", package->build != NULL);
	}
}

/* Only a project's moves have a reason, since nobody asked for them. */
static void put_moves(const struct moved_pins *moved, bool with_reasons, cJSON *array)
{
	VEC_EACH(pin, moved) {
		cJSON *item;

		if (!pin->to)
			continue;
		item = json_append(array);
		json_put(item, "name", pin->name);
		json_put(item, "from", pin->from);
		json_put(item, "to", pin->to);
		json_put(item, "reason", with_reasons ? pin->reason : NULL);
	}
}

static void put_choices(struct plan_choices choices, cJSON *array)
{
	VEC_EACH(choice, &choices) {
		cJSON *item = json_append(array);

		json_put(item, "part", choice->part);
		json_put(item, "choice", choice->choice);
		json_put(item, "reason", choice->reason);
	}
}

void put_bridges(struct job *job, const struct locked_set *set, cJSON *object)
{
	const struct bridges rows = set->bridges.count
					    ? bridges_read(job->arena, job->context->matrix)
					    : (struct bridges){0};
	cJSON *array = cJSON_AddArrayToObject(object, "bridges");

	VEC_EACH(bridge, &set->bridges) {
		const struct bridge *row = bridges_find(&rows, bridge->name);
		cJSON *item = json_append(array);

		locked_bridge_to_json(bridge, item);
		json_put(item, "restores", row ? row->summary : NULL);
	}
}

void put_plan(struct job *job, const struct locked_set *set, const struct moved_pins *moved)
{
	cJSON *packages;

	json_put(job->result, "machine", set->name);
	cJSON_AddItemToObject(job->result, "stack", locked_stack_json(job->arena, set));
	put_choices(describe_choices(job->arena, job->context->matrix, set),
		    cJSON_AddArrayToObject(job->result, "choices"));
	packages = cJSON_AddArrayToObject(job->result, "packages");
	put_packages(&set->packages, packages);
	put_packages(&set->toolchain.packages, packages);
	put_bridges(job, set, job->result);
	if (moved)
		put_moves(moved, set->request.project,
			  cJSON_AddArrayToObject(job->result, "moved"));
	if (job->context->catalog)
		json_put_strings(job->result, "skipped", &job->context->catalog->skipped);
}

static void put_differences(struct arena *arena, const struct lock *lock, cJSON *array)
{
	const struct package_differences differences = lock_differences(arena, lock);

	VEC_EACH(difference, &differences) {
		cJSON *item = json_append(array), *versions;

		json_put(item, "name", difference->name);
		json_put(item, "kind", locked_kind_name(difference->kind));
		versions = cJSON_AddObjectToObject(item, "versions");
		for (size_t i = 0; i < lock->count; i++)
			json_put_or_null(versions, lock->items[i].name,
					 difference->versions.items[i]);
	}
}

void put_sets(struct job *job, const struct lock *lock)
{
	cJSON *sets;

	if (lock->count < 2 && !(lock->count && lock->items->name))
		return;
	sets = cJSON_AddArrayToObject(job->result, "sets");
	VEC_EACH(set, lock) {
		cJSON *item = json_append(sets), *packages;

		json_put(item, "machine", set->name);
		host_to_json(job->arena, &set->host, cJSON_AddObjectToObject(item, "host"));
		json_put(item, "python", set->python);
		cJSON_AddItemToObject(item, "stack", locked_stack_json(job->arena, set));
		packages = cJSON_AddArrayToObject(item, "packages");
		put_packages(&set->packages, packages);
		put_packages(&set->toolchain.packages, packages);
	}
	put_differences(job->arena, lock, cJSON_AddArrayToObject(job->result, "differences"));
}

void put_changes(struct job *job, const struct locked_set *before, const struct locked_set *after)
{
	const struct package_changes changes = locked_set_changes(job->arena, before, after);
	cJSON *array = cJSON_AddArrayToObject(job->result, "changes");

	VEC_EACH(change, &changes) {
		cJSON *item = json_append(array);

		json_put(item, "name", change->name);
		json_put(item, "kind", locked_kind_name(change->kind));
		json_put_or_null(item, "from", change->from);
		json_put_or_null(item, "to", change->to);
		json_put(item, "detail", change->detail);
	}
}

void put_nearby_code(struct job *job, const struct nearby_code *nearby)
{
	if (nearby->root) {
		cJSON *object = cJSON_AddObjectToObject(job->result, "in_tree");

		json_put(object, "root", nearby->root);
		json_put_strings(object, "extensions", &nearby->extensions);
	}
	json_put(job->result, "compiles_at_import", nearby->compiles_at_import);
}

void put_gpu_results(struct job *job, const struct gpu_results *results)
{
	cJSON *runs = cJSON_AddArrayToObject(job->result, "runs");

	VEC_EACH(step, &results->steps) {
		cJSON *run = json_append(runs);

		json_put(run, "gpu", step->gpu);
		json_put(run, "step", step->name);
		json_put(run, "outcome", step->outcome);
		json_put_or_null(run, "detail", *step->detail ? step->detail : NULL);
	}
	json_put(job->result, "not_run", results->not_run);
}

void put_extensions(cJSON *object, const struct built_extensions *extensions)
{
	cJSON *array = cJSON_AddArrayToObject(object, "extensions");

	VEC_EACH(extension, extensions) {
		cJSON *item = json_append(array);

		json_put(item, "folder", extension->folder);
		json_put(item, "key", extension->key);
		cJSON_AddBoolToObject(item, "reused", extension->reused);
		json_put_strings(item, "modules", &extension->modules);
		json_put_strings(item, "generated", &extension->generated);
	}
}

static void put_gaps(cJSON *object, const char *key, const struct missing_needs *gaps)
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

static void put_evidence(struct arena *arena, const struct project_report *report, cJSON *object)
{
	const struct project *project = report->project;
	struct strings read = {0};
	cJSON *passed;

	json_put_or_null(object, "era", report->era);
	json_put_or_null(object, "era_origin", report->era_origin);
	strings_extend(arena, &read, &project->declared.paths);
	VEC_EACH(path, &project->documents.needs.paths)
		strings_add_once(arena, &read, *path);
	json_put_strings(object, "read", &read);
	passed = cJSON_AddArrayToObject(object, "passed");
	VEC_EACH(file, &project->manifests.passed) {
		cJSON *item = json_append(passed);

		json_put(item, "file", file->path);
		json_put(item, "reason", file->reason);
	}
	cJSON_AddNumberToObject(object, "files_scanned", (double)project->code.files_read);
	json_put_strings(object, "entry_points", &project->code.entry_points);
	cJSON_AddItemToObject(object, "needs", cJSON_Duplicate(record_needs(arena, project), true));
	json_put_strings(object, "notes", &project->manifests.notes);
}

static void put_conclusion(struct job *job, const struct project_report *report, const char *advice,
			   cJSON *object)
{
	struct arena *arena = job->arena;
	struct strings lines = {0};
	const char *message;

	put_gaps(object, "missing", &report->missing);
	put_gaps(object, "doubts", &report->doubts);
	if (!report->missing.count || job->context->options.stack_only)
		return;
	VEC_EACH(gap, &report->missing)
		VEC_PUSH(arena, &lines,
			 arena_printf(arena, "%s%s%s%s: %s", gap->name, gap->origin ? " (" : "",
				      gap->origin ? gap->origin : "", gap->origin ? ")" : "",
				      text_replace(arena, gap->advice, "\n", "\n  ")));
	message = arena_printf(
		arena, "the environment lacks %s that the project's main code needs\n%s",
		lines.count == 1 ? "something" : arena_printf(arena, "%zu things", lines.count),
		strings_join(arena, &lines, "\n"));
	cJSON_AddArrayToObject(
		put_cause(arena, job->result, "project-incomplete", message, advice, NULL),
		"evidence");
}

void put_project(struct job *job, const struct project_report *report)
{
	cJSON *object = cJSON_AddObjectToObject(job->result, "project");

	if (report->check)
		put_check(object, report->check);
	put_evidence(job->arena, report, object);
	put_bridges(job, report->set, object);
	json_put_or_null(object, "command", report->command);
	put_conclusion(job, report,
		       report->check ? "Everything else is installed, and stays." : NULL, object);
	if (report->check)
		put_extensions(object, &report->extensions);
}

void put_project_check(struct job *job, const struct project_report *report)
{
	cJSON *object = cJSON_AddObjectToObject(job->result, "project");

	put_check(object, report->check);
	put_conclusion(job, report, "'envd install' supplies what it can.", object);
}
