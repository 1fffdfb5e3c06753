/* The C half of delay_load.inc, which alone calls it. Any thread may. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum {
	LOADER_FAILURE = 127,
	LARGEST_LIBRARY_BYTES = 64 << 20, /* with all that it needs */
};

struct delayed_function {
	void *_Atomic address;
	const char *soname, *name;
};

/*
 * Opens the library, and returns the function's address after noting it. A library that is missing
 * ends the process as the dynamic loader would have: there is no caller to give an error to.
 */
void *delay_load_bind(struct delayed_function *function);

/* dlopen() gives its reason only as a message, so a lack of memory is found by trying. */
static bool lacks_room(void)
{
	return mmap(NULL, LARGEST_LIBRARY_BYTES, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED;
}

void *delay_load_bind(struct delayed_function *function)
{
	const int number = errno;
	void *library = dlopen(function->soname, RTLD_LAZY);
	void *address = library ? dlsym(library, function->name) : NULL;

	if (!address && lacks_room())
		memory_exhausted();
	if (!address) {
		dprintf(STDERR_FILENO, "envd: error while loading shared libraries: %s\n",
			dlerror());
		_exit(LOADER_FAILURE);
	}
	function->address = address;
	errno = number;
	return address;
}
