/* Opens the server's root folder, to serve from it or to administer it. */
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "formats/text/units.h"
#include "server/blob_store.h"
#include "server/bucket.h"
#include "server/index.h"
#include "server/metrics.h"
#include "server/policy.h"
#include "server/server.h"
#include "server/shared_download.h"
#include "server/visibility.h"

#define DEFAULT_MAX_UPLOAD "4G"

enum {
	RESERVE_BYTES = 512 << 10,
	/* It is released in parts, since whatever filled the disk takes any spare room. */
	PART_BYTES = 32 << 10,
};

static int configure_server(struct arena *arena, struct server *server, struct error *err)
{
	const char *root = server->options->root;

	if (settings_load(arena, &server->options->given, NULL, &server->settings, err) < 0)
		return -1;
	/* This machine may have joined this very server, which must not ask itself. */
	server->settings.lab = (struct lab_settings){0};
	server->is_private = server->options->is_private;
	server->settings.anonymous = !server->is_private;
	server->root = path_absolute(
		arena, root ? root : path_join(arena, server->settings.home, "serve"));
	return 0;
}

int close_to_others(const char *path, struct error *err)
{
	struct stat status;

	if (stat(path, &status) < 0 || !(status.st_mode & (S_IRWXG | S_IRWXO)))
		return 0;
	return chmod(path, status.st_mode & S_IRWXU) < 0
		       ? error_errno(err, "cannot close '%s' to others", path)
		       : 0;
}

/*
 * The blobs and the database are closed to others on any server. A private one closes the rest too,
 * since its log shows what members fetch.
 */
static int keep_private(struct arena *arena, const struct server *server, const char *log,
			struct error *err)
{
	static const char *const names[] = {"bucket", "lock"};
	struct stat status;

	umask(S_IRWXG | S_IRWXO);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (close_to_others(path_join(arena, server->root, names[i]), err) < 0)
			return -1;
	return log && stat(log, &status) == 0 && S_ISREG(status.st_mode) ? close_to_others(log, err)
									 : 0;
}

/*
 * The reserve only takes up room, so that a key or a token can still be revoked on a disk that is
 * full and has nothing left to evict.
 */
static int open_reserve(const struct server *server, int flags)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return open(path_join(scratch, server->root, "server.db-reserve"),
		    O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0600);
}

void reserve_fill(const struct server *server)
{
	AUTO_CLOSE const int fd = open_reserve(server, O_CREAT);
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size < RESERVE_BYTES &&
	    disk_free(server->root) >= RESERVE_BYTES - status.st_size + RESERVE_BYTES / 2)
		posix_fallocate(fd, 0, RESERVE_BYTES);
}

/* Gives a part of the reserve back, and returns whether any was left. */
static bool reserve_release(const struct server *server)
{
	AUTO_CLOSE const int fd = open_reserve(server, 0);
	struct stat status;

	return fd >= 0 && fstat(fd, &status) == 0 && status.st_size > 0 &&
	       ftruncate(fd, status.st_size > PART_BYTES ? status.st_size - PART_BYTES : 0) == 0;
}

static bool make_room(const void *server, bool is_vital)
{
	return blob_store_make_room(server, 0) || (is_vital && reserve_release(server));
}

static int open_database(struct arena *arena, struct server *server, struct error *err)
{
	return server_db_open(arena, path_join(arena, server->root, "server.db"),
			      (struct room_maker){make_room, server}, &server->db, err);
}

static int check_root(struct arena *arena, const char *root, struct error *err)
{
	static const char *const replaced[] = {"tmp", "blobs", "bucket"};

	if (path_exists(path_join(arena, root, "server.db")))
		return 0;
	for (size_t i = 0; i < COUNT_OF(replaced); i++) {
		if (path_exists(path_join(arena, root, replaced[i]))) {
			error_input(err, "'%s' has no server.db, but has a '%s'", root,
				    replaced[i]);
			return error_advice(err, "Give --root a folder of its own.");
		}
	}
	return 0;
}

/*
 * The server removes files from its root, so that must not be a user's own folder by mistake. What
 * a killed server left half written goes first, since it may be what fills the disk.
 */
