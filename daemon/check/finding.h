/* What doctor and diagnose conclude: causes that the evidence supports, the most likely first. */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct finding {
	const char *code; /* a cause code of the JSON output */
	const char *message;
	struct strings evidence;  /* one observation each */
	const char *advice, *fix; /* in words, and as a command; either may be NULL */
	int weight;               /* the heavier comes first, and among equals the earlier */
};

struct findings VEC(struct finding);

void findings_sort(struct findings *findings);

/* The message's further lines become the evidence. */
struct finding finding_from_error(struct arena *arena, const struct error *err);
