#include "store/integrity.h"

#include <fcntl.h>
#include <inttypes.h>
#include <isa-l/crc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/thread.h"

enum {
	FILES_PER_TASK = 512,
	LINE_BYTES = 9,
	CHECKSUMS_MAX_BYTES = 16 << 20,
};

void integrity_note_stated(struct buffer *notes, const struct store_file *file, uint32_t crc)
{
	buffer_printf(notes, "%s %08" PRIx32 "\n", file->sha256, crc);
}

/* The CRC-32 that zip and gzip use. */
static int crc_of_file(const char *path, uint32_t *out, struct error *err)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t chunk[65536];
	ssize_t got = -1;

	*out = 0;
	while (fd >= 0 && (got = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof(chunk)))) > 0)
		*out = crc32_gzip_refl(*out, chunk, (uint64_t)got);
	return got < 0 ? error_errno(err, "cannot read '%s'", path) : 0;
}

/* RECORD can be wrong about a file's hash. The CRC then shows that the file has not changed. */
static bool has_stated_crc(struct arena *scratch, const char *folder, const struct store_file *file)
{
	struct buffer note = {.arena = scratch};
	struct slice notes;
	uint32_t crc;

	if (file_read(scratch, path_join(scratch, folder, "stated"), CHECKSUMS_MAX_BYTES, &notes,
		      IGNORE_ERROR) < 0 ||
	    crc_of_file(arena_printf(scratch, "%s/tree/%s", folder, file->path), &crc,
			IGNORE_ERROR) < 0)
		return false;
	integrity_note_stated(&note, file, crc);
	return strstr(notes.data, buffer_text(&note));
}

struct reading {
	const struct store_entry *entry;
	char *checksums; /* NULL where the entry has none */
	const struct store_file *_Atomic changed;
};

static const char *checksums_path(struct arena *arena, const struct store_entry *entry)
{
	return path_beside(arena, entry->tree, "checksums");
}

/* NULL for a file that cannot be read. */
static const char *checksum_line(struct arena *arena, const struct store_entry *entry,
				 const struct store_file *file, struct error *err)
{
	uint32_t crc = 0;

	if (file->kind == STORE_FILE &&
	    crc_of_file(path_join(arena, entry->tree, file->path), &crc, err) < 0)
		return NULL;
	return arena_printf(arena, "%08" PRIx32 "\n", crc);
}

static int note_checksum(void *context, size_t index, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct reading *reading = context;
	const char *line =
		checksum_line(scratch, reading->entry, &reading->entry->files.items[index], err);

	if (!line)
		return -1;
	memcpy(reading->checksums + index * LINE_BYTES, line, LINE_BYTES);
	return 0;
}

int integrity_write_checksums(const struct store_entry *entry, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const size_t count = entry->files.count;
	struct reading reading = {.entry = entry};

	if (entry->files.items[0].sha256)
		return 0;
	reading.checksums = arena_alloc(scratch, count, LINE_BYTES);
	if (parallel_for(count, cpu_count(), note_checksum, &reading, err) < 0)
		return -1;
	return file_write(checksums_path(scratch, entry),
			  (struct slice){reading.checksums, count * LINE_BYTES}, 0666, err);
}

static bool is_as_unpacked(const struct reading *reading, size_t index)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_entry *entry = reading->entry;
	const struct store_file *file = &entry->files.items[index];
	const char *line;

	if (file->sha256)
		return file_has_sha256(path_join(scratch, entry->tree, file->path), file->sha256) ||
		       has_stated_crc(scratch, path_parent(scratch, entry->tree), file);
	if (!reading->checksums)
		return true;
	line = checksum_line(scratch, entry, file, IGNORE_ERROR);
	return line && memcmp(line, reading->checksums + index * LINE_BYTES, LINE_BYTES) == 0;
}

static int check_file(void *context, size_t index, struct error *err)
{
	struct reading *reading = context;

	(void)err;
	if (!reading->changed && !is_as_unpacked(reading, index))
		reading->changed = &reading->entry->files.items[index];
	return 0;
}

