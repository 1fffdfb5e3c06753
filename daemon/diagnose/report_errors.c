/* The errors in a report that the matrix knows: signatures, and the APIs that torch has dropped. */
#include "diagnose/diagnosis.h"
#include "formats/python/version.h"

enum {
	API_WEIGHT = 8500 /* as that of a signature of weight 85 */
};

/* The libraries that TensorFlow lists as it is imported, and errors that the writer has mended. */
#define NOT_ERRORS                                                                                 \
	"could not load dynamic library.*|"                                                        \
	"\\bi('ve| have)? (fixed|solved|got past|got rid of) the [^.,;]{1,80} "                    \
	"(error|problem|issue)"

static const char *evidence_of(const struct report *report, const struct hit *hit)
{
	return arena_printf(report->arena, "line %zu: %s", hit->line, report_quote(report, hit));
}

static int heaviest_first(const void *a, const void *b)
{
	const struct signature *left = ((const struct sighting *)a)->signature;
	const struct signature *right = ((const struct sighting *)b)->signature;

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

/* Where an error puts the cause elsewhere, what only warned before it is not the cause. */
static void put_warnings_last(struct sightings *sightings)
{
	bool is_excused = false;
	size_t next = 0;

	VEC_EACH(sighting, sightings)
		is_excused = is_excused || text_equal(sighting->signature->cause, ELSEWHERE);
	for (size_t i = 0; is_excused && i < sightings->count; i++) {
		const struct sighting moved = sightings->items[i];

		if (moved.is_warning)
			continue;
		memmove(&sightings->items[next + 1], &sightings->items[next],
			(i - next) * sizeof(moved));
		sightings->items[next++] = moved;
	}
}

int report_read_errors(struct report *report, struct sightings *out, struct error *err)
{
	const struct hits noise = report_search(report, NOT_ERRORS, SIZE_MAX);
	struct signatures signatures;

	*out = (struct sightings){0};
	if (matrix_signatures(report->arena, report->matrix, &signatures, err) < 0)
		return -1;
	VEC_EACH(hit, &noise)
		report_consume(report, hit);
	VEC_EACH(signature, &signatures) {
		const struct hits hits =
			report_search(report, allow_wrapping(report->arena, signature->pattern), 1);
		const char *evidence = hits.count ? evidence_of(report, hits.items) : NULL;

		if (evidence)
			VEC_PUSH(report->arena, out,
				 (struct sighting){signature, evidence, hits.items->line,
						   strcasestr(evidence, "warning")});
	}
	VEC_SORT(out, heaviest_first);
	put_warnings_last(out);
	return 0;
}

void diagnosis_take_circumstances(struct diagnosis *diagnosis, struct sightings *sightings)
{
	size_t errors = 0;

	VEC_EACH(sighting, sightings) {
		const struct signature *signature = sighting->signature;
		struct fault *fault;

		if (!signature->circumstance) {
			sightings->items[errors++] = *sighting;
		} else if (signature->cause &&
			   !strings_contain(&diagnosis->cleared, signature->cause)) {
			fault = diagnosis_add(diagnosis, signature->cause, REACH_IF_SHOWN, "", "%s",
					      signature->meaning);
			fault->finding.advice = signature->advice;
			VEC_PUSH(diagnosis->report->arena, &fault->finding.evidence,
				 sighting->evidence);
		}
	}
	sightings->count = errors;
}

/* How gcc, clang and nvcc say that a name or a header is not there. */
static const char *absence_of(struct arena *arena, const struct torch_api *api, const char *name)
{
	if (api->kind == API_HEADER)
		return arena_printf(arena, "%s'?: no such file|%s' file not found", name, name);
	return arena_printf(arena,
			    "%s\" is undefined|%s' was not declared|%s' does not name a type|"
			    "undeclared identifier '%s",
			    name, name, name, name);
}

/* Returns whether the report names the API. A mere mention is a cause only of a failed build. */
static bool check_api(struct diagnosis *diagnosis, const struct torch_api *api, bool is_gone)
{
	const struct report *report = diagnosis->report;
	struct arena *arena = report->arena;
	const char *name =
		arena_printf(arena, "\\b%s\\b", text_replace(arena, api->symbol, ".", "\\."));
	const struct hits errors = report_search(report, absence_of(arena, api, name), 1);
	const struct hits hits = errors.count || !report_fact(report, "torch")
					 ? errors
					 : report_search(report, name, 1);
	struct fault *fault;

	if (!hits.count)
		return false;
	fault = diagnosis_add(diagnosis, "extension-source", REACH_IF_SHOWN, "torch",
			      "the extension's source uses %s, which torch %s %s", api->symbol,
			      is_gone ? api->gone : api->first, is_gone ? "removed" : "added");
	VEC_PUSH(arena, &fault->finding.evidence, evidence_of(report, hits.items));
	fault->finding.weight = errors.count ? API_WEIGHT : 0;
	fault->finding.advice = is_gone && api->port != PORT_NONE
					? "'envd build' ports such source to this torch."
					: api->advice;
	fault->remedy = is_gone ? arena_printf(arena, "torch<%s", api->gone)
				: arena_printf(arena, "torch>=%s", api->first);
	fault->needs_gpu = true;
	return true;
}

int diagnosis_check_apis(struct diagnosis *diagnosis, struct error *err)
{
	const struct report *report = diagnosis->report;
	const char *torch = report_value(report, "torch");
	const char *minor = torch ? version_minor(report->arena, torch) : NULL;
	struct torch_apis apis;

	if (matrix_torch_apis(report->arena, report->matrix, &apis, err) < 0)
		return -1;
	VEC_EACH(api, &apis) {
		const bool is_gone =
			api->gone && (!minor || version_text_compare(minor, api->gone) >= 0);
		const bool is_to_come =
			api->first && minor && version_text_compare(minor, api->first) < 0;

		if ((api->kind == API_HEADER || api->kind == API_IDENTIFIER) &&
		    (is_gone || is_to_come) && check_api(diagnosis, api, is_gone))
			break;
	}
	return 0;
}
