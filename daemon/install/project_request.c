#include "install/project_request.h"

#include "base/file.h"
#include "formats/text/units.h"
#include "install/bridges.h"
#include "install/request_reader.h"

#define EXTRA_NOT_FOR_RUNNING "@(dev*|test*|doc?(s)|lint*|all|full)"
#define EXTRA_FOR_GPU "*@(cuda|gpu|nvidia|cu[0-9])*"
#define EXTRA_FOR_OTHER_HARDWARE "*@(cpu|rocm|amd|xpu|npu|tpu|mps|mac|apple|intel)*"

int project_is_meant(struct context *context, struct project_tree *tree, bool *out,
		     struct error *err)
{
	*out = false;
	if (options_name_packages(&context->options))
		return 0;
	if (project_tree_list(context->arena, tree, err) < 0)
		return -1;
	*out = project_is_here(tree);
	return 0;
}

static int read_parts(struct context *context, struct project_choice choice,
		      struct project *project, struct error *err)
{
	*project = (struct project){.tree = project->tree, .choice = choice};
	if (project_read(context->arena, context->matrix, context->host.gpus.count, project, err) <
	    0)
		return -1;
	return project_parts_check(context, &project->choice, err);
}

static bool asks_for_two_builds_of_torch(const struct project_needs *needs)
{
	const char *cuda = NULL;

	VEC_EACH(need, &needs->entries) {
		if (need->kind != NEED_CUDA || need->is_optional)
			continue;
		if (cuda && !text_equal(cuda, need->text))
			return true;
		cuda = need->text;
	}
	return false;
}

static bool extra_suits_host(const struct context *context, const char *name)
{
	return !path_matches(context->host.gpus.count ? EXTRA_FOR_OTHER_HARDWARE : EXTRA_FOR_GPU,
			     name);
}

/* The extras with which the instructions first install the project, as far as they suit the host.
 */
static struct strings documented_extras(const struct context *context,
					const struct project *project)
{
	struct strings extras = {0};

	VEC_EACH(build, &project->documents.builds) {
		if (*build->folder || build->is_optional || build->in_place)
			continue;
		VEC_EACH(name, &build->extras)
			if (strings_contain(&project->choice.extras.offered, *name) &&
			    !path_matches(EXTRA_NOT_FOR_RUNNING, *name) &&
			    extra_suits_host(context, *name))
				VEC_PUSH(context->arena, &extras, *name);
		break;
	}
	strings_sort(&extras);
	return extras;
}

/* Reads the project again, if its instructions name extras. */
static int add_documented_extras(struct context *context, struct project_choice choice,
				 struct project *project, struct error *err)
{
	choice.extras.wanted = documented_extras(context, project);
	if (!choice.extras.wanted.count)
		return 0;
	if (read_parts(context, choice, project, err) < 0)
		return -1;
	VEC_PUSH(context->arena, &project->manifests.notes,
		 arena_printf(context->arena, "taking the extra%s %s, as the instructions do",
			      choice.extras.wanted.count > 1 ? "s" : "",
			      strings_in_words(context->arena, &choice.extras.wanted, "and")));
	return 0;
}

/*
 * Extras and groups of the earlier lock are kept, unless they conflict with those named now, as an
 * extra "cpu" does with "cu124".
 */
static int read_files(struct context *context, const struct locked_set *earlier,
		      struct project *project, struct error *err)
{
	const cJSON *record = earlier ? earlier->request.project : NULL;
	const struct strings extras = json_strings(context->arena, record, "extras");
	const struct strings groups = json_strings(context->arena, record, "groups");
	struct project_choice all = project_parts_wanted(context);
	const bool names_some = all.extras.wanted.count || all.groups.wanted.count;

	/* In a lock of several sets, the record may be that of a machine with other hardware. */
	VEC_EACH(name, &extras)
		if (!context->agreed || extra_suits_host(context, *name))
			strings_add_once(context->arena, &all.extras.wanted, *name);
	VEC_EACH(name, &groups)
		strings_add_once(context->arena, &all.groups.wanted, *name);
	strings_sort(&all.extras.wanted);
	strings_sort(&all.groups.wanted);
	if (read_parts(context, all, project, err) == 0 &&
	    !asks_for_two_builds_of_torch(&project->declared))
		return record || all.extras.wanted.count
			       ? 0
			       : add_documented_extras(context, all, project, err);
	return read_parts(context, names_some ? project_parts_wanted(context) : all, project, err);
}

/*
 * Returns 1 if a submodule was fetched, so that there are more files to read. One that cannot be
 * fetched is only a warning here: the check reports the imports that then fail.
 */
static int fill_submodules(struct context *context, const struct project *project,
			   struct error *err)
{
	const struct submodules wanted = project_wanted_submodules(context->arena, project);
	int filled = 0;

