#include "ops/conda_terms.h"

#include <fnmatch.h>

#include "formats/conda_spec.h"
#include "formats/name.h"
#include "formats/scan.h"
#include "sources/conda_channel.h"

/* A match spec, in its written parts. */
struct term {
	const char *text, *name;
	const char *versions, *build; /* "" when absent */
	const struct conda_name *row; /* NULL when the matrix has none */
};

struct translation {
	struct job *job;
	struct request *request;
	struct strings *unmet;
	struct map from_pip;            /* the names that pip was to install in some version */
	struct strings native, unknown; /* names */
	struct VEC(struct term) runtimes;
	const char *torch_cuda; /* what torch's own build string says */
	bool has_torch;         /* torch or a companion is among the specs */
};

static bool split_term(struct job *job, const char *text, struct term *out)
{
	struct arena *arena = job->arena;
	const char *channel = strstr(text, "::"), *at = channel ? channel + strlen("::") : text;
	struct conda_spec spec;
	struct error malformed;
	char *versions;

	if (conda_spec_parse(arena, text_lower(arena, at), &spec, &malformed) < 0)
		return false;
	versions = arena_strdup(arena, spec.text + strlen(spec.name));
	if (spec.build)
		versions[strlen(versions) - strlen(spec.build) - 1] = '\0';
	else if (text_ends(versions, "=*") || text_ends(versions, " *"))
		versions[strlen(versions) - strlen("=*")] = '\0';
	*out = (struct term){.text = text,
			     .name = spec.name,
			     .versions =
				     spec.versions ? text_replace(arena, versions, " ", "") : "",
			     .build = spec.build ? spec.build : "",
			     .row = matrix_conda_name(job->matrix, spec.name)};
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
static const char *translate_versions(struct translation *translation, const struct term *term,
				      enum precision precision)
{
	struct arena *arena = translation->job->arena;
	const struct strings clauses = strings_split(arena, term->versions, ",");
	struct strings translated = {0};
	struct specifiers range;

	VEC_EACH(clause, &clauses)
		VEC_PUSH(arena, &translated,
			 translate_clause(arena, *clause, *term->build, precision));
	if (!strchr(term->versions, '|') &&
	    specifiers_parse(arena, strings_join(arena, &translated, ","), PARSE_STRICT, &range,
			     NULL) == 0)
		return range.text;
	VEC_PUSH(arena, translation->unmet,
		 arena_printf(arena, "the versions in '%s'", term->text));
	return "";
}

/* Channels differ in the patch releases that they have, so only the minor is kept. */
static void add_python(struct translation *translation, const struct term *term,
		       struct project_needs *needs)
{
	struct arena *arena = translation->job->arena;
	const char *range = translate_versions(translation, term, AS_MINOR);
	const char *patch =
		strchr(term->versions, '.') ? strchr(strchr(term->versions, '.') + 1, '.') : NULL;

	if (*range && translation->request->python) {
		VEC_PUSH(arena, translation->unmet,
			 arena_printf(arena, "%s (another Python is asked for)", term->text));
		return;
	}
	if (text_starts(range, "==") && patch && is_digit(patch[1]))
		VEC_PUSH(arena, translation->unmet,
			 arena_printf(arena, "the patch release in '%s'", term->text));
	if (text_starts(range, "==") && text_ends(range, ".*") && !strchr(range, ','))
		translation->request->python =
			arena_strndup(arena, range + strlen("=="), strlen(range) - strlen("==.*"));
	else if (*range)
		VEC_PUSH(arena, &needs->entries,
			 (struct project_need){.kind = NEED_PYTHON_RANGE, .text = range});
}

/* "py3.9_cuda11.3_cudnn8.2.0_0" and "cuda112py39h0123_1" name a CUDA, and "py3.8_cpu_0" none. */
static const char *cuda_of_build(struct arena *arena, const struct term *term)
{
	const char *at = strstr(term->build, "cuda");
	struct slice major;

	if (strstr(term->build, "cpu") || text_ends(term->name, "-cpu"))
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

static void add_distribution(struct translation *translation, const struct term *term,
			     const char *name)
{
	struct job *job = translation->job;
	const bool is_torch = text_equal(name, TORCH);
	const bool of_torch = is_torch || matrix_is_companion(job->matrix, name);
	/* A package under another name may count further, as opencv-python's 4.5.1.48 does. */
	const bool is_renamed =
		!of_torch && !text_equal(name, name_normalise(job->arena, term->name));

	if (map_get(&translation->from_pip, name)) {
		if (*term->versions)
			VEC_PUSH(job->arena, translation->unmet,
				 arena_printf(job->arena, "%s (the pip list overrides it)",
					      term->text));
		return;
	}
	if (is_torch && cuda_of_build(job->arena, term))
		translation->torch_cuda = cuda_of_build(job->arena, term);
	translation->has_torch |= of_torch;
	strings_add_once(job->arena, &translation->request->requirements,
			 arena_printf(job->arena, "%s%s", name,
				      translate_versions(translation, term,
							 is_renamed ? AS_SERIES : AS_WRITTEN)));
}

static bool needs_python(const struct conda_record *record)
{
	VEC_EACH(text, &record->depends)
		if (text_equal(*text, PYTHON) || text_starts(*text, PYTHON " "))
			return true;
	return false;
}

/* A name goes to the Python index only on evidence: its build string, or the channel's record. */
static int add_unlisted(struct translation *translation, const struct term *term, struct error *err)
{
	struct job *job = translation->job;
	const struct conda_records none = {0}, *records = &none;
	const bool build_tells = *term->build && !strchr(term->build, '*');
	bool is_python =
		fnmatch("@(py@(pi_|h|_|[0-9])*|*py[23][0-9.]*)", term->build, FNM_EXTMATCH) == 0;

	if (!is_python && !build_tells) {
		if (!json_flag(job->options, "stack") &&
		    conda_channel_records(job->catalog, term->name, &records, err) < 0)
			return -1;
		is_python = records->count && needs_python(&records->items[0]);
	}
	if (is_python && name_is_valid(term->name))
		add_distribution(translation, term, name_normalise(job->arena, term->name));
	else
		strings_add_once(job->arena,
				 build_tells || records->count ? &translation->native
							       : &translation->unknown,
				 term->name);
	return 0;
}

static int add_term(struct translation *translation, const struct term *term, struct error *err)
{
	const struct conda_name *row = term->row;
	struct arena *arena = translation->job->arena;

	if (!row)
		return add_unlisted(translation, term, err);
	if (row->distribution)
		add_distribution(translation, term, row->distribution);
	else if (row->role == ROLE_CUDA_RUNTIME || row->role == ROLE_CPU_ONLY)
		VEC_PUSH(arena, &translation->runtimes, *term);
	else if (row->role != ROLE_IGNORED)
		strings_add_once(arena, &translation->native, term->name);
	return 0;
}

static int in_order_of_rows(const void *left, const void *right)
{
	const struct term *a = left, *b = right;

	return ORDER_OF(a->row, b->row);
}

/* An export may name several runtimes. torch's build string decides, and then the earliest row. */
static void choose_cuda(struct translation *translation)
{
	struct arena *arena = translation->job->arena;
	const bool is_pips = map_get(&translation->from_pip, TORCH);
	const char *chosen = translation->torch_cuda;

	VEC_SORT(&translation->runtimes, in_order_of_rows);
	VEC_EACH(term, &translation->runtimes) {
		const char *range = term->row->role == ROLE_CPU_ONLY
					    ? REQUEST_NO_CUDA
					    : translate_versions(translation, term, AS_MINOR);

		if (!chosen && !is_pips && *range)
			chosen = range;
		if (!translation->has_torch || (*range && !text_equal(chosen, range)))
			VEC_PUSH(arena, translation->unmet,
				 arena_printf(arena,
					      "%s (envd installs only the CUDA that torch needs)",
					      term->text));
	}
	translation->request->cuda = chosen;
}

static void note_pip_versions(struct translation *translation)
{
	struct arena *arena = translation->job->arena;

	VEC_EACH(text, &translation->request->requirements) {
		struct requirement requirement;
		struct error malformed;

		if (requirement_parse(arena, *text, PARSE_STRICT, &requirement, &malformed) == 0 &&
		    (requirement.url || specifiers_pin(&requirement.specifiers)))
			map_put(arena, &translation->from_pip, requirement.name, *text);
	}
}

static void add_unmet_names(struct translation *translation, const char *title,
			    const struct strings *names)
{
	struct arena *arena = translation->job->arena;

	if (names->count)
		VEC_PUSH(arena, translation->unmet,
			 arena_printf(arena, "%s: %s", title, strings_join(arena, names, ", ")));
}

int conda_terms_add(struct job *job, struct project_needs *asked, struct request *request,
		    struct error *err)
{
	struct translation translation = {.job = job, .request = request, .unmet = &asked->unmet};
	const struct project_needs written = *asked;

	note_pip_versions(&translation);
	VEC_EACH(need, &written.entries) {
		const char *const *text = &need->text;
		struct term term;

		if (need->kind != NEED_CONDA)
			continue;
		if (!split_term(job, *text, &term))
			VEC_PUSH(job->arena, &asked->unmet,
				 arena_printf(job->arena,
					      "'%s' (not of the form NAME=VERSION=BUILD)", *text));
		else if (text_equal(term.name, PYTHON))
			add_python(&translation, &term, asked);
		else if (add_term(&translation, &term, err) < 0)
			return -1;
	}
	choose_cuda(&translation);
	add_unmet_names(&translation, "conda's own libraries and programs", &translation.native);
	add_unmet_names(&translation,
			"names not known to be Python packages (list those that are under 'pip:')",
			&translation.unknown);
	return 0;
}
