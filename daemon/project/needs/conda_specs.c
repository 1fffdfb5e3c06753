/* conda's match specs, as needs for Python packages, native ones, an interpreter and a CUDA. */
#include "base/file.h"
#include "formats/conda/conda_spec.h"
#include "formats/python/requirement.h"
#include "formats/text/scan.h"
#include "lock/lock.h"
#include "project/needs.h"
#include "sources/conda_channel.h"

enum {
	/* A list that pins so many of the packages that every environment has was written by conda.
	 */
	BASE_PINS_OF_EXPORT = 3
};

/* A match spec, in its written parts. */
struct spec_parts {
	struct project_need *need; /* it stays a NEED_CONDA if it has no translation */
	const char *text, *name;
	const char *versions, *build; /* "" when absent */
	const struct conda_name *row; /* NULL when the matrix has none */
};

/* The work on one file's specs. */
struct translation {
	struct arena *arena;
	const struct matrix *matrix;
	struct catalog *catalog;
	struct strings *unmet;
	struct map from_pip; /* the names that pip was to install in some version */
	/* The names that are left out: by their rows, as an export's libraries, and for want of a
	 * record. */
	struct strings conda_only, exported, unknown;
	bool is_export; /* the file lists all that an environment held */
	struct VEC(struct spec_parts) runtimes;
	struct spec_parts torch; /* the spec whose build string names a CUDA */
	const char *torch_cuda;  /* what that says */
	bool has_torch;          /* torch or a companion is among the specs */
};

static void set_meaning(const struct spec_parts *spec, enum need_kind kind, const char *text)
{
	spec->need->kind = kind;
	spec->need->text = text;
	spec->need->written = spec->text;
}

static bool split_spec(struct translation *translation, struct project_need *need,
		       struct spec_parts *out)
{
	struct arena *arena = translation->arena;
	const char *text = need->text;
	const char *channel = strstr(text, "::"), *at = channel ? channel + strlen("::") : text;
	struct conda_spec parsed;
	char *versions;

	if (conda_spec_parse(arena, text_lower(arena, at), &parsed, IGNORE_ERROR) < 0)
		return false;
	versions = arena_strdup(arena, parsed.text + strlen(parsed.name));
	if (parsed.build)
		versions[strlen(versions) - strlen(parsed.build) - 1] = '\0';
	else if (text_ends(versions, "=*") || text_ends(versions, " *"))
		versions[strlen(versions) - strlen("=*")] = '\0';
	*out = (struct spec_parts){
		.need = need,
		.text = text,
		.name = parsed.name,
		.versions = parsed.versions ? text_replace(arena, versions, " ", "") : "",
		.build = parsed.build ? parsed.build : "",
		.row = matrix_conda_name(translation->matrix, parsed.name)};
	return true;
}

enum precision {
	AS_WRITTEN,
	AS_SERIES, /* an exact version stands for all that start with it */
	AS_MINOR,  /* and only its first two numbers count */
};

static const char *translate_clause(struct arena *arena, const char *at, bool has_build,
				    enum precision precision)
{
	const char *sign = slice_dup(arena, scan_while(&at, "<>=!~"));
	const bool is_equality = !*sign || text_equal(sign, "=") || text_equal(sign, "==");
	char *version = arena_strndup(arena, at, strcspn(at, "*"));
	bool is_series =
		strchr(at, '*') ||
		(is_equality && (precision != AS_WRITTEN || (text_equal(sign, "=") && !has_build)));

	if (text_ends(version, "."))
		version[strlen(version) - 1] = '\0';
	if (precision == AS_MINOR && strchr(version, '.') && !text_equal(sign, "~="))
		*strchrnul(strchr(version, '.') + 1, '.') = '\0';
	/* "<=3.9" takes in every release of 3.9. */
	if (precision == AS_MINOR && text_equal(sign, "<=") && strchr(version, '.'))
		return arena_printf(arena, "<%.*s.%lu", (int)strcspn(version, "."), version,
				    strtoul(strchr(version, '.') + 1, NULL, 10) + 1);
	is_series &=
		(is_equality || text_equal(sign, "!=")) && !version[strspn(version, DIGITS ".")];
	return arena_printf(arena, "%s%s%s", is_equality ? "==" : sign, version,
			    is_series ? ".*" : "");
}

