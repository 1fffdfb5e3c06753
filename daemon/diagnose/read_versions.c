/*
 * The versions that a report gives. Each form consumes what it matches, so the exact forms run
 * first and keep the loose ones from misreading the same text.
 */
#include <ctype.h>

#include "diagnose/bug_report.h"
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
	struct capabilities found;
	struct strings texts;

	VEC_EACH(word, &words)
		*word = arena_strndup(arena, *word, strspn(*word, "sm_0123456789."));
	found = capabilities_parse(arena, words);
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
	if (text_equal(name, "gpu-variant"))
		return text_replace(arena, text_replace(arena, text, "[", "-"), "_", "-");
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

static void read_form(struct bug_report *report, const char *pattern, enum trust trust)
{
	const struct hits hits = search_form(report, pattern, MOST_MENTIONS);

	VEC_EACH(hit, &hits) {
		for (size_t i = 1; i < PATTERN_GROUPS; i++)
			if (hit->facts[i] && hit->match.groups[i].length)
				note(report, hit->facts[i], hit->match.groups[i], trust, hit);
		hit_consume(report, hit);
	}
}

/* `name` and `version` are the patterns that take the place of <name> and <version>. */
static void read_kind(struct bug_report *report, const char *kind, const char *name,
		      const char *version)
{
	struct arena *arena = report->arena;

	VEC_EACH(form, &report->forms)
		if (text_equal(form->kind, kind))
			read_form(report,
				  text_replace(arena,
					       text_replace(arena, form->pattern, "<name>", name),
					       "<version>", version),
				  form->trust);
}

/* People write "onnxruntime 1.18" for onnxruntime-gpu. */
static const char *name_pattern(const struct bug_report *report, const char *name)
{
	if (text_equal(name, report->gpu_package))
		return arena_printf(report->arena, "%s([-_]gpu)?",
				    text_replace(report->arena, name, "-gpu", ""));
	return text_replace(report->arena, name, "-", "[-_]");
}

static void read_packages(struct bug_report *report)
{
	struct arena *arena = report->arena;
	struct strings names = {0};

	read_kind(report, "package", "@TORCH@", "<torch=@RELEASE@>");
	read_kind(report, "package", "@PYTHON@", "<python=@PYTHON_VERSION@>");
	VEC_EACH(row, &report->matrix->companions)
		strings_add_once(arena, &names, row->package);
	VEC_EACH(row, &report->matrix->bounds)
		strings_add_once(arena, &names, row->package);
	VEC_EACH(name, &report->packages)
		if (!text_equal(*name, "torch"))
			strings_add_once(arena, &names, *name);
	VEC_EACH(name, &names)
		read_kind(report, "package", name_pattern(report, *name),
			  arena_printf(arena, "<%s=@RELEASE@@CONDA_BUILD@>", *name));
}

/* A package beside torch says which CUDA or cuDNN it has, where torch itself does not. */
static void read_role(struct bug_report *report, const char *name, enum package_role role)
{
	if (role == ROLE_CUDA_RUNTIME || role == ROLE_CUDNN)
		read_kind(report, role == ROLE_CUDNN ? "cudnn_package" : "cuda_package", name, "");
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

/* An old cudatoolkit may lie beside a torch that was never built for it. */
static void check_implied_cuda(struct bug_report *report)
{
	const char *torch = fact_value(report, "torch");

	VEC_EACH(fact, &report->facts) {
		bool is_known = false, has_it = false;

		if (!text_equal(fact->name, "torch-cuda"))
			continue;
		if (report->gpu_package && !report->mentions_torch)
			fact->name = "cuda-package";
		if (!torch || fact->trust != TRUST_IMPLIED)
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
	/* A plain `pip install torch==1.7.1` gives PyPI's one build, whose CUDA is known. */
	const struct hits installs = search_kind(report, "not_pypi", 1).count
					     ? (struct hits){0}
					     : search_kind(report, "pypi_install", 1);
	const char *torch;

	read_kind(report, "version", "", "");
	read_packages(report);
	read_roles(report);
	read_kind(report, "loose_version", "", "");
	check_implied_cuda(report);
	torch = fact_value(report, "torch");
	if (installs.count && torch && !fact_find(report, "machine") && pypi_cuda(report) &&
	    strstr(hit_quote(report, installs.items), torch))
		fact_add(report, "torch-cuda", pypi_cuda(report), TRUST_IMPLIED, installs.items);
}
