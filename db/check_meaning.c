/* What the planner takes for granted about rows, beyond the form of each field. */
#include "base/file.h"
#include "base/map.h"
#include "db/bridges.h"
#include "db/capability.h"
#include "db/check.h"
#include "formats/python/requirement.h"

/* Each of these says what is wrong with a row, or gives NULL. */

static bool has_items(const cJSON *row, const char *list)
{
	return cJSON_GetArraySize(json_get(row, list)) > 0;
}

static bool is_above(const cJSON *row, const char *low, const char *high)
{
	return version_text_compare(json_string_or(row, low, ""), json_string_or(row, high, "")) >
	       0;
}

static const char *architecture_flaw(struct arena *arena, const cJSON *row)
{
	const int64_t last = json_integer(row, "last_driver");

	(void)arena;
	return last && json_integer(row, "first_driver") > last
		       ? "'first_driver' is above 'last_driver'"
		       : NULL;
}

static const char *toolkit_flaw(struct arena *arena, const cJSON *row)
{
	(void)arena;
	if (!has_items(row, "targets"))
		return "'targets' is empty";
	return is_above(row, "lowest_driver", "driver") ? "'lowest_driver' is above 'driver'"
							: NULL;
}

static const char *cudnn_flaw(struct arena *arena, const cJSON *row)
{
	(void)arena;
	return is_above(row, "lowest", "highest") ? "'lowest' is above 'highest'" : NULL;
}

static const char *build_flaw(struct arena *arena, const cJSON *row)
{
	const char *cuda = json_string(row, "cuda");
	const char *variant = cuda_variant(arena, cuda);

	if (!text_equal(json_string(row, "variant"), variant))
		return arena_printf(arena, "a build with %s has the variant \"%s\"",
				    cuda ? arena_printf(arena, "CUDA %s", cuda) : "no 'cuda'",
				    variant);
	if (cuda)
		return has_items(row, "cubins") ? NULL : "a CUDA build needs 'cubins'";
	return has_items(row, "cubins") || has_items(row, "ptx") || json_get(row, "cudnn")
		       ? "a CPU build has no 'cubins', 'ptx' or 'cudnn'"
		       : NULL;
}

/* The planner makes these two packages itself. */
static const char *name_flaw(struct arena *arena, const char *name)
{
	name = name_normalise(arena, name);
	return text_equal(name, FRAMEWORK_NAME) || text_equal(name, "python")
		       ? arena_printf(arena, "'%s' cannot be the subject of this row", name)
		       : NULL;
}

static const char *package_flaw(struct arena *arena, const cJSON *row)
{
	return name_flaw(arena, json_string_or(row, "package", ""));
}

static const char *companion_flaw(struct arena *arena, const cJSON *row)
{
	if (json_flag(row, "same_build") && !form_pin.fits(arena, json_string(row, "specifier")))
		return arena_printf(arena, "with 'same_build', 'specifier' needs %s",
				    form_pin.expected);
	return package_flaw(arena, row);
}

static const char *native_need_flaw(struct arena *arena, const cJSON *row)
{
	(void)arena;
	if (!json_get(row, "program") == !json_get(row, "library"))
		return "it needs either 'program' or 'library'";
	return has_items(row, "suppliers") ? NULL : "'suppliers' needs a package";
}

static const char *conda_name_flaw(struct arena *arena, const cJSON *row)
{
	if (text_equal(json_string(row, "name"), "python") ||
	    text_equal(json_string(row, "distribution"), "python"))
		return name_flaw(arena, "python");
	return json_flag(row, "supplies") && !json_get(row, "distribution")
		       ? "'supplies' needs 'distribution'"
		       : NULL;
}