/* As PEP 440. Where that cannot say it, as with "|", the versions are unmet and it is "". */
static const char *translate_versions(struct translation *translation,
				      const struct spec_parts *spec, enum precision precision)
{
	struct arena *arena = translation->arena;
	const struct strings clauses = strings_split(arena, spec->versions, ",");
	struct strings translated = {0};
	struct specifiers range;

	VEC_EACH(clause, &clauses)
		VEC_PUSH(arena, &translated,
			 translate_clause(arena, *clause, *spec->build, precision));
	if (!strchr(spec->versions, '|') &&
	    specifiers_parse(arena, strings_join(arena, &translated, ","), PARSE_STRICT, &range,
			     IGNORE_ERROR) == 0)
		return range.text;
	VEC_PUSH(arena, translation->unmet,
		 arena_printf(arena, "the versions in '%s'", spec->text));
	return "";
}

/* Channels differ in the patch releases that they have, so only the minor is kept. */
static void add_python(struct translation *translation, const struct spec_parts *spec)
{
	struct arena *arena = translation->arena;
	const char *range = translate_versions(translation, spec, AS_MINOR);
	const char *patch =
		strchr(spec->versions, '.') ? strchr(strchr(spec->versions, '.') + 1, '.') : NULL;

	if (text_starts(range, "==") && patch && is_digit(patch[1]))
		VEC_PUSH(arena, translation->unmet,
			 arena_printf(arena, "the patch release in '%s'", spec->text));
	if (text_starts(range, "==") && text_ends(range, ".*") && !strchr(range, ','))
		set_meaning(
			spec, NEED_PYTHON_VERSION,
			arena_strndup(arena, range + strlen("=="), strlen(range) - strlen("==.*")));
	else if (*range)
		set_meaning(spec, NEED_PYTHON_RANGE, range);
}

/* "py3.9_cuda11.3_cudnn8.2.0_0" and "cuda112py39h0123_1" name a CUDA, and "py3.8_cpu_0" none. */
static const char *cuda_of_build(struct arena *arena, const struct spec_parts *spec)
{
	const char *at = strstr(spec->build, "cuda");
	struct slice major;

	if (strstr(spec->build, "cpu") || text_ends(spec->name, "-cpu"))
		return REQUEST_NO_CUDA;
	if (!at || !scan_text(&at, "cuda"))
		return NULL;
	major = scan_while(&at, DIGITS);
	if (major.length && at[0] == '.' && is_digit(at[1]))
		return arena_printf(arena, "==%s.%c.*", slice_dup(arena, major), at[1]);
	if (major.length < 3)
		return NULL;
	return arena_printf(arena, "==%.*s.%c.*", (int)major.length - 1, major.data, at[-1]);
}

static void add_distribution(struct translation *translation, const struct spec_parts *spec,
			     const char *name)
{
	struct arena *arena = translation->arena;
	const bool of_torch = matrix_has_gpu_builds(translation->matrix, name);
	/* A renamed package may have a longer version, as opencv-python 4.5.1.48 has. */
	const bool is_renamed = !of_torch && !text_equal(name, name_normalise(arena, spec->name));

	if (map_get(&translation->from_pip, name)) {
		if (*spec->versions)
			VEC_PUSH(arena, translation->unmet,
				 arena_printf(arena, "%s (the pip list overrides it)", spec->text));
		return;
	}
	if (text_equal(name, TORCH) && cuda_of_build(arena, spec)) {
		translation->torch = *spec;
		translation->torch_cuda = cuda_of_build(arena, spec);
	}
	translation->has_torch |= of_torch;
	set_meaning(spec, spec->need->only_limits ? NEED_CONSTRAINT : NEED_PACKAGE,
		    arena_printf(arena, "%s%s", name,
				 translate_versions(translation, spec,
						    is_renamed ? AS_SERIES : AS_WRITTEN)));
}

static bool has_exact_build(const struct spec_parts *spec)
{
	return *spec->build && !strchr(spec->build, '*');
}

static bool has_match(struct arena *arena, const struct conda_records *records, const char *text)
{
	struct conda_spec spec;

	if (conda_spec_parse(arena, text, &spec, IGNORE_ERROR) == 0)
		VEC_EACH(record, records)
			if (conda_spec_match(&spec, record->version, record->build))
				return true;
	return false;
}

/* The file may have been for another channel, so a build that conda-forge lacks is dropped. */
static void set_native(struct translation *translation, const struct spec_parts *spec,
		       const struct conda_records *records)
{
	struct arena *arena = translation->arena;
	const char *text = arena_printf(arena, "%s%s", spec->name, spec->versions);
	const char *with_build = arena_printf(arena, "%s %s %s", spec->name,
					      *spec->versions ? spec->versions : "*", spec->build);
	const bool keeps_build = *spec->build && has_match(arena, records, with_build);

	if (is_digit(*spec->versions))
		text = arena_printf(arena, "%s %s", spec->name, spec->versions);
	set_meaning(spec, NEED_NATIVE,
		    arena_printf(arena, REQUEST_NATIVE "%s", keeps_build ? with_build : text));
	spec->need->native_versions =
		translation->is_export || (has_exact_build(spec) && !keeps_build) ? NATIVE_PREFERRED
										  : NATIVE_BOUNDED;
}

