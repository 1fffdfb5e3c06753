/*
 * One download, shared by all who want it. It has a thread of its own, so it neither waits for its
 * slowest reader nor ends with its first. It only ever appends to its file, and readers follow.
 */
#pragma once

#include "server/shelf.h"

struct wanted {
	const char *key;    /* of its resource */
	const char *url;    /* NULL for a blob that only the bucket can have */
	const char *sha256; /* NULL when unknown */
	const char *accept; /* pages only */
	const char *commit; /* git only */
	/* A part of the file: as in struct transfer, and both 0 for the whole. */
	int64_t offset, length;
	bool is_page;
	bool is_probe; /* asked with the keeper's credentials, and only the status is kept */
	int64_t checked_since; /* a copy without a known hash is good if it was checked since */
};

/* A body, whole or arriving, or else upstream's refusal. */
struct content {
	struct resource resource; /* without its sha256 while it arrives */
	struct blob blob;         /* its size is what has been announced, or -1 */
	bool downloaded;          /* from upstream, just now */
};

struct flight;

NEVER_NULL struct flights *flights_new(struct arena *arena, const struct lab *lab);
/* Waits for every flight's thread. Cancel first. */
void flights_wait(struct flights *flights);

/*
 * Joins the flight for this, or starts one and sets *started. The flight, and the content that it
 * gives, last until the arena is freed.
 */
int flight_join(struct arena *arena, struct flights *flights, const struct wanted *wanted,
		struct flight **out, bool *started, struct error *err);

enum flight_stage {
	FLIGHT_ASKING,
	FLIGHT_ARRIVING,
	FLIGHT_LANDED,
};

/* Waits for a stage, or until the flight is that old unless that is 0. Returns where it stands. */
int flight_await(struct flight *flight, enum flight_stage stage, int64_t age_ms,
		 struct content *out, struct error *err);
/* Milliseconds since it started. */
int64_t flight_age(const struct flight *flight);
/* Waits until more than `offset` bytes are there, or all are. Returns the stage. */
int flight_await_bytes(struct flight *flight, int64_t offset, int64_t *length, struct error *err);

/* For the flight's own thread (pull.h). What the content points to must not change afterwards. */
void flight_announce(struct flight *flight, const struct content *content);
void flight_advance(struct flight *flight, int64_t length);
