#include "server/pull.h"

#include <fcntl.h>
#include <time.h>

#include "base/disk.h"
#include "base/file.h"
#include "server/bucket.h"
#include "server/metrics.h"
#include "server/public.h"
#include "server/pulling.h"
#include "sources/git.h"

enum {
	REFUSAL_SECONDS = 60,
	FIRST_GIT_ROOM = 1 << 20,
	LAST_GIT_ROOM = 1 << 30,
};

int pull_find_copy(struct arena *arena, const struct lab *lab, const struct wanted *wanted,
		   struct content *out, struct error *err)
{
	struct resource *resource = &out->resource;
	int found = 0;

	*out = (struct content){.blob.fd = -1};
	if (wanted->sha256) {
		*resource = (struct resource){.status = HTTP_OK, .sha256 = wanted->sha256};
		found = shelf_open(arena, lab, wanted->sha256, &out->blob, err);
		if (found > 0)
			found = public_may_give(lab, wanted->sha256, err);
		if (found != 0)
			return found < 0 ? -1 : COPY_FRESH;
	}
	found = lab_resource_find(arena, lab->db, wanted->key, resource, err);
	if (found > 0 && resource->sha256)
		found = wanted->sha256 && !text_equal(wanted->sha256, resource->sha256)
				? 0
				: shelf_open(arena, lab, resource->sha256, &out->blob, err);
	if (found <= 0)
		return found;
	found = resource->sha256 ? public_may_give(lab, resource->sha256, err) : 1;
	if (found <= 0)
		return found < 0 ? -1 : COPY_WITHHELD;
	if (!resource->sha256 && resource->checked < time(NULL) - REFUSAL_SECONDS)
		return COPY_STALE;
	return resource->checked >= wanted->checked_since ? COPY_FRESH : COPY_STALE;
}

static int begin_bucket(void *context, int64_t size, struct error *err)
{
	struct pulling *pulling = context;

	(void)err;
	if (!pulling->announced)
		pulling_announce(pulling, size);
	pulling->position = 0;
	return 0;
}

/* Returns whether the bucket had it. */
static int pull_bucket(struct pulling *pulling, struct error *err)
{
	struct bucket *bucket = pulling->lab->bucket;
	const char *name = bucket_blob_name(pulling->arena, pulling->wanted->sha256);
	int found = public_may_give_anywhere(pulling->lab, pulling->wanted->sha256, err);
	struct error removal;

	if (found > 0)
		found = bucket_stream(
			bucket, name,
			&(struct bucket_receiver){begin_bucket, pulling_append, pulling}, err);
	if (found < 0 && pulling->wanted->url) {
		lab_warn(pulling->lab, err);
		return 0;
	}
	if (found <= 0)
		return found;
	if (pulling_keep(pulling, name, err) == 0)
		return 1;
	/* So that the next try goes upstream, or the build can be published again. */
	if (err->cause == CAUSE_HASH_MISMATCH && bucket_remove(bucket, name, &removal) < 0)
		lab_warn(pulling->lab, &removal);
	return error_context(err, "in the bucket");
}