	VEC_EACH(submodule, &wanted) {
		if (submodule_fill(context->catalog, project->tree.root, submodule, err) == 0) {
			report_note(context->reporter, "fetched the submodule %s", submodule->path);
			filled = 1;
		} else if (err->status == STATUS_CANCELLED) {
			return -1;
		} else {
			report_warning(context->reporter, cause_name(err->cause),
				       "the submodule %s stays empty: %s", submodule->path,
				       err->message);
		}
	}
	return filled;
}

int project_plan_read(struct context *context, const struct project_tree *tree,
		      const struct locked_set *earlier, enum project_purpose purpose,
		      struct project *out, struct error *err)
{
	int filled = 0;

	*out = (struct project){.tree = *tree};
	if (purpose == PROJECT_TO_INSTALL && path_exists(".gitmodules")) {
		/* A manifest may include a file that lies in a submodule, and fail without it. */
		if (read_files(context, earlier, out, err) < 0) {
			out->submodules = submodules_list(context->arena, tree->root);
			out->wants_all_submodules = true;
		}
		filled = fill_submodules(context, out, err);
	}
	if (filled < 0 || (filled && project_tree_list(context->arena, &out->tree, err) < 0) ||
	    read_files(context, earlier, out, err) < 0)
		return -1;
	if (request_adopt_sources(context, &out->declared, err) < 0)
		return -1;
	return project_merge_needs(context->catalog, purpose != PROJECT_TO_READ, earlier, out, err);
}

bool project_has_needs(const struct project *project, const struct locked_set *earlier)
{
	if (earlier && earlier->request.project)
		return true;
	VEC_EACH(package, &project->packages)
		if ((*package)->demand)
			return true;
	return project->in_place.count || project->left_out.count || project->faults.count ||
	       project->unknown.count || project->natives.count;
}

int project_check_empty(struct context *context, const struct project *project, struct error *err)
{
	static const char *const descriptions[] = {"pyproject.toml", "setup.py", "setup.cfg"};
	struct project_needs read = {0};

	strings_extend(context->arena, &read.paths, &project->declared.paths);
	for (size_t i = 0; i < COUNT_OF(descriptions); i++)
		if (project_tree_has(&project->tree, descriptions[i]))
			strings_add_once(context->arena, &read.paths, descriptions[i]);
	request_warn_of_unmet(context, &project->declared);
	return project_files_check_empty(context, &read, err);
}

static void add_parsed_need(struct arena *arena, const struct project_package *package,
			    const struct parsed_need *parsed, struct request *request)
{
	const struct project_need *need = &parsed->need;

	strings_add_once(
		arena, need->kind == NEED_PACKAGE ? &request->requirements : &request->constraints,
		parsed->requirement.text);
	if (need->kind == NEED_OVERRIDE)
		strings_add_once(arena, &request->overrides, package->name);
	if (need->editable &&
	    text_starts(parsed->requirement.url ? parsed->requirement.url : "", "file:"))
		strings_add_once(arena, &request->editables, package->name);
	VEC_EACH(hash, &need->hashes)
		VEC_PUSH(arena, &request->hashes,
			 arena_printf(arena, "%s=%s", package->name, *hash));
}

static void add_package(struct context *context, const struct project_package *package,
			bool is_changed, struct project_plan *plan, struct request *request)
{
	struct arena *arena = context->arena;
	struct relax_policy *relax_policy = &plan->relax_policy;

	VEC_EACH(parsed, &package->binding)
		add_parsed_need(arena, package, parsed, request);
	if (package->preferred)
		VEC_PUSH(arena, &request->preferences,
			 arena_printf(arena, "%s%s", package->name,
				      package->preferred->requirement.specifiers.text));
	if (package->is_own)
		VEC_PUSH(arena, &request->own, package->name);
	VEC_EACH(variable, &package->variables)
		VEC_PUSH(arena, &request->build_variables,
			 arena_printf(arena, "%s:%s", package->name, *variable));
	if (!is_changed || package->is_own)
		VEC_PUSH(arena, &relax_policy->movable, package->name);
	/* torch is never left out: if none runs on this machine, the plan is refused. */
	if (matrix_gpu_package(context->matrix, package->name))
		return;
	if (package->demand == DEMAND_OPTIONAL)
		VEC_PUSH(arena, &relax_policy->optional, package->name);
	if (package->demand == DEMAND_IMPORTED)
		VEC_PUSH(arena, &relax_policy->imported, package->name);
}

static void add_documented_interpreter(struct arena *arena, const struct project *project,
				       struct request *request)
{
	const char *range = NULL, *version = NULL;

