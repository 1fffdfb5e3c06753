/* Stands in for libFuzzer under the ordinary compiler: runs each file of a folder once. */
#include <stdio.h>

#include "base/file.h"
#include "fuzz.h"

__typeof__(file_read) read_from_disk __asm__("__real_file_read");

static int replay(struct arena *arena, const char *folder, struct error *err)
{
	struct strings names;

	if (folder_list(arena, folder, &names, err) < 0)
		return -1;
	if (!names.count)
		return error_input(err, "'%s' holds no inputs", folder);
	VEC_EACH(name, &names) {
		struct slice input;

		fprintf(stderr, "%s\n", *name);
		if (read_from_disk(arena, path_join(arena, folder, *name), 1 << 20, &input, err) <
		    0)
			return -1;
		LLVMFuzzerTestOneInput(arena_memdup(arena, input.data, input.length), input.length);
	}
	return 0;
}

int main(int count, char **arguments)
{
	AUTO_ARENA struct arena *arena = arena_new();
	struct error err = {.message = "usage: fuzz_NAME FOLDER"};

	if (count == 2 && replay(arena, arguments[1], &err) == 0)
		return 0;
	fprintf(stderr, "%s\n", err.message);
	return 1;
}
