#include "store/durability.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/cancel.h"
#include "base/file.h"
#include "base/map.h"
#include "store/contents.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct findings {
	struct arena *arena;    /* NULL while there are none */
	struct map sound_trees; /* those that this job has unpacked or read */
	struct strings due_marks;
} findings;

static const char *mark_path(struct arena *arena, const struct store_entry *entry)
{
	return path_beside(arena, entry->tree, "synced");
}

static void note_sound(const struct store_entry *entry, bool was_read)
{
	const char *tree;

	pthread_mutex_lock(&mutex);
	if (!findings.arena)
		findings.arena = arena_new();
	tree = arena_strdup(findings.arena, entry->tree);
	map_put(findings.arena, &findings.sound_trees, tree, tree);
	if (was_read)
		VEC_PUSH(findings.arena, &findings.due_marks, mark_path(findings.arena, entry));
	pthread_mutex_unlock(&mutex);
}

static bool is_known_sound(const struct store_entry *entry)
{
	bool is_known;

	pthread_mutex_lock(&mutex);
	is_known = map_get(&findings.sound_trees, entry->tree);
	pthread_mutex_unlock(&mutex);
	return is_known;
}

void durability_note_unpacked(const struct store_entry *entry)
{
	note_sound(entry, false);
}

bool durability_check(const struct store_entry *entry)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const struct store_file *changed;

	if (is_known_sound(entry) || path_exists(mark_path(scratch, entry)))
		return true;
	if (contents_find_change(entry, &changed, IGNORE_ERROR) < 0 || changed)
		return false;
	note_sound(entry, true);
	return true;
}

int filesystem_sync(const char *folder, struct error *err)
{
	AUTO_CLOSE const int fd = open(folder, O_RDONLY | O_CLOEXEC);

	return fd < 0 || syncfs(fd) < 0 ? error_errno(err, "cannot write '%s'", folder) : 0;
}

/* An entry that stays unmarked is only read once more, so nothing here is a failure. */
void durability_finish(void *unused)
{
	const struct strings *marks = &findings.due_marks;

	(void)unused;
	pthread_mutex_lock(&mutex);
	if (marks->count && cancel_check(IGNORE_ERROR) == 0 &&
	    filesystem_sync(path_parent(findings.arena, marks->items[0]), IGNORE_ERROR) == 0)
		VEC_EACH(mark, marks)
			mkdir(*mark, 0777);
	arena_free(findings.arena);
	findings = (struct findings){0};
	pthread_mutex_unlock(&mutex);
}
