#include "build/import_failure.h"

#include "base/file.h"
#include "base/pattern.h"
#include "formats/python/version.h"

/* The check has no network, no compilers and nowhere to write, and may have no GPU. */
#define NEEDS_MORE_THAN_THE_CHECK_HAS                                                              \
	"lib(cuda|nvidia-[a-z-]+|nvcuvid)\\.so|NVIDIA driver|[Nn]o CUDA (GPU|runtime|device)|"     \
	"no CUDA-capable device|CUDA (is not available|driver)|cudaErrorInsufficientDriver|"       \
	"Unknown compute capability|Read-only file system|PermissionError|"                        \
	"Network is unreachable|name resolution|Ninja is required|CUDA_HOME"
#define LIBRARY_FAULT "([^ /:]+): (cannot open shared object file|version .([A-Z]+)_([0-9.]+))"
#define UNFIT_BINARY                                                                               \
	"undefined symbol|cannot open shared object file|version .* not (found|defined)|"          \
	"Could not load this library|compiled with different CUDA|crashed Python"

static bool says(struct arena *arena, const char *pattern, const char *text, struct match *out)
{
	return pattern_find(pattern_compile(arena, pattern, false), slice_of(text), out);
}

/* On a cluster, `module load` supplies libraries so, and the check does not inherit them. */
static bool is_on_library_path(struct arena *arena, const char *name)
{
	const char *path = getenv("LD_LIBRARY_PATH");
	const struct strings folders = strings_split(arena, path ? path : "", ":;");

	VEC_EACH(folder, &folders)
		if (path_exists(path_join(arena, *folder, name)))
			return true;
	return false;
}

static bool has_library_in_use(struct arena *arena, const char *message, const char *glibc)
{
	struct match fault;

	if (!says(arena, LIBRARY_FAULT, message, &fault))
		return false;
	if (fault.groups[3].data && slice_is(fault.groups[3], "GLIBC"))
		return glibc && version_text_compare(glibc, slice_dup(arena, fault.groups[4])) >= 0;
	return is_on_library_path(arena, slice_dup(arena, fault.groups[1]));
}

enum import_failure import_failure_classify(const struct error *failure, const char *glibc)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const char *message = failure->message;

	if (failure->cause != CAUSE_IMPORT_FAILED)
		return IMPORT_BROKEN;
	if (says(scratch, NEEDS_MORE_THAN_THE_CHECK_HAS, message, NULL) ||
	    has_library_in_use(scratch, message, glibc))
		return IMPORT_INCONCLUSIVE;
	/* Python and torch start before the package does. */
	if (text_starts(message, "importing 'site'") || text_starts(message, "importing 'torch'"))
		return IMPORT_BROKEN;
	return says(scratch, UNFIT_BINARY, message, NULL) ? IMPORT_BINARY_UNFIT : IMPORT_BROKEN;
}