static const char *toolchain_flaw(struct arena *arena, const cJSON *row)
{
	const char *origin = json_string(row, "origin");
	const cJSON *files = json_get(row, "files"), *file;

	(void)arena;
	if (has_items(row, "files") != text_equal(origin, "debian"))
		return "the origin \"debian\", and no other, needs 'files'";
	if (has_items(row, "specs") != text_equal(origin, "conda-forge"))
		return "the origin \"conda-forge\", and no other, needs 'specs'";
	if ((json_get(row, "manifest") && has_items(row, "components")) !=
	    text_equal(origin, "nvidia"))
		return "the origin \"nvidia\", and no other, needs 'manifest' and 'components'";
	cJSON_ArrayForEach(file, files)
		if (json_integer(file, "prefix_bytes") >= json_integer(file, "size"))
			return "a file's 'size' has to be above 0, and above its 'prefix_bytes'";
	return NULL;
}

static const char *specs_flaw(struct arena *arena, const cJSON *row)
{
	(void)arena;
	return has_items(row, "specs") ? NULL : "'specs' is empty";
}

static const char *import_name_flaw(struct arena *arena, const cJSON *row)
{
	const size_t count = json_strings(arena, row, "distributions").count;

	if (!count && !json_get(row, "advice"))
		return "a module with no 'distributions' needs 'advice'";
	return json_flag(row, "shares_files") && count < 2
		       ? "'shares_files' needs two or more 'distributions'"
		       : NULL;
}

static const char *package_name_flaw(struct arena *arena, const cJSON *row)
{
	const char *name = json_string(row, "name"), *kind = json_string(row, "kind");
	const char *means = json_string(row, "means"), *git = json_string(row, "git");

	if ((means != NULL) != text_equal(kind, "mistaken"))
		return "the kind \"mistaken\", and no other, needs 'means'";
	if ((git != NULL) != text_equal(kind, "git"))
		return "the kind \"git\", and no other, needs 'git'";
	if (git && text_starts(git, "git+"))
		return "'git' is written without \"git+\"";
	if (json_flag(row, "keeps_version") && !means)
		return "'keeps_version' needs 'means'";
	if (text_equal(name, means))
		return "'means' is the same as 'name'";
	return text_equal(means, "python") ? name_flaw(arena, means) : name_flaw(arena, name);
}

static const char *used_name_flaw(struct arena *arena, const cJSON *row)
{
	const bool has_first = json_get(row, "first"), has_gone = json_get(row, "gone");

	(void)arena;
	if (!has_first && !has_gone)
		return "a name needs 'first' or 'gone'";
	return has_first && has_gone && !is_above(row, "gone", "first")
		       ? "'gone' has to be above 'first'"
		       : NULL;
}

static const char *bridge_flaw(struct arena *arena, const cJSON *row)
{
	const cJSON *aliases = json_get(row, "aliases"), *alias;

	cJSON_ArrayForEach(alias, aliases) {
		const char *name = strchr(alias->string, ':');

		if (!form_alias.fits(arena, alias->string) || (name && strchr(name, '.')) ||
		    !form_alias.fits(arena, alias->valuestring))
			return arena_printf(arena, "each side of the alias '%s' needs %s",
					    alias->string, form_alias.expected);
	}
	if (has_items(row, "modules") && !bridge_row_text(arena, row).data)
		return "a bridge with 'modules' needs its code in 'text'";
	if (!has_items(row, "modules") && json_get(row, "text"))
		return "a bridge with 'text' needs the 'modules' that it acts on";
	if (!has_items(row, "modules") && !has_items(row, "aliases") && !has_items(row, "requires"))
		return "a bridge needs 'aliases', 'modules' or 'requires'";
	return has_items(row, "uses") || has_items(row, "aliases")
		       ? NULL
		       : "a bridge with no 'aliases' needs 'uses'";
}

static const char *dependency_bound_flaw(struct arena *arena, const cJSON *row)
{
	const char *package = json_string(row, "package");

	if (text_equal(package, json_string(row, "dependency")))
		return "'dependency' is the same as 'package'";
	if (!*json_string_or(row, "specifier", "") && !json_flag(row, "is_required"))
		return "an empty 'specifier' needs 'is_required'";
	return text_equal(package, "python") ? name_flaw(arena, package) : NULL;
}

