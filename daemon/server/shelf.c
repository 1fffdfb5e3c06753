#include "server/shelf.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/disk.h"
#include "base/file.h"
#include "server/metrics.h"

enum {
	/* A file in demand would otherwise cost a write for each request. */
	TOUCH_INTERVAL_MS = 100,
	/* The least that is freed on a full disk, so that the database can note it. */
	LEAST_FREED_BYTES = 128 << 10,
};

/* Held while a file and its row may disagree. Writing a row may evict, so it is recursive. */
static pthread_mutex_t changing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static const char *blob_path(struct arena *arena, const struct lab *lab, const char *sha256)
{
	return arena_printf(arena, "%s/blobs/%.2s/%s", lab->root, sha256, sha256);
}

static int open_for(struct arena *arena, const char *path, int flags)
{
	const int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd >= 0)
		close_with_arena(arena, fd);
	return fd;
}

/* No program can set a ctime, so an edit cannot be hidden. */
static int64_t stamp_of(const struct stat *status)
{
	return (int64_t)status->st_ctim.tv_sec * 1000000000 + status->st_ctim.tv_nsec;
}

static int record(const struct lab *lab, const char *sha256, const struct stat *status,
		  struct error *err)
{
	return lab_blob_put(lab->db, sha256,
			    (struct blob_row){status->st_size, stamp_of(status), wall_clock_ms()},
			    err);
}

static int discard(const struct lab *lab, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = blob_path(scratch, lab, sha256);

	if (unlink(path) < 0 && errno != ENOENT)
		return error_errno(err, "cannot remove '%s'", path);
	return lab_blob_forget(lab->db, sha256, err);
}

enum finding {
	ABSENT,
	INTACT,
	UNCHECKED,
};

static int examine(struct arena *arena, const struct lab *lab, const char *sha256, struct blob *out,
		   struct stat *status, struct error *err)
{
	const char *path = blob_path(arena, lab, sha256);
	struct blob_row row = {0};

	out->fd = open_for(arena, path, O_RDONLY);
	if (out->fd < 0 && errno == ENOENT)
		return ABSENT;
	if (out->fd < 0 || fstat(out->fd, status) < 0)
		return error_errno(err, "cannot read '%s'", path);
	out->size = status->st_size;
	if (lab_blob_find(lab->db, sha256, &row, err) < 0)
		return -1;
	if (row.stamp != stamp_of(status) || row.size != out->size)
		return UNCHECKED;
	/* A full disk is no reason to withhold it. */
	if (llabs(wall_clock_ms() - row.used_ms) >= TOUCH_INTERVAL_MS &&
	    lab_blob_touch(lab->db, sha256, wall_clock_ms(), err) < 0)
		lab_warn(lab, err);
	return INTACT;
}

static int open_and_check(struct arena *arena, const struct lab *lab, const char *sha256,
			  struct blob *out, struct error *err)
{
	const char *path = blob_path(arena, lab, sha256);
	char actual[SHA256_HEX_SIZE];
	struct stat status;
	const int finding = examine(arena, lab, sha256, out, &status, err);

	if (finding != UNCHECKED)
		return finding;
	if (sha256_of_file(path, actual, err) < 0)
		return -1;
	if (text_equal(actual, sha256)) {
		if (record(lab, sha256, &status, err) < 0)
			lab_warn(lab, err);
		return INTACT;
	}
	report_warning(lab->reporter, "hash-mismatch",
		       "'%s' was changed on the disk, and is removed", path);
	metrics_add(lab->metrics, COUNT_BAD_HASHES, 1);
	return discard(lab, sha256, err);
}

int shelf_open(struct arena *arena, const struct lab *lab, const char *sha256, struct blob *out,
	       struct error *err)
{
	struct stat status;
	int result = examine(arena, lab, sha256, out, &status, err);

	if (result == UNCHECKED) {
		pthread_mutex_lock(&changing);
		result = open_and_check(arena, lab, sha256, out, err);
		pthread_mutex_unlock(&changing);
	}
	if (result != INTACT)
		*out = (struct blob){.fd = -1};
	return result;
}

int shelf_has(const struct lab *lab, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct blob_row row;

	return path_exists(blob_path(scratch, lab, sha256))
		       ? lab_blob_find(lab->db, sha256, &row, err)
		       : 0;
}

