/* Requirements (PEP 508) and the names in them. A result lives in its arena, and never changes. */
#pragma once

#include "formats/python/marker.h"
#include "formats/python/specifier.h"

struct requirement {
	const char *text;         /* all of it as written, trimmed */
	const char *written_name; /* "Pillow" */
	const char *name;         /* normalised: "pillow" */
	struct strings extras;    /* normalised, each once */
	struct specifiers specifiers;
	const char *url;             /* what follows '@', or NULL */
	const struct marker *marker; /* NULL when there is none */
	const char *marker_text;     /* what follows ';', or NULL */
};

/* An error quotes the requirement, and for a common mistake its advice gives the right spelling. */
int requirement_parse(struct arena *arena, const char *text, enum strictness strictness,
		      struct requirement *out, struct error *err);

/* The names of projects and of their extras (PEP 503 and 685). */

/* Letters, digits and ".-_", with a letter or a digit at each end. */
bool name_is_valid(const char *name);
/* Lower case, with each run of ".-_" as one '-'. */
NEVER_NULL char *name_normalise(struct arena *arena, const char *name);

/* "NAME[EXTRA,EXTRA]", or the name alone. */
NEVER_NULL const char *name_with_extras(struct arena *arena, const char *name,
					const struct strings *extras);
