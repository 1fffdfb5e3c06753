#include "check/project_check.h"

#include "base/embedded.h"
#include "base/file.h"
#include "build/sandbox/confined.h"
#include "formats/python/requirement.h"
#include "formats/web/url.h"
#include "store/usage.h"

/* What scripts/check_project.py puts before each of its reports. */
#define REPORT_MARK "envd-check "

extern const struct embedded_file embedded_check_scripts[];

enum {
	TIME_LIMIT_SECONDS = 300,
	OPENING_SECONDS = 60,
	MOST_PROCESSES = 8,
	SIGNAL_STATUS = 128,
};

struct item {
	const char *kind, *target; /* as the script takes them */
	struct code_use use;
};

struct checking {
	struct arena *arena;
	const struct matrix *matrix;
	const struct project *project;
	struct project_check *out;
	struct VEC(struct item) items;
	size_t done;
	struct strings
		stopped; /* imports that did not pass; names within them are not reported too */
};

static bool is_fatal(const struct code_use *use)
{
	return use->reach == REACH_MAIN && !use->in_function;
}

static void add_failure(struct checking *checking, struct check_failure failure)
{
	VEC_EACH(known, &checking->out->failures)
		if (text_equal(known->message, failure.message))
			return;
	VEC_PUSH(checking->arena, &checking->out->failures, failure);
}

/* The script knows a package that has no RECORD only by its module. */
static const char *package_in(const struct checking *checking, const cJSON *report, const char *key)
{
	const char *name = json_string(report, key);
	const struct import_name *row = name ? names_import(&checking->matrix->names, name) : NULL;

	if (!name)
		return NULL;
	if (row && row->distributions.count == 1)
		return row->distributions.items[0];
	return matrix_canonical_name(checking->matrix, name_normalise(checking->arena, name));
}

static struct check_failure failure_in(const struct checking *checking, const cJSON *report,
				       const struct code_use *use)
{
	return (struct check_failure){.name = use->name,
				      .origin = use->origin,
				      .is_fatal = is_fatal(use),
				      .in_function = use->in_function,
				      .message = json_string_or(report, "message", ""),
				      .absent = json_string(report, "absent"),
				      .lacking = package_in(checking, report, "lacking"),
				      .user = package_in(checking, report, "user"),
				      .library = json_string(report, "library")};
}

/* Whether the import wanted a file that the sandbox hides, such as a simulator in the user's home.
 */
static bool is_in_hidden_home(struct arena *arena, const cJSON *report)
{
	const char *home = getenv("HOME"), *file = json_string(report, "in_home");

	return home && file && path_stays_inside(file) && path_exists(path_join(arena, home, file));
}

/*
 * Another Gym may not know the id, or load its simulator later, and so pass the check without
 * working. So a trial may supply or move the simulator, but never Gym.
 */
static struct check_failure without_gym(struct check_failure failure)
{
	failure.user = NULL;
	failure.is_unforeseen = true;
	if (failure.lacking && path_matches("gym?(nasium)", failure.lacking))
		failure.lacking = NULL;
	return failure;
}

static void finish_item(struct checking *checking, const cJSON *report)
{
	const struct item *item = &checking->items.items[checking->done++];
	const char *outcome = json_string(report, "outcome");
	const bool is_name =
		text_equal(item->kind, "name") || text_equal(item->kind, "environment");
	struct check_failure failure;

	if (text_equal(outcome, "passed")) {
		++*(is_name ? &checking->out->names : &checking->out->imports);
		return;
	}
	VEC_EACH(module, &checking->stopped)
		if (module_is_within(item->use.name, *module))
			return;
	VEC_PUSH(checking->arena, &checking->stopped, item->use.name);
	if (text_equal(outcome, "unchecked") || is_in_hidden_home(checking->arena, report)) {
		VEC_PUSH(checking->arena, &checking->out->unchecked, item->use.name);
		return;
	}
	failure = failure_in(checking, report, &item->use);
	add_failure(checking,
		    text_equal(item->kind, "environment") ? without_gym(failure) : failure);
}

