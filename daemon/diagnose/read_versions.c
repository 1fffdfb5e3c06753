/* Runs the readers of report_forms.h, and those for the packages that the matrix knows. */
#include <ctype.h>

#include "diagnose/report_forms.h"
#include "formats/python/version.h"

enum {
	MOST_MENTIONS = 2000
};

/* "118" is 11.8, and the driver's "11040" is 11.4. */
static const char *cuda_version(struct arena *arena, const char *text)
{
	const long number = strtol(text, NULL, 10);

	if (!isdigit((unsigned char)*text))
		return NO_CUDA;
	if (strchr(text, '.'))
		return version_minor(arena, text);
	if (number >= 1000)
		return arena_printf(arena, "%ld.%ld", number / 1000, number % 1000 / 10);
	return number < 20 ? text : arena_printf(arena, "%ld.%ld", number / 10, number % 10);
}

/* "3.7 5.0 8.6", from any list of cubins. */
static const char *capability_list(struct arena *arena, const char *text)
{
	const struct strings words = strings_split(arena, text, " ,;='\"");
	struct capabilities found = {0};
	struct strings texts;

	VEC_EACH(word, &words) {
		const int capability = capability_parse(
			arena_strndup(arena, *word, strspn(*word, "sm_0123456789.")));

		if (capability)
			capabilities_add(arena, &found, capability);
	}
	texts = capabilities_texts(arena, &found);
	return found.count ? strings_join(arena, &texts, " ") : NULL;
}

/* A release as its project numbers it, with conda's "py39_cu113" as a local label; or NULL. */
static const char *release_of(struct arena *arena, char *text)
{
	const char *build = strchr(text, '_');
	struct version version;
	size_t length = strcspn(text, " =-");

	/* What follows a version may be a full stop or the end of a file's name. */
	for (text[length] = '\0'; length; text[--length] = '\0')
		if (version_parse(arena, text, &version, IGNORE_ERROR) == 0)
			return build && !version.local
				       ? arena_printf(arena, "%s+%s", text, build + 1)
				       : text;
	return NULL;
}

static const char *clean_value(struct arena *arena, const char *name, struct slice found)
{
	char *text = text_lower(arena, slice_dup(arena, found));

	if (text_ends(name, "cuda") || text_equal(name, "nvcc"))
		return cuda_version(arena, text);
	if (text_equal(name, "glibc"))
		return text_replace(arena, text, "_", ".");
	if (text_ends(name, "-archs"))
		return capability_list(arena, text);
	if ((text_equal(name, "python") || text_equal(name, "extension-torch")) &&
	    !strchr(text, '.'))
		return arena_printf(arena, "%c.%s", *text, text + 1);
	return isdigit((unsigned char)*text)
		       ? release_of(arena, text_replace(arena, text, ", ", "."))
		       : text;
}

static void note(struct bug_report *report, const char *name, struct slice found, enum trust trust,
		 const struct hit *hit)
{
	struct arena *arena = report->arena;
	const char *value = clean_value(arena, name, found);
	const char *label = value && text_equal(name, "torch") ? strchr(value, '+') : NULL;

	if (label && (text_starts(label, "+cu") || text_starts(label, "+cpu"))) {
		const char *digits = label + strlen("+cu");

		fact_add(report, name, arena_strndup(arena, value, (size_t)(label - value)), trust,
			 hit);
		fact_add(report, "torch-cuda",
			 cuda_version(arena,
				      arena_strndup(arena, digits, strspn(digits, "0123456789."))),
			 trust, hit);
	} else if (value) {
		fact_add(report, name, value, trust, hit);
	}
}

/* Gives the plain expression, and puts each fact's name at the number of its group. */
static const char *expand(struct arena *arena, const char *reader, const char **names)
{
	struct buffer plain = {.arena = arena};
	size_t groups = 0;
	bool in_fact = false;

	for (const char *at = reader; *at; at++) {
		if (*at == '<') {
			const size_t length = strcspn(at + 1, "=>");

			names[++groups] = arena_strndup(arena, at + 1, length);
			at += length + 1;
			in_fact = *at == '=';
			buffer_puts(&plain, in_fact ? "(" : "(" NUMBERS ")");
		} else if (*at == '>' && in_fact) {
			in_fact = false;
			buffer_puts(&plain, ")");
		} else {
			groups += *at == '(' && (at == reader || at[-1] != '\\');
			buffer_add(&plain, at, 1);
		}
	}
	return buffer_text(&plain);
}

static void run_reader(struct bug_report *report, struct reader reader)
{
	const char **names =
		NEW_ARRAY(report->arena, const char *, strlen(reader.pattern) + PATTERN_GROUPS);
	const struct hits hits =
		search_report(report, expand(report->arena, reader.pattern, names), MOST_MENTIONS);

	VEC_EACH(hit, &hits) {
		for (size_t i = 1; i < PATTERN_GROUPS; i++)
			if (names[i] && hit->match.groups[i].data)
				note(report, names[i], hit->match.groups[i], reader.trust, hit);
		hit_consume(report, hit);
	}
}

