/*
 * The bytecode goes by the hash of its source (PEP 552), so it holds whatever dates a runtime gives
 * the files, and is still made anew for a file that a derived image changes.
 */
#include "base/embedded.h"
#include "base/file.h"
#include "base/thread.h"
#include "build/sandbox/confined.h"
#include "formats/text/encoding.h"
#include "image/stage.h"

enum {
	/* A batch holds files of one package only, so no other package has a say in its bytes. */
	BATCH_FILES = 200
};

extern const struct embedded_file embedded_image_scripts[];

struct wanted_bytecode {
	struct part *part;
	const char *path; /* of the source */
	size_t line;      /* in the listing, which is also the name of the result */
};

struct listing {
	struct strings lines;
	struct VEC(struct wanted_bytecode) wanted;
};

static bool is_regular(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void list_sources(struct arena *arena, const char *library, struct part *part,
			 struct listing *listing)
{
	size_t count = 0;

	VEC_EACH(file, &part->files) {
		if (!text_ends(file->path, ".py") || !path_is_within(file->path, library) ||
		    !utf8_is_printable(file->path) || !is_regular(file->source))
			continue;
		if (count++ % BATCH_FILES == 0 && listing->lines.count)
			VEC_PUSH(arena, &listing->lines, "");
		VEC_PUSH(arena, &listing->wanted,
			 (struct wanted_bytecode){part, file->path, listing->lines.count});
		VEC_PUSH(arena, &listing->lines, file->path);
	}
}

static int run_compiler(const struct context *context, const struct stage *stage,
			const char *folder, struct error *err)
{
	struct arena *arena = context->arena;
	/* The order of a set's strings follows the seed. */
	const char *command[] = {"/bin/sh",
				 "-c",
				 "PYTHONHASHSEED=0 exec \"$0\" \"$@\"",
				 path_join(arena, stage->folder, "bin/python"),
				 "-BsS",
				 "-Wignore",
				 "-c",
				 embedded_find(embedded_image_scripts, "compile_bytecode.py").data,
				 stage->folder,
				 IMAGE_PREFIX,
				 arena_printf(arena, "%d", IMAGE_TIME),
				 arena_printf(arena, "%zu", cpu_count())};
	const struct confinement confinement = {
		.prefix = stage->folder, .scratch = folder, .wish = context->settings.sandbox};
	const struct process process = {
		.arguments = {.items = command, .count = COUNT_OF(command)}};
	struct process_result result;

	if (confined_run(arena, &confinement, &process, &result, err) < 0)
		return -1;
	if (result.exit_status)
		return error_set(
			err, STATUS_BUILD, CAUSE_BUILD_FAILED,
			"the image's Python could not compile its bytecode (exit status %d)\n%s",
			result.exit_status, result.output);
	return 0;
}

int stage_compile_bytecode(const struct context *context, struct stage *stage, struct error *err)
{
	struct arena *arena = context->arena;
	const char *folder = path_join(arena, stage->scratch, "bytecode");
	const char *library = arena_printf(arena, "lib/python%s", stage->set.python);
	const char *tag = text_replace(arena, stage->set.python, ".", "");
	struct listing listing = {0};

	VEC_EACH(part, &stage->parts)
		list_sources(arena, library, *part, &listing);
	if (!listing.wanted.count)
		return 0;
	report_note(context->reporter, "compiling the bytecode of %zu files", listing.wanted.count);
	if (file_write(path_join(arena, folder, "sources"),
		       slice_of(strings_join(arena, &listing.lines, "\n")), 0666, err) < 0 ||
	    run_compiler(context, stage, folder, err) < 0)
		return -1;
	VEC_EACH(wanted, &listing.wanted) {
		const char *result = arena_printf(arena, "%s/%zu", folder, wanted->line),
			   *name = path_name(wanted->path);

		if (is_regular(result))
			VEC_PUSH(arena, &wanted->part->files,
				 (struct staged_file){
					 arena_printf(arena, "%s/__pycache__/%.*s.cpython-%s.pyc",
						      path_folder(arena, wanted->path),
						      (int)(strlen(name) - strlen(".py")), name,
						      tag),
					 result});
	}
	return 0;
}
