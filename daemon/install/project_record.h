/*
 * What a lock keeps of a project's files: each need, with its origin and strength. It tells which
 * of a request's entries came from those files, and which pins have been changed since.
 */
#pragma once

#include "install/context.h"
#include "project/project.h"

/* A list of needs, each with "name", "requirement", "origin" and "strength". */
NEVER_NULL cJSON *record_needs(struct arena *arena, const struct project *project);
/* Whether two such lists differ in more than line numbers. */
bool record_needs_differ(struct arena *arena, const cJSON *a, const cJSON *b);
/* The names of which `needs` has a stated requirement that the earlier request had not seen. */
struct strings record_changed_names(struct context *context, const cJSON *needs,
				    const struct request *earlier);
/* The request without what the project's files, or a check, put into it. */
struct request record_typed_part(struct context *context, const struct request *request);
/* An empty list is left out. */
void record_put_list(cJSON *record, const char *key, const struct strings *list);
