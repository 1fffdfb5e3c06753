#include "project/code.h"

#include "project/code/modules.h"

static const char *origin_of(struct arena *arena, const struct code_file *file, uint32_t line)
{
	return line ? arena_printf(arena, "%s:%u", file->path, line) : NULL;
}

static void report_syntax(struct arena *arena, const struct code_files *files,
			  struct project_code *out)
{
	uint32_t minor = 0;

	VEC_EACH(each, files) {
		const struct code_file *file = *each;

		out->files_read += file->was_read;
		if (file->reach != REACH_MAIN)
			continue;
		if (!out->python_2_origin)
			out->python_2_origin = origin_of(arena, file, file->python_2_line);
		if (!out->async_name_origin)
			out->async_name_origin = origin_of(arena, file, file->async_name_line);
		if (file->minor > minor) {
			minor = file->minor;
			out->oldest_python = arena_printf(arena, "3.%u", minor);
			out->oldest_python_origin = origin_of(arena, file, file->minor_line);
		}
	}
}

int project_code_read(struct arena *arena, const struct project_tree *tree,
		      const struct code_hints *hints, struct project_code *out, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	struct code_findings findings = {.arena = scratch};
	struct code_modules modules;
	struct code_starts starts;

	*out = (struct project_code){0};
	if (code_modules_read(scratch, tree, &modules, err) < 0)
		return -1;
	starts = code_find_starts(&modules, hints);
	if (code_reach(&modules, &starts, &findings, err) < 0)
		return -1;
	VEC_EACH(start, &starts)
		if (start->reach == REACH_MAIN)
			VEC_PUSH(arena, &out->entry_points, arena_strdup(arena, start->file->path));
	findings_report(&findings, arena, out);
	report_syntax(arena, &modules.files, out);
	return 0;
}
