/* Where a report's failure happened: the traceback's packages, a missing name, a failed build. */
#include "diagnose/bug_report.h"
#include "formats/python/requirement.h"
#include "lock/lock.h"

enum {
	MOST_HITS = 2000
};

/* The text of the placeholder with this name; NULL if the form lacks it or it took no part. */
static const char *captured(const struct bug_report *report, const struct hit *hit,
			    const char *name)
{
	for (size_t i = 1; i < PATTERN_GROUPS; i++)
		if (text_equal(hit->facts[i], name) && hit->match.groups[i].length)
			return slice_dup(report->arena, hit->match.groups[i]);
	return NULL;
}

/* `name` is the pattern that takes the place of <name>. */
static struct hits hits_about(const struct bug_report *report, const char *kind, const char *name)
{
	struct hits all = {0};

	VEC_EACH(form, &report->forms) {
		const struct hits hits =
			text_equal(form->kind, kind)
				? search_form(report,
					      text_replace(report->arena, form->pattern, "<name>",
							   name),
					      MOST_HITS)
				: (struct hits){0};

		VEC_EACH(hit, &hits) {
			hit->form = form->name;
			VEC_PUSH(report->arena, &all, *hit);
		}
	}
	return all;
}

static struct hits hits_of_kind(const struct bug_report *report, const char *kind)
{
	return hits_about(report, kind, "");
}

/* Of those on the last line, the one of the earliest form. NULL if there is none. */
static const struct hit *last_hit(const struct hits *hits)
{
	const struct hit *last = NULL;

	VEC_EACH(hit, hits)
		if (!last || hit->line > last->line)
			last = hit;
	return last;
}

const char *module_package(const struct bug_report *report, const char *module)
{
	const struct import_name *row = names_import(&report->matrix->names, module);

	if (!row || !row->distributions.count)
		return NULL;
	VEC_EACH(name, &row->distributions)
		if (fact_find(report, *name))
			return *name;
	return row->distributions.items[0];
}

static void want_versions_of(struct bug_report *report, const char *module)
{
	const struct import_name *row = names_import(&report->matrix->names, module);

	if (row)
		VEC_EACH(name, &row->distributions)
			strings_add_once(report->arena, &report->packages, *name);
}

static int by_line(const void *a, const void *b)
{
	const struct frame *left = a, *right = b;

	return (left->line > right->line) - (left->line < right->line);
}

static void read_frames(struct bug_report *report)
{
	const struct hits hits = hits_of_kind(report, "frame");

	VEC_EACH(hit, &hits) {
		const struct frame frame = {captured(report, hit, "module"), hit->line};

		/* The form for any file also matches the files of packages. */
		if (!frame.module && strstr(hit_quote(report, hit), "-packages"))
			continue;
		VEC_PUSH(report->arena, &report->frames, frame);
		if (frame.module)
			want_versions_of(report, frame.module);
	}
	VEC_SORT(&report->frames, by_line);
}

/*
 * Whether a row is for the class that an error names. A subclass is mostly named after its parent,
 * and an object such as jax.config after its class. Python before 3.10 names none for a keyword.
 */
static bool is_row_of_class(const struct bug_report *report, const char *owner, const char *named)
{
	const char *dot = strrchr(owner, '.');
	const char *top =
		arena_printf(report->arena, "\\b%.*s\\b", (int)strcspn(owner, "."), owner);

	if (!dot)
		return false;
	if (!named)
		return strstr(report->text, arena_printf(report->arena, "%s(", dot + 1)) ||
		       (strcasestr(report->text, dot + 1) && search_report(report, top, 1).count);
	return text_equal(named, dot + 1) ||
	       ((text_ends(named, dot + 1) || !strcasecmp(named, dot + 1)) &&
		search_report(report, top, 1).count);
}

