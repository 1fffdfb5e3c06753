/* What `pip freeze` writes that no installer can use. Private to ops/. */
#pragma once

#include "ops/job.h"
#include "project/requirements_file.h"

/* Mends or drops the entries that came from files, with a warning for each kind of fault. */
void frozen_mend(struct job *job, struct project_needs *asked);
