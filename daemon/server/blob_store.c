#include "server/blob_store.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/file.h"
#include "server/metrics.h"

enum {
	/* A file in demand would otherwise cost a write for each request. */
	TOUCH_INTERVAL_MS = 100,
	/* The least that is freed on a full disk, so that the database can note it. */
	LEAST_FREED_BYTES = 128 << 10,
	DEFAULT_CAP_PERCENT = 80,
};

/* Held while a file and its row may disagree. Writing a row may evict, so it is recursive. */
static pthread_mutex_t changing = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

static const char *blob_path(struct arena *arena, const struct server *server, const char *sha256)
{
	return arena_printf(arena, "%s/blobs/%.2s/%s", server->root, sha256, sha256);
}

static int open_for(struct arena *arena, const char *path, int flags)
{
	const int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0600);

	if (fd >= 0)
		close_with_arena(arena, fd);
	return fd;
}

static int record(const struct server *server, const char *sha256, const struct stat *status,
		  struct error *err)
{
	return db_blob_put(server->db, sha256,
			   (struct blob_row){status->st_size, ctime_of(status), wall_clock_ms()},
			   err);
}

static int discard(const struct server *server, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = blob_path(scratch, server, sha256);

	if (unlink(path) < 0 && errno != ENOENT)
		return error_errno(err, "cannot remove '%s'", path);
	return db_blob_forget(server->db, sha256, err);
}

enum blob_state {
	ABSENT,
	INTACT,
	UNCHECKED,
};

static int examine(struct arena *arena, const struct server *server, const char *sha256,
		   struct blob *out, struct stat *status, struct error *err)
{
	const char *path = blob_path(arena, server, sha256);
	struct blob_row row = {0};

	out->fd = open_for(arena, path, O_RDONLY);
	if (out->fd < 0 && errno == ENOENT)
		return ABSENT;
	if (out->fd < 0 || fstat(out->fd, status) < 0)
		return error_errno(err, "cannot read '%s'", path);
	out->size = status->st_size;
	if (db_blob_find(server->db, sha256, &row, err) < 0)
		return -1;
	if (row.stamp != ctime_of(status) || row.size != out->size)
		return UNCHECKED;
	/* Failing to note the use, as on a full disk, is no reason to withhold the file. */
	if (llabs(wall_clock_ms() - row.used_ms) >= TOUCH_INTERVAL_MS &&
	    db_blob_touch(server->db, sha256, wall_clock_ms(), err) < 0)
		server_warn(server, err);
	return INTACT;
}

static int open_and_check(struct arena *arena, const struct server *server, const char *sha256,
			  struct blob *out, struct error *err)
{
	AUTO_LOCK(&changing);
	const char *path = blob_path(arena, server, sha256);
	char actual[SHA256_HEX_SIZE];
	struct stat status;
	const int state = examine(arena, server, sha256, out, &status, err);

	if (state != UNCHECKED)
		return state;
	if (sha256_of_file(path, actual, err) < 0)
		return -1;
	if (text_equal(actual, sha256)) {
		if (record(server, sha256, &status, err) < 0)
			server_warn(server, err);
		return INTACT;
	}
	report_warning(server->reporter, "hash-mismatch",
		       "'%s' was changed on the disk, and is removed", path);
	server->counts[COUNT_BAD_HASHES]++;
	return discard(server, sha256, err);
}

int blob_store_open(struct arena *arena, const struct server *server, const char *sha256,
		    struct blob *out, struct error *err)
{
	struct stat status;
	int result = examine(arena, server, sha256, out, &status, err);

	if (result == UNCHECKED)
		result = open_and_check(arena, server, sha256, out, err);
	if (result != INTACT)
		*out = (struct blob){.fd = -1};
	return result;
}

int blob_store_has(const struct server *server, const char *sha256, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct blob_row row;

	return path_exists(blob_path(scratch, server, sha256))
		       ? db_blob_find(server->db, sha256, &row, err)
		       : 0;
}

int64_t blob_store_cap(const struct server *server, int64_t stored)
{
	int64_t free_bytes;

	if (server->max_size != DEFAULT_CAP)
		return server->max_size;
	free_bytes = disk_free(server->root);
	if (free_bytes > INT64_MAX - stored)
		return 0;
	return MAX(server->stored_at_start, (stored + free_bytes) / 100 * DEFAULT_CAP_PERCENT);
}

