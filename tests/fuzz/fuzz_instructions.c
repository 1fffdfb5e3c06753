/* The documents of a project, as offer_files() takes them. */
#include "base/file.h"
#include "formats/conda/conda_spec.h"
#include "formats/python/requirement.h"
#include "formats/text/units.h"
#include "fuzz.h"
#include "project/documents.h"
#include "shipped_matrix.h"

static void check_need(struct arena *arena, const struct project_need *need, struct error *err)
{
	struct requirement requirement;
	struct specifiers specifiers;
	struct conda_spec spec;
	struct version version;

	REQUIRE(need->strength == STRENGTH_DOCUMENTATION && !text_has_control(need->text));
	if (need->kind == NEED_PACKAGE)
		REQUIRE(path_matches("@(git+|http)*://*", need->text) ||
			requirement_parse(arena, need->text, PARSE_STRICT, &requirement, err) == 0);
	else if (need->kind == NEED_CONDA)
		REQUIRE(conda_spec_parse(arena, need->text, &spec, err) == 0);
	else if (need->kind == NEED_PYTHON_VERSION)
		REQUIRE(version_parse(arena, need->text, &version, err) == 0);
	else
		REQUIRE(specifiers_parse(arena, need->text, PARSE_STRICT, &specifiers, err) == 0);
}

void fuzz(struct arena *arena, struct slice input, struct error *err)
{
	const struct matrix *matrix = shipped_matrix(err);
	struct project_tree tree = {.root = "/nonexistent/demo"};
	struct documents documents;

	offer_files(input);
	for (struct slice file; slice_next(&input, '\f', &file);) {
		const char *name = take_line(arena, &file);
		const char *path = text_ends(name, ".py") ? path_join(arena, "tools", name) : name;

		if (!path_stays_inside(path) || text_has_control(path))
			continue;
		VEC_PUSH(arena, &tree.files, path);
		map_put(arena, &tree.index, path, path);
	}
	REQUIRE(documents_read(arena, matrix, &tree, &documents, err) == 0);
	REQUIRE(!documents.needs.index_url && !documents.needs.extra_index_urls.count &&
		!documents.needs.find_links.count);
	REQUIRE(!documents.date || timestamp_parse(documents.date));
	VEC_EACH(need, &documents.needs.entries)
		check_need(arena, need, err);
	VEC_EACH(file, &documents.manifests)
		REQUIRE(project_tree_has(&tree, *file));
	VEC_EACH(run, &documents.runs)
		REQUIRE(project_tree_has(&tree, run->file));
	VEC_EACH(build, &documents.builds)
		REQUIRE(!*build->folder || path_stays_inside(build->folder));
}