static const char *release_date_flaw(struct arena *arena, const cJSON *row)
{
	const char *package = json_string(row, "package");
	const struct form *form = text_equal(package, "python") ? &form_minor : &form_release;

	return form->fits(arena, json_string(row, "version"))
		       ? NULL
		       : arena_printf(arena, "for %s, 'version' needs %s", package, form->expected);
}

static const char *recipe_row_flaw(struct arena *arena, const cJSON *row)
{
	const struct strings names = recipe_names(arena, row);

	VEC_EACH(name, &names)
		if (name_flaw(arena, *name))
			return name_flaw(arena, *name);
	return NULL;
}

int check_meaning(const struct document *document, const struct table *table, const cJSON *row,
		  struct error *err)
{
	static const struct {
		const char *table;
		const char *(*flaw)(struct arena *arena, const cJSON *row);
	} rules[] = {
		{"architectures", architecture_flaw},
		{"toolkits", toolkit_flaw},
		{"cudnn", cudnn_flaw},
		{"torch_builds", build_flaw},
		{"companions", companion_flaw},
		{"bounds", package_flaw},
		{"conda_names", conda_name_flaw},
		{"native_needs", native_need_flaw},
		{"toolchains", toolchain_flaw},
		{"host_compilers", specs_flaw},
		{"sysroots", specs_flaw},
		{"import_names", import_name_flaw},
		{"package_names", package_name_flaw},
		{"used_names", used_name_flaw},
		{"bridges", bridge_flaw},
		{"dependency_bounds", dependency_bound_flaw},
		{"release_dates", release_date_flaw},
		{"recipes", recipe_row_flaw},
	};

	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		const char *flaw = text_equal(rules[i].table, table->name)
					   ? rules[i].flaw(document->arena, row)
					   : NULL;

		if (flaw)
			return fault(document, row, err, "%s", flaw);
	}
	return table->members ? check_recipe(document, row, err) : 0;
}

/* As toolkit_for() has it: an earlier minor of the same major stands in. */
static bool has_toolkit(struct arena *arena, const struct layered_rows *toolkits, const char *cuda)
{
	const char *range = arena_printf(arena, "==%ld.*,<=%s", strtol(cuda, NULL, 10), cuda);

	VEC_EACH(row, toolkits)
		if (range_holds(range, json_string(row->json, "cuda")))
			return true;
	return false;
}

static int check_toolkits(const struct document *document, const struct layered_rows *toolkits,
			  const char *table, const char *column, struct error *err)
{
	const cJSON *rows = json_get(document->tables, table), *row;

	cJSON_ArrayForEach(row, rows) {
		AUTO_ARENA struct arena *scratch = arena_new();
		const char *cuda = json_string(row, column);

		if (cuda && !has_toolkit(scratch, toolkits, cuda))
			return fault(document, json_get(row, column), err,
				     "CUDA %s needs a row in 'toolkits'", cuda);
	}
	return 0;
}

/* A package is built with torch or it is not, whichever torch it goes with. */
static int check_companions(const struct document *document, const struct layers *layers,
			    struct error *err)
{
	const cJSON *given = json_get(document->tables, "companions"), *row;
	const struct layered_rows companions = layers_rows(document->arena, layers, "companions");

	cJSON_ArrayForEach(row, given) {
		const char *package = json_string(row, "package");

		VEC_EACH(other, &companions)
			if (text_equal(json_string(other->json, "package"), package) &&
			    json_flag(other->json, "same_build") != json_flag(row, "same_build"))
				return fault(
					document, row, err,
					"'same_build' differs from the row of '%s' for torch %s",
					package, json_string(other->json, "torch"));
	}
	return 0;
}

/* A mistaken name is corrected once, so what it means has to be a package's real name. */
static int check_mistaken_names(const struct document *document, const struct layers *layers,
				struct error *err)
{
	const cJSON *given = json_get(document->tables, "package_names"), *row;
	struct map means = {0}, meant_by = {0};
	const struct layered_rows names = layers_rows(document->arena, layers, "package_names");

