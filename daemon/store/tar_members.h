/* Makes the members of a tar file that libarchive has opened; private to the store. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "store/unpack.h"

struct tar_reading {
	struct unpacking *unpacking;
	struct archive *tar;
	struct archive *outermost; /* reads the file itself, so its position is our progress */
	int64_t counted;
	bool ran_out; /* the input failed, as against the output */
};

int tar_read_members(struct tar_reading *reading, struct error *err);
/* Returns 1 with a header, or 0 at the end. `reader` is the tar's or its container's. */
int tar_next_header(struct tar_reading *reading, struct archive *reader, struct archive_entry **out,
		    struct error *err);
/* Fails with the reader's reason. */
int tar_unreadable(struct tar_reading *reading, struct archive *reader, struct error *err);
