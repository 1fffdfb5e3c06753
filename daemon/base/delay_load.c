#include "base/delay_load.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
	LOADER_FAILURE = 127
};

void *delay_load_bind(struct delayed_function *function)
{
	const int number = errno;
	void *library = dlopen(function->soname, RTLD_LAZY);
	void *address = library ? dlsym(library, function->name) : NULL;

	if (!address) {
		dprintf(STDERR_FILENO, "envd: error while loading shared libraries: %s\n",
			dlerror());
		_exit(LOADER_FAILURE);
	}
	function->address = address;
	errno = number;
	return address;
}
