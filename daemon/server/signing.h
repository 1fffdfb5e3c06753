/*
 * Over plain HTTP, envd believes what no hash vouches for only with the lab's signature. It asks
 * for one with "Envd-Nonce", and gets "Envd-Signature: BODY-SHA256 KEY:SIGNATURE...".
 */
#pragma once

#include "server/call.h"

/* Signs the finished answer with each key in force, since a client may trust any one of them. */
void call_sign(const struct call *call);
