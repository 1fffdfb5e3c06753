/*
 * Fetching and building ahead for a fleet. A member's `sync` takes the lock as it is, but its
 * `install` plans for its own GPUs, and they are part of a build's key. So each gets a plan too.
 */
#include "base/file.h"
#include "formats/url.h"
#include "net/lab.h"
#include "ops/asking.h"
#include "ops/cache_verbs.h"
#include "ops/cargo.h"
#include "ops/fleet.h"
#include "ops/settle.h"

static int hand_over(struct job *job, struct locked_package *package, struct error *err)
{
	struct artifact *artifact = &package->artifact;
	struct http *http = job->catalog->http;
	int kept;

	if (text_equal(artifact->source, SOURCE_PATH))
		return 0;
	if (!artifact->commit && artifact_locate(job->catalog, artifact, err) < 0)
		return -1;
	if (url_to_path(job->arena, artifact->commit ? artifact->path : artifact->url))
		return 0;
	kept = artifact->commit ? lab_prime_commit(http, artifact->path, artifact->commit, err)
				: lab_prime(http, artifact->url, artifact->sha256,
					    artifact->prefix_bytes, err);
	if (kept == 0 && lab_is_usable(http))
		report_warning(job->reporter, "not-cached",
			       "the lab's cache does not keep %s %s: its source is not among the "
			       "server's, or out of its reach",
			       package->name, package->version);
	return kept < 0 ? -1 : 0;
}

/* What this home had already has not passed through the cache. Planning reads sources too. */
static int finish(struct job *job, const char *name, const struct lock *lock, struct error *err)
{
	const struct stock cargo = cargo_of(job->arena, lock);
	cJSON *item, *builds;

	VEC_EACH(each, &cargo)
		if (hand_over(job, each->package, err) < 0)
			return -1;
	VEC_EACH(package, &lock->packages)
		if (package->build && hand_over(job, package, err) < 0)
			return -1;
	item = json_append(json_get(job->result, "warmed"));
	json_put(item, "for", name);
	cJSON_AddItemToObject(item, "stack", lock_stack_json(job->arena, lock));
	builds = cJSON_AddArrayToObject(item, "builds");
	VEC_EACH(package, &lock->packages) {
		cJSON *build;

		if (!package->build || package->artifact.is_editable)
			continue;
		build = json_append(builds);
		json_put(build, "name", package->name);
		json_put(build, "key", package->build->key);
	}
	return 0;
}

/* A machine that no set serves is a problem, but no reason to leave the others cold. */
static int warm_host(struct job *job, const char *name, const struct request *request,
		     const struct lock *earlier, struct error *err)
{
	struct lock lock;
	cJSON *cause;

	report_note(job->reporter, "warming for %s", name);
	if (job_plan(job, SCOPE_ENVIRONMENT, request, earlier, &lock, err) == 0 &&
	    settle(job, request, earlier, &(struct realisation){0}, true, &lock, err) == 0)
		return finish(job, name, &lock, err);
	if (err->status != STATUS_PROBLEM)
		return error_context(err, "for %s", name);
	cause = json_append(json_get(job->result, "causes"));
	json_put(cause, "code", cause_name(err->cause));
	json_put(cause, "message",
		 text_without_credentials(
			 job->arena, arena_printf(job->arena, "for %s: %s", name, err->message)));
	json_put_or_null(cause, "advice", NULL);
	json_put_or_null(cause, "fix", NULL);
	return 0;
}

static int warm_members(struct job *job, const struct request *request, const struct lock *earlier,
			struct error *err)
{
	struct members members;

	if (fleet_members(job, &members, err) < 0)
		return -1;
	if (!members.count && !earlier)
		return warm_host(job, "this machine", request, NULL, err);
	VEC_EACH(member, &members) {
		job->host = member->host;
		if (warm_host(job, member->value, request, earlier, err) < 0)
			return -1;
	}
	return 0;
}

static bool takes_lock(const struct job *job)
{
	return !job->operands.count && !json_get(job->options, "requirement") &&
	       !json_get(job->options, "editable") &&
	       (json_get(job->options, "lock") || path_exists(job_lock_path(job)));
}

static int begin(struct job *job, const struct lock *lock, struct error *err)
{
	if (job_choose_host(job, lock, err) < 0 || cache_require_lab(job, err) < 0)
		return -1;
	/* Sharing is what this command is for, and the cache has to see every page. */
	job->settings.lab.publish = true;
	job->catalog->max_age = 0;
	cJSON_AddArrayToObject(job->result, "warmed");
	return 0;
}

static int warm_lock(struct job *job, struct error *err)
{
	struct lock lock;

	if (job_open(job, err) < 0 || require_lock(job, &lock, err) < 0 ||
	    begin(job, &lock, err) < 0 || realise(job, &lock, &(struct realisation){0}, err) < 0 ||
	    finish(job, job_lock_path(job), &lock, err) < 0)
		return -1;
	return warm_members(job, &lock.request, &lock, err);
}

static int warm_request(struct job *job, struct error *err)
{
	struct project_needs asked;
	struct request request;

	if (asking_read(job, &asked, err) < 0 || job_open(job, err) < 0 ||
	    begin(job, NULL, err) < 0 || asking_to_request(job, &asked, &request, err) < 0)
		return -1;
	if (request.requirements.count)
		return warm_members(job, &request, NULL, err);
	error_input(err, "there is nothing to warm the cache with");
	return error_advice(err, "Name packages, -r FILE or --lock FILE.");
}

int cache_warm(struct job *job, struct error *err)
{
	if ((takes_lock(job) ? warm_lock : warm_request)(job, err) < 0)
		return -1;
	if (!lab_is_usable(job->catalog->http))
		return error_set(err, STATUS_SOURCE, CAUSE_SOURCE_FAILED,
				 "the lab's cache failed on the way, so it is not warm");
	return 0;
}
