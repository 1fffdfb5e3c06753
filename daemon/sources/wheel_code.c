#include "sources/wheel_code.h"

#include <sys/stat.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "db/matrix.h"
#include "formats/web/url.h"
#include "sources/known_metadata.h"

enum {
	NOTE_LIMIT = 1 << 20,
	ADDRESS_SECONDS = 7 * 24 * 60 * 60,
	FAILURE_FIELDS = 4,
};

/* Changes whenever the file does. */
static const char *file_stamp(struct arena *arena, const char *path)
{
	struct stat status = {0};

	stat(path, &status);
	return arena_printf(arena, "%s %lld %lld.%ld", path, (long long)status.st_size,
			    (long long)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

/* Each of these is NULL for a wheel that has no such name. */

static const char *note_by_hash(struct catalog *catalog, const struct artifact *wheel,
				const char *subject)
{
	if (!wheel->sha256)
		return NULL;
	return arena_printf(catalog->arena, "%s.%s", metadata_path(catalog, wheel, NULL), subject);
}

/* Most pages give no hash, so a plan knows the wheel only by its address. */
static const char *note_by_address(struct catalog *catalog, const struct artifact *wheel,
				   const char *subject)
{
	struct arena *arena = catalog->arena;
	const char *file = wheel->url ? url_to_path(arena, wheel->url) : NULL;
	const struct artifact name = {
		.url = wheel->url,
		.sha256 = file ? sha256_of(arena, slice_of(file_stamp(arena, file))) : NULL};

	if (!wheel->url)
		return NULL;
	return arena_printf(arena, "%s.%s", metadata_path(catalog, &name, NULL), subject);
}

static void note_write(struct catalog *catalog, const struct artifact *wheel, const char *subject,
		       const char *text)
{
	const char *paths[] = {note_by_hash(catalog, wheel, subject),
			       note_by_address(catalog, wheel, subject)};

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (paths[i])
			file_publish(paths[i], slice_of(text), IGNORE_ERROR);
}

/* NULL where there is none. */
static const char *note_read(struct catalog *catalog, const struct artifact *wheel,
			     const char *subject)
{
	const char *path =
		(wheel->sha256 ? note_by_hash : note_by_address)(catalog, wheel, subject);
	struct stat status;
	struct slice text;

	if (!path || stat(path, &status) < 0 ||
	    (!wheel->sha256 && time(NULL) - status.st_mtime > ADDRESS_SECONDS))
		return NULL;
	return file_read(catalog->arena, path, NOTE_LIMIT, &text, IGNORE_ERROR) == 0 ? text.data
										     : NULL;
}

void wheel_gaps_keep(struct catalog *catalog, const struct artifact *wheel,
		     const struct capabilities *gaps)
{
	VEC_EACH(gap, gaps)
		note_write(catalog, wheel, arena_printf(catalog->arena, "lacks-%d", *gap), "");
}

const struct gpu *wheel_gap_recall(struct catalog *catalog, const struct artifact *wheel,
				   const struct host *host)
{
	VEC_EACH(gpu, &host->gpus)
		if (note_read(catalog, wheel,
			      arena_printf(catalog->arena, "lacks-%d", gpu->capability)))
			return gpu;
	return NULL;
}

void wheel_glibc_keep(struct catalog *catalog, const struct artifact *wheel, const char *glibc)
{
	note_write(catalog, wheel, "glibc", glibc);
}

const char *wheel_glibc_recall(struct catalog *catalog, const struct artifact *wheel)
{
	const char *glibc = note_read(catalog, wheel, "glibc");

	return glibc && glibc_is_valid(glibc) ? glibc : NULL;
}

/* ldconfig rewrites its cache whenever a library of the system is added or upgraded. */
static const char *failures_subject(struct catalog *catalog)
{
	struct arena *arena = catalog->arena;
	const char *library_path = getenv("LD_LIBRARY_PATH");
	const char *circumstances =
		arena_printf(arena, "%s\n%s\n%s", file_stamp(arena, "/etc/ld.so.cache"),
			     library_path ? library_path : "", catalog->matrix->revision);

	return arena_printf(arena, "fails-%.16s", sha256_of(arena, slice_of(circumstances)));
}

void wheel_failure_keep(struct catalog *catalog, const struct artifact *wheel,
			const struct load_failure *failure)
{
	struct arena *arena = catalog->arena;
	const char *subject = failures_subject(catalog);
	const char *before = note_read(catalog, wheel, subject);
	const struct strings words = strings_split(arena, failure->reason, " \t\n");

	note_write(catalog, wheel, subject,
		   arena_printf(arena, "%s%s\t%s\t%s\t%s\n", before ? before : "", failure->torch,
				failure->origin, failure->variant,
				strings_join(arena, &words, " ")));
}

struct load_failures wheel_failures_recall(struct catalog *catalog, const struct artifact *wheel)
{
	struct arena *arena = catalog->arena;
	const char *text = note_read(catalog, wheel, failures_subject(catalog));
	const struct strings lines = strings_split(arena, text ? text : "", "\n");
	struct load_failures failures = {0};

	VEC_EACH(line, &lines) {
		const struct strings fields = strings_split(arena, *line, "\t");

		if (fields.count == FAILURE_FIELDS)
			VEC_PUSH(arena, &failures,
				 (struct load_failure){fields.items[0], fields.items[1],
						       fields.items[2], fields.items[3]});
	}
	return failures;
}
