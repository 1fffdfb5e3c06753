/* A thread that writes a zip member to a file of its own while it arrives; private to the store. */
#pragma once

#include "store/unpack.h"

struct inflater;

struct inflated {
	const char *path;
	struct zip_entry entry;
	int64_t offset; /* of its compressed bytes */
	bool is_whole;  /* with the entry's size and CRC */
};

/*
 * Sets member->is_whole. Bytes that cannot wait pass through `spill`, at their own offsets.
 * NULL if there are too many threads.
 */
struct inflater *inflater_start(struct inflated *member, int64_t archive_size, int spill,
				struct meter *meter);
/*
 * Gives the member's next bytes. If the thread is behind it waits, unless other members wait for
 * this one to pass and a core is idle. Then the bytes go through `spill`.
 */
int inflater_give(struct inflater *inflater, struct slice bytes, bool others_wait,
		  struct error *err);
bool inflater_has_ended(const struct inflater *inflater);
/* Waits for the thread, and frees it. A damaged member is no failure: it is only not whole. */
int inflater_finish(struct inflater *inflater, struct error *err);
/* The same, where not all bytes were given or the file is not wanted. */
void inflater_abandon(struct inflater *inflater);
