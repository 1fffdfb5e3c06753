#include "ops/job.h"

#include "base/file.h"
#include "compat/choose.h"
#include "env/transaction.h"
#include "formats/encoding.h"
#include "ops/choices.h"
#include "ops/configure.h"
#include "plan/describe.h"

enum {
	LOCK_LIMIT = 256 << 20
};

static void start_catalog(struct job *job)
{
	job->catalog = catalog_new(job->arena, &job->settings, job->host.machine, job->reporter);
	job->catalog->matrix = job->matrix;
	if (json_get(job->options, "upgrade") || json_flag(job->options, "refresh"))
		job->catalog->max_age = 0;
}

int job_configure(struct job *job, struct error *err)
{
	struct choices choices = {.arena = job->arena};

	if (configure_gather(&choices, job->options, job->reporter, err) < 0 ||
	    configure_from(&choices, &job->settings, err) < 0)
		return -1;
	job->settings.index_uses = job->index_uses;
	if (job->catalog)
		start_catalog(job);
	return 0;
}

int job_open(struct job *job, struct error *err)
{
	if (job->matrix)
		return 0;
	if (job_configure(job, err) < 0)
		return -1;
	env_recover(job_prefix(job), job->reporter);
	return matrix_open(job->arena, job->settings.home, &job->matrix, err);
}

struct host_options job_host_options(const struct job *job)
{
	return (struct host_options){
		.files = json_strings(job->arena, job->options, "host"),
		.gpus = json_strings(job->arena, job->options, "gpu"),
		.driver = json_string(job->options, "driver"),
		.glibc = json_string(job->options, "glibc"),
		.cpu = json_flag(job->options, "cpu"),
	};
}

int job_choose_host(struct job *job, const struct lock *earlier, struct error *err)
{
	const struct host_options options = job_host_options(job);
	struct detection detection;

	if (detection_from_json(job->arena, job->detection, &detection, err) < 0)
		return -1;
	if (earlier && detection.state == DETECTED_NO_GPU && !options.files.count &&
	    !options.gpus.count && !options.cpu &&
	    text_equal(earlier->host.machine, detection.host.machine)) {
		detection.login_node = false;
		detection.state = DETECTED_GPU;
		detection.host.gpus = earlier->host.gpus;
		detection.host.driver = earlier->host.driver;
		detection.host.driver_cuda = earlier->host.driver_cuda;
		if (earlier->host.glibc && detection.host.glibc &&
		    version_text_compare(earlier->host.glibc, detection.host.glibc) < 0)
			detection.host.glibc = earlier->host.glibc;
		detection.host.newest_glibc = earlier->host.newest_glibc;
		if (earlier->host.gpus.count)
			report_warning(job->reporter, "no-gpu",
				       "no GPU was found here, so the GPUs that the lock was made "
				       "for stand");
	}
	if (host_choose(job->arena, job->matrix, &detection, &options, job->reporter, &job->host,
			err) < 0)
		return -1;
	start_catalog(job);
	return 0;
}

const char *job_in_home(const struct job *job, const char *folder, const char *name)
{
	return arena_printf(job->arena, "%s/%s/%s", job->settings.home, folder, name);
}

const char *job_prefix(const struct job *job)
{
	return json_string_or(job->options, "prefix", ".venv");
}

const char *job_lock_path(const struct job *job)
{
	return json_string_or(job->options, "lock", "envd.lock");
}

/* `folder` is where its relative paths start; a prefix's own lock has none. */
static int parse_lock(struct job *job, const char *text, const char *folder,
		      const struct lock **out, struct error *err)
{
	struct lock *lock = NEW(job->arena, struct lock);

	*out = text ? lock : NULL;
	if (text && lock_parse(job->arena, text, lock, err) < 0)
		return -1;
	if (text && folder)
		*lock = lock_placed_in(job->arena, lock, folder);
	return 0;
}

static const char *folder_of(struct job *job, const char *path)
{
	return path_absolute(job->arena, path_parent(job->arena, path));
}

int read_lock_file(struct job *job, const char *path, const struct lock **out, struct error *err)
{
	struct slice bytes;

	*out = NULL;
	if (!path_exists(path))
		return 0;
	if (file_read(job->arena, path, LOCK_LIMIT, &bytes, err) < 0)
		return error_reclassify(err, STATUS_USAGE, CAUSE_BAD_INPUT);
	if (!bytes.length || parse_lock(job, text_as_written(job->arena, bytes),
					folder_of(job, path), out, err) == 0)
		return 0;
	if (!*err->advice)
		error_advice(err, "Restore or remove it, or name another file with --lock.");
	return error_context(err, "cannot use the lock '%s'", path);
}

int read_prefix_lock(struct job *job, bool previous, const struct lock **out, struct error *err)
{
	const char *text;

	if (env_read_lock(job->arena, job_prefix(job),
			  previous ? ENV_LOCK_PREVIOUS : ENV_LOCK_CURRENT, &text, err) < 0)
		return -1;
	if (parse_lock(job, text, NULL, out, err) < 0)
		return error_context(err, "cannot use the lock kept in '%s'", job_prefix(job));
	return 0;
}

int require_prefix_lock(struct job *job, const struct lock **out, struct error *err)
{
	if (read_prefix_lock(job, false, out, err) < 0)
		return -1;
	if (*out)
		return 0;
	error_input(err, "'%s' is not an environment of envd's", job_prefix(job));
	return error_advice(err, "Make one with 'envd install', or name another with --prefix.");
}

int write_lock_file(struct job *job, const char *path, const struct lock *lock, struct error *err)
{
	const struct lock portable = lock_relative_to(job->arena, lock, folder_of(job, path));
	const char *text = lock_text(job->arena, &portable);
	struct slice present;

	if (file_read(job->arena, path, LOCK_LIMIT, &present, err) == 0 && slice_is(present, text))
		return 0;
	return file_publish(path_absolute(job->arena, path), slice_of(text), err);
}

static void show_packages(const struct locked_packages *packages, cJSON *array)
{
	VEC_EACH(package, packages) {
		cJSON *item = json_append(array);

		json_put(item, "name", package->name);
		json_put(item, "version", package->version);
		json_put(item, "kind", locked_kind_name(package->kind));
		json_put_or_null(item, "source", package->artifact.source);
		cJSON_AddBoolToObject(item, "built", package->build != NULL);
	}
}

/* A project's own lines tell of its moves, with their reasons. */
static void show_moves(struct job *job, const struct lock *lock)
{
	cJSON *array = cJSON_AddArrayToObject(job->result, "moved");

	VEC_EACH(pin, &job->moved) {
		cJSON *item;

		if (!pin->to)
			continue;
		item = json_append(array);
		json_put(item, "name", pin->name);
		json_put(item, "from", pin->from);
		json_put(item, "to", pin->to);
		if (lock->request.project)
			json_put(item, "reason", pin->reason);
	}
}

void job_show_plan(struct job *job, const struct lock *lock)
{
	cJSON *packages = cJSON_CreateArray();

	cJSON_AddItemToObject(job->result, "stack", lock_stack_json(job->arena, lock));
	describe_choices(job->arena, job->matrix, lock,
			 cJSON_AddArrayToObject(job->result, "choices"));
	show_packages(&lock->packages, packages);
	show_packages(&lock->toolchain.packages, packages);
	cJSON_AddItemToObject(job->result, "packages", packages);
	if (json_flag(job->options, "relax") || job->leeway.movable.count)
		show_moves(job, lock);
	if (job->catalog)
		json_put_strings(job->result, "skipped", &job->catalog->skipped);
}
