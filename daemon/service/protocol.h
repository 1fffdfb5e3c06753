/*
 * What crosses the socket: JSON objects, one to a line.
 *
 *	daemon: {"identity": "..."}
 *	client: a request, with the context to run it in; or {"control": "status" or "stop"}
 *	daemon: any number of events, then {"status": N, "result": {...}}
 *	client: at any time after the request, any byte, to cancel it; hanging up does not
 *
 * A client hangs up on any identity but its own, so the socket needs no version. Events and results
 * are also kept in records, whose format has one.
 */
#pragma once

#include "service/service.h"

struct channel {
	int fd;
	struct buffer received; /* give it an arena */
};

/* Returns 0, or -1 when the other end has gone. */
int channel_send(const struct channel *channel, const cJSON *message);
/* NULL when the other end has gone, or has sent something that is no message. */
cJSON *channel_receive(struct arena *arena, struct channel *channel);
/* The same, but it also gives up after that long a silence. */
cJSON *channel_receive_within(struct arena *arena, struct channel *channel, int seconds);
/* Reports events until the outcome comes. False if the messages run out first. */
bool channel_relay(struct arena *arena, struct channel *channel, const struct reporter *reporter,
		   struct outcome *out);
/* The failure of a job that has gone without an outcome. */
int job_died(struct error *err);

NEVER_NULL cJSON *event_to_message(struct arena *arena, const struct event *event);
/* The event borrows the message's strings. */
struct event event_from_message(const cJSON *message);

/* Records this process's folder, umask, processors and environment in the request. */
int context_capture(struct arena *arena, cJSON *request, struct error *err);
/* Makes them this process's own. The request must outlive it. */
int context_adopt(struct arena *arena, const cJSON *request, struct error *err);
