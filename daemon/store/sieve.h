/*
 * Unpacks a zip archive's large members while it downloads; private to the store. Each goes to a
 * numbered file, and all other bytes to the residue: the archive, with holes in their places.
 *
 * That is a guess, from the members' own headers and from bytes whose hash is not known yet. The
 * archive is still unpacked by its directory, once it has proved right. A numbered file is taken
 * only for an entry that describes it exactly, and reading from a hole fails as bad input. So a
 * sieve gives the tree that the whole archive would, or none.
 */
#pragma once

#include "store/inflater.h"

enum {
	SIEVE_LEAST_MEMBER_BYTES = 4 << 20 /* compressed */
};

struct sieve;

/* Its files are in a folder named `stem` plus random letters, which arena_free() removes. */
NEVER_NULL struct sieve *sieve_new(struct arena *arena, const char *stem, struct meter *meter);
/* It needs the archive's size before its first byte. */
void sieve_expect(struct sieve *sieve, int64_t size);
/* As the tap of a struct download. It stands aside if the download is taken up or starts over. */
int sieve_pour(struct sieve *sieve, int64_t offset, struct slice bytes, struct error *err);
/* After the last byte. Returns 1 if it holds the archive, 0 if it stood aside, or -1. */
int sieve_finish(struct sieve *sieve, struct error *err);
/* Drops all that it has. */
void sieve_stand_aside(struct sieve *sieve);

/* The rest is for a sieve that holds the archive. All but sieve_wait() are safe on any thread. */
struct zip_source sieve_residue(struct sieve *sieve);
/* What its numbered files take, once they are whole; 0 for NULL. */
int64_t sieve_bytes(const struct sieve *sieve);
/* The file of the entry whose bytes are at `offset`, for moving away after sieve_wait(); or NULL.
 */
const struct inflated *sieve_take(struct sieve *sieve, const struct zip_entry *entry,
				  int64_t offset);
int sieve_wait(struct sieve *sieve, struct error *err);