/* Such errors are mostly the program's own, so one counts only where used_names has its row. */
static bool read_missing_member(struct bug_report *report, const struct hit *hit)
{
	const char *attribute = captured(report, hit, "attribute");
	const char *keyword = captured(report, hit, "keyword");
	const char *end = keyword ? arena_printf(report->arena, KEYWORD_MARK "%s", keyword)
				  : arena_printf(report->arena, ".%s", attribute ? attribute : "");

	VEC_EACH(row, &report->matrix->names.used) {
		const char *owner;

		if (!text_ends(row->name, end))
			continue;
		owner = arena_strndup(report->arena, row->name, strlen(row->name) - strlen(end));
		if (!is_row_of_class(report, owner, captured(report, hit, "class")))
			continue;
		report->missing = (struct missing_name){owner, attribute, keyword, hit->line,
							hit_quote(report, hit)};
		want_versions_of(report, owner);
		return true;
	}
	return false;
}

/* An error in a library's own words, such as for a kind of model that it does not know. */
static bool read_missing_part(struct bug_report *report, const struct hit *hit)
{
	const char *part = captured(report, hit, "attribute");
	const char *name = part ? arena_printf(report->arena, "%s.%s", hit->form, part) : NULL;

	VEC_EACH(row, &report->matrix->names.used) {
		if (!text_equal(row->name, name))
			continue;
		report->missing = (struct missing_name){hit->form, part, NULL, hit->line,
							hit_quote(report, hit)};
		want_versions_of(report, hit->form);
		return true;
	}
	return false;
}

/* Some libraries name a module by its place in their files, and a form leaves that part out. */
static const char *module_of(const struct bug_report *report, const struct hit *hit)
{
	const char *module = captured(report, hit, "module");
	const char *rest = captured(report, hit, "submodule");

	/* NumPy's own messages use the alias that everybody imports it under. */
	if (text_equal(module, "np"))
		return "numpy";
	return module && rest ? arena_printf(report->arena, "%s%s", module, rest) : module;
}

/* The last one counts: programs catch and log the absence of what they can do without. */
static void read_missing_name(struct bug_report *report)
{
	const struct hits hits = hits_of_kind(report, "missing_python_name");
	const struct hits members = hits_of_kind(report, "missing_member");
	const struct hits parts = hits_of_kind(report, "missing_part");
	const struct hit *hit = last_hit(&hits), *member = last_hit(&members);
	const struct hit *part = last_hit(&parts);

	if (part && (!hit || part->line >= hit->line) && read_missing_part(report, part))
		return;
	if (member && (!hit || member->line >= hit->line) && read_missing_member(report, member))
		return;
	if (!hit)
		return;
	report->missing = (struct missing_name){.module = module_of(report, hit),
						.attribute = captured(report, hit, "attribute"),
						.keyword = captured(report, hit, "keyword"),
						.line = hit->line,
						.quote = hit_quote(report, hit)};
	if (report->missing.module)
		want_versions_of(report, report->missing.module);
}

/* A report is anyone's text, so only a package that the matrix knows is taken from it. */
static bool is_known_package(const struct bug_report *report, const char *name)
{
	VEC_EACH(row, &report->matrix->names.imports)
		if (strings_contain(&row->distributions, name))
			return !names_package(&report->matrix->names, name);
	return false;
}

/* A name alone may be that of the writer's own project, and a stranger's on the index. */
static const char *as_downloaded(const struct bug_report *report, const char *name)
{
	struct arena *arena = report->arena;
	const char *normal = name_normalise(arena, name);
	const struct hits hits =
		hits_about(report, "downloaded_source", text_replace(arena, normal, "-", "[-_.]"));

	VEC_EACH(hit, &hits)
		if (captured(report, hit, "version"))
			return arena_printf(arena, "%s==%s", normal,
					    captured(report, hit, "version"));
	/* The project's files may pin a version that the bare name would pass over. */
	if (!matrix_find_recipe(report->matrix, normal) &&
	    search_kind(report, "project_requirements", 1).count)
		return NULL;
	return hits.count || matrix_find_recipe(report->matrix, normal) ||
			       is_known_package(report, normal)
		       ? normal
		       : NULL;
}

