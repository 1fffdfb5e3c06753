#include "base/embedded.h"
#include "base/file.h"
#include "base/hash.h"
#include "build/wheel_build.h"

extern const struct embedded_file embedded_shims[];

struct slice shim_text(const char *path)
{
	return embedded_find(embedded_shims, path);
}

int shims_write(const char *folder, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();

	for (const struct embedded_file *file = embedded_shims; file->path; file++)
		if (file_write(path_join(scratch, folder, file->path), embedded_content(file), 0666,
			       err) < 0)
			return -1;
	return 0;
}

const char *build_shims_digest(struct arena *arena)
{
	struct buffer list = {.arena = arena};

	for (const struct embedded_file *file = embedded_shims; file->path; file++)
		buffer_printf(&list, "%s  %s\n", sha256_of(arena, embedded_content(file)),
			      file->path);
	return sha256_of(arena, buffer_slice(&list));
}
