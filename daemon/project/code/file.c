#include "project/code/file.h"

#include "base/file.h"
#include "formats/text/encoding.h"
#include "project/code/scan.h"

enum {
	MOST_NOTEBOOK_BYTES = 64 << 20
};

/*
 * Copies what a scan found out of its scratch arena, and gives a notebook's lines their numbers in
 * its file.
 */
struct copier {
	struct string_pool *pool;
	struct notebook notebook; /* empty for a Python file */
};

static const char *pool_text(struct string_pool *pool, const char *text)
{
	const char *kept = text ? map_get(&pool->strings, text) : NULL;

	if (text && !kept) {
		kept = arena_strdup(pool->arena, text);
		map_put(pool->arena, &pool->strings, kept, kept);
	}
	return kept;
}

#define COPY_ITEMS(arena, vec)                                                                     \
	((vec)->capacity = (vec)->count,                                                           \
	 (vec)->items = arena_memdup(arena, (vec)->items, (vec)->count * sizeof(*(vec)->items)))

static void copy_strings(struct string_pool *pool, struct strings *list)
{
	COPY_ITEMS(pool->arena, list);
	VEC_EACH(text, list)
		*text = pool_text(pool, *text);
}

static void translate_line(const struct copier *copier, uint32_t *line)
{
	if (*line && *line <= copier->notebook.lines.count)
		*line = copier->notebook.lines.items[*line - 1];
}

static void copy_step(const struct copier *copier, struct code_step *step)
{
	step->module = pool_text(copier->pool, step->module);
	step->member = pool_text(copier->pool, step->member);
	step->folder = pool_text(copier->pool, step->folder);
	translate_line(copier, &step->place.line);
	COPY_ITEMS(copier->pool->arena, &step->names);
	VEC_EACH(name, &step->names) {
		name->dotted = pool_text(copier->pool, name->dotted);
		translate_line(copier, &name->place.line);
	}
}

static void copy_file(const struct copier *copier, struct code_file *file)
{
	COPY_ITEMS(copier->pool->arena, &file->steps);
	VEC_EACH(step, &file->steps)
		copy_step(copier, step);
	COPY_ITEMS(copier->pool->arena, &file->forms);
	VEC_EACH(form, &file->forms) {
		form->dotted = pool_text(copier->pool, form->dotted);
		translate_line(copier, &form->place.line);
	}
	strings_sort(&file->globals);
	copy_strings(copier->pool, &file->globals);
	copy_strings(copier->pool, &file->exported);
	translate_line(copier, &file->python_2_line);
	translate_line(copier, &file->async_name_line);
	translate_line(copier, &file->minor_line);
}

static const char *read_notebook(struct arena *arena, const char *path, struct notebook *out)
{
	struct slice bytes;
	const char *json;

	if (file_read(arena, path, MOST_NOTEBOOK_BYTES, &bytes, IGNORE_ERROR) < 0 ||
	    text_from_file(arena, bytes, &json, IGNORE_ERROR) < 0)
		return NULL;
	/* Only the code is decoded in full, since the outputs may be megabytes of images. */
	*out = notebook_parse(arena, json);
	return text_decode(arena, slice_of(out->code));
}

void code_file_read(struct string_pool *pool, const struct watched_forms *forms,
		    struct code_file *file)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct copier copier = {.pool = pool};
	const char *text = text_ends(file->path, ".ipynb")
				   ? read_notebook(scratch, file->path, &copier.notebook)
				   : project_text(scratch, file->path, PYTHON_MOST_BYTES);
	const struct python_module module = python_parse(scratch, text ? text : "");
	struct scan scan = {.arena = scratch, .file = *file, .forms = forms};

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
	/* After "cimport numpy as np", np.import_array is a name in C, not in the module. */
	if (text_ends(file->path, ".pyx"))
		VEC_EACH(step, &scan.file.steps)
			step->names.count = 0;
	*file = scan.file;
	copy_file(&copier, file);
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
