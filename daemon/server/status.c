#include "server/status.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/json.h"
#include "server/access.h"
#include "server/blob_store.h"
#include "server/builds.h"
#include "server/metrics.h"

enum {
	RECORD_FORMAT = 1,
	RECORD_LIMIT = 1 << 16,
};

void status_record_start(const struct server *server)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int64_t now = wall_clock_ms() / 1000;
	cJSON *record = json_new(scratch);
	struct slice text;
	struct error err;

	cJSON_AddNumberToObject(record, "format", RECORD_FORMAT);
	json_put(record, "url", server->url);
	cJSON_AddNumberToObject(record, "pid", getpid());
	cJSON_AddNumberToObject(record, "started", (double)now);
	cJSON_AddBoolToObject(record, "private", server->is_private);
	cJSON_AddNumberToObject(record, "max_size", (double)server->max_size);
	cJSON_AddNumberToObject(record, "stored", (double)server->stored_at_start);
	text = slice_of(json_canonical(scratch, record));
	if (fd_write_at(server->lock, 0, text) == 0 &&
	    ftruncate(server->lock, (off_t)text.length) == 0)
		return;
	error_errno(&err, "cannot record the start in '%s/lock'", server->root);
	server_warn(server, &err);
}

/* It only asks about the lock. Taking it, however briefly, could turn a starting server away. */
static int is_held(const char *path, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct flock whole = {.l_type = F_RDLCK, .l_whence = SEEK_SET};

	if (fd < 0 && errno == ENOENT)
		return 0;
	if (fd < 0 || fcntl(fd, F_GETLK, &whole) < 0)
		return error_errno(err, "cannot examine '%s'", path);
	return whole.l_type != F_UNLCK;
}

static void read_start(struct arena *arena, const char *path, struct server *server,
		       struct server_status *out)
{
	cJSON *record;

	server->max_size = DEFAULT_CAP;
	server->stored_at_start = out->stored.bytes;
	if (json_parse(arena, file_read_or_empty(arena, path, RECORD_LIMIT), &record,
		       IGNORE_ERROR) < 0 ||
	    json_integer(record, "format") != RECORD_FORMAT)
		return;
	out->url = json_string(record, "url");
	out->pid = json_integer(record, "pid");
	out->started = json_integer(record, "started");
	out->is_private = json_flag(record, "private");
	server->max_size = json_integer(record, "max_size");
	server->stored_at_start = json_integer(record, "stored");
}

int status_read(struct arena *arena, struct server *server, struct server_status *out,
		struct error *err)
{
	const char *lock = path_join(arena, server->root, "lock");
	const int held = is_held(lock, err);
	struct build_records builds = {0};

	*out = (struct server_status){.is_running = held > 0,
				      .free_bytes = disk_free(server->root)};
	if (held < 0 || metrics_open(arena, server, err) < 0 ||
	    db_blob_totals(server->db, &out->stored, err) < 0 ||
	    builds_list(arena, server, &builds, err) < 0 ||
	    db_credential_list(arena, server->db, CREDENTIAL_TOKEN, &out->tokens, err) < 0 ||
	    access_keys(arena, server, &out->keys, err) < 0)
		return -1;
	read_start(arena, lock, server, out);
	out->cap = blob_store_cap(server, out->stored.bytes);
	VEC_EACH(build, &builds) {
		out->builds.files++;
		out->builds.bytes += build->size;
	}
	return 0;
}
