/* Brings what stays of a prefix into its successor, as hard links; private to this layer. */
#pragma once

#include "env/state.h"

enum fate {
	FATE_STAYS,
	FATE_GOES,
	FATE_SAVED, /* it goes, but it is someone's work */
};

/* Judges a file or link by its path below the prefix, or says of a folder whether it may remain. */
struct judge {
	enum fate (*file)(void *context, const char *path);
	bool (*folder)(void *context, const char *path);
	/* Whether a file may be a hard link to the store, other than a read-only library. */
	bool (*may_be_shared)(void *context, const char *path);
	void *context;
};

/*
 * Makes `to`, which must not exist. Saved files go below `saved_folder` in it, and into *saved.
 * With no judge, everything stays. A folder that loses all its contents goes too.
 */
int carry_over(struct arena *arena, const char *from, const char *to, const struct judge *judge,
	       const char *saved_folder, struct strings *saved, struct error *err);

/* rename(), with its error in words. */
int carry_move(const char *from, const char *to, struct error *err);
/* What NFS and FUSE make of a file that is removed while it is open. It goes by itself. */
bool carry_is_ghost(const char *path);

struct survivors {
	struct strings carried; /* the files and folders of no package that stay, parents first */
	struct strings saved;   /* the files that were in the way */
	const char *saved_folder;
};

/* Carries the target's prefix to `folder`, less what the new claims displace or no longer have. */
int carry_survivors(const struct target *target, const struct state *old,
		    const struct parcels *parcels, const struct claims *claims, const char *folder,
		    struct survivors *out, struct error *err);
