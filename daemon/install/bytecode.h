/*
 * Bytecode for the modules that importing the requested packages loads. Each is compiled once for
 * its store entry and its Python, and every prefix gets a copy of its own.
 *
 * Only the store's sources are compiled, and by an interpreter that sees no package's code. So what
 * the store keeps depends on nothing that a prefix holds.
 */
#pragma once

#include "env/transaction.h"
#include "lock/request.h"
#include "project/code.h"
#include "sources/catalog.h"

/*
 * Between env_stage() and env_commit(). What a project's `code` imports counts too, unless that is
 * NULL. It cannot fail, since Python compiles what it lacks.
 */
void bytecode_install(struct catalog *catalog, const struct request *request,
		      const struct project_code *code, const struct env_spec *spec,
		      const struct env_transaction *transaction);
