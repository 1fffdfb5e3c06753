#include "project/needs.h"

enum {
	MAX_MEBIBYTES_IN_ALL = 64
};

int needs_spend(struct project_needs *needs, size_t items, size_t bytes, struct error *err)
{
	needs->spent.items += items;
	needs->spent.bytes += bytes;
	if (needs->spent.items > NEEDS_MAX_ITEMS)
		return error_input(err,
				   "the request is over the limit of %d requirements and options",
				   NEEDS_MAX_ITEMS);
	if (needs->spent.bytes > MAX_MEBIBYTES_IN_ALL << 20)
		return error_input(err, "the request is over the limit of %d MiB of text",
				   MAX_MEBIBYTES_IN_ALL);
	return 0;
}

const char *strength_name(enum strength strength)
{
	static const char *const names[] = {"code", "documentation", "manifest", "lock", "typed"};

	return names[strength];
}