/* NULL for a line that a module has printed. */
static const cJSON *report_in(struct arena *arena, struct slice line)
{
	cJSON *report;

	if (!text_starts(line.data, REPORT_MARK))
		return NULL;
	slice_take(&line, strlen(REPORT_MARK));
	return json_parse(arena, line, &report, IGNORE_ERROR) < 0 ? NULL : report;
}

static void on_line(void *context, struct slice line)
{
	struct checking *checking = context;
	const cJSON *report = report_in(checking->arena, line);

	if (report && checking->done < checking->items.count &&
	    !text_equal(json_string(report, "outcome"), "started"))
		finish_item(checking, report);
}

/* Outside the main code, only the uses of packages that the project asks for are checked. */
static bool is_worth_checking(const struct checking *checking, const struct code_use *use)
{
	const struct import_name *row = names_import(&checking->matrix->names, use->name);

	/* A name with a bracket stands for a way of calling, which only a matrix row can judge. */
	if (use->reach < REACH_LIKELY || strchr(use->name, '('))
		return false;
	if (use->reach == REACH_MAIN)
		return true;
	if (use->is_standard || !row)
		return false;
	VEC_EACH(name, &row->distributions) {
		const struct project_package *package = map_get(&checking->project->by_name, *name);

		if (package && package->demand)
			return true;
	}
	return false;
}

static void add_uses(struct checking *checking, const char *kind, const struct code_uses *uses,
		     bool fatal)
{
	VEC_EACH(use, uses) {
		struct item item = {kind, use->name, *use};

		if (is_fatal(use) != fatal || !is_worth_checking(checking, use))
			continue;
		VEC_PUSH(checking->arena, &checking->items, item);
		/* An extension of torch's links only once torch's libraries are loaded. */
		if (text_equal(use->name, "torch")) {
			memmove(checking->items.items + 1, checking->items.items,
				(checking->items.count - 1) * sizeof(item));
			checking->items.items[0] = item;
		}
	}
}

/*
 * A module that envd builds in place has been loaded by that build. One that was already among the
 * source is loaded here, since it may be for another torch.
 */
static void add_own_modules(struct checking *checking)
{
	struct arena *arena = checking->arena;
	const struct project *project = checking->project;

	VEC_EACH(module, &project->code.absent) {
		const struct code_use use = {
			.name = module->name, .origin = module->origin, .reach = module->reach};
		const char *file;

		if (module->reach < REACH_MAIN)
			continue;
		file = project_module_file(arena, project, module);
		if (map_get(&project->installed_modules, module->name))
			VEC_PUSH(arena, &checking->items,
				 (struct item){"import", module->name, use});
		else if (file && text_ends(file, ".so") && !project->in_place.count)
			VEC_PUSH(arena, &checking->items, (struct item){"load", file, use});
	}
}

/* Gym imports a simulator only when an environment is made, so no import of the project's shows it.
 */
static void add_environments(struct checking *checking, bool fatal)
{
	VEC_EACH(form, &checking->project->code.forms) {
		struct code_use use = *form;

		if (!text_starts(form->name, CODE_ENVIRONMENT) || form->reach < REACH_LIKELY ||
		    is_fatal(form) != fatal)
			continue;
		use.name += strlen(CODE_ENVIRONMENT);
		VEC_PUSH(checking->arena, &checking->items,
			 (struct item){"environment", use.name, use});
	}
}

static struct strings own_folders(struct arena *arena, const struct project *project)
{
	struct strings folders = {0};

	VEC_PUSH(arena, &folders, project->tree.root);
	VEC_EACH(package, &project->packages)
		VEC_EACH(parsed, &(*package)->binding)
			if (parsed->need.editable && parsed->requirement.url &&
			    url_to_path(arena, parsed->requirement.url))
				VEC_PUSH(arena, &folders,
					 url_to_path(arena, parsed->requirement.url));
	return folders;
}

