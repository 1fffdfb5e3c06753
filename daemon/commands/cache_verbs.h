/* What `envd cache` does. Each verb finds its own operands in the job. */
#pragma once

#include "commands/job.h"
#include "net/cache_client.h"

/* cache_membership.c */
int cache_join(struct job *job, struct error *err);
int cache_leave(struct job *job, struct error *err);
int cache_distrust(struct job *job, struct error *err);

/* cache_warm.c */
int cache_warm(struct job *job, struct error *err);

/* cache_pins.c */
int cache_pin(struct job *job, struct error *err);
int cache_unpin(struct job *job, struct error *err);
int cache_pin_in_lab(struct job *job, struct error *err);
int cache_unpin_in_lab(struct job *job, struct error *err);
/* The names of the pins, and as the keys of *ids every hash and build key that they keep. */
int pins_read(struct job *job, struct strings *names, struct map *ids, struct error *err);

/* cache_upkeep.c */
int cache_status(struct job *job, struct error *err);
int cache_gc(struct job *job, struct error *err);
/* For the end of a job that may have added to the home. A failure is only a warning. */
void cache_apply_cap(struct job *job);

/* cache_verify.c */
int cache_verify(struct job *job, struct error *err);
/* Removes the builds that these keys have signed, and any repacks. Lists them as "dropped". */
int cache_drop_signed(struct job *job, const struct strings *keys, struct error *err);

/* cache.c: context_open(), and a catalog for a job that plans for no host. */
int cache_open(struct job *job, struct error *err);
/* Fails unless a lab's cache is configured and answers. */
int cache_require_lab(struct job *job, struct error *err);
/* False where there is none, and with a warning where it does not answer. */
bool cache_ask_lab(struct job *job, struct cache_server_facts *out);
