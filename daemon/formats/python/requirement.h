/* One requirement (PEP 508). It lives as long as its arena, and never changes. */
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

/* An error quotes the requirement, and for a common slip its advice gives the right spelling. */
int requirement_parse(struct arena *arena, const char *text, enum strictness strictness,
		      struct requirement *out, struct error *err);
