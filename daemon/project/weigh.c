/* From everything that a project says of each package to what is asked for, and how firmly. */
#include "base/file.h"
#include "formats/python/name.h"
#include "formats/python/wheel.h"
#include "formats/web/url.h"
#include "project/conda_terms.h"
#include "project/locations.h"
#include "project/weighing.h"
#include "sources/source_tree.h"

struct project_package *weighing_package(struct weighing *weighing, const char *name)
{
	struct project *project = weighing->project;
	struct project_package *package;

	name = matrix_canonical_name(weighing->matrix, name);
	package = map_get(&project->by_name, name);
	if (!package) {
		package = NEW(weighing->arena, struct project_package);
		package->name = name;
		map_put(weighing->arena, &project->by_name, name, package);
		VEC_PUSH(weighing->arena, &project->packages, package);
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

/* A source that is out of reach must not stop the rest from being installed. */
static int reach_source(struct weighing *weighing, const struct requirement *requirement,
			struct error *err)
{
	const char *subdirectory;
	struct artifact artifact;

	if (!requirement->url || !weighing->asks_sources)
		return 0;
	return artifact_of_location(weighing->catalog, requirement->url, &artifact, &subdirectory,
				    err);
}

/* "clip" for "git+https://host/lab/CLIP.git@v1", which is all that is known of one out of reach. */
static const char *likely_name(struct arena *arena, const char *location)
{
	const char *name = url_file_name(arena, url_without_credentials(arena, location));

	return name_normalise(arena, arena_strndup(arena, name, strcspn(name, ".@#[")));
}

static int note_out_of_reach(struct weighing *weighing, const struct project_need *need,
			     const char *name, struct error *err)
{
	struct arena *arena = weighing->arena;

	/* A manifest's bad line is the user's to mend, but a source may be down or private. */
	if (err->status == STATUS_CANCELLED || err->status == STATUS_LOCAL ||
	    (constrains(need) && err->status == STATUS_USAGE && !strchr(need->text, '/')))
		return error_context(err, "%s", need->origin);
	name = name ? name : likely_name(arena, need->text);
	/* The index's package may stand in for what a document took from git, but not for a fork.
	 */
	weighing_package(weighing, name)->is_out_of_reach |=
		constrains(need) || need->strength == STRENGTH_CODE;
	VEC_PUSH(arena, &weighing->project->left_out,
		 (struct project_gap){name, need->origin,
				      arena_printf(arena, "%s cannot be had: %s%s%s",
						   text_without_credentials(arena, need->text),
						   err->message, *err->advice ? "\n" : "",
						   err->advice)});
	return 0;
}

int weighing_add(struct weighing *weighing, const struct project_need *need,
		 struct project_package **out, struct error *err)
{
	struct claim claim = {.need = *need};

	*out = NULL;
	if (need->strength == STRENGTH_DOCUMENTATION)
		claim.need.text = without_wheel_link(weighing->arena, need->text);
	/* What nothing asks for is no reason to reach a source. */
	if (need_is_unnamed(&claim.need) && (!weighing->asks_sources || need->is_optional))
		return 0;
	if (need_parse(weighing->catalog, &claim.need, &claim.requirement, err) < 0)
		return note_out_of_reach(weighing, need, NULL, err);
	if (!need->is_optional && reach_source(weighing, &claim.requirement, err) < 0)
		return note_out_of_reach(weighing, need, claim.requirement.name, err);
	*out = weighing_package(weighing, claim.requirement.name);
	VEC_PUSH(weighing->arena, &(*out)->said, claim);
	if (need->kind == NEED_PACKAGE && constrains(need))
		(*out)->demand = DEMAND_DECLARED;
	else if (need->kind == NEED_PACKAGE && !need->is_optional && !(*out)->demand)
		(*out)->demand = DEMAND_OPTIONAL;
	return 0;
}

static int add_needs(struct weighing *weighing, struct project_needs *needs, struct error *err)
{
	struct project *project = weighing->project;
	struct project_gaps refused = {0};
	struct project_package *package;

	if (conda_terms_translate(weighing->arena, weighing->matrix,
				  weighing->asks_sources ? weighing->catalog : NULL, needs,
				  err) < 0 ||
	    needs_mend(weighing->arena, weighing->matrix, weighing->catalog->reporter, needs,
		       &refused, err) < 0)
		return -1;
	VEC_EACH(gap, &refused) {
		weighing_package(weighing, gap->name)->is_out_of_reach = true;
		VEC_PUSH(weighing->arena, &project->left_out, *gap);
	}
	for (int strength = STRENGTH_LOCK; strength >= STRENGTH_DOCUMENTATION; strength--)
		VEC_EACH(need, &needs->entries)
			if (need->kind > NEED_OVERRIDE && (int)need->strength == strength)
				VEC_PUSH(weighing->arena, &project->interpreter, *need);
	VEC_EACH(need, &needs->entries)
		if (need->kind <= NEED_OVERRIDE && weighing_add(weighing, need, &package, err) < 0)
			return -1;
	return 0;
}

/* An override leads whatever its file. The order of equals is kept. */
static int rank_of(const struct claim *claim)
{
	if (claim->need.kind == NEED_OVERRIDE)
		return STRENGTH_TYPED + 1;
	return constrains(&claim->need)  ? (int)claim->need.strength
	       : claim->need.is_optional ? -1
					 : (int)claim->need.strength;
}

static struct claims strongest_first(struct arena *arena, const struct claims *claims)
{
	struct claims sorted = {0};

	for (int rank = STRENGTH_TYPED + 1; rank >= -1; rank--)
		VEC_EACH(claim, claims)
			if (rank_of(claim) == rank)
				VEC_PUSH(arena, &sorted, *claim);
	return sorted;
}

/* Ranges that miss each other are left for the solver, which moves one. */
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

static bool is_overruled(const struct project_package *package, const struct claim *claim)
{
	VEC_EACH(leader, &package->binding) {
		const bool is_same_file = leader->need.kind == claim->need.kind &&
					  text_equal(leader->need.manifest, claim->need.manifest);

		if (leader->need.kind == NEED_OVERRIDE
			    ? claim->need.kind != NEED_OVERRIDE
			    : !is_same_file &&
				      !can_both_hold(&leader->requirement, &claim->requirement))
			return true;
	}
	return false;
}

static void bind_in_any_version(struct arena *arena, struct project_package *package,
				struct claim claim)
{
	claim.need.hashes = (struct strings){0};
	claim.need.editable = false;
	claim.requirement.url = NULL;
	claim.requirement.specifiers = (struct specifiers){.text = ""};
	claim.requirement.text =
		requirement_rewrite(arena, &claim.requirement, claim.requirement.written_name, "");
	VEC_PUSH(arena, &package->binding, claim);
}

static bool is_asked_for(const struct project_package *package)
{
	VEC_EACH(claim, &package->binding)
		if (claim->need.kind == NEED_PACKAGE)
			return true;
	return false;
}

static bool names_a_release(const struct claim *claim)
{
	return text_starts(claim->requirement.specifiers.text, "==");
}

/* The first version leads, but "1.7 or later" is sharpened by a "1.9" that another page gives. */
static void consider_preferring(struct project_package *package, const struct claim *claim)
{
	const struct claim *first = package->preferred;

	if (!claim->requirement.specifiers.clauses.count)
		return;
	if (!first ||
	    (!names_a_release(first) && names_a_release(claim) && !claim->need.is_optional &&
	     specifiers_match(&first->requirement.specifiers,
			      &claim->requirement.specifiers.clauses.items[0].version)))
		package->preferred = claim;
}

static void bind_claims(struct arena *arena, struct project_package *package)
{
	package->said = strongest_first(arena, &package->said);
	VEC_EACH(claim, &package->said) {
		const bool may_ask = claim->need.kind == NEED_PACKAGE && package->demand;

		if (constrains(&claim->need) && !is_overruled(package, claim)) {
			VEC_PUSH(arena, &package->binding, *claim);
		} else if (constrains(&claim->need)) {
			if (may_ask && (!is_asked_for(package) || claim->requirement.extras.count))
				bind_in_any_version(arena, package, *claim);
		} else {
			consider_preferring(package, claim);
			if (!may_ask || is_asked_for(package))
				continue;
			if (claim->requirement.url && !package->binding.count)
				VEC_PUSH(arena, &package->binding, *claim);
			else
				bind_in_any_version(arena, package, *claim);
		}
	}
}

/* A frozen list names what its torch brought along, which another torch would not use. */
static void leave_to_torch(const struct weighing *weighing, struct project_package *package)
{
	const struct project_package *torch = map_get(&weighing->project->by_name, "torch");
	const enum package_role role = matrix_wheel_role(weighing->matrix, package->name);

	if (!torch || !torch->demand || package->import ||
	    (role != ROLE_PART_OF_TORCH && role != ROLE_CUDA_RUNTIME && role != ROLE_CUDNN))
		return;
	VEC_EACH(claim, &package->said)
		if (!specifiers_pin(&claim->requirement.specifiers))
			return;
	package->demand = DEMAND_NONE;
	VEC_EACH(claim, &package->said)
		if (claim->need.kind == NEED_PACKAGE)
			claim->need.kind = NEED_CONSTRAINT;
}

/* A source that came from elsewhere after all is no gap. */
static void drop_filled_gaps(struct project *project)
{
	size_t kept = 0;

	VEC_EACH(gap, &project->left_out) {
		const struct project_package *package = map_get(&project->by_name, gap->name);

		if (!package || !is_asked_for(package))
			project->left_out.items[kept++] = *gap;
	}
	project->left_out.count = kept;
}

int project_weigh(struct catalog *catalog, bool asks_sources, struct project *project,
		  struct error *err)
{
	struct weighing weighing = {catalog->arena, catalog, catalog->matrix, .project = project,
				    .asks_sources = asks_sources};

	if (matrix_names(weighing.matrix, &weighing.names, err) < 0 ||
	    add_needs(&weighing, &project->declared, err) < 0 ||
	    add_needs(&weighing, &project->documents.needs, err) < 0 ||
	    weigh_own_packages(&weighing, err) < 0 || weigh_imports(&weighing, err) < 0)
		return -1;
	VEC_EACH(package, &project->packages) {
		leave_to_torch(&weighing, *package);
		if (!(*package)->is_out_of_reach)
			bind_claims(weighing.arena, *package);
	}
	drop_filled_gaps(project);
	weigh_used_names(&weighing);
	return 0;
}
