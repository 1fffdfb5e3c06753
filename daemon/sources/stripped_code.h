/*
 * Source files with their comments and strings blanked out, so that they can be searched without a
 * compiler. Each view is as long as the file and has the same line breaks, so an offset in one
 * holds in all.
 */
#pragma once

#include "base/text.h"

enum language {
	LANGUAGE_OTHER,
	LANGUAGE_NATIVE, /* C, C++ or CUDA */
	LANGUAGE_PYTHON,
};

struct stripped_code {
	struct slice code;         /* spaces for comments, and for what is inside quotes */
	struct slice with_strings; /* spaces for comments only */
	/*
	 * `code` less what may never be reached: in native code all that is under an #if other than
	 * an include guard, and in Python all that is indented.
	 */
	struct slice certain;
};

enum language language_of(const char *path);
/* The name in an #include counts as code. The views live in the arena. */
struct stripped_code strip_code(struct arena *arena, struct slice text, enum language language);