/* Pinned files and the newcomer stay, even where that leaves the shelf over its cap. */
static int evict(const struct lab *lab, const char *newcomer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct blob_totals totals = {0};
	bool progressed = true;

	if (lab->max_size && lab_blob_totals(lab->db, &totals, err) < 0)
		return -1;
	while (totals.bytes > lab->max_size && progressed) {
		struct strings oldest = {0};

		progressed = false;
		if (lab_blob_list_evictable(scratch, lab->db, true, &oldest, err) < 0)
			return -1;
		VEC_EACH(sha256, &oldest) {
			struct blob_row row = {0};

			if (totals.bytes <= lab->max_size || text_equal(*sha256, newcomer))
				continue;
			if (lab_blob_find(lab->db, *sha256, &row, err) < 0 ||
			    discard(lab, *sha256, err) < 0)
				return -1;
			metrics_add(lab->metrics, COUNT_EVICTIONS, 1);
			totals.bytes -= row.size;
			progressed = true;
		}
	}
	return 0;
}

/* The files go before their rows, since changing the database takes room too. */
static bool free_oldest(const struct lab *lab, bool with_builds, int64_t bytes)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings oldest = {0};
	bool progressed = false;
	size_t count = 0;

	lab_blob_list_evictable(scratch, lab->db, with_builds, &oldest, IGNORE_ERROR);
	for (; count < oldest.count && bytes > 0; count++) {
		const char *path = blob_path(scratch, lab, oldest.items[count]);
		struct stat status;

		if (stat(path, &status) < 0 || unlink(path) < 0)
			continue;
		bytes -= status.st_size;
		progressed = true;
		if (lab->metrics)
			metrics_add(lab->metrics, COUNT_EVICTIONS, 1);
	}
	for (size_t i = 0; i < count; i++)
		progressed |= discard(lab, oldest.items[i], IGNORE_ERROR) == 0;
	return progressed;
}

bool shelf_make_room(const struct lab *lab, int64_t bytes)
{
	bool made;

	if (bytes < LEAST_FREED_BYTES)
		bytes = LEAST_FREED_BYTES;
	pthread_mutex_lock(&changing);
	made = free_oldest(lab, false, bytes) || free_oldest(lab, true, bytes);
	pthread_mutex_unlock(&changing);
	return made;
}

/* A file that cannot fit whatever goes must not empty the shelf on its way to failing. */
static bool has_made_room_for(const struct intake *intake, const struct error *why)
{
	const int64_t needed = intake->expected_size - intake->blob.size;
	const struct lab *lab = intake->lab;
	int64_t evictable;

	return why->cause == CAUSE_DISK_FULL &&
	       lab_blob_evictable_bytes(lab->db, &evictable, IGNORE_ERROR) >= 0 &&
	       needed - evictable <= disk_free(lab->root) && shelf_make_room(lab, 0);
}

static int replace_resource(const struct lab *lab, const struct resource *resource,
			    struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct resource earlier = {0};
	int named;

	if (lab_resource_find(scratch, lab->db, resource->key, &earlier, err) < 0 ||
	    lab_resource_put(lab->db, resource, err) < 0)
		return -1;
	if (!earlier.sha256)
		return 0;
	named = lab_blob_is_named(lab->db, earlier.sha256, err);
	return named == 0 ? discard(lab, earlier.sha256, err) : named;
}

int shelf_note_page(const struct lab *lab, const struct resource *resource, struct error *err)
{
	int result;

	pthread_mutex_lock(&changing);
	result = replace_resource(lab, resource, err);
	pthread_mutex_unlock(&changing);
	return result < 0 ? -1 : 0;
}

int intake_open(struct arena *arena, const struct lab *lab, struct intake *out, struct error *err)
{
	char *path = arena_printf(arena, "%s/tmp/%s", lab->root, random_hex(arena));

	*out = (struct intake){.lab = lab, .path = path};
	while ((out->blob.fd = open_for(arena, path, O_RDWR | O_CREAT | O_EXCL)) < 0) {
		error_errno(err, "cannot create '%s'", path);
		if (!has_made_room_for(out, err))
			return -1;
	}
	remove_with_arena(arena, path);
	out->hash = sha256_new(arena);
	return 0;
}

