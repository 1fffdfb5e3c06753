/*
 * The modules of the standard library are listed in standard_modules/, one a line, in the order of
 * strcmp(). current.txt has those of Python 3.14. removed.txt has the others that Python 2, or some
 * version from 3.6 on, had.
 */
#include "base/embedded.h"
#include "formats/text/scan.h"
#include "project/code/modules.h"

extern const struct embedded_file embedded_standard_modules[];

/* Looks for the first part of a dotted name, by bisection. */
static bool is_listed(const char *file, const char *module)
{
	const struct slice top = scan_until(&module, ".");

	for (struct slice rest = embedded_find(embedded_standard_modules, file); rest.length;) {
		const char *newline = memrchr(rest.data, '\n', rest.length / 2);
		const char *at = newline ? newline + 1 : rest.data;
		const struct slice name = scan_until(&at, "\n");
		const int order = strncmp(top.data, name.data, top.length);

		if (order == 0 && top.length == name.length)
			return true;
		rest = order > 0 ? slice_between(at + 1, rest.data + rest.length)
				 : slice_between(rest.data, name.data);
	}
	return false;
}

bool module_was_removed(const char *module)
{
	return is_listed("removed.txt", module);
}

bool module_is_standard(const char *module)
{
	return is_listed("current.txt", module) || module_was_removed(module);
}
