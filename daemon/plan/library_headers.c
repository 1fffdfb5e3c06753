/* Finds the libraries whose headers a source includes: CUDA's optional ones, and a system's. */
#include "base/file.h"
#include "base/pattern.h"
#include "formats/text/scan.h"
#include "plan/toolchain.h"
#include "sources/stripped_code.h"

/* Their code is rarely a part of the extension. CUTLASS, for one, has cuRAND in its tools. */
#define SIDE_FOLDERS "?(*/)@(test?(s)|doc?(s)|example?(s)|bench?(mark)?(s)|cutlass/tools|build)/*"

/* Few of these files are compiled, and a header that one does lack is found when it fails. */
#define VENDORED_FOLDERS "?(*/)@(@(third|3rd)?(_|-)party|vendor?(ed)|extern?(al)|deps)/*"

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

/* Finds the next #include in the rest of a file, without a pattern, since that would be slow. */
static bool next_include(struct slice *rest, struct slice *header)
{
	struct slice line;

	while (slice_next(rest, '\n', &line)) {
		line = slice_trim(line);
		if (!slice_is(slice_take(&line, 1), "#"))
			continue;
		line = slice_trim(line);
		if (!slice_is(slice_take(&line, strlen("include")), "include"))
			continue;
		line = slice_trim(line);
		if (slice_next(&line, slice_is(slice_take(&line, 1), "<") ? '>' : '"', header))
			return true;
	}
	return false;
}

static bool has_own_copy(const struct package_info *source, const char *header)
{
	VEC_EACH(file, &source->native_files) {
		const char *name =
			*file + strlen(*file) - (text_ends(*file, header) ? strlen(header) : 0);

		if (*name && (name == *file || name[-1] == '/'))
			return true;
	}
	return false;
}

struct system_scan {
	struct arena *arena;
	const struct name_tables *names;
	const struct package_info *source;
	struct map settled; /* headers that have no row, are the source's own, or have been found */
};

/* NULL if the code includes no header of a system's that is yet to be found. */
static const char *next_system_header(struct system_scan *scan, struct slice *code)
{
	struct slice found;

	while (next_include(code, &found)) {
		const char *header = slice_dup(scan->arena, found);

		if (map_get(&scan->settled, header))
			continue;
		if (names_header(scan->names, header) && !has_own_copy(scan->source, header))
			return header;
		map_add_key(scan->arena, &scan->settled, header);
	}
	return NULL;
}

void system_headers_scan(struct arena *arena, const struct name_tables *names,
			 const struct package_info *source, struct strings *out)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct system_scan scan = {.arena = scratch, .names = names, .source = source};
	const char *script = path_join(scratch, source->folder, "setup.py");

	if (!source->has_native_code ||
	    !strstr(file_read_or_empty(scratch, script, FILE_LIMIT).data, "ext_modules"))
		return;
	VEC_EACH(file, &source->native_files) {
		AUTO_ARENA struct arena *of_file = arena_new();
		struct slice bytes, code;
		const char *header;

		if (path_matches(SIDE_FOLDERS, *file) || path_matches(VENDORED_FOLDERS, *file))
			continue;
		code = bytes = file_read_or_empty(
			of_file, path_join(of_file, source->folder, *file), FILE_LIMIT);
		if (!next_system_header(&scan, &code))
			continue;
		code = strip_code(of_file, bytes, LANGUAGE_NATIVE).certain;
		while ((header = next_system_header(&scan, &code))) {
			map_add_key(scratch, &scan.settled, header);
			strings_add_once(arena, out, arena_strdup(arena, header));
		}
	}
}
