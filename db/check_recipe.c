/* What the planner takes for granted about a recipe, beyond the form of each field. */
#include "base/file.h"
#include "db/check.h"
#include "db/recipe.h"
#include "formats/python/requirement.h"

struct strings recipe_names(struct arena *arena, const cJSON *recipe)
{
	struct strings names = json_strings(arena, recipe, "aliases");

	VEC_PUSH(arena, &names, json_string_or(recipe, "name", ""));
	VEC_EACH(name, &names)
		*name = name_normalise(arena, *name);
	return names;
}

static const char *source_flaw(const cJSON *source)
{
	const bool has_file = json_get(source, "file") || json_get(source, "sha256");
	const char *releases = json_string(source, "releases");
	const bool names_version = strstr(json_string_or(source, "ref", ""), "{version}");

	if (json_get(source, "git")
		    ? has_file || !(json_get(source, "commit") || json_get(source, "ref"))
	    : releases ? has_file || json_get(source, "pypi")
		       : !json_get(source, "file") || !json_get(source, "sha256"))
		return "needs either 'git' and 'commit' or 'ref', or 'file' and 'sha256', or "
		       "'releases'";
	if (!json_get(source, "git") && (json_get(source, "commit") || json_get(source, "ref")))
		return "has 'commit' or 'ref' without 'git'";
	if (releases && json_get(source, "git") && (!names_version || json_get(source, "commit")))
		return "has 'git' and 'releases', so it needs a 'ref' with {version} and no "
		       "'commit'";
	if (!range_holds(releases, json_string(source, "version")))
		return "has a 'version' outside its 'releases'";
	return NULL;
}

static const char UNKNOWN_PLACEHOLDER[] =
	"has a placeholder other than {version}, {torch}, {torch_minor}, {variant}, {cuda_major}, "
	"{cxx11_abi}, {python} and {machine}";

static const char *fill_with_sample(struct arena *arena, const char *template)
{
	const struct torch_build sample = {
		.version = "2.0.0", .variant = "cu118", .cuda = "11.8", .machine = "x86_64"};

	return recipe_address(arena, template, &(struct wheel_choice){"1", &sample, "3.9"});
}

static const char *prebuilt_flaw(struct arena *arena, const cJSON *row)
{
	const char *path = json_string(row, "path"), *project = json_string(row, "pypi");
	const char *address;

	if (project ? path || json_get(row, "site") : !path || !json_get(row, "site"))
		return "needs either 'site' and 'path', or 'pypi'";
	address = fill_with_sample(arena, project ? project : path);
	if (strpbrk(address, "{}"))
		return UNKNOWN_PLACEHOLDER;
	if (project)
		return form_normal_name.fits(arena, address)
			       ? NULL
			       : "has a 'pypi' that is no project's name in lower case";
	return text_ends(path, ".html") || text_ends(path, ".whl")
		       ? NULL
		       : "needs a 'path' that ends in .html or .whl";
}

int check_recipe(const struct document *document, const cJSON *recipe, struct error *err)
{
	const cJSON *sources = json_get(recipe, "sources"),
		    *prebuilt = json_get(recipe, "prebuilt");
	const bool has_way = cJSON_GetArraySize(sources) || cJSON_GetArraySize(prebuilt);
	const cJSON *row;

	cJSON_ArrayForEach(row, sources) {
		const char *label = json_string(row, "label");

		if (source_flaw(row))
			return fault(document, row, err, "the source '%s' %s", label,
				     source_flaw(row));
		if (recipe_source(recipe, label) != row)
			return fault(document, row, err, "two sources have the label '%s'", label);
	}
	cJSON_ArrayForEach(row, prebuilt)
		if (prebuilt_flaw(document->arena, row))
			return fault(document, row, err, "this row of 'prebuilt' %s",
				     prebuilt_flaw(document->arena, row));
	if (strpbrk(fill_with_sample(document->arena, json_string_or(recipe, "wheel_label", "")),
		    "{}"))
		return fault(document, json_get(recipe, "wheel_label"), err, "'wheel_label' %s",
			     UNKNOWN_PLACEHOLDER);
	if (has_way == (json_get(recipe, "instead") != NULL))
		return fault(document, recipe, err, "%s",
			     has_way ? "'instead' is for a recipe with no sources"
				     : "'sources' is empty");
	return 0;
}

static bool has_row(const struct layered_rows *rows, const char *name)
{
	VEC_EACH(row, rows)
		if (text_equal(json_string(row->json, "name"), name))
			return true;
	return false;
}

/* `row` is a recipe or one of its sources. */
static int check_headers(const struct document *document, const struct layers *layers,
			 const cJSON *row, struct error *err)
{
	const struct strings headers = json_strings(document->arena, row, "headers");

	VEC_EACH(header, &headers) {
		const struct layered_rows known =
			layers_rows(document->arena, layers, "header_packages");
		bool is_known = false;

		VEC_EACH(each, &known)
			is_known |= path_matches(json_string_or(each->json, "header", ""), *header);
		if (!is_known)
			return fault(document, row, err,
				     "the header '%s' needs a row in 'header_packages'", *header);
	}
	return 0;
}

/* A name stands for one recipe, which has no sources if the package comes built with torch. */
int check_recipe_references(const struct document *document, const struct layers *layers,
			    const cJSON *recipe, struct error *err)
{
	AUTO_ARENA struct arena *arena = arena_new();
	const struct table *table = table_named("recipes");
	const struct strings names = recipe_names(arena, recipe);
	const cJSON *prebuilt = json_get(recipe, "prebuilt"), *each;
	const cJSON *sources = json_get(recipe, "sources");
	const char *key = table_key(arena, table, recipe);
	const struct layered_rows recipes = layers_rows(arena, layers, "recipes");
	const struct layered_rows companions = layers_rows(arena, layers, "companions");
	const struct layered_rows sites = layers_rows(arena, layers, "wheel_sites");

	VEC_EACH(other, &recipes) {
		const struct strings taken = recipe_names(arena, other->json);

		VEC_EACH(name, &names)
			if (strings_contain(&taken, *name) &&
			    !text_equal(table_key(arena, table, other->json), key))
				return fault(document, recipe, err,
					     "'%s' already names the recipe '%s'", *name,
					     json_string(other->json, "name"));
	}
	VEC_EACH(row, &companions)
		if (json_flag(row->json, "same_build") && !json_get(recipe, "instead") &&
		    strings_contain(&names, json_string_or(row->json, "package", "")))
			return fault(document, recipe, err, "'%s' is already a companion of torch",
				     json_string(row->json, "package"));
	cJSON_ArrayForEach(each, prebuilt)
		if (json_get(each, "site") && !has_row(&sites, json_string(each, "site")))
			return fault(document, each, err,
				     "the site '%s' needs a row in 'wheel_sites'",
				     json_string(each, "site"));
	cJSON_ArrayForEach(each, sources)
		if (check_headers(document, layers, each, err) < 0)
			return -1;
	return check_headers(document, layers, recipe, err);
}
