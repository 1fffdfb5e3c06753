/* Finds which of CUDA's optional libraries a source includes the headers of. */
#include "base/file.h"
#include "base/pattern.h"
#include "formats/text/scan.h"
#include "plan/toolchain.h"
#include "sources/stripped_code.h"

/* Their code is rarely a part of the extension. CUTLASS, for one, has cuRAND in its tools. */
#define SIDE_FOLDERS "?(*/)@(test?(s)|doc?(s)|example?(s)|bench?(mark)?(s)|cutlass/tools|build)/*"

enum {
	FILE_LIMIT = 4 << 20
};

static const struct cuda_library libraries[] = {
	{"cuRAND", "curand.h", "curand\\w*\\.h|ATen/native/cuda/DistributionTemplates\\.h",
	 "libcurand-dev", "libcurand"},
	{"cuFFT", "cufft.h", "cufft\\w*\\.h", "libcufft-dev", "libcufft"},
	{"NVRTC", "nvrtc.h", "nvrtc\\.h", "cuda-nvrtc-dev", "cuda_nvrtc"},
	{"CUDA's profiler", "cuda_profiler_api.h", "cuda_profiler_api\\.h", "cuda-profiler-api",
	 "cuda_profiler_api|cuda_nvprof"},
};

struct scan {
	struct arena *arena;
	const struct locked_package *package;
	const struct pattern *names; /* finds the few files that are worth reading as code */
	const struct pattern *includes[COUNT_OF(libraries)];
	struct header_need uses[COUNT_OF(libraries)];
};

static void scan_file(struct scan *scan, const char *folder, const char *name)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct stripped_code text;
	struct slice bytes;
	struct match match;

	if (file_read(scratch, path_join(scratch, folder, name), FILE_LIMIT, &bytes, IGNORE_ERROR) <
		    0 ||
	    !pattern_find(scan->names, bytes, NULL))
		return;
	text = strip_code(scratch, bytes, LANGUAGE_NATIVE);
	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		const bool is_certain = pattern_find(scan->includes[i], text.certain, NULL);
		const struct slice code = is_certain ? text.certain : text.code;

		if (scan->uses[i].is_certain || !pattern_find(scan->includes[i], code, &match))
			continue;
		scan->uses[i] = (struct header_need){
			scan->package, &libraries[i],
			arena_printf(scan->arena, "%s:%zu includes %s", name,
				     1 + slice_count(slice_between(code.data, match.groups[1].data),
						     '\n'),
				     slice_dup(scratch, match.groups[1])),
			is_certain};
	}
}

void header_needs_scan(struct arena *arena, const struct locked_package *package,
		       const struct package_info *source, struct header_needs *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct scan scan = {.arena = arena, .package = package};
	struct strings names = {0};

	for (size_t i = 0; i < COUNT_OF(libraries); i++) {
		VEC_PUSH(scratch, &names, libraries[i].includes);
		scan.includes[i] = pattern_compile(
			scratch,
			arena_printf(scratch, "^[ \t]*#[ \t]*include[ \t]*[<\"](%s)[>\"]",
				     libraries[i].includes),
			false);
	}
	scan.names = pattern_compile(scratch, strings_join(scratch, &names, "|"), false);
	VEC_EACH(file, &source->native_files)
		if (!path_matches(SIDE_FOLDERS, *file))
			scan_file(&scan, source->folder, *file);
	for (size_t i = 0; i < COUNT_OF(libraries); i++)
		if (scan.uses[i].library)
			VEC_PUSH(arena, out, scan.uses[i]);
}
