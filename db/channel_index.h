/*
 * A cache of one conda subdir's records, so that a solve parses only those that it names.
 *
 * A file is written once, aside, and renamed into place, so readers need no lock. Writers and
 * readers live as long as their arena and belong to one thread at a time.
 */
#pragma once

#include "base/error.h"
#include "base/text.h"

struct channel_writer;
struct channel_index;

/*
 * Starts PATH.part, which arena_free() removes unless it was committed. The caller keeps other
 * writers out for as long as the arena lives.
 */
int channel_writer_begin(struct arena *arena, const char *path, struct channel_writer **out,
			 struct error *err);
/* `record` is JSON text. It is copied, as the name is. */
int channel_writer_add(struct channel_writer *writer, const char *name, struct slice record,
		       struct error *err);
/* Replaces `path`. */
int channel_writer_commit(struct channel_writer *writer, struct error *err);

/* Fails on a file that is missing, damaged or in another format: write it again. */
int channel_index_open(struct arena *arena, const char *path, struct channel_index **out,
		       struct error *err);
/* Appends the texts of a package's records to *out, in the order in which they were added. */
int channel_index_records(struct arena *arena, struct channel_index *index, const char *name,
			  struct strings *out, struct error *err);
