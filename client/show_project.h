/* The few lines that end a project's install, and its part of doctor's report. */
#pragma once

#include "base/json.h"

/* Both print nothing for a result without "project". What is missing is among the causes. */
void show_project(struct arena *arena, const cJSON *result);
void show_project_check(struct arena *arena, const cJSON *result);
