/*
 * While a prefix is changed, people's own files are in two trees, and deleting one takes it from
 * only one of them. A record of what both trees had tells that from a file that is new in the
 * other. Packages' files are not in it, since the lock says which of those there are. Private to
 * this layer.
 */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/text.h"

/*
 * Just before the successor becomes the prefix. Of the `carried` files and folders, parents first,
 * it loses those that the prefix has lost since. The others are written to the file `record`.
 */
int deletions_record(const char *record, const struct strings *carried, const char *prefix,
		     const char *successor, struct error *err);
/* Just before the former tree becomes the prefix again: it loses what the prefix has lost. */
void deletions_apply_to_former(const char *record, const char *prefix, const char *former);
/*
 * The prefix loses what was deleted from the tree that has left, at the last moment or by a program
 * that works inside it. Only for the command that took that tree out: after a kill, someone may
 * have begun to remove it as rubbish.
 */
void deletions_apply_to_prefix(const char *record, const char *leaving, const char *prefix);

/* By path. It is empty if there is no record. */
struct map deletions_read(struct arena *arena, const char *record);
/* Whether a file of the leaving tree is one that the prefix has, or has had and lost on purpose. */
bool deletions_account_for(const struct map *recorded, const char *leaving, const char *prefix,
			   const char *path);
