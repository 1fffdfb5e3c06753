/*
 * What a document must satisfy before the planner may see its rows. A fault is bad input, and its
 * message starts with its line. Private to db/.
 */
#pragma once

#include "db/tables.h"
#include "formats/envd/matrix_document.h"

/* Each row by itself. */
int check_document(const struct document *document, struct error *err);
/* What its rows need of others. `layers` already includes them. */
int check_references(const struct document *document, const struct layers *layers,
		     struct error *err);
/* What the fields of a well-formed row say together. */
int check_meaning(const struct document *document, const struct table *table, const cJSON *row,
		  struct error *err);

PRINTF_LIKE(4)
void record_fault(const struct document *document, const cJSON *value, struct error *err,
		  const char *format, ...);
#define fault(...) (record_fault(__VA_ARGS__), error_result())

/* check_recipe.c */

/* Its name and aliases, normalised. */
struct strings recipe_names(struct arena *arena, const cJSON *recipe);
/* What a recipe's rows have to say together. */
int check_recipe(const struct document *document, const cJSON *recipe, struct error *err);
/* Whether its names are free and its sites known, once the layers hold it. */
int check_recipe_references(const struct document *document, const struct layers *layers,
			    const cJSON *recipe, struct error *err);
