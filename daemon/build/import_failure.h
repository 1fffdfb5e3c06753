/* What a failed import check says about the package that was imported. */
#pragma once

#include "base/error.h"

enum import_failure {
	/* The check lacks what the package will have in use, such as a GPU and its driver. */
	IMPORT_INCONCLUSIVE,
	/* Its compiled code does not fit this machine or this torch. Another build of it may. */
	IMPORT_BINARY_UNFIT,
	IMPORT_BROKEN,
};

/*
 * `failure` is from check_imports_confined(), with no context added. `glibc` is that of the hosts
 * that the package is for, or NULL.
 */
enum import_failure import_failure_classify(const struct error *failure, const char *glibc);
