/* The Python code in a Jupyter notebook. */
#pragma once

#include <stdint.h>

#include "base/text.h"

struct notebook {
	/* The code cells one after another, with "pass" for each of IPython's own commands. */
	const char *code;
	struct VEC(uint32_t) lines; /* for each line of the code, its line in the notebook's file */
};

/* Outputs are stepped over and never copied. Malformed JSON gives the cells before the fault. */
struct notebook notebook_parse(struct arena *arena, const char *json);