int intake_add(struct intake *intake, struct slice bytes, struct error *err)
{
	while (fd_write_at(intake->blob.fd, intake->blob.size, bytes) < 0) {
		error_errno(err, "cannot write '%s'", intake->path);
		if (!has_made_room_for(intake, err))
			return -1;
	}
	sha256_add(intake->hash, bytes.data, bytes.length);
	intake->blob.size += (int64_t)bytes.length;
	return 0;
}

static int put_in_place(const struct lab *lab, const struct intake *intake, const char *path,
			struct error *err)
{
	struct stat status;
	int stays = 1;

	/* One that could never fit passes through, and does not push all the others out. */
	if (lab->max_size && intake->blob.size > lab->max_size)
		stays = lab_blob_is_pinned(lab->db, intake->sha256, err);
	if (stays <= 0)
		return stays;
	while (rename(intake->path, path) < 0) {
		error_errno(err, "cannot write '%s'", path);
		if (!has_made_room_for(intake, err))
			return -1;
	}
	if (fstat(intake->blob.fd, &status) < 0)
		return error_errno(err, "cannot write '%s'", path);
	if (record(lab, intake->sha256, &status, err) < 0)
		return -1;
	return evict(lab, intake->sha256, err);
}

int intake_keep(const struct lab *lab, struct intake *intake, const char *expected,
		struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path, *folder;
	int result;

	sha256_finish(intake->hash, intake->sha256);
	if (expected && !text_equal(expected, intake->sha256)) {
		metrics_add(lab->metrics, COUNT_BAD_HASHES, 1);
		return error_set(err, STATUS_USAGE, CAUSE_HASH_MISMATCH,
				 "its sha256 is %s, where %s was expected", intake->sha256,
				 expected);
	}
	path = blob_path(scratch, lab, intake->sha256);
	folder = path_parent(scratch, path);
	while (folder_make(folder, err) < 0)
		if (!has_made_room_for(intake, err))
			return -1;
	/* The folder may be new, and the file is only as safe as its folder. */
	if (file_sync(path_parent(scratch, folder), err) < 0)
		return -1;
	if (fsync(intake->blob.fd) < 0)
		return error_errno(err, "cannot write '%s'", path);
	pthread_mutex_lock(&changing);
	result = put_in_place(lab, intake, path, err);
	pthread_mutex_unlock(&changing);
	return result < 0 ? -1 : file_sync(folder, err);
}

/* A file with no row gets one with no stamp, so it is hashed when it is first asked for. */
static int reconcile(const struct lab *lab, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_join(scratch, lab->root, "blobs");
	struct strings recorded = {0}, files = {0};

	if (folder_make(folder, err) < 0 || close_to_others(folder, err) < 0 ||
	    tree_list(scratch, folder, &files, err) < 0 ||
	    lab_blob_list(scratch, lab->db, &recorded, err) < 0)
		return -1;
	VEC_EACH(sha256, &recorded)
		if (!path_exists(blob_path(scratch, lab, *sha256)) &&
		    discard(lab, *sha256, err) < 0)
			return -1;
	VEC_EACH(file, &files) {
		const char *sha256 = path_name(*file);
		struct blob_row row = {.used_ms = wall_clock_ms()};
		struct stat status;
		int found;

		if (!sha256_is_valid(sha256) || stat(blob_path(scratch, lab, sha256), &status) < 0)
			continue;
		if (close_to_others(blob_path(scratch, lab, sha256), err) < 0)
			return -1;
		row.size = status.st_size;
		found = lab_blob_find(lab->db, sha256, &row, err);
		if (found < 0 || (!found && lab_blob_put(lab->db, sha256, row, err) < 0))
			return -1;
	}
	return 0;
}

/* Earlier releases kept a recompressed copy of each large wheel, which nothing asks for now. */
static int discard_repacks(const struct lab *lab, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings keys = {0};

	if (lab_resource_keys(scratch, lab->db, "repack ", &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		struct resource repack;
		const int found = lab_resource_find(scratch, lab->db, *key, &repack, err);

		if (found < 0 || (found && discard(lab, repack.sha256, err) < 0))
			return -1;
	}
	return 0;
}

int shelf_prepare(struct arena *arena, const struct lab *lab, struct error *err)
{
	const char *arriving = path_join(arena, lab->root, "tmp");

	if (folder_make(arriving, err) < 0 || close_to_others(arriving, err) < 0 ||
	    discard_repacks(lab, err) < 0 || reconcile(lab, err) < 0)
		return -1;
	return evict(lab, NULL, err);
}