static void read_failed_source(struct bug_report *report)
{
	struct hits hits = hits_of_kind(report, "failed_source");
	const char *source;

	report->is_setup_failure = search_kind(report, "setup_failure", 1).count;
	if (!hits.count && report->is_setup_failure)
		hits = hits_of_kind(report, "started_source");
	source = hits.count ? captured(report, last_hit(&hits), "source") : NULL;
	if (source)
		report->failed_source =
			name_is_valid(source) ? as_downloaded(report, source) : source;
}

static void read_gpu_package(struct bug_report *report)
{
	const struct hits hits = hits_of_kind(report, "gpu_package_failure");

	VEC_EACH(form, &report->forms) {
		if (!text_equal(form->kind, "gpu_package") || report->gpu_package)
			continue;
		/* Beside torch a mention says little, since lists of packages name them all. */
		if (!report->mentions_torch && search_form(report, form->pattern, 1).count)
			report->gpu_package = form->name;
		VEC_EACH(hit, &hits) {
			const struct pattern *own =
				pattern_compile(report->arena, form->pattern, true);

			if (own && pattern_find(own, hit->match.groups[0], NULL))
				report->gpu_package = form->name;
		}
	}
	if (report->gpu_package)
		strings_add_once(report->arena, &report->packages, report->gpu_package);
}

/* "" if the message gives none. */
static const char *stated_range(const struct bug_report *report, const struct hit *hit)
{
	struct arena *arena = report->arena;
	const char *range = captured(report, hit, "range");
	const char *series = captured(report, hit, "series");
	const char *least = captured(report, hit, "least");

	if (series)
		return arena_printf(arena, "==%s.*", series);
	if (least)
		range = arena_printf(arena, ">=%s", least);
	if (!range)
		return "";
	/* The sentence's full stop comes with the version. */
	return text_replace(
		arena, arena_strndup(arena, range, strlen(range) - text_ends(range, ".")), " ", "");
}

static void read_stated_requirements(struct bug_report *report)
{
	struct arena *arena = report->arena;
	const struct hits hits = hits_of_kind(report, "stated_requirement");

	VEC_EACH(hit, &hits) {
		const char *written = captured(report, hit, "package");
		const char *name = name_normalise(arena, written ? written : hit->form);
		const char *range = stated_range(report, hit);
		struct specifiers parsed;

		if ((!text_equal(name, PYTHON) && !is_known_package(report, name)) ||
		    specifiers_parse(arena, range, PARSE_STRICT, &parsed, IGNORE_ERROR) < 0)
			continue;
		VEC_PUSH(arena, &report->stated,
			 (struct stated_requirement){arena_printf(arena, "%s%s", name, range),
						     captured(report, hit, "upgrade") ? name : NULL,
						     hit->line});
	}
}

static void read_missing_library(struct bug_report *report)
{
	const struct hits hits = hits_of_kind(report, "missing_library");

	if (hits.count)
		report->missing_library = captured(report, hits.items, "library");
}

/* The recipe that is named last in a path, a module's file or a build's command; or NULL. */
static const char *read_recipe(const struct bug_report *report)
{
	struct arena *arena = report->arena;
	const char *form = forms_joined(report, "extension_name"), *found = NULL;
	size_t line = 0;

	VEC_EACH(recipe, &report->matrix->recipes) {
		struct strings names = {0};

		VEC_PUSH(arena, &names, recipe->name);
		strings_extend(arena, &names, &recipe->aliases);
		VEC_EACH(name, &names) {
			const char *spelled = text_replace(arena, *name, "-", "[-_]");
			const struct hits hits = search_report(
				report, text_replace(arena, form, "<name>", spelled), MOST_HITS);

			if (hits.count && last_hit(&hits)->line > line) {
				line = last_hit(&hits)->line;
				found = recipe->name;
			}
		}
	}
	return found;
}

void read_failure(struct bug_report *report)
{
	report->mentions_torch = strstr(report->unread, "torch") != NULL;
	report->compiles_at_import = search_kind(report, "import_time_build", 1).count;
	read_frames(report);
	read_missing_name(report);
	read_stated_requirements(report);
	read_missing_library(report);
	read_failed_source(report);
	read_gpu_package(report);
	report->recipe = read_recipe(report);
	if (report->recipe)
		strings_add_once(report->arena, &report->packages, report->recipe);
}
