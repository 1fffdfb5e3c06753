/*
 * ROOT/server.db-reserve takes up room, so that a key or a token can be revoked on a disk that is
 * full and has nothing left to evict. Any thread of any process may call.
 */
#pragma once

#include "server/lab.h"

/* Brings it to its size, if the disk has room to spare. */
void reserve_fill(const struct lab *lab);
/* Gives a part of it back, and returns whether there was one. */
bool reserve_release(const struct lab *lab);
