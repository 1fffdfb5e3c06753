/* `doctor --fix`: runs the commands that doctor gives for its findings, and has it look again. */
#pragma once

#include "client.h"

/* The result is that of the last check, with "fixes" added. */
int doctor_fix(struct invocation *invocation, struct outcome *out, struct error *err);
/* Prints what was applied, and the offer of a copy. */
void show_fixes(struct arena *arena, const cJSON *result);
