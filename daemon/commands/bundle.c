#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"
#include "commands/job.h"
#include "formats/web/url.h"
#include "install/bundle_contents.h"
#include "install/fetch_list.h"
#include "install/kept_build.h"
#include "install/lock_files.h"
#include "install/loop.h"
#include "store/bundle.h"
#include "store/usage.h"

enum {
	DOWNLOADS_AT_ONCE = 8
};

struct archive {
	struct artifact *artifact;
	struct download download;
	char sha256[SHA256_HEX_SIZE];
};

struct archives {
	struct http *http;
	struct VEC(struct archive) list;
};

static int download_one(void *context, size_t index, struct error *err)
{
	const struct archives *archives = context;
	struct archive *archive = &archives->list.items[index];

	return http_download(archives->http, &archive->download, archive->sha256, err);
}

static void add_member(struct arena *arena, struct bundle_members *members, const char *name,
		       const char *path)
{
	VEC_EACH(member, members)
		if (text_equal(member->name, name))
			return;
	VEC_PUSH(arena, members, (struct bundle_member){name, path});
}

static const char *find_archive(struct arena *arena, const struct bundle_members *members,
				const char *sha256)
{
	VEC_EACH(member, members)
		if (sha256 && text_starts(member->name, arena_printf(arena, "files/%s/", sha256)))
			return member->path;
	return NULL;
}

static int download_all(struct catalog *catalog, struct archives *archives, struct error *err)
{
	bool moved = false;

	if (parallel_for(archives->list.count, DOWNLOADS_AT_ONCE, download_one, archives, err) == 0)
		return 0;
	VEC_EACH(archive, &archives->list) {
		moved |= artifact_relocate(catalog, archive->artifact, err);
		archive->download.url = archive->artifact->url;
	}
	return moved ? parallel_for(archives->list.count, DOWNLOADS_AT_ONCE, download_one, archives,
				    err)
		     : -1;
}

/* The store keeps no archives, so they are fetched again. Builds then read these copies. */
static int gather_archives(struct job *job, const struct locked_set *set, const char *scratch,
			   struct bundle_members *members, struct error *err)
{
	struct arena *arena = job->arena;
	const struct fetch_list ready = fetch_list_for_sync(arena, set);
	struct archives archives = {.http = job->context->catalog->http};

	VEC_EACH(item, &ready) {
		struct artifact *artifact = &item->package->artifact;
		const char *name, *gathered = find_archive(arena, members, artifact->sha256);

		/* Several sets have most of their files in common. */
		if (gathered) {
			artifact->url = url_from_path(arena, gathered);
			continue;
		}
		if (artifact_locate(job->context->catalog, artifact, err) < 0)
			return -1;
		name = bundled_file_name(arena, artifact);
		VEC_PUSH(arena, &archives.list,
			 (struct archive){
				 .artifact = artifact,
				 .download = {.url = artifact->url,
					      .path = arena_printf(arena, "%s/%zu/%s", scratch,
								   archives.list.count, name),
					      .sha256 = artifact->sha256,
					      .size = artifact->size,
					      .prefix_bytes = artifact->prefix_bytes,
					      .label = name}});
	}
	if (download_all(job->context->catalog, &archives, err) < 0)
		return -1;
	VEC_EACH(archive, &archives.list) {
		archive->artifact->sha256 = archive->sha256;
		archive->artifact->url = url_from_path(arena, archive->download.path);
		add_member(arena, members, bundled_archive(arena, archive->artifact),
			   archive->download.path);
	}
	return 0;
}

static int gather_builds(struct job *job, const struct lock *lock, struct locked_set *set,
			 struct bundle_members *members, struct error *err)
{
	struct arena *arena = job->arena;
	struct install_result result = {0};
	bool any = false;

	VEC_EACH(package, &set->packages)
		any |= is_bundled_as_wheel(package);
	if (any &&
	    install_loop(job->context, &(struct install_task){.goal = GOAL_STORE, .given = set},
			 &result, err) < 0)
		return -1;
	VEC_EACH(package, &set->packages) {
		const char *wheel;

		if (!is_bundled_as_wheel(package))
			continue;
		wheel = kept_build_wheel(
			arena, kept_build_folder(job->context->catalog, package->build->key));
		if (!wheel)
			return error_errno(err, "the build of %s has been removed", package->name);
		add_member(arena, members,
			   path_join(arena, bundled_build(arena, lock, package), path_name(wheel)),
			   wheel);
	}
	return 0;
}

static void warn_of_what_stays(struct job *job, const struct locked_set *set)
{
	VEC_EACH(package, &set->packages) {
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
				set->python);
	}
}

static int gather_sets(struct job *job, const struct lock *lock, const char *scratch,
		       struct bundle_members *members, struct error *err)
{
	VEC_EACH(set, lock) {
		context_use_host(job->context, &set->host);
		if (gather_archives(job, set,
				    arena_printf(job->arena, "%s/%td", scratch, set - lock->items),
				    members, err) < 0 ||
		    gather_builds(job, lock, set, members, err) < 0)
			return -1;
		warn_of_what_stays(job, set);
	}
	return 0;
}

static int gather_lock(struct job *job, const struct lock *lock, const char *scratch,
		       struct bundle_members *members, struct error *err)
{
	const struct lock portable = lock_relative_to(
		job->arena, lock, lock_file_folder(job->arena, context_lock_path(job->context)));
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

int command_bundle(struct job *job, struct error *err)
{
	const char *output = json_string_or(job->options, "output", "envd.bundle"), *scratch;
	struct bundle_members members = {0};
	const char *path = context_lock_path(job->context);
	bool lacks_hashes = false;
	struct lock whole, lock;

	if (path_is_folder(output) || access(path_parent(job->arena, output), W_OK) < 0)
		return error_input(err, "'%s' is not a file that can be written", output);
	if (context_open(job->context, err) < 0 || require_lock(job->context, &whole, err) < 0)
		return -1;
	lock = whole;
	if (sets_narrow(job->context, &lock, err) < 0)
		return -1;
	VEC_EACH(set, &lock)
		lacks_hashes |= locked_set_lacks_hashes(set);
	if (scratch_make(job->arena, job->context->settings.home, "bundle", &scratch, err) < 0 ||
	    gather_sets(job, &lock, scratch, &members, err) < 0 ||
	    gather_lock(job, &lock, scratch, &members, err) < 0 ||
	    bundle_write(output, &members, err) < 0 ||
	    (lacks_hashes && access(path, W_OK) == 0 &&
	     write_lock_file(job->arena, path, &whole, err) < 0))
		return -1;
	put_plan(job, lock.items, NULL);
	put_sets(job, &lock);
	return describe_bundle(job, output, err);
}