/* For a name that is not known to be a Python package's. */
static int add_native(struct translation *translation, const struct spec_parts *spec,
		      struct error *err)
{
	const struct native_package *row = names_native(&translation->matrix->names, spec->name);
	const struct conda_records none = {0}, *records = &none;
	struct strings *left_out = NULL;

	if (spec->need->is_optional || spec->need->strength < STRENGTH_MANIFEST)
		return 0;
	if (row ? row->kind != NATIVE_PROGRAM : spec->row != NULL)
		left_out = &translation->conda_only;
	else if (!row && translation->is_export)
		left_out = &translation->exported;
	else if (translation->catalog &&
		 conda_channel_records(translation->catalog, spec->name, &records, err) < 0)
		return -1;
	else if (!records->count || conda_records_are_python(records))
		left_out = &translation->unknown;
	if (!left_out)
		set_native(translation, spec, records);
	else if (!spec->need->only_limits)
		strings_add_once(translation->arena, left_out, spec->name);
	return 0;
}

/* Whether the matrix has a recipe for it, or knows it as the supplier of a module. */
static bool is_known_distribution(const struct translation *translation, const char *conda_name)
{
	const struct matrix *matrix = translation->matrix;
	const struct native_package *native = names_native(&matrix->names, conda_name);
	const char *name = name_normalise(translation->arena, conda_name);

	if (matrix_find_recipe(matrix, matrix_canonical_name(matrix, name)))
		return true;
	if (native)
		return false;
	VEC_EACH(row, &matrix->names.imports)
		if (strings_contain(&row->distributions, name))
			return true;
	return false;
}

/*
 * A name with no row in conda_names is asked of the Python index only if its build string or the
 * channel's record shows it to be a Python package. One that the channel lacks may be from another,
 * and then the rest of the matrix must know it.
 */
static int add_unlisted(struct translation *translation, const struct spec_parts *spec,
			struct error *err)
{
	const struct conda_records none = {0}, *records = &none;
	bool is_python = path_matches("@(py@(pi_|h|_|[0-9])*|*py[23][0-9.]*)", spec->build);

	if (!is_python && !has_exact_build(spec)) {
		if (translation->catalog && !spec->need->is_optional && !spec->need->only_limits &&
		    conda_channel_records(translation->catalog, spec->name, &records, err) < 0)
			return -1;
		/* An optional need counts only once an import shows it to be Python's. */
		is_python = spec->need->is_optional || conda_records_are_python(records) ||
			    (!records->count && is_known_distribution(translation, spec->name));
	}
	if (!is_python || !name_is_valid(spec->name))
		return add_native(translation, spec, err);
	add_distribution(translation, spec, name_normalise(translation->arena, spec->name));
	return 0;
}

static int add_spec(struct translation *translation, const struct spec_parts *spec,
		    struct error *err)
{
	const struct conda_name *row = spec->row;
	struct arena *arena = translation->arena;

	if (!row)
		return add_unlisted(translation, spec, err);
	if (row->distribution)
		add_distribution(translation, spec, row->distribution);
	else if (row->role == ROLE_CUDA_RUNTIME || row->role == ROLE_CPU_ONLY)
		VEC_PUSH(arena, &translation->runtimes, *spec);
	else if (row->role != ROLE_IGNORED)
		return add_native(translation, spec, err);
	return 0;
}

static int in_order_of_rows(const void *left, const void *right)
{
	const struct spec_parts *a = left, *b = right;

	return ORDER_OF(a->row, b->row);
}

/* An export may name several runtimes. torch's build string decides, and then the earliest row. */
static struct project_need choose_cuda(struct translation *translation)
{
	struct arena *arena = translation->arena;
	const bool is_pips = map_get(&translation->from_pip, TORCH);
	const char *chosen = translation->torch_cuda;
	const struct spec_parts *source = &translation->torch;
	struct project_need need = {0};

	VEC_SORT(&translation->runtimes, in_order_of_rows);
	VEC_EACH(spec, &translation->runtimes) {
		const char *range = spec->row->role == ROLE_CPU_ONLY
					    ? REQUEST_NO_CUDA
					    : translate_versions(translation, spec, AS_MINOR);

		if (!chosen && !is_pips && *range) {
			chosen = range;
			source = spec;
		}
		if (!translation->has_torch || (*range && !text_equal(chosen, range)))
			VEC_PUSH(arena, translation->unmet,
				 arena_printf(arena,
					      "%s (envd installs only the CUDA that torch needs)",
					      spec->text));
	}
	if (chosen) {
		need = *source->need;
		need.kind = NEED_CUDA;
		need.text = chosen;
		need.written = source->text;
	}
	return need;
}

