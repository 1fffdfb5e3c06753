/* The errors in a report that the matrix knows: signatures, and the APIs that torch has dropped. */
#include "diagnose/diagnosis.h"
#include "formats/python/specifier.h"
#include "formats/python/version.h"

enum {
	API_WEIGHT = 8500 /* as that of a signature of weight 85 */
};

static const char *evidence_of(const struct bug_report *report, const struct hit *hit)
{
	return arena_printf(report->arena, "line %zu: %s", hit->line, hit_quote(report, hit));
}

static int heaviest_first(const void *a, const void *b)
{
	const struct seen_error *first = a, *second = b;
	const struct signature *left = first->signature, *right = second->signature;

	if (first->comes_last != second->comes_last)
		return first->comes_last ? 1 : -1;
	if (left->weight != right->weight)
		return left->weight < right->weight ? 1 : -1;
	return (left > right) - (left < right);
}

/* Terminals and loggers wrap lines, so any space outside brackets may be a line's end. */
static const char *allow_wrapping(struct arena *arena, const char *pattern)
{
	struct buffer loose = {.arena = arena};
	bool in_brackets = false;

	for (const char *at = pattern; *at; at++) {
		if ((*at == '[' || *at == ']') && (at == pattern || at[-1] != '\\'))
			in_brackets = *at == '[';
		if (*at == ' ' && !in_brackets)
			buffer_puts(&loose, "\\s");
		else
			buffer_add(&loose, at, 1);
	}
	return buffer_text(&loose);
}

void seen_errors_sort(struct seen_errors *errors)
{
	VEC_SORT(errors, heaviest_first);
}

/* A row with no requirements of its own takes what the error's line asks for. */
static struct remedy remedy_of(const struct bug_report *report, const struct signature *signature,
			       size_t line)
{
	struct arena *arena = report->arena;
	const bool is_open = !signature->fix && !signature->rebuilds && !signature->command;

	VEC_EACH(stated, &report->stated)
		if (is_open && stated->line == line)
			return (struct remedy){
				.requirements = stated->text,
				.options = stated->upgrade ? arena_printf(arena, "--upgrade %s",
									  stated->upgrade)
							   : NULL};
	return (struct remedy){.requirements = signature->fix,
			       .options = signature->options,
			       .command = signature->command,
			       .rebuilds = signature->rebuilds,
			       .takes_project = signature->options && !signature->fix,
			       .depends_on_gpu = text_equal(signature->fix, "torch")};
}

/* The package whose version a signature's fix bounds, with that bound; NULL if there is none. */
static const char *bounded_package(struct arena *arena, const struct signature *signature,
				   const char **range)
{
	const char *fix = signature->fix ? signature->fix : "";
	const size_t length = strcspn(fix, "<>=! ");

	*range = arena_strndup(arena, fix + length, strcspn(fix + length, " "));
	return **range && !signature->rebuilds ? arena_strndup(arena, fix, length) : NULL;
}

void doubt_met_bounds(const struct bug_report *report, struct seen_errors *errors)
{
	struct arena *arena = report->arena;

	VEC_EACH(seen, errors) {
		const char *range, *package = bounded_package(arena, seen->signature, &range);
		const char *version = package ? fact_value(report, package) : NULL;
		struct signature *doubted;

		if (!version || fact_is_disputed(report, package) ||
		    !version_in(version_without_label(arena, version), range))
			continue;
		doubted = arena_memdup(arena, seen->signature, sizeof(*doubted));
		doubted->is_guess = true;
		doubted->advice = arena_printf(
			arena,
			"%s%s mostly mends this, but the report gives %s. Check that the program "
			"runs in that environment.",
			package, range, version);
		seen->signature = doubted;
		seen->remedy = (struct remedy){0};
	}
}

