/*
 * The matrix's table report_forms, whose placeholders docs/internals/matrix-rows.md describes.
 *
 * The facts are gpu, driver, driver-cuda, nvcc, torch, torch-cuda, torch-archs, cuda (which may be
 * any of the three), extension-torch, extension-cuda, extension-archs, python, gcc, glibc, cudnn,
 * machine, cuda-available, nvcc-missing and gpu-variant. "trust" ranks the values of one fact:
 * printed by the program that knows, listed on a line of its own, said in a sentence, or implied.
 * In a pattern with facts, a "|" must lie inside a group, and a "(" that opens none needs a
 * backslash. Only the first nine groups can be facts, and a term cannot use another.
 *
 * These kinds give facts, and are read in this order. A version or a GPU's name hides its text from
 * later rows, so a row with no fact only hides what would be misread.
 *
 *   version                      an exact form, such as a line of nvidia-smi
 *   package                      the <version> of each <name> that the matrix pairs or bounds
 *   cuda_package, cudnn_package  the same for the packages of CUDA's runtime and of cuDNN
 *   loose_version                a form that could misread a package's version
 *   gpu, capability              a <gpu=...>, which counts only if the matrix knows it
 *   gpu_series                   the first digit of a GeForce series, if no GPU was found
 *
 * The others give none:
 *
 *   before_other_gpu, after_other_gpu  words beside a card that is not the failing one
 *   negation                           words that undo before_other_gpu
 *   not_error                          text that the signatures must not see
 *   no_gpu, torch_works                the writer has no GPU; torch's own kernels run
 *   user_site_torch, environment_path  together, a torch from ~/.local in an environment
 *   pypi_install, not_pypi             an install of PyPI's torch; a sign of another source
 *   frame, packages_folder             a traceback's entry with its <module>; a site-packages
 *   missing_python_name                an error with a <module>, <attribute> or <keyword>
 *   missing_member                     one with an <attribute> or <keyword> of a <class>
 *   missing_library                    one with a <library>
 *   stated_requirement                 one with a <package> and its <range>
 *   missing_header, missing_name       a compiler lacks <name>, which is a row of torch_api
 *   project_requirements               the installer was reading a project's files
 *   setup_failure                      an installer's failed build
 *   failed_source, started_source      the <source> that failed, or else the last one begun
 *   downloaded_source                  <name> came from an index, in this <version>
 *   extension_name, import_time_build  a mention of the recipe <name>; compiling at import
 *   gpu_package, gpu_package_failure   a mention of the row's package; an error of its own
 */
#include "db/layers.h"
#include "diagnose/bug_report.h"

/* What <fact> matches when it has no expression of its own. */
#define ANY_VERSION "[0-9]+\\.[0-9][0-9.]*"

static enum trust trust_named(const char *name)
{
	return text_equal(name, "printed")  ? TRUST_PRINTED
	       : text_equal(name, "listed") ? TRUST_LISTED
	       : text_equal(name, "said")   ? TRUST_SAID
					    : TRUST_IMPLIED;
}

void forms_read(struct bug_report *report)
{
	const struct layered_rows rows =
		layers_rows(report->arena, report->matrix->layers, "report_forms");

	VEC_EACH(row, &rows)
		VEC_PUSH(report->arena, &report->forms,
			 (struct report_form){json_string(row->json, "name"),
					      json_string(row->json, "kind"),
					      json_string(row->json, "pattern"),
					      trust_named(json_string(row->json, "trust"))});
}

static const char *with_terms(const struct bug_report *report, const char *pattern)
{
	VEC_EACH(term, &report->forms)
		if (text_equal(term->kind, "term") && strstr(pattern, term->name))
			pattern = text_replace(report->arena, pattern,
					       arena_printf(report->arena, "@%s@", term->name),
					       term->pattern);
	return pattern;
}

const char *forms_joined(const struct bug_report *report, const char *kind)
{
	struct strings patterns = {0};

	VEC_EACH(form, &report->forms)
		if (text_equal(form->kind, kind))
			VEC_PUSH(report->arena, &patterns, with_terms(report, form->pattern));
	return strings_join(report->arena, &patterns, "|");
}

struct hits search_kind(const struct bug_report *report, const char *kind, size_t most)
{
	return search_report(report, forms_joined(report, kind), most);
}

/* Makes a group of each placeholder, and puts the name of its fact at that group's number. */
static const char *with_groups(struct arena *arena, const char *pattern, const char **facts)
{
	struct buffer plain = {.arena = arena};
	size_t groups = 0;
	bool in_fact = false;

	for (const char *at = pattern; *at; at++) {
		if (*at == '<' && strchr(at, '>')) {
			const size_t length = strcspn(at + 1, "=>");

			facts[++groups] = arena_strndup(arena, at + 1, length);
			at += length + 1;
			in_fact = *at == '=';
			buffer_puts(&plain, in_fact ? "(" : "(" ANY_VERSION ")");
		} else if (*at == '>' && in_fact) {
			in_fact = false;
			buffer_puts(&plain, ")");
		} else {
			groups += *at == '(' && (at == pattern || at[-1] != '\\');
			buffer_add(&plain, at, 1);
		}
	}
	return buffer_text(&plain);
}

struct hits search_form(const struct bug_report *report, const char *form, size_t most)
{
	const char *pattern = with_terms(report, form);
	const char **facts =
		NEW_ARRAY(report->arena, const char *, strlen(pattern) + PATTERN_GROUPS);
	const struct hits hits =
		search_report(report, with_groups(report->arena, pattern, facts), most);

	VEC_EACH(hit, &hits)
		hit->facts = facts;
	return hits;
}
