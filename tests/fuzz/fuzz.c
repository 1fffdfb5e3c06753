#include "fuzz.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/file.h"
#include "formats/text/scan.h"

static struct slice offered;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_ARENA struct arena *arena = arena_new();

	offered = (struct slice){0};
	fuzz(arena, (struct slice){(const char *)data, size}, NEW(arena, struct error));
	return 0;
}

void property_failed(const char *property, const char *file, int line)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
	abort();
}

bool accepted(int result, struct error *err)
{
	REQUIRE(result >= 0 || (err->message[0] && err->status != STATUS_OK));
	err->message[0] = '\0';
	err->status = STATUS_OK;
	return result >= 0;
}

void check_order(int (*compare)(const char *, const char *), const char *const texts[3])
{
	const int ab = ORDER_OF(compare(texts[0], texts[1]), 0);
	const int bc = ORDER_OF(compare(texts[1], texts[2]), 0);

	REQUIRE(compare(texts[0], texts[0]) == 0);
	REQUIRE(ORDER_OF(compare(texts[1], texts[0]), 0) == -ab);
	if (ab * bc >= 0)
		REQUIRE(ORDER_OF(compare(texts[0], texts[2]), 0) == (ab ? ab : bc));
}

const char *take_line(struct arena *arena, struct slice *rest)
{
	struct slice line = {0};

	slice_next(rest, '\n', &line);
	return arena_strdup(arena, slice_dup(arena, line));
}

static void close_file(void *fd)
{
	close(*(int *)fd);
}

const char *as_file(struct arena *arena, struct slice bytes)
{
	int *fd = NEW(arena, int);

	*fd = memfd_create("input", MFD_CLOEXEC);
	REQUIRE(*fd >= 0 && fd_write_all(*fd, bytes.data, bytes.length) == 0);
	arena_defer(arena, close_file, fd);
	return arena_printf(arena, "/proc/self/fd/%d", *fd);
}

void offer_files(struct slice files)
{
	offered = files;
}

__typeof__(file_read) read_offered __asm__("__wrap_file_read");

int read_offered(struct arena *arena, const char *path, size_t limit, struct slice *out,
		 struct error *err)
{
	for (struct slice rest = offered, file; slice_next(&rest, '\f', &file);) {
		if (text_equal(take_line(arena, &file), path_name(path)) && file.length <= limit) {
			*out = (struct slice){slice_dup(arena, file), file.length};
			return 0;
		}
	}
	errno = ENOENT;
	return error_errno(err, "cannot open '%s'", path);
}
