/* One request and its answer, with no retry and no redirect. For the net layer and git only. */
#pragma once

#include "net/transfer.h"

/* Any but the first comes with an error. */
enum outcome {
	OUTCOME_ANSWERED,
	OUTCOME_NO_CONNECTION,
	OUTCOME_INTERRUPTED, /* cut or stalled: worth another try */
	OUTCOME_FAILED,
};

/* `url` has no user or password, and its host has been admitted. */
enum outcome exchange_remote(struct arena *arena, struct http *http, const char *url,
			     const struct transfer *transfer, struct response *out,
			     struct error *err);

/* How long a server may be silent. */
long exchange_stall_seconds(const struct transfer *transfer);

/* Answers as a server would. */
int exchange_local(struct arena *arena, const char *path, const struct transfer *transfer,
		   struct response *out, struct error *err);