	VEC_EACH(need, &project->interpreter) {
		if (need->strength >= STRENGTH_MANIFEST && !need->is_optional)
			continue;
		if (need->kind == NEED_CUDA && !request->preferred_cuda &&
		    !text_equal(need->text, REQUEST_NO_CUDA))
			request->preferred_cuda = need->text;
		if (need->kind == NEED_PYTHON_RANGE && !range)
			range = need->text;
		if (need->kind == NEED_PYTHON_VERSION && !version &&
		    (!range || version_in(need->text, range)))
			version = need->text;
	}
	if (version)
		range = arena_printf(arena, "==%s.*", version_minor(arena, version));
	if (range)
		VEC_PUSH(arena, &request->preferences, arena_printf(arena, PYTHON "%s", range));
}

static int add_stated_interpreter(struct context *context, struct project *project,
				  struct request *request, struct error *err)
{
	struct project_needs stated = {0};

	VEC_EACH(need, &project->interpreter)
		if (need->strength >= STRENGTH_MANIFEST && !need->is_optional)
			VEC_PUSH(context->arena, &stated.entries, *need);
	if (request_add_interpreter(context, &stated, request, err) < 0)
		return -1;
	strings_extend(context->arena, &project->declared.unmet, &stated.unmet);
	return 0;
}

/*
 * What the user typed for an earlier lock, less the names that the project's files have changed
 * since: the later word counts, whoever said it.
 */
static struct request typed_earlier(struct context *context, const struct project *project,
				    const struct locked_set *set, const struct strings *changed)
{
	struct request typed = record_typed_part(context, &set->request);
	struct arena *arena = context->arena;

	VEC_EACH(package, &project->packages)
		if (set->request.project ? strings_contain(changed, (*package)->name)
					 : (*package)->demand == DEMAND_DECLARED)
			request_forget_requirement(arena, context->matrix, &typed,
						   (*package)->name);
	VEC_EACH(need, &project->natives) {
		const char *name = request_entry_name(arena, context->matrix, need->text);

		if (!need->only_limits && (!set->request.project || strings_contain(changed, name)))
			request_forget_requirement(arena, context->matrix, &typed, name);
	}
	if (project->declared.has_environment_file)
		typed.variables = (struct strings){0};
	if (strings_contain(changed, PYTHON))
		typed.python = NULL;
	typed.typed = (struct strings){0};
	VEC_EACH(text, &typed.requirements)
		strings_add_once(arena, &typed.typed,
				 request_entry_name(arena, context->matrix, *text));
	return typed;
}

/* The first file of the main code that compiles at import, or NULL. */
static const char *find_compiling_file(const struct project *project)
{
	VEC_EACH(loader, &project->code.loaders)
		if (loader->reach > REACH_OTHER)
			return loader->name;
	return NULL;
}

static bool is_stated(const struct project_package *package)
{
	VEC_EACH(parsed, &package->binding)
		if (parsed->need.strength >= STRENGTH_MANIFEST)
			return true;
	return false;
}

/* One that cannot be had is left out, like a package that the main code starts without. */
static void add_natives(struct context *context, const struct strings *changed,
			const struct request *typed, struct project_plan *plan)
{
	struct arena *arena = context->arena;

	VEC_EACH(need, &plan->project.natives) {
		const char *name = request_entry_name(arena, context->matrix, need->text);
		const bool is_pin =
			need->native_versions == NATIVE_REQUIRED && !text_equal(name, need->text);

		if (request_asks_for(arena, context->matrix, typed, name))
			continue;
		need_add_native(arena, context->matrix, need, &plan->request);
		if (!is_pin || !strings_contain(changed, name))
			VEC_PUSH(arena, &plan->relax_policy.movable, name);
		if (!is_pin)
			VEC_PUSH(arena, &plan->relax_policy.optional, name);
	}
}

static void add_project(struct context *context, const struct strings *changed,
			const struct request *typed, struct project_plan *plan)
{
	const struct project *project = &plan->project;
	struct request *request = &plan->request;
	struct arena *arena = context->arena;

	request->require_hashes = project->declared.require_hashes || typed->require_hashes;
	/*
	 * Packages that only documents or imports ask for have no hashes, so --require-hashes
	 * leaves them out. The check reports any that is needed.
	 */
	VEC_EACH(package, &project->packages)
		if (!request_asks_for(context->arena, context->matrix, typed, (*package)->name) &&
		    (!request->require_hashes || (*package)->is_own || is_stated(*package)))
			add_package(context, *package, strings_contain(changed, (*package)->name),
				    plan, request);
	add_natives(context, changed, typed, plan);
	request->variables = project->declared.variables;
	VEC_EACH(bound, &project->bounds)
		VEC_PUSH(arena, &request->bounds, bound->text);
	add_documented_interpreter(arena, project, request);
	if (!typed->python && !strings_contain(changed, PYTHON))
		VEC_PUSH(arena, &plan->relax_policy.movable, PYTHON);
	request->no_binary = project->declared.no_binary;
	request->only_binary = project->declared.only_binary;
	request->pre = project->declared.pre;
	request->prefer_binary = project->declared.prefer_binary;
	request->exclude_newer = project->declared.exclude_newer;
	/* A project that forbids builds means those of its dependencies. */
	if (strings_contain(&request->only_binary, ":all:"))
		strings_extend(arena, &request->no_binary, &request->own);
	request->compiles_at_import = find_compiling_file(project);
}

