/* How many compilers this machine, or a container or batch job on it, can run at once. */
#include "build/workspace.h"

#include "base/file.h"
#include <sys/param.h>

enum {
	FILE_LIMIT = 1 << 20
};

struct resources {
	struct arena *arena;
	int64_t cores, bytes;
};

/* "" for a file that cannot be read, since then it limits nothing. */
static const char *text_of(struct arena *arena, const char *folder, const char *name)
{
	return file_read_or_empty(arena, path_join(arena, folder, name), FILE_LIMIT).data;
}

/* 0 for what is no number, such as "max". */
static int64_t number_of(const char *text)
{
	return strtoll(text, NULL, 10);
}

static int64_t field_of(const char *text, const char *label)
{
	struct slice rest = slice_of(text), line;

	while (slice_next(&rest, '\n', &line))
		if (text_starts(line.data, label))
			return number_of(line.data + strlen(label));
	return 0;
}

static void limit_cores(struct resources *left, int64_t quota, int64_t period)
{
	if (quota > 0 && period > 0)
		left->cores = MIN(left->cores, (quota - 1) / period + 1);
}

static void limit_bytes(struct resources *left, int64_t limit, int64_t used)
{
	if (limit > 0)
		left->bytes = MIN(left->bytes, limit - used);
}

/* Reads the files of cgroup v1 and v2. Cached pages are freed on demand, so they do not count. */
static void apply_group(struct resources *left, const char *group)
{
	struct arena *arena = left->arena;
	const char *usage = text_of(arena, group, "memory.stat");
	const char *share = text_of(arena, group, "cpu.max");

	limit_bytes(left, number_of(text_of(arena, group, "memory.max")), field_of(usage, "anon "));
	limit_bytes(left, number_of(text_of(arena, group, "memory.limit_in_bytes")),
		    field_of(usage, "total_rss "));
	limit_cores(left, number_of(share), number_of(share + strcspn(share, " ")));
	limit_cores(left, number_of(text_of(arena, group, "cpu.cfs_quota_us")),
		    number_of(text_of(arena, group, "cpu.cfs_period_us")));
}

/* A line is ID:CONTROLLERS:PATH, and every group on that path may set a limit. */
static void apply_membership(struct resources *left, const char *root, struct slice line)
{
	struct arena *arena = left->arena;
	struct slice id, controllers, name;
	const char *group;

	if (!slice_next(&line, ':', &id) || !slice_next(&line, ':', &controllers))
		return;
	group = path_join(arena, path_join(arena, root, "sys/fs/cgroup"),
			  slice_dup(arena, controllers));
	while (slice_next(&line, '/', &name)) {
		group = path_join(arena, group, slice_dup(arena, name));
		apply_group(left, group);
	}
}

size_t compile_jobs_allowed(const char *root, size_t cores, int64_t bytes_per_job)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct resources left = {scratch, (int64_t)cores, INT64_MAX};
	struct slice groups = slice_of(text_of(scratch, root, "proc/self/cgroup")), line;

	limit_bytes(&left, field_of(text_of(scratch, root, "proc/meminfo"), "MemAvailable:") * 1024,
		    0);
	while (slice_next(&groups, '\n', &line))
		apply_membership(&left, root, line);
	left.cores = MIN(left.cores, left.bytes / bytes_per_job);
	return left.cores > 1 ? (size_t)left.cores : 1;
}