void read_errors(struct bug_report *report, struct seen_errors *out)
{
	const struct hits noise = search_kind(report, "not_error", SIZE_MAX);
	bool lies_elsewhere = false;

	*out = (struct seen_errors){0};
	VEC_EACH(hit, &noise)
		hit_consume(report, hit);
	VEC_EACH(signature, &report->matrix->signatures) {
		const bool applies = !signature->packages.count ||
				     (report->gpu_package &&
				      strings_contain(&signature->packages, report->gpu_package));
		const struct hits hits =
			applies ? search_report(report,
						allow_wrapping(report->arena, signature->pattern),
						1)
				: (struct hits){0};
		const char *package, *range;

		if (!hits.count)
			continue;
		package = bounded_package(report->arena, signature, &range);
		if (package)
			strings_add_once(report->arena, &report->packages, package);
		VEC_PUSH(report->arena, out,
			 (struct seen_error){signature, evidence_of(report, hits.items),
					     hits.items->line, false,
					     remedy_of(report, signature, hits.items->line)});
		lies_elsewhere |= text_equal(signature->cause, ELSEWHERE);
	}
	/* Where an error puts the cause outside the environment, warnings must not outweigh it. */
	VEC_EACH(seen, out)
		seen->comes_last = lies_elsewhere && strcasestr(seen->evidence, "warning");
	seen_errors_sort(out);
}

void diagnosis_take_circumstances(struct diagnosis *diagnosis, struct seen_errors *errors)
{
	size_t kept = 0;

	VEC_EACH(seen, errors) {
		const struct signature *signature = seen->signature;
		struct fault *fault;

		if (!signature->circumstance) {
			errors->items[kept++] = *seen;
		} else if (signature->cause &&
			   !strings_contain(&diagnosis->cleared, signature->cause)) {
			/* A package's own notice that it will not use the GPU is often all there
			 * is. */
			fault = diagnosis_add(diagnosis, signature->cause,
					      signature->packages.count ? BLAME_IF_NO_ERROR
									: BLAME_IF_SHOWN,
					      "", "%s", signature->meaning);
			fault->finding.advice = signature->advice;
			fault->remedy = seen->remedy;
			VEC_PUSH(diagnosis->report->arena, &fault->finding.evidence,
				 seen->evidence);
		}
	}
	errors->count = kept;
}

/* Returns whether the report names the API. A mere mention is a cause only of a failed build. */
static bool check_api(struct diagnosis *diagnosis, const struct torch_api *api, bool is_gone)
{
	const struct bug_report *report = diagnosis->report;
	struct arena *arena = report->arena;
	const char *name =
		arena_printf(arena, "\\b%s\\b", text_replace(arena, api->symbol, ".", "\\."));
	const char *absence =
		forms_joined(report, api->kind == API_HEADER ? "missing_header" : "missing_name");
	const struct hits errors =
		search_report(report, text_replace(arena, absence, "<name>", name), 1);
	const struct hits hits = errors.count || !fact_find(report, "torch")
					 ? errors
					 : search_report(report, name, 1);
	struct fault *fault;

	if (!hits.count)
		return false;
	fault = diagnosis_add(diagnosis, "extension-source", BLAME_IF_SHOWN, "torch",
			      "the extension's source uses %s, which torch %s %s", api->symbol,
			      is_gone ? api->gone : api->first, is_gone ? "removed" : "added");
	VEC_PUSH(arena, &fault->finding.evidence, evidence_of(report, hits.items));
	fault->finding.weight = errors.count ? API_WEIGHT : 0;
	fault->finding.advice = is_gone && api->port != PORT_NONE
					? "'envd build' ports such source to this torch."
					: api->advice;
	if (!is_gone)
		fault->remedy.requirements = arena_printf(arena, "torch>=%s", api->first);
	else if (api->port == PORT_NONE)
		fault->remedy.requirements = arena_printf(arena, "torch<%s", api->gone);
	return true;
}

void diagnosis_check_apis(struct diagnosis *diagnosis)
{
	const struct bug_report *report = diagnosis->report;
	const char *torch = fact_value(report, "torch");
	const char *minor = torch ? version_minor(report->arena, torch) : NULL;

	VEC_EACH(api, &report->matrix->torch_api) {
		const bool is_gone =
			api->gone && (!minor || version_text_compare(minor, api->gone) >= 0);
		const bool is_to_come =
			api->first && minor && version_text_compare(minor, api->first) < 0;

		if ((api->kind == API_HEADER || api->kind == API_IDENTIFIER) &&
		    (is_gone || is_to_come) && check_api(diagnosis, api, is_gone))
			break;
	}
}