/*
 * Unlike request_merge(), a constraint or a source that was typed leaves the project's own alone.
 */
static void add_typed(struct context *context, const struct request *typed, struct request *request)
{
	const struct request project = *request;
	struct request rest = *typed;

	rest.constraints = (struct strings){0};
	request_merge(context->arena, context->matrix, request, &rest);
	VEC_EACH(text, &typed->constraints)
		strings_add_once(context->arena, &request->constraints, *text);
	request->python_range = project.python_range;
	request->require_hashes = project.require_hashes;
	if (project.exclude_newer)
		request->exclude_newer = project.exclude_newer;
	if (request_asks_for(context->arena, context->matrix, typed, TORCH))
		request->cuda = typed->cuda;
	if (typed->python)
		strings_add_once(context->arena, &request->typed, PYTHON);
}

/*
 * A branch of another repository was last known to work on the project's last day, which may be
 * long after its era. One that the user has just added is meant as it is today.
 */
static void date_git_sources(struct context *context, const struct locked_set *earlier,
			     const struct strings *changed, struct project_plan *plan)
{
	struct request *request = &plan->request;
	const bool has_later_day = timestamp_parse(request->era) &&
				   text_equal(request->era, plan->era.date) && plan->era.latest &&
				   strcmp(plan->era.latest, request->era) > 0;

	VEC_EACH(text, &request->requirements) {
		const char *name = request_entry_name(context->arena, context->matrix, *text);
		const char *date = earlier ? request_value(&earlier->request.dates, name) : NULL;

		if (!strstr(*text, "@ git+") || request_value(&request->dates, name))
			continue;
		if (strings_contain(changed, name))
			date = REQUEST_NO_DATE;
		else if (context->options.era)
			date = NULL;
		else if (!date && has_later_day)
			date = plan->era.latest;
		if (date)
			VEC_PUSH(context->arena, &request->dates,
				 arena_printf(context->arena, "%s=%s", name, date));
	}
}

int project_plan_request(struct context *context, const struct locked_set *earlier,
			 const struct locked_set *other, struct project_plan *plan,
			 struct nearby_code *nearby, struct error *err)
{
	struct arena *arena = context->arena;
	struct project *project = &plan->project;
	const cJSON *needs = record_needs(arena, project);
	const cJSON *before = earlier ? json_get(earlier->request.project, "needs") : NULL;
	const struct strings changed =
		earlier ? record_changed_names(context, needs, &earlier->request)
			: (struct strings){0};
	const struct locked_set *locks[] = {other, earlier};
	struct request typed = {0}, now;

	if (request_from_options(context, &now, nearby, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(locks); i++) {
		const struct request part =
			locks[i] ? typed_earlier(context, project, locks[i], &changed)
				 : (struct request){0};

		request_merge(arena, context->matrix, &typed, &part);
	}
	if (context->options.constraint_files.count)
		typed.constraints = (struct strings){0};
	request_add_upgrades(context, earlier, &project->by_name, &now);
	request_note_typed(context, &now);
	request_merge(arena, context->matrix, &typed, &now);
	plan->request.python = typed.python;
	add_project(context, &changed, &typed, plan);
	if (plan->request.compiles_at_import)
		nearby->compiles_at_import = find_compiling_file(project);
	if (add_stated_interpreter(context, project, &plan->request, err) < 0)
		return -1;
	add_typed(context, &typed, &plan->request);
	request_warn_of_unmet(context, &project->declared);
	if (!plan->request.era)
		plan->request.era = plan->era.date;
	else if (!text_equal(plan->request.era, plan->era.date))
		plan->era.origin = context->options.era ? "--era" : "the lock";
	date_git_sources(context, earlier, &changed, plan);
	/* An edit that only moves an import to another line is no reason to rewrite the lock. */
	plan->record = json_new(arena);
	cJSON_AddItemToObject(plan->record, "needs",
			      cJSON_Duplicate(record_needs_differ(arena, needs, before) || !before
						      ? needs
						      : before,
					      true));
	record_put_list(plan->record, "extras", &project->choice.extras.wanted);
	record_put_list(plan->record, "groups", &project->choice.groups.wanted);
	record_bridged_uses(arena, project, plan->record);
	plan->request.project = plan->record;
	return 0;
}
