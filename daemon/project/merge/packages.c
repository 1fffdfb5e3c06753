/* From everything that a project says of each package to what is asked for, and how firmly. */
#include "formats/python/requirement.h"
#include "formats/python/wheel.h"
#include "formats/web/url.h"
#include "project/merge/merger.h"
#include "project/needs.h"
#include "sources/source_tree.h"
#include "sources/url_variables.h"

struct project_package *merger_package(struct merger *merger, const char *name)
{
	struct project *project = merger->project;
	struct project_package *package;

	name = matrix_canonical_name(merger->matrix, name);
	package = map_entry(merger->arena, &project->by_name, name, sizeof(*package));
	if (!package->name) {
		package->name = name;
		VEC_PUSH(merger->arena, &project->packages, package);
	}
	return package;
}

static bool constrains(const struct project_need *need)
{
	return need->strength >= STRENGTH_MANIFEST && !need->is_optional;
}

/* A document's link to a wheel is for one Python and one GPU, so only its version is kept. */
static const char *without_wheel_link(struct arena *arena, const char *text)
{
	const char *url = strstr(text, "@ ") ? strstr(text, "@ ") + strlen("@ ") : text;
	struct wheel_name wheel;

	if (!text_ends(url, ".whl") || text_ends(url, "-any.whl") ||
	    wheel_name_parse(arena, url_file_name(arena, url), &wheel, IGNORE_ERROR) < 0)
		return text;
	return arena_printf(arena, "%s==%s", wheel.name, version_public(arena, &wheel.version));
}

/*
 * Fails if an archive's address is dead. Any other fault is left for the planner to report, and an
 * archive may be in the store or the lab's cache.
 */
static int check_archive(struct merger *merger, const char *name, struct artifact *artifact,
			 struct error *err)
{
	const struct http_request request = {.url = artifact->url};
	struct catalog *catalog = merger->catalog;
	bool exists = true;

	if (catalog->settings->offline || catalog->settings->lab.url ||
	    location_has_variables(artifact->url) || !text_starts(artifact->url, "http") ||
	    (artifact->sha256 && store_lookup(merger->arena, &catalog->store, artifact->sha256)) ||
	    (merger->earlier && locked_find(&merger->earlier->packages, name, LOCKED_PYTHON)))
		return 0;
	if (http_exists(catalog->http, &request, &exists, err) < 0)
		return err->cause == CAUSE_SOURCE_UNREACHABLE ? -1 : 0;
	return exists ? 0
		      : error_set(err, STATUS_SOURCE, CAUSE_NOT_FOUND,
				  "there is no such file on the server");
}

/* Finds an unavailable source early, so that the other packages can still be installed. */
static int check_source(struct merger *merger, const struct requirement *requirement,
			struct error *err)
{
	const char *subdirectory;
	struct artifact artifact;

	if (!requirement->url || !merger->asks_sources)
		return 0;
	if (artifact_of_location(merger->catalog, requirement->url, &artifact, &subdirectory, err) <
	    0)
		return -1;
	return text_equal(artifact.source, SOURCE_URL)
		       ? check_archive(merger, requirement->name, &artifact, err)
		       : 0;
}

/* "clip" for "git+https://host/lab/CLIP.git@v1": a guess, for a source that cannot be read. */
static const char *likely_name(struct arena *arena, const char *location)
{
	const char *url = url_without_credentials(arena, location);
	size_t length = strcspn(url, "#");
	const char *name;

	while (length && url[length - 1] == '/')
		length--;
	name = url_file_name(arena, arena_strndup(arena, url, length));
	return name_normalise(arena, arena_strndup(arena, name, strcspn(name, ".@[")));
}

static int note_unavailable(struct merger *merger, const struct project_need *need,
			    const char *name, struct error *err)
{
	struct arena *arena = merger->arena;

	/* A bad line in a manifest is an error, but a source may just be down or private. */
	if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL ||
	    (constrains(need) && err->status == STATUS_USAGE && !strchr(need->text, '/')))
		return error_context(err, "%s", need->origin);
	name = name ? name : likely_name(arena, need->text);
	/*
	 * The index's package may replace one that only a document takes from git. One that a
	 * manifest or an import names there may be a fork, and is not replaced.
	 */
	merger_package(merger, name)->is_unavailable |=
		constrains(need) || need->strength == STRENGTH_CODE;
	VEC_PUSH(arena, &merger->project->left_out,
		 (struct missing_need){name, need->origin,
				       arena_printf(arena, "%s cannot be had: %s%s%s",
						    text_without_credentials(arena, need->text),
						    err->message, *err->advice ? "\n" : "",
						    err->advice)});
	return 0;
}

/* envd has sources of its own for torch and for what has a recipe, so a dead wheel's version does.
 */
