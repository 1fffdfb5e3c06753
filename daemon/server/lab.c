#include "server/lab.h"

#include <limits.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "config/configure.h"
#include "formats/text/size.h"
#include "server/access_log.h"
#include "server/bucket.h"
#include "server/flight.h"
#include "server/index.h"
#include "server/metrics.h"
#include "server/policy.h"
#include "server/public.h"
#include "server/reserve.h"
#include "server/shelf.h"

#define DEFAULT_MAX_UPLOAD "4G"

int64_t wall_clock_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

const char *time_text(struct arena *arena, int64_t seconds)
{
	const time_t moment = seconds;
	char text[32] = "";
	struct tm parts;

	if (gmtime_r(&moment, &parts))
		strftime(text, sizeof(text), "%Y-%m-%dT%H:%M:%SZ", &parts);
	return arena_strdup(arena, text);
}

void lab_warn(const struct lab *lab, const struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (err->status != STATUS_CANCELLED)
		report_warning(lab->reporter, cause_name(err->cause), "%s",
			       policy_redact(scratch, lab, err->message));
}

static int configure_lab(struct arena *arena, const cJSON *options, const struct reporter *reporter,
			 struct lab *lab, struct error *err)
{
	const char *root = json_string(options, "root");
	struct given_settings given;

	*lab = (struct lab){.reporter = reporter};
	if (given_settings_parse(arena, options, &given, err) < 0 ||
	    configure(arena, &given, NULL, &lab->settings, err) < 0)
		return -1;
	/* The machine may have joined a lab, and that may be this server. */
	lab->settings.lab = (struct lab_settings){0};
	lab->is_private = json_flag(options, "private");
	lab->settings.anonymous = !lab->is_private;
	lab->root =
		path_absolute(arena, root ? root : path_join(arena, lab->settings.home, "serve"));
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

/* The shelf and the database are closed on any server. The log names what members fetch. */
static int keep_private(struct arena *arena, const struct lab *lab, const char *log,
			struct error *err)
{
	static const char *const names[] = {"bucket", "lock"};
	struct stat status;

	umask(S_IRWXG | S_IRWXO);
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (close_to_others(path_join(arena, lab->root, names[i]), err) < 0)
			return -1;
	return log && stat(log, &status) == 0 && S_ISREG(status.st_mode) ? close_to_others(log, err)
									 : 0;
}

static bool make_room(const void *lab, bool is_vital)
{
	return shelf_make_room(lab, 0) || (is_vital && reserve_release(lab));
}

static int open_database(struct arena *arena, struct lab *lab, struct error *err)
{
	return lab_db_open(arena, path_join(arena, lab->root, "server.db"),
			   (struct room_maker){make_room, lab}, &lab->db, err);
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
 * The server removes files from its root, so that must not be someone's own by mistake. What a
 * killed server left half written goes first, since it may be what fills the disk.
 */
static int take_root(struct arena *arena, const char *root, struct error *err)
{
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
	return tree_remove(arriving) < 0 ? error_errno(err, "cannot empty '%s'", arriving) : 0;
}

static int read_size(const cJSON *options, const char *name, const char *fallback, int64_t *out,
		     struct error *err)
{
	if (size_parse(json_string_or(options, name, fallback), out, err) < 0)
		return error_context(err, "--%s", name);
	return 0;
}

static int remember_bucket(struct arena *arena, const struct lab *lab, const char *url,
			   struct error *err)
{
	const char *path = path_join(arena, lab->root, "bucket");
	struct slice known;

	if (url && file_read(arena, path, PATH_MAX, &known, err) == 0 && slice_is(known, url))
		return 0;
	if (url)
		return file_publish(path, slice_of(url), err);
	return unlink(path) < 0 && errno != ENOENT ? error_errno(err, "cannot remove '%s'", path)
						   : 0;
}

int lab_open_to_serve(struct arena *arena, const cJSON *options, const struct reporter *reporter,
		      struct lab *lab, struct error *err)
{
	const char *bucket = json_string(options, "s3"), *log = json_string(options, "access-log");

	if (configure_lab(arena, options, reporter, lab, err) < 0 ||
	    read_size(options, "max-size", "0", &lab->max_size, err) < 0 ||
	    read_size(options, "max-upload", DEFAULT_MAX_UPLOAD, &lab->max_upload, err) < 0 ||
	    policy_configure(arena, options, lab, err) < 0)
		return -1;
	if (lab->max_size && lab->max_size < lab->max_upload)
		lab->max_upload = lab->max_size;
	if (bucket && bucket_open(arena, &lab->settings, bucket, &lab->bucket, err) < 0)
		return -1;
	if (take_root(arena, lab->root, err) < 0 ||
	    (lab->is_private && keep_private(arena, lab, log, err) < 0) ||
	    open_database(arena, lab, err) < 0 || public_prepare(lab, err) < 0 ||
	    remember_bucket(arena, lab, bucket, err) < 0 ||
	    metrics_open(arena, lab->db, &lab->metrics, err) < 0 ||
	    access_log_open(arena, log, reporter, &lab->log, err) < 0)
		return -1;
	lab->indexes = index_general(arena, lab);
	lab->flights = flights_new(arena, lab);
	reserve_fill(lab);
	return shelf_prepare(arena, lab, err);
}

int lab_open_to_administer(struct arena *arena, const cJSON *options,
			   const struct reporter *reporter, struct lab *lab, struct error *err)
{
	struct slice bucket;

	if (configure_lab(arena, options, reporter, lab, err) < 0)
		return -1;
	if (!path_exists(path_join(arena, lab->root, "server.db"))) {
		error_input(err, "no server has run on '%s'", lab->root);
		return error_advice(err, "Give the --root that 'envd serve' was started with.");
	}
	if (file_read(arena, path_join(arena, lab->root, "bucket"), PATH_MAX, &bucket, err) == 0 &&
	    bucket_open(arena, &lab->settings, bucket.data, &lab->bucket, err) < 0) {
		lab->bucket = NULL;
		report_warning(reporter, "bucket-unused", "%s\n" BUCKET_UNUSED, err->message);
	}
	return open_database(arena, lab, err);
}
