#include "store/room.h"

#include "base/disk.h"
#include "formats/text/size.h"

int room_require(const char *folder, int64_t bytes, const char *what, struct error *err)
{
	AUTO_ARENA struct arena *scratch = arena_new();
	const int64_t available = disk_free(folder);

	if (bytes <= available)
		return 0;
	return error_set(err, STATUS_LOCAL, CAUSE_DISK_FULL,
			 "there is no room for %s in '%s'\nThat takes at least %s, and %s is free.",
			 what, folder, size_text(scratch, bytes), size_text(scratch, available));
}
