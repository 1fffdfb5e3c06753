/*
 * Which indexes a project's files come from. Anybody can publish under a free name on the public
 * index, so a name that a private index has comes from there alone, and the public ones are not
 * asked about it. For python_index.c.
 */
#pragma once

#include "sources/index/python_index.h"

struct chosen_offers {
	struct offers offers;
	struct offers from_pytorch; /* of an index that is PyTorch's, or a mirror of it */
	bool is_private;
};

/* `machine` is whose wheels are wanted, or NULL for all. */
int index_choose(struct catalog *catalog, const char *project, const char *machine,
		 struct chosen_offers *out, struct error *err);