int integrity_find_change(const struct store_entry *entry, const struct store_file **out,
			  struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *path = checksums_path(scratch, entry);
	struct reading reading = {.entry = entry};
	struct slice checksums;

	/* Without its checksums, no file of the entry can be believed. */
	*out = entry->files.items;
	if (path_exists(path)) {
		if (file_read(scratch, path, CHECKSUMS_MAX_BYTES, &checksums, IGNORE_ERROR) < 0 ||
		    checksums.length != entry->files.count * LINE_BYTES)
			return 0;
		reading.checksums = (char *)checksums.data;
	}
	if (parallel_for(entry->files.count, cpu_count(), check_file, &reading, err) < 0)
		return -1;
	*out = reading.changed;
	return 0;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct findings {
	struct arena *arena;          /* NULL while there are none */
	struct map sound_trees;       /* those that this job has unpacked or read */
	struct strings due_marks;     /* of those that it has read */
	struct strings pending_marks; /* of those that it has unpacked */
} findings;

static const char *mark_path(struct arena *arena, const struct store_entry *entry)
{
	return path_beside(arena, entry->tree, "synced");
}

static void note_sound(const struct store_entry *entry, struct strings *marks)
{
	AUTO_LOCK(&mutex);
	const char *tree;

	if (!findings.arena)
		findings.arena = arena_new();
	tree = arena_strdup(findings.arena, entry->tree);
	map_put(findings.arena, &findings.sound_trees, tree, tree);
	VEC_PUSH(findings.arena, marks, mark_path(findings.arena, entry));
}

static bool is_known_sound(const struct store_entry *entry)
{
	AUTO_LOCK(&mutex);

	return map_get(&findings.sound_trees, entry->tree);
}

void integrity_note_unpacked(const struct store_entry *entry)
{
	note_sound(entry, &findings.pending_marks);
}

static bool has_survived_power_cuts(const struct store_entry *entry)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *changed;

	if (is_known_sound(entry) || path_exists(mark_path(scratch, entry)))
		return true;
	if (integrity_find_change(entry, &changed, IGNORE_ERROR) < 0 || changed)
		return false;
	note_sound(entry, &findings.due_marks);
	return true;
}

static int compare_with_manifest(void *context, size_t task, struct error *err)
{
	const struct store_entry *entry = context;
	const struct store_file *files = entry->files.items;
	AUTO_CLOSE const int tree = open(entry->tree, O_PATH | O_CLOEXEC);

	(void)err;
	for (size_t i = task * FILES_PER_TASK; i < entry->files.count && i / FILES_PER_TASK == task;
	     i++)
		if (!manifest_matches_at(&files[i], tree, files[i].path))
			return -1;
	return 0;
}

bool store_is_intact(const struct store_entry *entry)
{
	return parallel_for(entry->files.count / FILES_PER_TASK + 1, cpu_count(),
			    compare_with_manifest, (void *)entry, IGNORE_ERROR) == 0 &&
	       has_survived_power_cuts(entry);
}

int filesystem_sync(const char *folder, struct error *err)
{
	AUTO_CLOSE const int fd = open(folder, O_RDONLY | O_CLOEXEC);

	return fd < 0 || syncfs(fd) < 0 ? error_errno(err, "cannot write '%s'", folder) : 0;
}

/* An entry that stays unmarked is only read once more, so nothing here is a failure. */
static void make_marks(struct strings *marks)
{
	VEC_EACH(mark, marks)
		mkdir(*mark, 0777);
	marks->count = 0;
}

int integrity_sync_filesystem(const char *folder, struct error *err)
{
	AUTO_LOCK(&mutex);
	struct strings *lists[] = {&findings.due_marks, &findings.pending_marks};

	/* Without a journal, ext4 writes some blocks after it has flushed the disk's own cache. */
	if (filesystem_sync(folder, err) < 0 || file_sync(folder, err) < 0)
		return -1;
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		if (lists[i]->count && disk_is_same(lists[i]->items[0], folder))
			make_marks(lists[i]);
	return 0;
}

void integrity_mark_synced(void *unused)
{
	AUTO_LOCK(&mutex);
	struct strings *marks = &findings.due_marks;

	(void)unused;
	if (marks->count && cancel_check(IGNORE_ERROR) == 0 &&
	    filesystem_sync(path_parent(findings.arena, marks->items[0]), IGNORE_ERROR) == 0)
		make_marks(marks);
	arena_free(findings.arena);
	findings = (struct findings){0};
}