static int replace_source(struct merger *merger, const struct project_need *need, const char *name,
			  struct error *err)
{
	struct project_need pinned = *need;

	pinned.text = without_wheel_link(merger->arena, need->text);
	if (pinned.text == need->text || need->hashes.count || err->status != STATUS_SOURCE ||
	    !(matrix_has_gpu_builds(merger->matrix, name) ||
	      matrix_find_recipe(merger->matrix, name)))
		return note_unavailable(merger, need, name, err);
	report_warning(merger->catalog->reporter, "name-mended",
		       "%s: taking %s, since its link is dead: %s", need->origin, pinned.text,
		       err->message);
	return merger_add(merger, &pinned, err);
}

int merger_add(struct merger *merger, const struct project_need *need, struct error *err)
{
	struct parsed_need parsed = {.need = *need};
	struct project_package *package;

	if (need->strength == STRENGTH_DOCUMENTATION)
		parsed.need.text = without_wheel_link(merger->arena, need->text);
	/* What nothing asks for is no reason to reach a source. */
	if (need_is_unnamed(&parsed.need) && (!merger->asks_sources || need->is_optional))
		return 0;
	if (need_parse(merger->catalog, &parsed.need, &parsed.requirement, err) < 0)
		return note_unavailable(merger, need, NULL, err);
	if (!need->is_optional && check_source(merger, &parsed.requirement, err) < 0)
		return replace_source(merger, need, parsed.requirement.name, err);
	package = merger_package(merger, parsed.requirement.name);
	VEC_PUSH(merger->arena, &package->needs, parsed);
	if (need->kind == NEED_PACKAGE && constrains(need))
		package->demand = DEMAND_DECLARED;
	else if (need->kind == NEED_PACKAGE && !need->is_optional && !package->demand)
		package->demand = DEMAND_OPTIONAL;
	return 0;
}

static int add_native(struct merger *merger, struct project_need need, struct error *err)
{
	if (!constrains(&need))
		return 0;
	if (need_check_native(merger->catalog, merger->asks_sources, &need, err) < 0)
		return error_context(err, "%s", need.origin);
	VEC_PUSH(merger->arena, &merger->project->natives, need);
	return 0;
}

static int add_needs(struct merger *merger, struct project_needs *needs, struct error *err)
{
	struct project *project = merger->project;
	struct missing_needs refused = {0};

	if (needs_translate_conda(merger->arena, merger->matrix,
				  merger->asks_sources ? merger->catalog : NULL, needs, err) < 0)
		return -1;
	needs_correct(merger->arena, merger->matrix, merger->catalog->reporter, needs, &refused);
	VEC_EACH(missing, &refused) {
		merger_package(merger, missing->name)->is_unavailable = true;
		VEC_PUSH(merger->arena, &project->left_out, *missing);
	}
	for (int strength = STRENGTH_LOCK; strength >= STRENGTH_DOCUMENTATION; strength--)
		VEC_EACH(need, &needs->entries)
			if (need->kind > NEED_OVERRIDE && need->kind != NEED_NATIVE &&
			    (int)need->strength == strength)
				VEC_PUSH(merger->arena, &project->interpreter, *need);
	VEC_EACH(need, &needs->entries)
		if ((need->kind <= NEED_OVERRIDE && merger_add(merger, need, err) < 0) ||
		    (need->kind == NEED_NATIVE && add_native(merger, *need, err) < 0))
			return -1;
	return 0;
}

/* An override ranks above everything, whichever file it is in. */
static int rank_of(const struct parsed_need *parsed)
{
	if (parsed->need.kind == NEED_OVERRIDE)
		return STRENGTH_TYPED + 1;
	return parsed->need.is_optional ? -1 : (int)parsed->need.strength;
}

static struct parsed_needs strongest_first(struct arena *arena,
					   const struct parsed_needs *parsed_needs)
{
	struct parsed_needs sorted = {0};

	for (int rank = STRENGTH_TYPED + 1; rank >= -1; rank--)
		VEC_EACH(parsed, parsed_needs)
			if (rank_of(parsed) == rank)
				VEC_PUSH(arena, &sorted, *parsed);
	return sorted;
}

/* Only pins and URLs are compared. Two ranges that conflict are left for the solver to relax. */
static bool can_both_hold(const struct requirement *leader, const struct requirement *other)
{
	const struct version *pin = specifiers_pin(&leader->specifiers);
	const struct version *other_pin = specifiers_pin(&other->specifiers);

	if (leader->url || other->url)
		return !leader->url && !leader->specifiers.clauses.count;
	if (pin)
		return specifiers_match(&other->specifiers, pin);
	return !other_pin || specifiers_match(&leader->specifiers, other_pin);
}

