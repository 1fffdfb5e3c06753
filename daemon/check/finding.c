#include "check/finding.h"

/* By insertion, since qsort() need not keep the order of equals. */
void findings_sort(struct findings *findings)
{
	for (size_t i = 1; i < findings->count; i++) {
		const struct finding moved = findings->items[i];
		size_t place = i;

		for (; place && findings->items[place - 1].weight < moved.weight; place--)
			findings->items[place] = findings->items[place - 1];
		findings->items[place] = moved;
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
