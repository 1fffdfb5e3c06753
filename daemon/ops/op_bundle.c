#include <sys/stat.h>

#include "base/file.h"
#include "base/parallel.h"
#include "formats/url.h"
#include "ops/bundled.h"
#include "ops/cargo.h"
#include "ops/kept_build.h"
#include "ops/realise.h"
#include "store/bundle.h"
#include "store/scratch.h"

enum {
	DOWNLOADS_AT_ONCE = 8
};

struct order {
	struct artifact *artifact;
	struct download download;
	char sha256[SHA256_HEX_SIZE];
};

struct orders {
	struct http *http;
	struct VEC(struct order) list;
};

static int download_one(void *context, size_t index, struct error *err)
{
	const struct orders *orders = context;
	struct order *order = &orders->list.items[index];

	return http_download(orders->http, &order->download, order->sha256, err);
}

static void add_member(struct arena *arena, struct bundle_members *members, const char *name,
		       const char *path)
{
	VEC_EACH(member, members)
		if (text_equal(member->name, name))
			return;
	VEC_PUSH(arena, members, (struct bundle_member){name, path});
}

static int download_all(struct catalog *catalog, struct orders *orders, struct error *err)
{
	bool moved = false;

	if (parallel_for(orders->list.count, DOWNLOADS_AT_ONCE, download_one, orders, err) == 0)
		return 0;
	VEC_EACH(order, &orders->list) {
		moved |= artifact_relocate(catalog, order->artifact, err);
		order->download.url = order->artifact->url;
	}
	return moved ? parallel_for(orders->list.count, DOWNLOADS_AT_ONCE, download_one, orders,
				    err)
		     : -1;
}

/* The store keeps no archives, so they are fetched again. Builds then read these copies. */
static int gather_archives(struct job *job, const struct lock *lock, const char *scratch,
			   struct bundle_members *members, struct error *err)
{
	struct arena *arena = job->arena;
	const struct stock cargo = cargo_of(arena, lock);
	struct orders orders = {.http = job->catalog->http};

	VEC_EACH(item, &cargo) {
		struct artifact *artifact = &item->package->artifact;
		const char *name;

		if (artifact_locate(job->catalog, artifact, err) < 0)
			return -1;
		name = bundled_file_name(arena, artifact);
		VEC_PUSH(arena, &orders.list,
			 (struct order){
				 .artifact = artifact,
				 .download = {.url = artifact->url,
					      .path = arena_printf(arena, "%s/%zu/%s", scratch,
								   orders.list.count, name),
					      .sha256 = artifact->sha256,
					      .size = artifact->size,
					      .prefix_bytes = artifact->prefix_bytes,
					      .label = name}});
	}
	if (download_all(job->catalog, &orders, err) < 0)
		return -1;
	VEC_EACH(order, &orders.list) {
		order->artifact->sha256 = order->sha256;
		order->artifact->url = url_from_path(arena, order->download.path);
		add_member(arena, members, bundled_archive(arena, order->artifact),
			   order->download.path);
	}
	return 0;
}

static int gather_builds(struct job *job, struct lock *lock, struct bundle_members *members,
			 struct error *err)
{
	struct arena *arena = job->arena;
	bool any = false;

	VEC_EACH(package, &lock->packages)
		any |= is_bundled_as_wheel(package);
	if (any && realise(job, lock, &(struct realisation){0}, err) < 0)
		return -1;
	VEC_EACH(package, &lock->packages) {
		const char *wheel;

		if (!is_bundled_as_wheel(package))
			continue;
		wheel = kept_build_wheel(arena, kept_build_folder(job, package->build->key));
		if (!wheel)
			return error_errno(err, "the build of %s has been removed", package->name);
		add_member(arena, members,
			   path_join(arena, bundled_build(arena, lock, package), path_name(wheel)),
			   wheel);
	}
	return 0;
}

static void warn_of_what_stays(struct job *job, const struct lock *lock)
{
	VEC_EACH(package, &lock->packages) {
		if (package->artifact.is_editable)
			report_warning(
				job->reporter, "not-bundled",
				"%s is editable: bring its folder along, and it is built there",
				package->name);
		if (text_equal(package->artifact.source, SOURCE_SYSTEM))
			report_warning(
				job->reporter, "not-bundled",
				"the lock uses the machine's own Python, so the other machine "
				"needs Python %s too",
				lock->python);
	}
}

static int gather_lock(struct job *job, const struct lock *lock, const char *scratch,
		       struct bundle_members *members, struct error *err)
{
	const struct lock portable = lock_relative_to(job->arena, lock, bundled_lock_folder(job));
	const char *path = path_join(job->arena, scratch, BUNDLED_LOCK);

	add_member(job->arena, members, BUNDLED_LOCK, path);
	return file_write(path, slice_of(lock_text(job->arena, &portable)), 0666, err);
}

static int describe_bundle(struct job *job, const char *path, struct error *err)
{
	char sha256[SHA256_HEX_SIZE];
	struct stat status;

	if (sha256_of_file(path, sha256, err) < 0)
		return -1;
	json_put(job->result, "bundle", path);
	json_put(job->result, "sha256", sha256);
	cJSON_AddNumberToObject(job->result, "bytes",
				stat(path, &status) == 0 ? (double)status.st_size : 0);
	return 0;
}

int op_bundle(struct job *job, struct error *err)
{
	const char *output = json_string_or(job->options, "output", "envd.bundle"), *scratch;
	struct bundle_members members = {0};
	bool completes_file;
	struct lock lock;

	if (path_is_folder(output) || access(path_parent(job->arena, output), W_OK) < 0)
		return error_input(err, "'%s' is not a file that can be written", output);
	if (job_open(job, err) < 0 || require_lock(job, &lock, err) < 0)
		return -1;
	completes_file = lock_lacks_hashes(&lock) && access(job_lock_path(job), W_OK) == 0;
	job->host = lock.host;
	job->catalog = catalog_new(job->arena, &job->settings, lock.host.machine, job->reporter);
	job->catalog->matrix = job->matrix;
	if (scratch_make(job->arena, job->settings.home, "bundle", &scratch, err) < 0 ||
	    gather_archives(job, &lock, scratch, &members, err) < 0 ||
	    gather_builds(job, &lock, &members, err) < 0 ||
	    gather_lock(job, &lock, scratch, &members, err) < 0 ||
	    bundle_write(output, &members, err) < 0 ||
	    (completes_file && write_lock_file(job, job_lock_path(job), &lock, err) < 0))
		return -1;
	warn_of_what_stays(job, &lock);
	job_show_plan(job, &lock);
	return describe_bundle(job, output, err);
}
