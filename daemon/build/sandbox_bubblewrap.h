/* The sandbox as namespaces, which bubblewrap sets up. Private to sandbox.c. */
#pragma once

#include "base/process.h"
#include "build/sandbox_view.h"

/* A link to the view's temporary folder. */
#define BUBBLEWRAP_TEMPORARY "/tmp/envd-tmp"

/* Sets *fault to why it cannot be used here, or to NULL. */
int bubblewrap_try(struct arena *arena, const char **fault, struct error *err);
void bubblewrap_enclose(const struct sandbox_view *view, struct process *process);
