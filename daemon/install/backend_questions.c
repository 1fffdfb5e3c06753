#include "install/backend_questions.h"

#include "base/file.h"
#include "base/hash.h"
#include "db/recipe.h"
#include "install/apply.h"
#include "install/build_retry.h"
#include "install/kept_build.h"
#include "install/loop.h"
#include "sources/folder.h"
#include "sources/known_metadata.h"

/* The questions to one source's backend. */
struct inquiry {
	struct catalog *catalog;
	struct source_build source;
	bool is_estimate, may_fetch_torch;
	struct build_spec *work; /* NULL until the backend has to run */
	struct arena *scratch;   /* holds the build's prefix */
};

/* A setup.py may answer differently under another Python, torch or set of variables. */
static struct learned_key answer_key(struct arena *arena, const struct locked_set *set,
				     const struct locked_package *package, const char *question)
{
	const struct locked_build *build = package->build;
	const struct strings variables =
		request_build_variables(arena, &set->request, package->name);
	const char *circumstances =
		arena_printf(arena, "%s %s %s %s %d%s", question, set->python, set->host.machine,
			     build->uses_torch ? set->stack.torch : "", build->uses_cuda,
			     strings_join(arena, &variables, "\n"));

	return (struct learned_key){.kind = LEARNED_BACKEND_ANSWER,
				    &package->artifact,
				    build->subdirectory,
				    circumstances};
}

/*
 * The key under which an editable's answer outlasts edits to its C, C++ and CUDA files. Only an
 * install may go by that, since it compares the answer with the wheel that it then builds.
 */
static struct learned_key key_without_code(const struct inquiry *inquiry, struct learned_key key)
{
	struct arena *arena = inquiry->catalog->arena;
	struct buffer scripts = {.arena = arena};
	struct artifact *artifact;
	struct folder inputs;

	if (!key.artifact->is_editable || !inquiry->may_fetch_torch ||
	    !inquiry->source.package->build->uses_torch ||
	    folder_scan(arena, key.artifact->path, FOLDER_BUILD_INPUTS, &inputs, IGNORE_ERROR) < 0)
		return key;
	VEC_EACH(entry, &inputs.entries) {
		char content[SHA256_HEX_SIZE] = "";

		if (!path_matches(COMPILED_FILES, entry->name) &&
		    sha256_of_file(path_join(arena, inputs.root, entry->name), content,
				   IGNORE_ERROR) < 0)
			return key;
		buffer_printf(&scripts, "%s %s\n", content, entry->name);
	}
	artifact = arena_memdup(arena, key.artifact, sizeof(*artifact));
	artifact->sha256 = sha256_of(arena, buffer_slice(&scripts));
	key.artifact = artifact;
	return key;
}

/* Whether asking would first take a download of torch, which is too much for `resolve`. */
static bool awaits_torch(const struct inquiry *inquiry)
{
	const struct locked_build *build = inquiry->source.package->build;
	struct catalog *catalog = inquiry->catalog;
	const char *name = framework_name(catalog->matrix);
	const struct locked_package *torch = locked_find(&build->requires, name, LOCKED_PYTHON);

	if (strings_contain(&build->uses, name))
		torch = locked_find(&inquiry->source.set->packages, name, LOCKED_PYTHON);
	return torch && !inquiry->may_fetch_torch &&
	       !(torch->artifact.sha256 &&
		 store_lookup(catalog->arena, &catalog->store, torch->artifact.sha256));
}