/*
 * Pinned files and the newcomer stay, even where that leaves the store over its cap. Builds cannot
 * be fetched again, so only a cap that the keeper has chosen takes them.
 */
static int evict(const struct server *server, const char *newcomer, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct blob_totals totals = {0};
	const bool with_builds = server->max_size != DEFAULT_CAP;
	bool progressed = true;
	int64_t cap;

	if (db_blob_totals(server->db, &totals, err) < 0)
		return -1;
	cap = blob_store_cap(server, totals.bytes);
	while (cap && totals.bytes > cap && progressed) {
		struct strings oldest = {0};

		progressed = false;
		if (db_blob_list_evictable(scratch, server->db, with_builds, &oldest, err) < 0)
			return -1;
		VEC_EACH(sha256, &oldest) {
			struct blob_row row = {0};

			if (totals.bytes <= cap || text_equal(*sha256, newcomer))
				continue;
			if (db_blob_find(server->db, *sha256, &row, err) < 0 ||
			    discard(server, *sha256, err) < 0)
				return -1;
			server->counts[COUNT_EVICTIONS]++;
			totals.bytes -= row.size;
			progressed = true;
		}
	}
	return 0;
}

/* The files go before their rows, since changing the database takes room too. */
static bool free_oldest(const struct server *server, bool with_builds, int64_t bytes)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings oldest = {0};
	bool progressed = false;
	size_t count = 0;

	db_blob_list_evictable(scratch, server->db, with_builds, &oldest, IGNORE_ERROR);
	for (; count < oldest.count && bytes > 0; count++) {
		const char *path = blob_path(scratch, server, oldest.items[count]);
		struct stat status;

		if (stat(path, &status) < 0 || unlink(path) < 0)
			continue;
		bytes -= status.st_size;
		progressed = true;
		if (server->counts)
			server->counts[COUNT_EVICTIONS]++;
	}
	for (size_t i = 0; i < count; i++)
		progressed |= discard(server, oldest.items[i], IGNORE_ERROR) == 0;
	return progressed;
}

bool blob_store_make_room(const struct server *server, int64_t bytes)
{
	AUTO_LOCK(&changing);

	if (bytes < LEAST_FREED_BYTES)
		bytes = LEAST_FREED_BYTES;
	return free_oldest(server, false, bytes) || free_oldest(server, true, bytes);
}

/* Nothing is evicted for a file that would not fit even if everything were. */
static bool has_made_room_for(const struct blob_writer *writer, const struct error *why)
{
	const int64_t needed = writer->expected_size - writer->blob.size;
	const struct server *server = writer->server;
	int64_t evictable;

	return why->cause == CAUSE_DISK_FULL &&
	       db_blob_evictable_bytes(server->db, &evictable, IGNORE_ERROR) >= 0 &&
	       needed - evictable <= disk_free(server->root) && blob_store_make_room(server, 0);
}

int blob_store_note_page(const struct server *server, const struct resource *resource,
			 struct error *err)
{
	AUTO_LOCK(&changing);
	AUTO_ARENA struct arena *scratch = arena_new();
	struct resource earlier = {0};
	int named;

	if (db_resource_find(scratch, server->db, resource->key, &earlier, err) < 0 ||
	    db_resource_put(server->db, resource, err) < 0)
		return -1;
	if (!earlier.sha256)
		return 0;
	named = db_blob_is_named(server->db, earlier.sha256, err);
	return named == 0 ? discard(server, earlier.sha256, err) : -(named < 0);
}

int blob_writer_open(struct arena *arena, const struct server *server, struct blob_writer *out,
		     struct error *err)
{
	char *path = arena_printf(arena, "%s/tmp/%s", server->root, random_hex(arena));

	*out = (struct blob_writer){.server = server, .expected_size = -1, .path = path};
	while ((out->blob.fd = open_for(arena, path, O_RDWR | O_CREAT | O_EXCL)) < 0) {
		error_errno(err, "cannot create '%s'", path);
		if (!has_made_room_for(out, err))
			return -1;
	}
	remove_with_arena(arena, path);
	out->hash = sha256_new(arena);
	return 0;
}

int blob_writer_add(struct blob_writer *writer, struct slice bytes, struct error *err)
{
	while (fd_write_at(writer->blob.fd, writer->blob.size, bytes) < 0) {
		error_errno(err, "cannot write '%s'", writer->path);
		if (!has_made_room_for(writer, err))
			return -1;
	}
	sha256_add(writer->hash, bytes.data, bytes.length);
	writer->blob.size += (int64_t)bytes.length;
	return 0;
}