static void note_pip_version(struct translation *translation, const struct project_need *need)
{
	struct arena *arena = translation->arena;
	struct requirement requirement;

	if (need->kind == NEED_PACKAGE &&
	    requirement_parse(arena, need->text, PARSE_STRICT, &requirement, IGNORE_ERROR) == 0 &&
	    (requirement.url || specifiers_pin(&requirement.specifiers)))
		map_put(arena, &translation->from_pip, requirement.name, need->text);
}

static void add_unmet_names(struct translation *translation, const char *title,
			    const struct strings *names)
{
	struct arena *arena = translation->arena;

	if (names->count)
		VEC_PUSH(arena, translation->unmet,
			 arena_printf(arena, "%s: %s", title, strings_join(arena, names, ", ")));
}

/* The needs of one file, and the CUDA that its specs come to, which has no text if none. */
struct file_needs {
	struct VEC(struct project_need *) needs;
	struct project_need cuda;
};

static bool is_export(struct translation *translation, const struct file_needs *file)
{
	size_t base_pins = 0;

	VEC_EACH(need, &file->needs) {
		const struct native_package *row;
		struct spec_parts spec;

		if ((*need)->kind != NEED_CONDA || !split_spec(translation, *need, &spec))
			continue;
		row = names_native(&translation->matrix->names, spec.name);
		base_pins += row && row->kind == NATIVE_BASE && *spec.versions;
		if ((*need)->strength == STRENGTH_LOCK)
			return true;
	}
	return base_pins >= BASE_PINS_OF_EXPORT;
}

static int translate_file(struct translation *translation, struct file_needs *file,
			  struct error *err)
{
	translation->is_export = is_export(translation, file);
	VEC_EACH(need, &file->needs)
		note_pip_version(translation, *need);
	VEC_EACH(need, &file->needs) {
		struct spec_parts spec;

		if ((*need)->kind != NEED_CONDA)
			continue;
		if (!split_spec(translation, *need, &spec))
			VEC_PUSH(translation->arena, translation->unmet,
				 arena_printf(translation->arena,
					      "'%s' (not of the form NAME=VERSION=BUILD)",
					      (*need)->text));
		else if (text_equal(spec.name, PYTHON))
			add_python(translation, &spec);
		else if (add_spec(translation, &spec, err) < 0)
			return -1;
	}
	file->cuda = choose_cuda(translation);
	add_unmet_names(
		translation,
		"conda's own libraries, and the CUDA, BLAS and compilers that envd chooses itself",
		&translation->conda_only);
	add_unmet_names(
		translation,
		"what an export lists because something else needed it (conda:NAME asks for one)",
		&translation->exported);
	add_unmet_names(
		translation,
		"names that conda-forge is not known to have (list Python packages under 'pip:')",
		&translation->unknown);
	return 0;
}

/* All that the user names in one command counts as one file. */
static struct file_needs *file_of(struct arena *arena, struct map *files,
				  const struct project_need *need)
{
	const char *path = need->manifest ? need->manifest : "";

	if (need->strength < STRENGTH_MANIFEST && need->origin)
		path = arena_strndup(arena, need->origin, strcspn(need->origin, ":"));
	return map_entry(arena, files, path, sizeof(struct file_needs));
}

int needs_translate_conda(struct arena *arena, const struct matrix *matrix, struct catalog *catalog,
			  struct project_needs *needs, struct error *err)
{
	struct project_needs translated = {0};
	struct map files = {0};

	VEC_EACH(need, &needs->entries) {
		struct file_needs *file = file_of(arena, &files, need);

		VEC_PUSH(arena, &file->needs, need);
	}
	VEC_EACH(need, &needs->entries) {
		struct file_needs *file = file_of(arena, &files, need);
		struct translation translation = {.arena = arena,
						  .matrix = matrix,
						  .catalog = catalog,
						  .unmet = need->is_optional ? &translated.unmet
									     : &needs->unmet};

		if (need == file->needs.items[0] && translate_file(&translation, file, err) < 0)
			return -1;
		if (need->kind != NEED_CONDA &&
		    (need->kind == NEED_PACKAGE || !need->written || !need->is_optional))
			VEC_PUSH(arena, &translated.entries, *need);
		if (need == file->needs.items[file->needs.count - 1] && file->cuda.text &&
		    !file->cuda.is_optional)
			VEC_PUSH(arena, &translated.entries, file->cuda);
	}
	needs->entries = translated.entries;
	return 0;
}