/* Returns 1 with the answer, 0 if that would take a download of torch, or -1. */
static int ask(struct inquiry *inquiry, const char *question, struct slice *out, struct error *err)
{
	struct catalog *catalog = inquiry->catalog;
	const struct learned_key key =
		answer_key(catalog->arena, inquiry->source.set, inquiry->source.package, question);
	struct learned_key lasting;

	*out = learned_recall(catalog, key);
	if (out->data)
		return 1;
	lasting = key_without_code(inquiry, key);
	*out = learned_recall(catalog, lasting);
	if (out->data)
		return 1;
	if (awaits_torch(inquiry))
		return 0;
	if (!inquiry->work) {
		const int shared =
			shared_build_answer(catalog, &inquiry->source, question, out, err);

		if (shared != 0)
			return shared;
		inquiry->work = NEW(catalog->arena, struct build_spec);
		report_note(catalog->reporter, "asking %s's source what it needs",
			    inquiry->source.package->name);
		if (build_prepare(catalog, inquiry->scratch, &inquiry->source, inquiry->work, err) <
		    0)
			return -1;
	}
	if (build_ask(catalog->arena, inquiry->work, question, out, err) < 0)
		return -1;
	learned_keep(catalog, key, *out);
	learned_keep(catalog, lasting, *out);
	build_note_success(catalog, &inquiry->source);
	return 1;
}

/* Returns 1 if an answer was new to the plan, 0 if none was, or -1. */
static int inquire(struct inquiry *inquiry, struct error *err)
{
	struct locked_package *package = inquiry->source.package;
	struct locked_build *build = package->build;
	struct catalog *catalog = inquiry->catalog;
	const struct learned_key requires = {
		.kind = LEARNED_BUILD_REQUIRES, &package->artifact, build->subdirectory};
	struct strings required;
	struct slice answer;
	int known = ask(inquiry, ASK_REQUIRES, &answer, err);

	if (known <= 0)
		return known;
	required = strings_split(catalog->arena, answer.data, "\n");
	if (learned_keep(catalog, requires, answer) &&
	    !build_has_requirements(catalog, inquiry->source.set, build, &required))
		return 1;
	if (!inquiry->is_estimate)
		return 0;
	known = ask(inquiry, ASK_METADATA, &answer, err);
	if (known <= 0)
		return known;
	inquiry->is_estimate = false;
	return metadata_keep(catalog, &package->artifact, build->subdirectory, answer);
}

int backends_ask(struct catalog *catalog, struct plan *plan, const struct foreign_packages *foreign,
		 enum backend_need need, struct error *err)
{
	const struct strings estimates = plan->estimates;
	int reason = REPLAN_NONE;

	plan->estimates = (struct strings){0};
	VEC_EACH(package, &plan->set.packages) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const struct locked_build *build = package->build;
		struct build_fault fault = {0};
		struct inquiry inquiry = {.catalog = catalog,
					  .source = {&plan->set, package, foreign, .fault = &fault},
					  .is_estimate = strings_contain(&estimates, package->name),
					  .may_fetch_torch = need == BACKENDS_TO_BUILD,
					  .scratch = scratch};
		const cJSON *recipe;
		int result;

		/* A build that has its key comes from a lock, and was asked when that was made. */
		if (!build || build->key)
			continue;
		/*
		 * A project's own needs have been read, so showing its plan runs none of its code.
		 */
		if (need == BACKENDS_TO_SHOW &&
		    (!inquiry.is_estimate ||
		     strings_contain(&plan->set.request.own, package->name)))
			continue;
		if (build_recipe(catalog->arena, catalog->matrix, build, &recipe, err) < 0)
			return -1;
		if (recipe_source_is_pinned(recipe_source(recipe, build->label)))
			continue;
		result = inquire(&inquiry, err);
		if (result != 0)
			reason = result > 0 ? REPLAN_BACKEND_ANSWERED
					    : build_retry(catalog, &inquiry.source, err);
		if (reason < 0)
			return error_blame(err, package->name, package->version);
		if (inquiry.is_estimate)
			VEC_PUSH(catalog->arena, &plan->estimates, package->name);
	}
	return reason;
}

void backends_adopt_wheel_metadata(struct catalog *catalog, const struct locked_set *set)
{
	VEC_EACH(package, &set->packages) {
		struct slice text;

		if (!package->build)
			continue;
		text = learned_recall(catalog, (struct learned_key){.kind = LEARNED_METADATA,
								    &package->artifact,
								    package->build->subdirectory});
		if (text.data)
			learned_keep(catalog,
				     answer_key(catalog->arena, set, package, ASK_METADATA), text);
	}
}
