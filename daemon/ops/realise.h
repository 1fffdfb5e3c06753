/* From a lock to a working prefix: fetch, build, link, verify. Private to ops/. */
#pragma once

#include "env/transaction.h"
#include "ops/job.h"

struct realisation {
	/* NULL only fetches and builds, but for editables, and adds nothing to the result. */
	struct env_transaction *transaction;
	const char *lock_path; /* also gets the lock, as part of the change; may be NULL */
	/* Stop, with the prefix untouched, on seeing metadata that the plan was made without. */
	bool stop_on_news;
	bool has_news;
	/*
	 * If not NULL, it is shown the prefix while that is on trial. On 0, nothing is kept, and
	 * the caller has to end the transaction.
	 */
	int (*judge)(void *context, const struct lock *lock, const char *prefix, struct error *err);
	void *context;
	bool is_rejected;
	/* After a failure: the prebuilt wheel that caused it, if a new plan will avoid that. */
	const struct locked_package *unfit;
};

/* Keys and the comparison with a prefix go by hashes, which some files get only when fetched. */
int realise_hashes(struct job *job, const struct lock *lock, struct error *err);
/* Completes the lock with hashes and build keys, and adds "prefix" and "changed" to the result. */
int realise(struct job *job, struct lock *lock, struct realisation *realisation, struct error *err);