static bool is_overruled(const struct project_package *package, const struct parsed_need *parsed)
{
	VEC_EACH(leader, &package->binding) {
		const bool is_same_file = leader->need.kind == parsed->need.kind &&
					  text_equal(leader->need.manifest, parsed->need.manifest);

		if (leader->need.kind == NEED_OVERRIDE
			    ? parsed->need.kind != NEED_OVERRIDE
			    : !is_same_file &&
				      !can_both_hold(&leader->requirement, &parsed->requirement))
			return true;
	}
	return false;
}

static void bind_in_any_version(struct arena *arena, struct project_package *package,
				struct parsed_need parsed)
{
	parsed.need.hashes = (struct strings){0};
	parsed.need.editable = false;
	parsed.requirement.url = NULL;
	parsed.requirement.specifiers = (struct specifiers){.text = ""};
	parsed.requirement.text = requirement_rewrite(arena, &parsed.requirement,
						      parsed.requirement.written_name, "");
	VEC_PUSH(arena, &package->binding, parsed);
}

bool has_package_need(const struct parsed_needs *needs)
{
	VEC_EACH(parsed, needs)
		if (parsed->need.kind == NEED_PACKAGE)
			return true;
	return false;
}

static bool names_a_release(const struct parsed_need *parsed)
{
	return text_starts(parsed->requirement.specifiers.text, "==");
}

/* The first version wins, but "1.7 or later" gives way to a "1.9" that another page gives. */
static void consider_preferring(struct project_package *package, const struct parsed_need *parsed)
{
	const struct parsed_need *first = package->preferred;

	if (!parsed->requirement.specifiers.clauses.count)
		return;
	if (!first ||
	    (!names_a_release(first) && names_a_release(parsed) && !parsed->need.is_optional &&
	     specifiers_match(&first->requirement.specifiers,
			      &parsed->requirement.specifiers.clauses.items[0].version)))
		package->preferred = parsed;
}

static void choose_binding(struct arena *arena, struct project_package *package)
{
	package->needs = strongest_first(arena, &package->needs);
	VEC_EACH(parsed, &package->needs) {
		const bool may_ask = parsed->need.kind == NEED_PACKAGE && package->demand;

		if (constrains(&parsed->need) && !is_overruled(package, parsed)) {
			VEC_PUSH(arena, &package->binding, *parsed);
		} else if (constrains(&parsed->need)) {
			if (may_ask && (!has_package_need(&package->binding) ||
					parsed->requirement.extras.count))
				bind_in_any_version(arena, package, *parsed);
		} else {
			consider_preferring(package, parsed);
			if (!may_ask || has_package_need(&package->binding))
				continue;
			if (parsed->requirement.url && !package->binding.count)
				VEC_PUSH(arena, &package->binding, *parsed);
			else
				bind_in_any_version(arena, package, *parsed);
		}
	}
}

/*
 * `pip freeze` lists the CUDA wheels that its torch pulled in. Another torch needs others, so those
 * pins become constraints.
 */
static void leave_to_torch(const struct merger *merger, struct project_package *package)
{
	const struct project_package *torch = map_get(&merger->project->by_name, "torch");
	const enum package_role role = matrix_wheel_role(merger->matrix, package->name);

	if (!torch || !torch->demand || package->import ||
	    (role != ROLE_PART_OF_TORCH && role != ROLE_CUDA_RUNTIME && role != ROLE_CUDNN))
		return;
	VEC_EACH(parsed, &package->needs)
		if (!specifiers_pin(&parsed->requirement.specifiers))
			return;
	package->demand = DEMAND_NONE;
	VEC_EACH(parsed, &package->needs)
		if (parsed->need.kind == NEED_PACKAGE)
			parsed->need.kind = NEED_CONSTRAINT;
}

/* A package is not left out if another of its needs could be supplied. */
static void drop_supplied(struct project *project)
{
	size_t kept = 0;

	VEC_EACH(missing, &project->left_out) {
		const struct project_package *package = map_get(&project->by_name, missing->name);

		if (!package || !has_package_need(&package->binding))
			project->left_out.items[kept++] = *missing;
	}
	project->left_out.count = kept;
}

int project_merge_needs(struct catalog *catalog, bool asks_sources,
			const struct locked_set *earlier, struct project *project,
			struct error *err)
{
	struct merger merger = {catalog->arena,
				catalog,
				catalog->matrix,
				.project = project,
				.asks_sources = asks_sources,
				.earlier = earlier};

	if (add_needs(&merger, &project->declared, err) < 0 ||
	    add_needs(&merger, &project->documents.needs, err) < 0 ||
	    merge_own_packages(&merger, err) < 0 || merge_imports(&merger, err) < 0)
		return -1;
	VEC_EACH(package, &project->packages) {
		leave_to_torch(&merger, *package);
		if (!(*package)->is_unavailable)
			choose_binding(merger.arena, *package);
	}
	drop_supplied(project);
	merge_used_names(&merger);
	return 0;
}