static void note_abrupt_end(struct checking *checking, const struct process_result *result)
{
	struct arena *arena = checking->arena;
	const struct item *item = &checking->items.items[checking->done];
	cJSON *report = json_new(arena);

	json_put(report, "message",
		 result->timed_out
			 ? arena_printf(arena, "importing %s did not end within %d s",
					item->use.name, TIME_LIMIT_SECONDS)
			 : arena_printf(arena, "importing %s ended Python (%s)", item->use.name,
					result->exit_status > SIGNAL_STATUS
						? strsignal(result->exit_status - SIGNAL_STATUS)
						: "it exited"));
	if (!result->timed_out)
		json_put(report, "lacking",
			 arena_strndup(arena, item->use.name, strcspn(item->use.name, ".")));
	finish_item(checking, report);
}

/*
 * Two libraries may crash only when they are loaded together. So after a crash a new process starts
 * at that item, and the crash counts against the item only if it was the first of its process.
 */
static int run_items(struct checking *checking, const struct confinement *confinement,
		     struct process process, size_t skip_argument, struct error *err)
{
	for (int started = 0; checking->done < checking->items.count; started++) {
		const size_t first = checking->done;
		struct process_result result;

		process.arguments.items[skip_argument] =
			arena_printf(checking->arena, "%zu", first);
		if (confined_run(checking->arena, confinement, &process, &result, err) < 0)
			return -1;
		if (checking->done < checking->items.count &&
		    (checking->done == first || result.timed_out))
			note_abrupt_end(checking, &result);
		if (result.timed_out || started == MOST_PROCESSES)
			break;
	}
	return 0;
}

/* Unconfined, Python runs with -S so that no .pth file runs, and is told where to look instead. */
static void add_places_to_look(struct arena *arena, const char *prefix,
			       const struct strings *folders, struct strings *arguments)
{
	const struct strings sites = folder_find(arena, prefix, "lib/python*/site-packages");

	VEC_PUSH(arena, arguments, "find");
	strings_extend(arena, arguments, &sites);
	VEC_EACH(folder, folders) {
		VEC_PUSH(arena, arguments, *folder);
		VEC_PUSH(arena, arguments, path_join(arena, *folder, "src"));
	}
}

/* The command that runs the script on a file of items, so far without the number to skip. */
static struct strings script_command(struct arena *arena, const char *prefix, const char *list)
{
	struct strings arguments = {0};

	VEC_PUSH(arena, &arguments, path_join(arena, prefix, "bin/python"));
	VEC_PUSH(arena, &arguments, "-IBc");
	VEC_PUSH(arena, &arguments, embedded_find(embedded_check_scripts, "check_project.py").data);
	VEC_PUSH(arena, &arguments, list);
	return arguments;
}

static int run_script(struct checking *checking, const struct confinement *confinement,
		      struct error *err)
{
	struct arena *arena = checking->arena;
	const char *list = path_join(arena, confinement->scratch, "items");
	struct confinement unconfined = *confinement;
	struct process process = {.arguments = script_command(arena, confinement->prefix, list),
				  .timeout_seconds = TIME_LIMIT_SECONDS,
				  .on_line = on_line,
				  .context = checking};
	struct buffer lines = {.arena = arena};
	size_t skip_argument;

	VEC_EACH(item, &checking->items)
		buffer_printf(&lines, "%s %s\n", item->kind, item->target);
	if (file_write(list, buffer_slice(&lines), 0600, err) < 0)
		return -1;
	skip_argument = process.arguments.count;
	VEC_PUSH(arena, &process.arguments, "0");
	if (run_items(checking, confinement, process, skip_argument, err) == 0)
		return 0;
	if (err->cause != CAUSE_NO_SANDBOX)
		return -1;
	checking->out->not_run = "no sandbox works here; --sandbox off imports them without one";
	process.arguments.items[1] = "-IBSc";
	add_places_to_look(arena, confinement->prefix, &confinement->readable, &process.arguments);
	unconfined.wish = SANDBOX_OFF;
	return run_items(checking, &unconfined, process, skip_argument, err);
}

