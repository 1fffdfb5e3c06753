/*
 * The commands that plan or change an environment. Each takes a context that has only its options,
 * and a zeroed result. Each finds its request and its locks, and hands them to install/loop.h.
 */
#pragma once

#include "install/context.h"
#include "install/result.h"

/* With no package named, these two are for the project in this folder. */
int install_resolve(struct context *context, struct install_result *result, struct error *err);
int install_add(struct context *context, struct install_result *result, struct error *err);
int install_remove(struct context *context, struct install_result *result, struct error *err);

/* sync.c: these install exactly a lock, with no solve. */
int install_sync(struct context *context, struct install_result *result, struct error *err);
int install_rollback(struct context *context, struct install_result *result, struct error *err);
