/* Prints results for a person, where that is shared by several commands or too long for one. */
#pragma once

#include "client.h"

/* show_plan.c */

/* The stack with the reason for each choice, and then the packages. */
void show_plan(struct arena *arena, const cJSON *result);
void show_packages(struct arena *arena, const cJSON *result);
/* Prints nothing where the result has no bridge. */
void show_bridges(struct arena *arena, const cJSON *result);
/* The stack, and what became of the prefix. */
void show_installed(struct arena *arena, const cJSON *result);

/* show_sets.c: each prints nothing for a result with one set, or with no change. */

void show_sets(struct arena *arena, const cJSON *result);
void show_package_changes(struct arena *arena, const cJSON *result);

/* show_project.c: the lines that end a project's install, and its part of doctor's report. */

/* Both print nothing for a result without "project". What is missing is among the causes. */
void show_project(struct arena *arena, const cJSON *result);
void show_project_check(struct arena *arena, const cJSON *result);

/* show_grid.c: the result of `envd matrix show`. */
void show_grid(struct arena *arena, const cJSON *result);
/* show_recipes.c: the rows of `envd matrix list recipes`. */
void show_recipes(struct arena *arena, const cJSON *rows);
