/* Choosing among packages that would overwrite each other's files. */
#include "db/matrix.h"
#include "install/planning.h"

enum {
	WEIGHT_BOUNDED = 1 << 8,
	WEIGHT_PINNED = 1 << 9,
	WEIGHT_TYPED = 1 << 10,
};

/*
 * Between equals the longer name wins, as in opencv-contrib-python or opencv-python-headless: it is
 * the build with more modules, or with fewer libraries to find.
 */
static size_t weight_of(const struct request *request, const struct requirement *requirement)
{
	const bool is_pinned = requirement->url || specifiers_pin(&requirement->specifiers);

	return strlen(requirement->name) +
	       (requirement->specifiers.clauses.count ? WEIGHT_BOUNDED : 0) +
	       (is_pinned ? WEIGHT_PINNED : 0) +
	       (strings_contain(&request->typed, requirement->name) ? WEIGHT_TYPED : 0);
}

static void choose_among(struct context *context, const struct import_name *row,
			 struct request *request)
{
	struct strings asked = {0};
	const char *chosen = NULL;
	size_t heaviest = 0;

	VEC_EACH(text, &request->requirements) {
		struct requirement requirement;

		if (!strings_contain(&row->distributions,
				     request_entry_name(context->arena, context->matrix, *text)) ||
		    requirement_parse(context->arena, *text, PARSE_LENIENT, &requirement,
				      IGNORE_ERROR) < 0)
			continue;
		/* With markers, only one of them may apply anyway, and the solver finds which. */
		if (requirement.marker)
			return;
		strings_add_once(context->arena, &asked, requirement.name);
		if (weight_of(request, &requirement) >= heaviest) {
			heaviest = weight_of(request, &requirement);
			chosen = requirement.name;
		}
	}
	/* A family's name stands for one of the others, and the solver keeps the rest out. */
	VEC_EACH(name, &row->distributions)
		if (chosen && !matrix_gpu_family(context->matrix, chosen) &&
		    !text_equal(*name, chosen))
			strings_add_once(context->arena, &request->substitutes,
					 arena_printf(context->arena, "%s=%s", *name, chosen));
	if (asked.count > 1)
		report_warning(context->reporter, "same-files",
			       "%s would overwrite each other's '%s', so only %s is installed",
			       strings_in_words(context->arena, &asked, "and"), row->module,
			       chosen);
}

void substitutes_choose(struct context *context, struct request *request)
{
	request->substitutes = (struct strings){0};
	VEC_EACH(row, &context->matrix->names.imports)
		if (row->shares_files)
			choose_among(context, row, request);
}