static int lock_root(struct arena *arena, struct server *server, struct error *err)
{
	const char *root = server->root;
	const char *lock_path = path_join(arena, root, "lock");
	const char *arriving = path_join(arena, root, "tmp");
	int lock;

	if (check_root(arena, root, err) < 0)
		return -1;
	lock = file_lock(lock_path, false, err);
	if (lock < 0 && err->cause == CAUSE_BUSY) {
		error_set(err, STATUS_USAGE, CAUSE_BUSY, "another server runs on '%s'", root);
		return error_advice(err,
				    "Give each server its own --root; they share through --s3.");
	}
	if (lock < 0)
		return -1;
	close_with_arena(arena, lock);
	server->lock = lock;
	return tree_remove(arriving) < 0 ? error_errno(err, "cannot empty '%s'", arriving) : 0;
}

static int read_limits(struct server *server, struct error *err)
{
	const char *size = server->options->max_size, *upload = server->options->max_upload;

	server->max_size = DEFAULT_CAP;
	if (size && size_parse(size, &server->max_size, err) < 0)
		return error_context(err, "--max-size");
	if (size_parse(upload ? upload : DEFAULT_MAX_UPLOAD, &server->max_upload, err) < 0)
		return error_context(err, "--max-upload");
	if (server->max_size > 0 && server->max_size < server->max_upload)
		server->max_upload = server->max_size;
	return 0;
}

static int remember_bucket(struct arena *arena, const struct server *server, const char *url,
			   struct error *err)
{
	const char *path = path_join(arena, server->root, "bucket");
	struct slice known;

	if (url && file_read(arena, path, PATH_MAX, &known, IGNORE_ERROR) == 0 &&
	    slice_is(known, url))
		return 0;
	if (url)
		return file_publish(path, slice_of(url), err);
	return unlink(path) < 0 && errno != ENOENT ? error_errno(err, "cannot remove '%s'", path)
						   : 0;
}

int server_open(struct arena *arena, struct server *server, struct error *err)
{
	const char *bucket = server->options->bucket;

	if (configure_server(arena, server, err) < 0 || read_limits(server, err) < 0 ||
	    policy_configure(arena, server, err) < 0)
		return -1;
	if (bucket && bucket_open(arena, &server->settings, bucket, &server->bucket, err) < 0)
		return -1;
	if (lock_root(arena, server, err) < 0 ||
	    (server->is_private &&
	     keep_private(arena, server, server->options->access_log, err) < 0) ||
	    open_database(arena, server, err) < 0 || visibility_prepare(server, err) < 0 ||
	    remember_bucket(arena, server, bucket, err) < 0 ||
	    metrics_open(arena, server, err) < 0 || access_log_open(server, err) < 0)
		return -1;
	server->indexes = index_sources_list(arena, server);
	server->downloads = download_table_new(arena, server);
	reserve_fill(server);
	return blob_store_prepare(arena, server, err);
}

void server_drop_bucket(struct server *server, const struct error *why)
{
	report_warning(
		server->reporter, "bucket-unused",
		"%s\nThe other servers learn of a change once this root's server passes it on.",
		why->message);
	server->bucket = NULL;
}

int server_open_to_read(struct arena *arena, struct server *server, struct error *err)
{
	if (configure_server(arena, server, err) < 0)
		return -1;
	if (!path_exists(path_join(arena, server->root, "server.db"))) {
		error_input(err, "no server has run on '%s'", server->root);
		return error_advice(err, "Give the --root that 'envd serve' was started with.");
	}
	return open_database(arena, server, err);
}

int server_open_to_administer(struct arena *arena, struct server *server, struct error *err)
{
	struct slice bucket;

	if (server_open_to_read(arena, server, err) < 0)
		return -1;
	if (file_read(arena, path_join(arena, server->root, "bucket"), PATH_MAX, &bucket,
		      IGNORE_ERROR) == 0 &&
	    bucket_open(arena, &server->settings, bucket.data, &server->bucket, err) < 0)
		server_drop_bucket(server, err);
	return 0;
}
