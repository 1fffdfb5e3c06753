/* Where the daemon listens: sockets in a folder that only this user can enter. */
#pragma once

#include "base/json.h"

enum {
	INHERITED_LISTENER = 3
};

struct endpoint {
	const char *home;
	const char *socket;        /* named by a hash of the home and this process's identity */
	const char *shared_socket; /* where systemd may listen, for every home */
	const char *lock;          /* held by whoever creates the socket */
	const char *records;       /* of this home's jobs, whichever daemon ran them */
};

/*
 * A hash of what a job inherits from its daemon and no request can change: the binary, the mounts,
 * the network, the group and the memory limit. A daemon serves only clients with the same.
 */
NEVER_NULL const char *endpoint_identity(struct arena *arena);

int endpoint_find(struct arena *arena, const cJSON *options, struct endpoint *out,
		  struct error *err);
/* The connection, or -1 when nobody of this user's listens. */
int endpoint_connect(const char *path);
/* The listening socket, in place of any that a dead daemon left. A live one is CAUSE_BUSY. */
int endpoint_listen(const struct endpoint *endpoint, struct error *err);
/* Whether this is the shared socket, which is its supervisor's to remove. */
bool listener_is_shared(int listener);
bool peer_is_same_user(int connection);
