#include "project/code_file.h"

#include "base/file.h"
#include "formats/text/encoding.h"
#include "project/code_scan.h"
#include "project/notebook.h"

enum {
	MOST_NOTEBOOK_BYTES = 64 << 20
};

/* Moves what a scan found out of its arena. */
struct keeper {
	struct string_pool *pool;
	struct notebook notebook; /* empty for a Python file */
};

static const char *keep_text(struct string_pool *pool, const char *text)
{
	const char *kept = text ? map_get(&pool->strings, text) : NULL;

	if (text && !kept) {
		kept = arena_strdup(pool->arena, text);
		map_put(pool->arena, &pool->strings, kept, kept);
	}
	return kept;
}

#define KEEP_ITEMS(arena, vec)                                                                     \
	((vec)->capacity = (vec)->count,                                                           \
	 (vec)->items = arena_memdup(arena, (vec)->items, (vec)->count * sizeof(*(vec)->items)))

static void keep_strings(struct string_pool *pool, struct strings *list)
{
	KEEP_ITEMS(pool->arena, list);
	VEC_EACH(text, list)
		*text = keep_text(pool, *text);
}

static void keep_line(const struct keeper *keeper, uint32_t *line)
{
	if (*line && *line <= keeper->notebook.lines.count)
		*line = keeper->notebook.lines.items[*line - 1];
}

static void keep_step(const struct keeper *keeper, struct code_step *step)
{
	step->module = keep_text(keeper->pool, step->module);
	step->member = keep_text(keeper->pool, step->member);
	step->folder = keep_text(keeper->pool, step->folder);
	keep_line(keeper, &step->place.line);
	KEEP_ITEMS(keeper->pool->arena, &step->names);
	VEC_EACH(name, &step->names) {
		name->dotted = keep_text(keeper->pool, name->dotted);
		keep_line(keeper, &name->place.line);
	}
}

static void keep_file(const struct keeper *keeper, struct code_file *file)
{
	KEEP_ITEMS(keeper->pool->arena, &file->steps);
	VEC_EACH(step, &file->steps)
		keep_step(keeper, step);
	strings_sort(&file->globals);
	keep_strings(keeper->pool, &file->globals);
	keep_strings(keeper->pool, &file->exported);
	keep_line(keeper, &file->python_2_line);
	keep_line(keeper, &file->async_name_line);
	keep_line(keeper, &file->minor_line);
}

static const char *read_notebook(struct arena *arena, const char *path, struct notebook *out)
{
	struct slice bytes;

	if (file_read(arena, path, MOST_NOTEBOOK_BYTES, &bytes, IGNORE_ERROR) < 0)
		return NULL;
	/* Decoding megabytes of images is a waste when the file is plainly UTF-8. */
	*out = notebook_parse(arena, bytes.data[0] == '{' && bytes.data[1]
					     ? bytes.data
					     : text_decode(arena, bytes));
	return text_decode(arena, slice_of(out->code));
}

void code_file_read(struct string_pool *pool, struct code_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct keeper keeper = {.pool = pool};
	const char *text = text_ends(file->path, ".ipynb")
				   ? read_notebook(scratch, file->path, &keeper.notebook)
				   : project_text(scratch, file->path, PYTHON_MOST_BYTES);
	const struct python_module module = python_parse(scratch, text ? text : "");
	struct scan scan = {.arena = scratch, .file = *file};

	scan.file.was_read = text;
	scan.file.has_hidden_globals = !text || module.unparsed;
	/* Cython takes Python 2's syntax whichever Python it compiles for. */
	if (!text_ends(file->path, ".pyx")) {
		scan.file.python_2_line = module.python_2_line;
		scan.file.async_name_line = module.async_name_line;
		scan.file.minor = module.minor;
		scan.file.minor_line = module.minor_line;
	}
	scan_module(&scan, module.body);
	/* After "cimport numpy as np", a name such as np.import_array is C's and not the module's.
	 */
	if (text_ends(file->path, ".pyx"))
		VEC_EACH(step, &scan.file.steps)
			step->names.count = 0;
	*file = scan.file;
	keep_file(&keeper, file);
}

static int compare_name(const void *name, const void *entry)
{
	return strcmp(name, *(const char *const *)entry);
}

bool code_file_binds(const struct code_file *file, const char *name)
{
	return file->globals.count && bsearch(name, file->globals.items, file->globals.count,
					      sizeof(*file->globals.items), compare_name);
}

const char *code_folder_of(struct arena *arena, const char *path)
{
	return strchr(path, '/') ? path_parent(arena, path) : "";
}