/* A line of a list counts for more than a mention, and what pip says is there for more still. */
static void read_package(struct bug_report *report, const char *spelled, const char *name,
			 const char *form)
{
	static const struct {
		enum trust trust;
		const char *before, *after;
	} places[] = {
		{TRUST_PRINTED, START, "\\.__version__" ANSWER},
		{TRUST_PRINTED, "but you have ", " "},
		{TRUST_LISTED, "name: ", "\\sversion: "},
		{TRUST_LISTED, "successfully installed( | .* )", "-"},
		{TRUST_LISTED, "^(\\[pip3?\\] |\\[conda\\] )?", GAP},
		{TRUST_SAID, START, GAP},
	};

	for (size_t i = 0; i < COUNT_OF(places); i++)
		run_reader(report, (struct reader){places[i].trust,
						   arena_printf(report->arena, "%s%s%s<%s=%s>",
								places[i].before, spelled,
								places[i].after, name, form)});
}

static void read_packages(struct bug_report *report)
{
	const struct matrix *matrix = report->matrix;
	struct strings names = {0};

	read_package(report, TORCH_NAME, "torch", RELEASE);
	read_package(report, "python3?", "python", "[23]\\.[0-9][0-9.]*");
	VEC_EACH(row, &matrix->companions)
		strings_add_once(report->arena, &names, row->package);
	VEC_EACH(row, &matrix->bounds)
		strings_add_once(report->arena, &names, row->package);
	VEC_EACH(name, &names)
		read_package(report, text_replace(report->arena, *name, "-", "[-_]"), *name,
			     RELEASE "([ =-]py[0-9]+_c[a-z0-9]+)?");
}

/* A package beside torch says which CUDA it has, where torch itself does not. */
static void read_role(struct bug_report *report, const char *spelled, enum package_role role)
{
	const char *ending = role == ROLE_CUDA_RUNTIME ? GAP "<torch-cuda>"
			     : role == ROLE_CUDNN      ? GAP "<cudnn>"
						       : NULL;

	if (ending)
		run_reader(report,
			   (struct reader){TRUST_IMPLIED, arena_printf(report->arena, START "%s%s",
								       spelled, ending)});
}

static void read_roles(struct bug_report *report)
{
	struct arena *arena = report->arena;

	VEC_EACH(row, &report->matrix->conda_names) {
		const struct hits hits =
			row->role == ROLE_CPU_ONLY
				? search_report(report, arena_printf(arena, "\\b%s\\b", row->name),
						1)
				: (struct hits){0};

		VEC_EACH(hit, &hits)
			fact_add(report, "torch-cuda", NO_CUDA, TRUST_SAID, hit);
		read_role(report, row->name, row->role);
	}
	VEC_EACH(row, &report->matrix->wheel_roles)
		read_role(report, text_replace(arena, row->pattern, "*", "(-cu[0-9]+)?"),
			  row->role);
}

/* A plain `pip install torch==1.7.1` gives PyPI's one build, except on Windows and macOS. */
static struct hits plain_installs(const struct bug_report *report)
{
	if (search_report(report,
			  "index-url|find-links|/whl/|\\b[a-z]:\\\\|windows|\\bwin1[01]|macos", 1)
		    .count)
		return (struct hits){0};
	return search_report(report, "pip3? install[^+]* torch==[0-9.]+($|[ '])", 1);
}

/* An old cudatoolkit may lie beside a torch that was never built for it. */
static void check_implied_cuda(struct bug_report *report)
{
	const char *torch = fact_value(report, "torch");

	VEC_EACH(fact, &report->facts) {
		bool is_known = false, has_it = false;

		if (!torch || !text_equal(fact->name, "torch-cuda") || fact->trust != TRUST_IMPLIED)
			continue;
		VEC_EACH(build, &report->matrix->torch_builds) {
			is_known = is_known || version_may_be(torch, build->version);
			has_it = has_it || (version_may_be(torch, build->version) &&
					    text_equal(build->cuda, fact->value));
		}
		if (is_known && !has_it)
			fact->name = "cuda-package";
	}
}

void read_versions(struct bug_report *report)
{
	const struct hits installs = plain_installs(report);
	const char *torch;

	for (const struct reader *reader = exact_readers; reader->pattern; reader++)
		run_reader(report, *reader);
	read_packages(report);
	read_roles(report);
	for (const struct reader *reader = loose_readers; reader->pattern; reader++)
		run_reader(report, *reader);
	check_implied_cuda(report);
	torch = fact_value(report, "torch");
	if (installs.count && torch && !fact_find(report, "machine") && pypi_cuda(report) &&
	    strstr(hit_quote(report, installs.items), torch))
		fact_add(report, "torch-cuda", pypi_cuda(report), TRUST_IMPLIED, installs.items);
}
