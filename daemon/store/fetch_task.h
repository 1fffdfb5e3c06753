/* One archive's way into the store, among the others of a store_fetch(); private to that. */
#pragma once

#include <semaphore.h>

#include "store/layout.h"

struct task {
	struct arena *arena;
	struct store_request *request;
	const char *name;
	const char *local_path; /* of an archive that can be read where it is */
	struct stat *local_status;
	const char *key;
	int64_t size;
};

struct fetch {
	const struct store *store;
	struct VEC(struct task) tasks;
	sem_t download_places, unpack_places;
	struct meter downloaded, unpacked;
	atomic_size_t downloads_left;
	atomic_bool failed;
};

/* NULL unless the store has it intact. */
const struct store_entry *task_find_entry(const struct store *store, const struct task *task);
/* Gives the request its entry, unless another task has failed. */
int task_obtain(struct fetch *fetch, const struct task *task, struct error *err);
