/* YAML through libyaml, which has no limits of its own. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/text.h"

/*
 * The first document, which lives as long as the arena. With its aliases written out it is still
 * small and shallow, so it can be walked freely. An error starts with "PATH:LINE".
 */
int yaml_file_parse(struct arena *arena, const char *path, struct slice text, yaml_document_t **out,
		    struct error *err);

/* A parser that is deleted with the arena, for a caller that keeps limits of its own. */
NEVER_NULL yaml_parser_t *yaml_parser_of(struct arena *arena, struct slice text);
