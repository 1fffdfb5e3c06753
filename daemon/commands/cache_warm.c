/*
 * Fetching and building ahead for a fleet. A member's `sync` takes the lock as it is, but its
 * `install` plans for its own GPUs, and they are part of a build's key. So each gets a plan too.
 */
#include "base/file.h"
#include "commands/cache_verbs.h"
#include "formats/web/url.h"
#include "install/fetch_list.h"
#include "install/install.h"
#include "install/kept_build.h"
#include "install/lock_files.h"
#include "install/planning.h"
#include "install/request_reader.h"
#include "net/cache_client.h"

static int send_to_lab(struct job *job, struct locked_package *package, struct error *err)
{
	struct artifact *artifact = &package->artifact;
	struct http *http = job->context->catalog->http;
	int kept;

	if (text_equal(artifact->source, SOURCE_PATH))
		return 0;
	if (!artifact->commit && artifact_locate(job->context->catalog, artifact, err) < 0)
		return -1;
	if (url_to_path(job->arena, artifact->commit ? artifact->path : artifact->url))
		return 0;
	kept = artifact->commit
		       ? cache_client_prime_commit(http, artifact->path, artifact->commit, err)
		       : cache_client_prime(http, artifact->url, artifact->sha256,
					    artifact->prefix_bytes, err);
	if (kept == 0 && cache_client_is_usable(http))
		report_warning(job->reporter, "not-cached",
			       "the lab's cache does not keep %s %s: its source is not among the "
			       "server's, or out of its reach",
			       package->name, package->version);
	return kept < 0 ? -1 : 0;
}

/*
 * What this home had already has not passed through the lab's cache, so the cache is told to fetch
 * it. That includes the sources of builds, which members read when they plan.
 */
static int finish(struct job *job, const char *name, const struct locked_set *set,
		  struct error *err)
{
	const struct fetch_list ready = fetch_list_for_sync(job->arena, set);
	cJSON *item, *builds;

	VEC_EACH(each, &ready)
		if (send_to_lab(job, each->package, err) < 0)
			return -1;
	VEC_EACH(package, &set->packages)
		if (package->build && send_to_lab(job, package, err) < 0)
			return -1;
	item = json_append(json_get(job->result, "warmed"));
	json_put(item, "for", name);
	cJSON_AddItemToObject(item, "stack", locked_stack_json(job->arena, set));
	builds = cJSON_AddArrayToObject(item, "builds");
	VEC_EACH(package, &set->packages) {
		cJSON *build;

		shared_build_note_editable(job->context->catalog, package);
		if (!package->build || package->artifact.is_editable)
			continue;
		build = json_append(builds);
		json_put(build, "name", package->name);
		json_put(build, "key", package->build->key);
	}
	return 0;
}

/* A machine that no set serves is reported, and the others are still warmed. */
static int warm_host(struct job *job, const char *name, const struct request *request,
		     const struct locked_set *earlier, struct error *err)
{
	const struct install_task task = {
		.goal = GOAL_STORE, .request = request, .earlier = earlier};
	struct install_result result = {0};

	report_note(job->reporter, "warming for %s", name);
	if (install_loop(job->context, &task, &result, err) == 0)
		return finish(job, name, &result.plan.set, err);
	if (err->status != STATUS_PROBLEM)
		return error_context(err, "for %s", name);
	put_cause(job->arena, job->result, cause_name(err->cause),
		  arena_printf(job->arena, "for %s: %s", name, err->message), NULL, NULL);
	return 0;
}

static int warm_members(struct job *job, const struct request *request,
			const struct locked_set *earlier, struct error *err)
{
	struct fleet members;

	if (fleet_members(job->context, &members, err) < 0)
		return -1;
	if (!members.count && !earlier)
		return warm_host(job, "this machine", request, NULL, err);
	VEC_EACH(member, &members) {
		job->context->host = member->host;
		if (warm_host(job, member->value, request, earlier, err) < 0)
			return -1;
	}
	return 0;
}

static bool takes_lock(const struct job *job)
{
	return !options_name_packages(&job->context->options) &&
	       (json_get(job->options, "lock") || path_exists(context_lock_path(job->context)));
}

static int begin(struct job *job, struct error *err)
{
	if (cache_require_lab(job, err) < 0)
		return -1;
	/*
	 * Builds are always published here, and pages are fetched anew so that the lab's cache sees
	 * them.
	 */
	job->context->settings.lab.publish = true;
	job->context->catalog->max_age = 0;
	cJSON_AddArrayToObject(job->result, "warmed");
	return 0;
}

static int warm_sets(struct job *job, const struct lock *lock, struct error *err)
{
	VEC_EACH(set, lock) {
		struct install_result result = {0};

		context_use_host(job->context, &set->host);
		if (install_loop(job->context,
				 &(struct install_task){.goal = GOAL_STORE, .given = set}, &result,
				 err) < 0 ||
		    finish(job, set->name ? set->name : context_lock_path(job->context), set, err) <
			    0)
			return -1;
	}
	return 0;
}

/* With several sets, a member's `install` plans for the machine of its set, and finds the same
 * builds. */
static int warm_lock(struct job *job, struct error *err)
{
	struct lock lock;

	if (context_open(job->context, err) < 0 || require_lock(job->context, &lock, err) < 0)
		return -1;
	if (lock.count > 1) {
		if (sets_narrow(job->context, &lock, err) < 0)
			return -1;
		context_use_host(job->context, &lock.items->host);
		return begin(job, err) < 0 ? -1 : warm_sets(job, &lock, err);
	}
	if (context_choose_host(job->context, lock.items, err) < 0 || begin(job, err) < 0 ||
	    warm_sets(job, &lock, err) < 0)
		return -1;
	return warm_members(job, &lock.items->request, lock.items, err);
}

static int warm_each(struct job *job, struct error *err)
{
	struct install_result result = {0};

	if (context_open(job->context, err) < 0)
		return -1;
	context_use_host(job->context, &job->context->detection.host);
	if (begin(job, err) < 0 || install_plan_lock(job->context, GOAL_STORE, &result, err) < 0)
		return -1;
	return warm_sets(job, &result.lock, err);
}

static int warm_request(struct job *job, struct error *err)
{
	struct nearby_code nearby = {0};
	struct project_needs asked;
	struct request request;

	if (request_read_files(job->context, &asked, err) < 0 ||
	    context_open(job->context, err) < 0 ||
	    context_choose_host(job->context, NULL, err) < 0 || begin(job, err) < 0 ||
	    request_from_needs(job->context, &asked, &request, &nearby, err) < 0)
		return -1;
	put_nearby_code(job, &nearby);
	if (request.requirements.count)
		return warm_members(job, &request, NULL, err);
	error_input(err, "there is nothing to warm the cache with");
	return error_advice(err, "Name packages, -r FILE or --lock FILE.");
}

int cache_warm(struct job *job, struct error *err)
{
	if ((job->context->options.each ? warm_each
	     : takes_lock(job)          ? warm_lock
					: warm_request)(job, err) < 0)
		return -1;
	if (!cache_client_is_usable(job->context->catalog->http))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the lab's cache failed on the way, so it is not warm");
	return 0;
}
