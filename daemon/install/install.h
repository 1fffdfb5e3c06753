/*
 * The commands that plan or change an environment. Each takes a context that has only its options,
 * and a zeroed result. Each finds its request and its locks, and hands them to install/loop.h.
 */
#pragma once

#include "install/loop.h"

/* With no package named, these two are for the project in this folder. */
int install_resolve(struct context *context, struct install_result *result, struct error *err);
int install_add(struct context *context, struct install_result *result, struct error *err);
int install_remove(struct context *context, struct install_result *result, struct error *err);
/* What install_resolve() plans, as far as `goal`, into the result's lock. It writes no file. */
int install_plan_lock(struct context *context, enum install_goal goal,
		      struct install_result *result, struct error *err);

/* sync.c: these install exactly a lock, with no solve. */
int install_sync(struct context *context, struct install_result *result, struct error *err);
int install_rollback(struct context *context, struct install_result *result, struct error *err);