static int append_file(struct pulling *pulling, const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	char chunk[CHUNK_BYTES];
	ssize_t got = -1;

	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		if (pulling_append(pulling, (struct slice){chunk, (size_t)got}, err) < 0)
			return -1;
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

/* The repository is fetched into a home of its own, so that only the pack takes up room. */
static int make_pack(struct arena *arena, const struct pulling *pulling, const char *pack,
		     struct error *err)
{
	const struct lab *lab = pulling->lab;
	struct settings *settings = arena_memdup(arena, &lab->settings, sizeof(*settings));

	if (folder_make_temporary(arena, path_join(arena, lab->root, "tmp/git"), &settings->home,
				  err) < 0)
		return -1;
	return git_source_pack(http_new(arena, settings, NULL), pulling->wanted->url,
			       pulling->wanted->commit, pack, err);
}

/* A repository's size is unknown beforehand, so each try on a full disk gets more room. */
static int make_pack_with_room(const struct pulling *pulling, const char *pack, struct error *err)
{
	for (int64_t room = FIRST_GIT_ROOM;; room *= 2) {
		AUTO_ARENA struct arena *scratch = arena_new();

		if (make_pack(scratch, pulling, pack, err) == 0)
			return 0;
		if (room > LAST_GIT_ROOM ||
		    (err->cause != CAUSE_DISK_FULL &&
		     (err->status != STATUS_LOCAL || disk_free(pack) >= FIRST_GIT_ROOM)) ||
		    !shelf_make_room(pulling->lab, room))
			return -1;
	}
}

static int pull_commit(struct pulling *pulling, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct lab *lab = pulling->lab;
	const struct wanted *wanted = pulling->wanted;
	char *pack = arena_printf(scratch, "%s.pack", pulling->intake.path);

	remove_with_arena(scratch, pack);
	if (make_pack_with_room(pulling, pack, err) < 0)
		return -1;
	metrics_add(lab->metrics, COUNT_UPSTREAM_DOWNLOADS, 1);
	pulling->content->downloaded = true;
	if (append_file(pulling, pack, err) < 0 || pulling_keep(pulling, wanted->commit, err) < 0)
		return -1;
	metrics_add(lab->metrics, COUNT_UPSTREAM_BYTES, pulling->content->blob.size);
	return lab_resource_put(lab->db, &pulling->content->resource, err);
}

static int want_no_body(void *context, const struct response *response, struct error *err)
{
	(void)context, (void)response, (void)err;
	return TRANSFER_ENOUGH;
}

static int probe(struct pulling *pulling, struct error *err)
{
	struct arena *arena = pulling->arena;
	struct settings *settings = arena_memdup(arena, &pulling->lab->settings, sizeof(*settings));
	struct transfer transfer = {.url = pulling->wanted->url, .begin = want_no_body};
	struct resource *resource = &pulling->content->resource;
	struct response response;

	settings->anonymous = false;
	if (transfer_run(arena, http_new(arena, settings, NULL), &transfer, &response, err) < 0)
		return -1;
	if (response.status != HTTP_OK && response.status != HTTP_NOT_FOUND &&
	    response.status != HTTP_GONE && response.status != HTTP_FORBIDDEN)
		return transfer_refused(&transfer, &response, err);
	*resource = pulling_resource(pulling, &(struct response){.status = response.status});
	return lab_resource_put(pulling->lab->db, resource, err);
}

int pull(struct arena *arena, const struct lab *lab, struct http *http, struct flight *flight,
	 const struct wanted *wanted, struct content *out, struct error *err)
{
	struct pulling pulling = {.arena = arena,
				  .lab = lab,
				  .flight = flight,
				  .wanted = wanted,
				  .content = out,
				  .size = -1};
	struct content copy;
	/* Another flight may have landed since the caller looked. */
	const int kind = pull_find_copy(arena, lab, wanted, &copy, err);
	bool has_validator;
	int found = 0;

	*out = kind == COPY_FRESH ? copy : (struct content){.blob.fd = -1};
	if (kind < 0 || kind == COPY_FRESH)
		return kind < 0 ? -1 : 0;
	if (wanted->is_probe)
		return probe(&pulling, err);
	/* A page may show a stranger less under the same validator, so a withheld one is fetched.
	 */
	has_validator = copy.resource.sha256 &&
			(kind == COPY_STALE || (kind == COPY_WITHHELD && !wanted->is_page));
	if (intake_open(arena, lab, &pulling.intake, err) < 0)
		return -1;
	out->resource = pulling_resource(&pulling, &(struct response){.status = HTTP_OK});
	if (wanted->commit)
		return pull_commit(&pulling, err);
	if (lab->bucket && wanted->sha256)
		found = pull_bucket(&pulling, err);
	if (found != 0)
		return found < 0 ? -1 : 0;
	if (wanted->url)
		return pull_upstream(&pulling, http, has_validator ? &copy : NULL, err);
	out->resource.status = HTTP_NOT_FOUND;
	return 0;
}

int pull_share(const struct lab *lab, const struct wanted *wanted, const struct content *content,
	       struct error *err)
{
	if (!lab->bucket || !content->downloaded || content->resource.status != HTTP_OK ||
	    wanted->is_page || wanted->commit)
		return 0;
	if (!lab->is_private && public_tell_bucket(lab, content->resource.sha256, err) < 0)
		return -1;
	return bucket_put_blob(lab->bucket, content->resource.sha256, content->blob, err);
}
