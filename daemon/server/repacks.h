/*
 * Repacks of the wheels that clients ask about (store/repack.h). One thread makes them, one at a
 * time and at low priority, and they are evicted like any file. Any thread may call.
 */
#pragma once

#include "server/lab.h"

int repacks_start(struct arena *arena, struct lab *lab, struct error *err);
/* After cancel_request(), which ends the one in progress. */
void repacks_stop(const struct lab *lab);

/* Returns 1 with the signed record; or 0, and has one made if that is worth it. */
int repacks_find(struct arena *arena, const struct lab *lab, const char *wheel_sha256,
		 const char **out, struct error *err);
