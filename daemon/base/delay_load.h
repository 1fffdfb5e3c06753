/* The C half of delay_load.inc, which alone calls it. Any thread may. */
#pragma once

struct delayed_function {
	void *_Atomic address;
	const char *soname, *name;
};

/*
 * Opens the library, and returns the function's address after noting it. A library that is missing
 * ends the process as the dynamic loader would have: there is no caller to give an error to.
 */
void *delay_load_bind(struct delayed_function *function);