/* The failure leads the list, and replaces the doubt that the same cause may have raised. */
static void on_line_of_opening(void *context, struct slice line)
{
	struct checking *checking = context;
	const cJSON *report = report_in(checking->arena, line);
	const struct project_check before = *checking->out;
	struct check_failure failure;

	if (!report || !text_equal(json_string(report, "outcome"), "failed") ||
	    is_in_hidden_home(checking->arena, report))
		return;
	failure = failure_in(checking, report,
			     &(struct code_use){.name = json_string_or(report, "name", ""),
						.origin = json_string_or(report, "origin", ""),
						.reach = REACH_MAIN});
	failure.is_unforeseen = true;
	memset(&checking->out->failures, 0, sizeof(checking->out->failures));
	add_failure(checking, failure);
	VEC_EACH(doubt, &before.failures)
		add_failure(checking, *doubt);
}

/* The first entry point, as the script's class Opening takes it. */
static const char *describe_opening(struct arena *arena, const struct project *project)
{
	const struct project_code *code = &project->code;
	cJSON *opening = json_new(arena);
	struct strings roots = {0}, unbuilt = {0};

	VEC_PUSH(arena, &roots, code->first_root);
	if (!project->package.is_package)
		strings_extend(arena, &roots, &code->assumed_roots);
	VEC_EACH(module, &code->absent)
		VEC_PUSH(arena, &unbuilt, module->path);
	json_put(opening, "project", project->tree.root);
	json_put(opening, "file", code->entry_points.items[0]);
	json_put(opening, "folder", code->first_run_folder);
	json_put_strings(opening, "roots", &roots);
	json_put_strings(opening, "unbuilt", &unbuilt);
	cJSON_AddBoolToObject(opening, "compiles", code->loaders.count > 0);
	return json_compact(arena, opening);
}

/*
 * The project's modules may write files or download as they load, so they run only in a sandbox.
 * They may also take long, or want a GPU or data, so only a failed import counts against them.
 */
static int run_opening(struct checking *checking, const struct confinement *confinement,
		       struct error *err)
{
	struct arena *arena = checking->arena;
	const struct project *project = checking->project;
	const struct project_check *check = checking->out;
	const char *list = path_join(arena, confinement->scratch, "opening");
	struct process process = {.arguments = script_command(arena, confinement->prefix, list),
				  .timeout_seconds = OPENING_SECONDS,
				  .on_line = on_line_of_opening,
				  .context = checking};
	struct process_result result;

	if (confinement->wish == SANDBOX_OFF || check->not_run || project->faults.count ||
	    (check->failures.count && check->failures.items[0].is_fatal) ||
	    !project->code.entry_points.count ||
	    !text_ends(project->code.entry_points.items[0], ".py"))
		return 0;
	VEC_PUSH(arena, &process.arguments, "0");
	if (file_write(
		    list,
		    slice_of(arena_printf(arena, "opening %s\n", describe_opening(arena, project))),
		    0600, err) < 0)
		return -1;
	if (confined_run(arena, confinement, &process, &result, err) < 0)
		return err->cause == CAUSE_NO_SANDBOX ? 0 : -1;
	return 0;
}

int project_check_run(struct arena *arena, const struct settings *settings,
		      const struct matrix *matrix, const struct project *project,
		      const char *prefix, struct project_check *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct checking checking = {
		.arena = arena, .matrix = matrix, .project = project, .out = out};
	struct confinement confinement = {.prefix = prefix,
					  .readable = own_folders(arena, project),
					  .wish = settings->sandbox};

	*out = (struct project_check){0};
	add_uses(&checking, "import", &project->code.imports, true);
	add_own_modules(&checking);
	add_uses(&checking, "name", &project->code.names, true);
	add_environments(&checking, true);
	add_uses(&checking, "import", &project->code.imports, false);
	add_uses(&checking, "name", &project->code.names, false);
	add_environments(&checking, false);
	if (!checking.items.count && !project->code.entry_points.count)
		return 0;
	if (scratch_make(scratch, settings->home, "check", &confinement.scratch, err) < 0 ||
	    run_script(&checking, &confinement, err) < 0)
		return -1;
	return run_opening(&checking, &confinement, err);
}
