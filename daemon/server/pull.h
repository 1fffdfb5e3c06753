/* What a flight does: it brings one thing from the bucket or from upstream onto the shelf. */
#pragma once

#include "net/http.h"
#include "server/flight.h"

enum copy {
	COPY_NONE,
	COPY_WITHHELD, /* it may be given only once upstream has shown that it is public */
	COPY_STALE,
	COPY_FRESH,
};

/* Looks on the shelf alone, and returns what kind of copy it has put into *out. */
int pull_find_copy(struct arena *arena, const struct lab *lab, const struct wanted *wanted,
		   struct content *out, struct error *err);

int pull(struct arena *arena, const struct lab *lab, struct http *http, struct flight *flight,
	 const struct wanted *wanted, struct content *out, struct error *err);
/* Passes a file that came from upstream on to the bucket, where it belongs there. */
int pull_share(const struct lab *lab, const struct wanted *wanted, const struct content *content,
	       struct error *err);
