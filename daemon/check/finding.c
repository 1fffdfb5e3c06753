#include "check/finding.h"

#include "base/json.h"
#include "formats/web/url.h"

static void sort_by_weight(struct findings *findings)
{
	for (size_t i = 1; i < findings->count; i++) {
		const struct finding moved = findings->items[i];
		size_t place = i;

		for (; place && findings->items[place - 1].weight < moved.weight; place--)
			findings->items[place] = findings->items[place - 1];
		findings->items[place] = moved;
	}
}

void findings_to_causes(struct arena *arena, struct findings *findings, cJSON *result)
{
	sort_by_weight(findings);
	VEC_EACH(finding, findings) {
		cJSON *cause = json_append(json_get(result, "causes"));

		/* Evidence quotes what people paste, and that may be a URL with a password. */
		VEC_EACH(line, &finding->evidence)
			*line = text_without_credentials(arena, *line);
		json_put(cause, "code", finding->code);
		json_put(cause, "message", finding->message);
		json_put_strings(cause, "evidence", &finding->evidence);
		json_put_or_null(cause, "advice", finding->advice);
		json_put_or_null(cause, "fix", finding->fix);
	}
}

struct finding finding_from_error(struct arena *arena, const struct error *err)
{
	const struct strings lines = strings_split(arena, err->message, "\n");
	struct finding finding = {.code = cause_name(err->cause),
				  .message = lines.items[0],
				  .advice = *err->advice ? arena_strdup(arena, err->advice) : NULL};

	for (size_t i = 1; i < lines.count; i++)
		VEC_PUSH(arena, &finding.evidence, lines.items[i]);
	return finding;
}
