/*
 * Enough of HTML to find a page's links: its start tags and their attributes. Any text is taken.
 * The slices point into the page, which must be NUL-terminated.
 */
#pragma once

#include "base/text.h"

struct html_attribute {
	struct slice name;
	struct slice value; /* still escaped; empty when there is none */
};

/* Moves past the name of the next start tag outside comments and scripts. False at the end. */
bool html_next_tag(const char **at, struct slice *name);
/* Moves past the tag's next attribute. Call it until it is false, before the next tag. */
bool html_next_attribute(const char **at, struct html_attribute *out);
/* Replaces numbered references, and those named ones that a link or a specifier may hold. */
NEVER_NULL const char *html_unescape(struct arena *arena, struct slice value);

/* The text as it may stand between tags or in a quoted attribute. */
NEVER_NULL const char *html_escape(struct arena *arena, const char *text);
