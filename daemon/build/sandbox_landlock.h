/*
 * The sandbox without namespaces, for Linux 5.13 and later. Landlock limits which files are opened
 * and which processes are inspected. sandbox_filter.h and sandbox_broker.h cover what it does not.
 * Private to sandbox.c.
 */
#pragma once

#include "base/process.h"
#include "build/sandbox_view.h"

/* Why it cannot be used here, or NULL. */
const char *landlock_try(struct arena *arena);
int landlock_enclose(const struct sandbox_view *view, struct process *process, struct error *err);