static int put_in_place(const struct blob_writer *writer, const char *path, struct error *err)
{
	AUTO_LOCK(&changing);
	const struct server *server = writer->server;
	struct stat status;
	int stays = 1;

	/* One that could never fit passes through, and does not push all the others out. */
	if (server->max_size > 0 && writer->blob.size > server->max_size)
		stays = db_blob_is_pinned(server->db, writer->sha256, err);
	if (stays <= 0)
		return stays;
	while (rename(writer->path, path) < 0) {
		error_errno(err, "cannot write '%s'", path);
		if (!has_made_room_for(writer, err))
			return -1;
	}
	if (fstat(writer->blob.fd, &status) < 0)
		return error_errno(err, "cannot write '%s'", path);
	if (record(server, writer->sha256, &status, err) < 0)
		return -1;
	return evict(server, writer->sha256, err);
}

int blob_writer_commit(struct blob_writer *writer, const char *expected, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct server *server = writer->server;
	const char *path, *folder;

	sha256_finish(writer->hash, writer->sha256);
	if (expected && !text_equal(expected, writer->sha256)) {
		server->counts[COUNT_BAD_HASHES]++;
		return error_set(err, STATUS_USAGE, CAUSE_HASH_MISMATCH,
				 "its sha256 is %s, where %s was expected", writer->sha256,
				 expected);
	}
	path = blob_path(scratch, server, writer->sha256);
	folder = path_parent(scratch, path);
	while (folder_make(folder, err) < 0)
		if (!has_made_room_for(writer, err))
			return -1;
	/* The folder may be new, and the file is only as safe as its folder. */
	if (file_sync(path_parent(scratch, folder), err) < 0)
		return -1;
	if (fsync(writer->blob.fd) < 0)
		return error_errno(err, "cannot write '%s'", path);
	return put_in_place(writer, path, err) < 0 ? -1 : file_sync(folder, err);
}

/* A file with no row gets one with no stamp, so it is hashed when it is first asked for. */
static int reconcile(const struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *folder = path_join(scratch, server->root, "blobs");
	struct strings recorded = {0}, files = {0};

	if (folder_make(folder, err) < 0 || close_to_others(folder, err) < 0 ||
	    tree_list(scratch, folder, &files, err) < 0 ||
	    db_blob_list(scratch, server->db, &recorded, err) < 0)
		return -1;
	VEC_EACH(sha256, &recorded)
		if (!path_exists(blob_path(scratch, server, *sha256)) &&
		    discard(server, *sha256, err) < 0)
			return -1;
	VEC_EACH(file, &files) {
		const char *sha256 = path_name(*file);
		struct blob_row row = {.used_ms = wall_clock_ms()};
		struct stat status;
		int found;

		if (!sha256_is_valid(sha256) ||
		    stat(blob_path(scratch, server, sha256), &status) < 0)
			continue;
		if (close_to_others(blob_path(scratch, server, sha256), err) < 0)
			return -1;
		row.size = status.st_size;
		found = db_blob_find(server->db, sha256, &row, err);
		if (found < 0 || (!found && db_blob_put(server->db, sha256, row, err) < 0))
			return -1;
	}
	return 0;
}

/* Earlier releases kept a recompressed copy of each large wheel, which nothing asks for now. */
static int discard_repacks(const struct server *server, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings keys = {0};

	if (db_resource_keys(scratch, server->db, "repack ", &keys, err) < 0)
		return -1;
	VEC_EACH(key, &keys) {
		struct resource repack;
		const int found = db_resource_find(scratch, server->db, *key, &repack, err);

		if (found < 0 || (found && discard(server, repack.sha256, err) < 0))
			return -1;
	}
	return 0;
}

int blob_store_prepare(struct arena *arena, struct server *server, struct error *err)
{
	const char *arriving = path_join(arena, server->root, "tmp");
	struct blob_totals stored;

	if (folder_make(arriving, err) < 0 || close_to_others(arriving, err) < 0 ||
	    discard_repacks(server, err) < 0 || reconcile(server, err) < 0 ||
	    db_blob_totals(server->db, &stored, err) < 0)
		return -1;
	server->stored_at_start = stored.bytes;
	return evict(server, NULL, err);
}