	VEC_EACH(each, &names) {
		const char *name = json_string(each->json, "name");
		const char *meant = json_string(each->json, "means");

		if (meant) {
			map_put(document->arena, &means, name, meant);
			map_put(document->arena, &meant_by, meant, name);
		}
	}
	cJSON_ArrayForEach(row, given) {
		const char *name = json_string(row, "name"), *meant = json_string(row, "means");

		if (meant && map_get(&means, meant))
			return fault(document, row, err, "'%s' is itself a mistaken name, for '%s'",
				     meant, (const char *)map_get(&means, meant));
		if (meant && map_get(&meant_by, name))
			return fault(document, row, err,
				     "'%s' is what the mistaken name '%s' means", name,
				     (const char *)map_get(&meant_by, name));
	}
	return 0;
}

/* A misspelt term, or a GPU's form that marks no name, would silently never match. */
static int check_report_forms(const struct document *document, const struct layers *layers,
			      struct error *err)
{
	const cJSON *given = json_get(document->tables, "report_forms"), *row;
	struct arena *arena = document->arena;
	const struct layered_rows forms = layers_rows(arena, layers, "report_forms");

	cJSON_ArrayForEach(row, given) {
		const char *rest = json_string(row, "pattern"), *kind = json_string(row, "kind");

		if (path_matches("@(gpu|gpu_series|capability)", kind) && !strstr(rest, "<gpu="))
			return fault(document, row, err, "this kind's pattern needs <gpu=...>");
		VEC_EACH(form, &forms)
			if (text_equal(json_string(form->json, "kind"), "term") &&
			    !text_equal(kind, "term"))
				rest = text_replace(arena, rest,
						    arena_printf(arena, "@%s@",
								 json_string(form->json, "name")),
						    "");
		if (path_matches("*@+([A-Z_])@*", rest))
			return fault(document, row, err,
				     "the pattern has a @TERM@ that no row defines, or one within "
				     "a term");
	}
	return 0;
}

/* A family that led to a family, itself included, could lead back to itself without end. */
static int check_gpu_families(const struct document *document, const struct layers *layers,
			      struct error *err)
{
	const cJSON *given = json_get(document->tables, "gpu_families"), *row;
	struct arena *arena = document->arena;
	const struct layered_rows families = layers_rows(arena, layers, "gpu_families");

	cJSON_ArrayForEach(row, given) {
		const char *name = json_string(row, "name"), *for_cpu = json_string(row, "for_cpu");
		struct strings variants = json_strings(arena, row, "variants");
		size_t extras = 0;

		VEC_EACH(variant, &variants)
			extras += text_starts(*variant, arena_printf(arena, "%s[", name));
		if (!variants.count || (extras && extras < variants.count) ||
		    (!extras && strchr(strings_join(arena, &variants, ""), '[')))
			return fault(document, row, err,
				     "'variants' needs only names, or only extras of '%s'", name);
		if (for_cpu && !extras)
			VEC_PUSH(arena, &variants, for_cpu);
		VEC_EACH(other, &families)
			if (strings_contain(&variants, json_string(other->json, "name")))
				return fault(document, row, err, "'%s' is itself a family",
					     json_string(other->json, "name"));
	}
	return 0;
}

int check_references(const struct document *document, const struct layers *layers,
		     struct error *err)
{
	const cJSON *recipes = json_get(document->tables, "recipes"), *recipe;
	const struct layered_rows toolkits = layers_rows(document->arena, layers, "toolkits");

	if (check_toolkits(document, &toolkits, "torch_builds", "cuda", err) < 0 ||
	    check_toolkits(document, &toolkits, "toolchains", "nvcc", err) < 0 ||
	    check_companions(document, layers, err) < 0 ||
	    check_mistaken_names(document, layers, err) < 0 ||
	    check_gpu_families(document, layers, err) < 0 ||
	    check_report_forms(document, layers, err) < 0)
		return -1;
	cJSON_ArrayForEach(recipe, recipes)
		if (check_recipe_references(document, layers, recipe, err) < 0)
			return -1;
	return 0;
}
