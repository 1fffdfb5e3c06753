#include "service/job_record.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "formats/web/url.h"

enum {
	KEPT_SECONDS = 7 * 24 * 60 * 60,
	BYTES_INTERVAL_MS = 500,
};

static const char *path_of(struct arena *arena, const char *folder, int64_t id)
{
	return arena_printf(arena, "%s/%" PRId64, folder, id);
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

struct job_ids job_record_ids(struct arena *arena, const char *folder)
{
	const struct strings names = folder_names(arena, folder);
	struct job_ids ids = {0};

	VEC_EACH(name, &names) {
		const int64_t id = strtoll(*name, NULL, 10);

		if (id > 0 && id < INT32_MAX)
			VEC_PUSH(arena, &ids, id);
	}
	VEC_SORT(&ids, compare_numbers);
	return ids;
}

int job_record_open(const char *folder, int64_t id)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return open(path_of(scratch, folder, id), O_RDONLY | O_CLOEXEC);
}

pid_t job_record_holder(int fd)
{
	struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

	return fcntl(fd, F_GETLK, &whole) < 0 || whole.l_type == F_UNLCK ? -1 : whole.l_pid;
}

/* It takes a POSIX lock, which unlike file_lock()'s tells who holds it and is not inherited. */
static int create(struct arena *arena, const char *folder)
{
	const struct flock whole = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
	const struct job_ids ids = job_record_ids(arena, folder);
	int64_t id = ids.count ? ids.items[ids.count - 1] : 0;
	int fd;

	if (!ids.count)
		mkdir(folder, S_IRWXU);
	do
		fd = open(path_of(arena, folder, ++id), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			  S_IRUSR | S_IWUSR);
	while (fd < 0 && errno == EEXIST);
	if (fd >= 0)
		fcntl(fd, F_SETLK, &whole);
	return fd;
}

static void drop_credentials(struct arena *arena, cJSON *value)
{
	if (cJSON_IsString(value) && strstr(value->valuestring, "://"))
		cJSON_SetValuestring(value, text_without_credentials(arena, value->valuestring));
	for (cJSON *member = value->child; member; member = member->next)
		drop_credentials(arena, member);
}

static void append(struct arena *arena, const struct job_record *record, cJSON *message)
{
	drop_credentials(arena, message);
	channel_send(&(struct channel){.fd = record->fd}, message);
}

/* Only the options that tell one job from another are kept: any other may hold a secret. */
static struct strings arguments_of(struct arena *arena, const cJSON *request)
{
	static const char *const telling[] = {"requirement", "editable", "prefix"};
	struct strings words = json_strings(arena, request, "operands");
	const cJSON *options = json_get(request, "options");

	for (size_t i = 0; i < COUNT_OF(telling); i++) {
		struct strings values = json_strings(arena, options, telling[i]);

		if (json_string(options, telling[i]))
			VEC_PUSH(arena, &values, json_string(options, telling[i]));
		VEC_EACH(value, &values)
			VEC_PUSH(arena, &words, arena_printf(arena, "--%s=%s", telling[i], *value));
	}
	return words;
}

struct job_record job_record_begin(const char *folder, const cJSON *request)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct job_record record = {.fd = folder ? create(scratch, folder) : -1};
	const struct strings arguments = arguments_of(scratch, request);
	cJSON *head = json_new(scratch);

	cJSON_AddNumberToObject(head, "format", RECORD_FORMAT);
	json_put(head, "command", json_string(request, "command"));
	json_put_strings(head, "arguments", &arguments);
	json_put(head, "folder", json_string(request, "folder"));
	cJSON_AddNumberToObject(head, "started", (double)time(NULL));
	append(scratch, &record, head);
	return record;
}

void job_record_event(struct job_record *record, const struct event *event)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	if (event->kind == EVENT_PROGRESS && event->unit == PROGRESS_BYTES &&
	    event->done != event->total) {
		if (clock_ms() - record->bytes_noted_at < BYTES_INTERVAL_MS)
			return;
		record->bytes_noted_at = clock_ms();
	}
	append(scratch, record, event_to_message(scratch, event));
}

void job_record_end(struct job_record *record, const cJSON *reply)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	append(scratch, record, json_copy(scratch, reply));
	close_cleanup(&record->fd);
	record->fd = -1;
}

struct dated_record {
	int64_t written_ns; /* first, for compare_numbers() */
	int64_t id;
};

void job_records_trim(const char *folder, size_t kept)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct job_ids ids = job_record_ids(scratch, folder);
	struct VEC(struct dated_record) dated = {0};
	struct stat status;

	if (ids.count <= kept)
		return;
	VEC_EACH(id, &ids)
		if (stat(path_of(scratch, folder, *id), &status) == 0)
			VEC_PUSH(scratch, &dated, (struct dated_record){mtime_of(&status), *id});
	VEC_SORT(&dated, compare_numbers);
	for (size_t i = 0; i + kept < dated.count; i++) {
		AUTO_CLOSE int fd = job_record_open(folder, dated.items[i].id);

		if (fd >= 0 && job_record_holder(fd) < 0)
			unlink(path_of(scratch, folder, dated.items[i].id));
	}
}

void job_records_sweep(const char *runtime_folder)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct strings folders = folder_find(scratch, runtime_folder, "*" RECORDS_SUFFIX);
	struct stat status;

	VEC_EACH(folder, &folders)
		if (stat(*folder, &status) == 0 && time(NULL) - status.st_mtime > KEPT_SECONDS) {
			job_records_trim(*folder, 0);
			rmdir(*folder);
		}
}
