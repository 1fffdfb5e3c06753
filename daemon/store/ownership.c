#include "store/ownership.h"

#include <fcntl.h>

#include "base/file.h"
#include "formats/envd/build_record.h"
#include "store/manifest.h"

enum {
	HEAD_BYTES = 8192
};

/* The beginning of a file; empty if it cannot be read. */
static const char *head_of(struct arena *arena, const char *path)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
	char *head = arena_alloc(arena, HEAD_BYTES + 1, 1);

	return fd_read_at(fd, 0, HEAD_BYTES, head) < 0 ? "" : head;
}

static bool has_lock_beside(struct arena *arena, const char *stem)
{
	return path_exists(arena_printf(arena, "%s.lock", stem));
}

bool is_own_entry(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct strings names;

	if (text_starts(head_of(scratch, path_join(scratch, path, "manifest")), MANIFEST_HEADING))
		return true;
	/* A damaged entry still holds nothing but an entry's parts. */
	if (folder_list(scratch, path, &names, IGNORE_ERROR) < 0)
		return false;
	VEC_EACH(name, &names)
		if (!path_matches("@(tree|manifest|stated|checksums|bytecode|synced|signer)",
				  *name))
			return false;
	return path_exists(
		path_beside(scratch, path, path_join(scratch, "locks", path_name(path))));
}

bool is_own_build(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct build_record record;
	struct slice text;

	if (has_lock_beside(scratch, path))
		return path_is_folder(path);
	return file_read(scratch, path_join(scratch, path, "record.json"), BUILD_RECORD_LIMIT,
			 &text, IGNORE_ERROR) == 0 &&
	       build_record_parse(scratch, text, &record, IGNORE_ERROR) == 0;
}

bool is_own_repository(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return has_lock_beside(scratch, path) && path_is_folder(path);
}

bool is_own_channel_index(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	return has_lock_beside(scratch, arena_strndup(scratch, path, strlen(path) - strlen(".db")));
}

/* A cached page starts with the line of JSON that net/page_cache.c writes. */
bool is_own_page(const char *path)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *head = head_of(scratch, path);
	const char *line = arena_strndup(scratch, head, strcspn(head, "\n"));

	return text_starts(line, "{\"url\":") && strstr(line, ",\"absent\":") &&
	       strstr(line, ",\"crc\":");
}

int refuse_foreign(const char *path, struct error *err)
{
	error_set(err, STATUS_LOCAL, CAUSE_LOCAL_FAULT,
		  "'%s' is in the way, and envd did not make it", path);
	return error_advice(err, "Move it away, or set ENVD_HOME to another folder.");
}
