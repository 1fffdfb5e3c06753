/*
 * The forms in which tools print versions and people type them. The readers run in order and each
 * consumes its match, so the exact forms come first and keep the loose ones from misreading them.
 *
 * In a reader, <name> is a version that becomes that fact, and <name=expression> is any other text
 * that does. A reader with neither only hides what is not a fact. Every '(' that opens no group has
 * a backslash, within brackets too. Private to report_versions.c.
 */
#pragma once

#include "diagnose/bug_report.h"

#define NUMBERS "[0-9]+\\.[0-9][0-9.]*"
/* No other letters, since the next name may follow with no space: "torch1.4.0cuda10.1". */
#define STAGE "(a[0-9]+|b[0-9]+|rc[0-9]+|post[0-9]+|dev[0-9]+)?"
/* A '+' also stands between the items of a list: "torch1.0+python3.6". */
#define RELEASE NUMBERS STAGE "(\\+(cu[0-9]|cpu|rocm|git|nv|[0-9a-f]{6})[0-9a-z.]*)?"
#define LABELLED "[12]\\.[0-9]+\\.[0-9]\\+c(u[0-9]+|pu)"
/* Python's platform module gives the glibc that Python was built with, if that is older. */
#define GLIBC "<glibc=2\\.1[7-9]|2\\.[2-9][0-9]>"
/* Not the end of a longer name. */
#define START "(^|[^a-z_./-])"
/* What stands between a name and its version. Matching is by bytes: no ? after a Chinese word. */
#define GAP "([ :=|'\"@_\\(-]|\\.?version|ver\\.?|is|was|v|的|版本|号|为|是|用的)*"
/* The answer to a line of Python, on the same line or the next. */
#define ANSWER "[\\)'\" :=#>-]*(is |returns |gives |\\s)?(out\\[[0-9]+\\]: )?'?"
#define TORCH_NAME "(py)?torch"

struct reader {
	enum trust trust;
	const char *pattern;
};

/* Those to run before the packages are read, and those to run after. Each ends with no pattern. */
extern const struct reader exact_readers[], loose_readers[];
